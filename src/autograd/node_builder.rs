//! How an op joins the graph: it opens a record, saves inputs, computes, and finishes with its derivative.

use std::borrow::Cow;
use std::rc::Rc;

use super::node::{Derivative, Work};
use super::variable::ViewOrigin;
use super::{Backward, Deed, Edge, Grads, Node, Saved, Variable, mode, ops};
use crate::compute::Expr;
use crate::tensor::{DType, Result, Tensor, elementwise, ensure};

/// What a derivative may return: the gradient of an only input, or one for each.
pub trait IntoGrads {
    fn into_grads(self) -> Grads;
}

impl IntoGrads for Variable {
    fn into_grads(self) -> Grads {
        vec![Some(self)]
    }
}

impl IntoGrads for Grads {
    fn into_grads(self) -> Grads {
        self
    }
}

impl<const N: usize> IntoGrads for [Option<Variable>; N] {
    fn into_grads(self) -> Grads {
        self.into()
    }
}

fn boxed<G: IntoGrads>(derivative: impl Fn(&Backward) -> Result<G> + 'static) -> Derivative {
    Box::new(move |backward| derivative(backward).map(G::into_grads))
}

/// A node in the making. If no input requires grad, or grad is off, it saves and makes nothing.
pub struct NodeBuilder {
    name: Cow<'static, str>,
    /// Empty if nothing is being recorded.
    edges: Vec<Option<Edge>>,
    saved: Vec<Saved>,
    /// What is saved once the output exists: the output itself, or a by-product.
    later: Vec<(&'static str, Option<Tensor>)>,
    /// The first input, if the op writes over it.
    target: Option<Variable>,
}

impl NodeBuilder {
    pub fn new(name: impl Into<Cow<'static, str>>, inputs: &[&Variable]) -> Result<NodeBuilder> {
        NodeBuilder::over(name.into(), inputs.iter().copied().map(Some))
    }

    pub fn optional(name: impl Into<Cow<'static, str>>, inputs: &[Option<&Variable>]) -> Result<NodeBuilder> {
        NodeBuilder::over(name.into(), inputs.iter().copied())
    }

    fn over<'a>(
        name: Cow<'static, str>,
        inputs: impl Iterator<Item = Option<&'a Variable>> + Clone,
    ) -> Result<NodeBuilder> {
        let recording =
            mode::grad_enabled() && !mode::inference() && inputs.clone().flatten().any(Variable::requires_grad);
        let edges = inputs.filter(|_| recording).map(|input| input.map_or(Ok(None), Variable::gradient_edge));
        Ok(NodeBuilder {
            name,
            edges: edges.collect::<Result<_>>()?,
            saved: Vec::new(),
            later: Vec::new(),
            target: None,
        })
    }

    /// For an op that may write over its first input.
    pub fn writing(name: &'static str, inputs: &[&Variable], in_place: bool) -> Result<NodeBuilder> {
        if !in_place {
            return NodeBuilder::new(name, inputs);
        }
        let target = inputs[0];
        ensure!(
            !target.is_inference() || mode::inference(),
            Runtime,
            "Inplace update to inference tensor outside InferenceMode is not allowed. You can make a clone to get a normal tensor before doing inplace update."
        );
        if mode::grad_enabled() && inputs.iter().any(|input| input.requires_grad()) {
            target.check_view_origin("is being modified inplace")?;
            let guarded = |variable: &Variable| variable.requires_grad() && variable.is_leaf();
            ensure!(
                !target.base().is_some_and(guarded),
                Runtime,
                "a view of a leaf Variable that requires grad is being used in an in-place operation."
            );
            ensure!(
                !guarded(target),
                Runtime,
                "a leaf Variable that requires grad is being used in an in-place operation."
            );
        }
        Ok(NodeBuilder { target: Some(target.clone()), ..NodeBuilder::new(name, inputs)? })
    }

    pub fn is_active(&self) -> bool {
        !self.edges.is_empty()
    }

    pub fn needs(&self, input: usize) -> bool {
        self.edges.get(input).is_some_and(Option::is_some)
    }

    /// Saves an input. An op that is about to overwrite its `self` saves a copy.
    pub fn save(mut self, name: &'static str, input: &Variable) -> Result<NodeBuilder> {
        if self.is_active() {
            let copy = (name == "self" && self.target.is_some()).then(|| input.copy()).transpose()?;
            self.saved.push(Saved::input(name, copy.as_ref().unwrap_or(input))?);
        }
        Ok(self)
    }

    pub fn save_optional(self, name: &'static str, input: Option<&Variable>) -> Result<NodeBuilder> {
        match input {
            Some(input) => self.save(name, input),
            None => Ok(self),
        }
    }

