//! Reverse-mode differentiation, with PyTorch's nodes, saved tensors and order of release.
//!
//! Lifetimes here are plain ownership: a variable owns its node, and a node owns its parents and what
//! it saved. Nothing looks for leaks; they follow from who holds what.

pub mod autocast;
mod engine;
mod fault;
mod fingerprint;
mod foreign;
mod function;
pub mod mode;
mod node;
mod node_builder;
pub mod ops;
mod saved;

mod variable;

pub use engine::{BackwardOptions, backward, grad};
pub use fingerprint::{forward_grad, grad_fingerprint, read_grad};
pub use foreign::{Foreign, Hook, Packer, Wrapper};
pub use function::{FunctionCall, attach_function};
pub use node::{Backward, Deed, Edge, Grads, Node, Witness, call_witness, live_nodes};
use node_builder::NodeBuilder;
pub use saved::Saved;
pub use variable::Variable;
