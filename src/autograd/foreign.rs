//! What autograd holds of the language that embeds it, without knowing that language.

use std::any::Any;
use std::ptr::NonNull;
use std::rc::Rc;

use super::{Grads, Variable};
use crate::tensor::Result;

/// A hook, a custom function's backward, or the way to unpack a saved tensor.
/// Whoever made it can downcast it, to walk what it holds. Never call or drop one under a borrow.
pub trait Foreign: Any {
    fn call(&self, arguments: Grads) -> Result<Grads>;

    /// Lets go of whatever it holds. It will not be called again.
    fn clear(&self);
}

pub type Hook = Rc<dyn Foreign>;

/// Takes over the saving of tensors: gives something that, when called, gives the tensor back.
pub type Packer = Rc<dyn Fn(Variable) -> Result<Hook>>;

/// The one object that stands for a variable in the embedding language.
///
/// That object owns the variable. While anything else does too, the variable retains the object, so
/// that its identity, attributes and weak references last as long as they do in PyTorch.
#[derive(Clone, Copy)]
pub struct Wrapper {
    pub object: NonNull<()>,
    /// Takes a reference, unless the object is already being destroyed.
    pub retain: unsafe fn(NonNull<()>) -> bool,
    pub release: unsafe fn(NonNull<()>),
    pub references: unsafe fn(NonNull<()>) -> usize,
}