    /// Saves an input only if the gradient of input number `needed_by` is wanted.
    pub fn save_for(self, needed_by: usize, name: &'static str, input: &Variable) -> Result<NodeBuilder> {
        if self.needs(needed_by) { self.save(name, input) } else { Ok(self) }
    }

    pub fn save_result(mut self) -> NodeBuilder {
        self.later.push(("result", None));
        self
    }

    /// Saves something else that the forward kernel made, such as indices or statistics.
    pub fn keep(mut self, name: &'static str, by_product: &Tensor) -> NodeBuilder {
        self.later.push((name, Some(by_product.clone())));
        self
    }

    /// Makes the node and gives it to the outputs. `view` is what was written, if the one output is its base.
    fn attach(
        self,
        outputs: &[&Variable],
        view: Option<&Variable>,
        formula: impl FnOnce() -> Derivative,
    ) -> Result<()> {
        if !self.is_active() || !outputs.iter().all(|output| output.dtype().is_inexact()) {
            return Ok(());
        }
        let signatures = outputs.iter().map(|output| (&output.tensor()).into()).collect();
        let node = Node::new(self.name, self.edges, signatures, self.saved, Work::Derivative(formula()));
        for (output, variable) in outputs.iter().enumerate() {
            variable.set_grad_fn(Some(Edge { node: Rc::clone(&node), output }));
        }
        for (name, by_product) in self.later {
            let saved = match (by_product, view) {
                (Some(tensor), _) => Saved::input(name, &tensor.into())?,
                (None, Some(view)) => Saved::written_view(name, view, outputs[0])?,
                (None, None) => Saved::output(name, outputs[0], 0)?,
            };
            node.saved.borrow_mut().push(saved);
        }
        node.tell_journals();
        node.announce(Deed::Made);
        Ok(())
    }

    /// Gives the op's result: `output`, or the first input if that has been written over.
    pub fn finish<G: IntoGrads>(
        mut self,
        output: Tensor,
        derivative: impl Fn(&Backward) -> Result<G> + 'static,
    ) -> Result<Variable> {
        let Some(target) = self.target.take() else {
            let output = Variable::from(output);
            self.attach(&[&output], None, || boxed(derivative))?;
            return Ok(output);
        };
        target.bump_version();
        match target.base().filter(|_| self.is_active() && target.dtype().is_inexact()) {
            None => self.attach(&[&target], None, || boxed(derivative))?,
            // Writing to a view changes the history of its base; the view's own is then rebuilt from that.
            Some(base) => {
                (self.name, self.edges[0]) = ("CopySlices".into(), base.gradient_edge()?);
                self.attach(&[base], Some(&target), || ops::copy_slices(&base.tensor(), &output, boxed(derivative)))?;
                target.grad_fn()?;
            }
        }
        Ok(target)
    }

    /// Computes an elementwise op, in place or not, and finishes.
    pub fn finish_map<G: IntoGrads>(
        self,
        operands: &[&Variable],
        dtype: DType,
        value: impl FnOnce(&[Expr]) -> Expr,
        derivative: impl Fn(&Backward) -> Result<G> + 'static,
    ) -> Result<Variable> {
        let tensors: Vec<Tensor> = operands.iter().map(|operand| operand.tensor()).collect();
        let tensors: Vec<&Tensor> = tensors.iter().collect();
        let signed = tensors.iter().skip(usize::from(self.target.is_some())).filter(|tensor| tensor.is_lazily_signed());
        let _resolved = signed.map(|tensor| tensor.resolving_copy()).collect::<Result<Vec<_>>>()?;
        let output = match self.target.as_ref().map(Variable::tensor) {
            Some(target) => elementwise::check_in_place(&target, &tensors, dtype).map(|()| target)?,
            None => elementwise::output_for(&tensors, dtype)?,
        };
        output.assign(&tensors, value)?;
        self.finish(output, derivative)
    }

    pub fn finish_view(
        self,
        input: &Variable,
        view: Tensor,
        derivative: impl Fn(&Backward) -> Result<Variable> + 'static,
    ) -> Result<Variable> {
        let output = input.new_view(view, ViewOrigin::Ordinary);
        self.attach(&[&output], None, || boxed(derivative))?;
        Ok(output)
    }

    pub fn finish_views(
        self,
        input: &Variable,
        views: Vec<Tensor>,
        derivative: impl Fn(&Backward) -> Result<Variable> + 'static,
    ) -> Result<Vec<Variable>> {
        let outputs: Vec<Variable> =
            views.into_iter().map(|view| input.new_view(view, ViewOrigin::OneOfMany)).collect();
        self.attach(&outputs.iter().collect::<Vec<_>>(), None, || boxed(derivative))?;
        Ok(outputs)
    }
}
