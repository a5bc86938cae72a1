//! Ops that derivatives are made of where PyTorch has a single kernel. They too can be differentiated.

use std::borrow::Cow;
use std::rc::Rc;

use crate::autograd::{Backward, Grads, Record, Variable};
use crate::compute::Expr;
use crate::tensor::{Result, Tensor, elementwise, fail};

type Elementwise = Rc<dyn Fn(&[Expr]) -> Expr>;

/// The name of the node that records the backward of node `name`.
pub(super) fn second_order(name: &str) -> Cow<'static, str> {
    // A node is named after its kernel, and these backward kernels are not named after their ops.
    match name {
        "ReluBackward0" => "ThresholdBackwardBackward0".into(),
        "SoftmaxBackward0" | "SafeSoftmaxBackward0" => "SoftmaxBackwardDataBackward0".into(),
        "LogSoftmaxBackward0" => "LogSoftmaxBackwardDataBackward0".into(),
        _ => format!("{}Backward0", name.trim_end_matches(|c: char| c.is_ascii_digit())).into(),
    }
}

/// An elementwise op that saves all its inputs, and whose derivative is worked out from its formula.
pub(super) fn fused(
    name: Cow<'static, str>,
    inputs: &[(&'static str, &Variable)],
    formula: impl Fn(&[Expr]) -> Expr + 'static,
) -> Result<Variable> {
    fused_with(name, inputs, Rc::new(formula))
}

fn fused_with(name: Cow<'static, str>, inputs: &[(&'static str, &Variable)], formula: Elementwise) -> Result<Variable> {
    let variables: Vec<&Variable> = inputs.iter().map(|(_, input)| *input).collect();
    let tensors: Vec<Tensor> = variables.iter().map(|input| input.tensor()).collect();
    let dtype = elementwise::result_type(&tensors.iter().collect::<Vec<_>>());
    let record =
        inputs.iter().try_fold(Record::new(name, &variables)?, |record, (name, input)| record.save(name, input))?;
    let value = formula.clone();
    record.finish_map(
        &variables,
        dtype,
        |x| value(x),
        move |cx| {
            let inputs: Vec<_> = [("grad_output", cx.grad())].into_iter().chain(cx.all_saved()).collect();
            let gradient = |index: usize| {
                let formula = formula.clone();
                let slope = move |x: &[Expr]| x[0] * formula(&x[1..]).derivative(x[1 + index]);
                cx.when(index, || fused_with(second_order(&cx.node.name), &inputs, Rc::new(slope)))
            };
            (0..inputs.len() - 1).map(gradient).collect::<Result<Grads>>()
        },
    )
}

/// A kernel on an input and on the tensors saved with it.
type LinearKernel = Rc<dyn Fn(&Tensor, &[Tensor]) -> Result<Tensor>>;

/// A linear function and its transpose, each of which is the other's derivative.
#[derive(Clone)]
pub(super) struct Linear {
    forward: LinearKernel,
    transpose: LinearKernel,
}

impl Linear {
    pub(super) fn new(
        forward: impl Fn(&Tensor, &[Tensor]) -> Result<Tensor> + 'static,
        transpose: impl Fn(&Tensor, &[Tensor]) -> Result<Tensor> + 'static,
    ) -> Linear {
        Linear { forward: Rc::new(forward), transpose: Rc::new(transpose) }
    }

    pub(super) fn apply(
        self,
        name: impl Into<Cow<'static, str>>,
        input: &Variable,
        saved: &[(&'static str, &Variable)],
    ) -> Result<Variable> {
        let record = saved
            .iter()
            .try_fold(Record::new(name, &[input])?, |record, (name, variable)| record.save(name, variable))?;
        let output =
            (self.forward)(&input.tensor(), &saved.iter().map(|(_, variable)| variable.tensor()).collect::<Vec<_>>())?;
        record.finish(output, move |cx| self.backward(cx))
    }

    /// The derivative, for a node that saved what the kernels read. They never need `self`, which some nodes save all the same.
    pub(super) fn backward(&self, cx: &Backward) -> Result<Variable> {
        let saved: Vec<_> = cx.all_saved().filter(|(name, _)| *name != "self").collect();
        Linear { forward: self.transpose.clone(), transpose: self.forward.clone() }.apply(
            second_order(&cx.node.name),
            cx.grad(),
            &saved,
        )
    }
}

/// Gradients from kernels that have no derivative here. If backward is being recorded, going through them raises.
pub(super) fn final_grads<const N: usize>(cx: &Backward, grads: [Option<Tensor>; N]) -> Result<Grads> {
    let inputs: Vec<&Variable> = cx.all_saved().map(|(_, saved)| saved).chain([cx.grad()]).collect();
    let wrap = |grad: Tensor| {
        let record = Record::new(second_order(&cx.node.name), &inputs)?.save("grad_output", cx.grad())?;
        let record = cx.all_saved().try_fold(record, |record, (name, saved)| record.save(name, saved))?;
        record.finish(grad, |cx| -> Result<Variable> {
            fail!(Unsupported, "the second derivative that {} stands for", cx.node.name)
        })
    };
    grads.into_iter().map(|grad| grad.map(wrap).transpose()).collect()
}
