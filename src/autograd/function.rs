//! Joins the results of a custom `autograd.Function` to the graph.

use std::rc::Rc;

use super::node::Work;
use super::{Deed, Edge, Grads, Hook, Node, Saved, Variable, mode};
use crate::tensor::{Result, ensure, fail};

/// A call whose forward has run, with grad off. `None` stands for an input or output that is no tensor.
pub struct FunctionCall {
    pub name: String,
    /// Called with the outputs' gradients.
    pub backward: Hook,
    pub inputs: Grads,
    pub outputs: Grads,
    pub to_save: Vec<Variable>,
    pub dirty: Vec<Variable>,
    pub non_differentiable: Vec<Variable>,
}

/// Gives the outputs to return, and the node if there is one.
pub fn attach_function(call: FunctionCall) -> Result<(Grads, Option<Rc<Node>>)> {
    let FunctionCall { name, backward, inputs, mut outputs, to_save, dirty, non_differentiable } = call;
    let among = |list: &[Variable], variable: &Variable| list.iter().any(|other| other.is(variable));
    dirty.iter().for_each(Variable::bump_version);
    if !mode::grad_enabled() || !inputs.iter().flatten().any(Variable::requires_grad) {
        return Ok((outputs, None));
    }
    let edges =
        inputs.iter().map(|input| input.as_ref().map_or(Ok(None), Variable::gradient_edge)).collect::<Result<_>>()?;
    let differentiable = |output: &Variable| output.dtype().is_inexact() && !among(&non_differentiable, output);
    let joins: Vec<bool> = outputs.iter().map(|output| output.as_ref().is_some_and(differentiable)).collect();
    for output in outputs.iter_mut().flatten() {
        let is_input = inputs.iter().flatten().any(|input| input.is(output));
        if among(&dirty, output) {
            ensure!(
                !(output.is_leaf() && output.requires_grad()),
                Runtime,
                "a leaf Variable that requires grad has been used in an in-place operation."
            );
            if output.base().is_some() {
                fail!(Unsupported, "a custom Function that changes a view in place");
            }
        } else if among(&non_differentiable, output) {
            *output = output.detach();
        } else if is_input {
            // It keeps its own history, so the function returns a view of it.
            *output = mode::with_grad(false, || output.alias())?;
        }
    }
    let signature =
        |output: &Option<Variable>| (&output.clone().unwrap_or_else(|| Variable::literal(0.0)).tensor()).into();
    let node =
        Node::new(name.into(), edges, outputs.iter().map(signature).collect(), Vec::new(), Work::Custom(backward));
    for (output, variable) in outputs.iter().enumerate() {
        if let Some(variable) = variable.as_ref().filter(|_| joins[output]) {
            variable.set_grad_fn(Some(Edge { node: node.clone(), output }));
        }
    }
    for variable in &to_save {
        let saved = match variable.held_grad_fn().filter(|edge| Rc::ptr_eq(&edge.node, &node)) {
            Some(edge) => Saved::output("saved_tensors", variable, edge.output)?,
            None => Saved::input("saved_tensors", variable)?,
        };
        node.saved.borrow_mut().push(saved);
    }
    node.tell_journals();
    node.announce(Deed::Made);
    Ok((outputs, Some(node)))
}
