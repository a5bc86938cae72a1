//! The object graph at one moment: Python's objects, and the variables, nodes and storages behind its tensors.

use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use rustpython_vm::PyObjectRef;

use super::objects::Python;
use crate::autograd::{Hook, Node, Variable};
use crate::python::torch::{PyNode, PyTensor, held_object, wrapper_of};
use crate::tensor::{Storage, Tensor};
use crate::trace::Hop;

/// A place in [`Heap::things`].
pub type Vertex = usize;

#[derive(Clone)]
pub enum Thing {
    Object(PyObjectRef),
    /// A variable and its Python object are one thing, since each keeps the other alive.
    Variable(Variable),
    Node(Rc<Node>),
    Storage(Rc<Storage>),
}

#[derive(Clone)]
pub enum Via {
    Named(Hop),
    /// A tensor's `grad_fn`.
    GradFn,
    /// A node's parent.
    Parent,
    /// The storage of a tensor of this shape, which shows this many bytes of it; saved under a name, if by a node.
    Shows {
        shape: Vec<u64>,
        bytes: u64,
        saved: Option<&'static str>,
    },
    /// An optimizer's state, or anything else that a dict files under a tensor.
    Keyed(Vertex),
}

#[derive(Clone)]
pub struct Link {
    pub to: Vertex,
    pub via: Via,
    /// Whether Python's cycle collector can see it.
    pub collectable: bool,
}

/// Grows as it is explored: a vertex gets its links when they are first asked for.
pub struct Heap<'a> {
    pub python: Python<'a>,
    pub things: Vec<Thing>,
    by_address: HashMap<usize, Vertex>,
    links: Vec<Link>,
    spans: Vec<Option<Range<usize>>>,
}

impl Thing {
    fn address(&self) -> usize {
        match self {
            Thing::Object(object) => rustpython_vm::AsObject::get_id(object),
            Thing::Variable(variable) => variable.address(),
            Thing::Node(node) => Rc::as_ptr(node) as usize,
            Thing::Storage(storage) => Rc::as_ptr(storage) as usize,
        }
    }
}

impl<'a> Heap<'a> {
    pub fn new(python: Python<'a>) -> Heap<'a> {
        Heap { python, things: Vec::new(), by_address: HashMap::new(), links: Vec::new(), spans: Vec::new() }
    }

    pub fn vertex(&mut self, thing: Thing) -> Vertex {
        *self.by_address.entry(thing.address()).or_insert_with(|| {
            self.things.push(thing);
            self.spans.push(None);
            self.things.len() - 1
        })
    }

    /// `None` for an object that can hold no tensor, such as a number.
    pub fn object(&mut self, object: PyObjectRef) -> Option<Vertex> {
        let thing = match (object.downcast_ref::<PyTensor>(), object.downcast_ref::<PyNode>()) {
            (Some(tensor), _) => Thing::Variable(tensor.0.clone()),
            (_, Some(node)) => Thing::Node(node.0.clone()),
            _ if self.python.is_barren(&object) => return None,
            _ => Thing::Object(object),
        };
        Some(self.vertex(thing))
    }

    pub fn link(&self, index: usize) -> &Link {
        &self.links[index]
    }

    /// The indices of what a vertex holds, for [`Heap::link`].
    pub fn links(&mut self, vertex: Vertex) -> Range<usize> {
        if self.spans[vertex].is_none() {
            let start = self.links.len();
            match self.things[vertex].clone() {
                Thing::Object(object) => self.explore_object(&object),
                Thing::Variable(variable) => self.explore_variable(&variable),
                Thing::Node(node) => self.explore_node(&node),
                Thing::Storage(_) => {}
            }
            self.spans[vertex] = Some(start..self.links.len());
        }
        self.spans[vertex].clone().unwrap_or_default()
    }

    /// Those of a vertex that has been explored.
    pub fn known_links(&self, vertex: Vertex) -> Range<usize> {
        self.spans[vertex].clone().unwrap_or_default()
    }

    fn add(&mut self, thing: Thing, via: Via, collectable: bool) {
        let to = self.vertex(thing);
        self.links.push(Link { to, via, collectable });
    }

    fn add_object(&mut self, object: PyObjectRef, via: Via, collectable: bool) {
        if let Some(to) = self.object(object) {
            self.links.push(Link { to, via, collectable });
        }
    }

    fn add_hook(&mut self, hook: &Hook, name: &str, collectable: bool) {
        if let Some(object) = held_object(hook) {
            self.add_object(object.to_owned(), Via::Named(Hop::Object(name.to_owned())), collectable);
        }
    }

    fn add_storage(&mut self, tensor: &Tensor, saved: Option<&'static str>) {
        if tensor.storage.is_modelled() {
            let via =
                Via::Shows { shape: tensor.shape.clone(), bytes: tensor.bytes().min(tensor.storage.bytes()), saved };
            self.add(Thing::Storage(tensor.storage.clone()), via, true);
        }
    }

    fn explore_object(&mut self, object: &PyObjectRef) {
        for held in self.python.held_by(object) {
            let key = held.key.and_then(|key| self.object(key));
            self.add_object(held.object, key.map_or(Via::Named(held.hop), Via::Keyed), true);
        }
    }

    fn explore_variable(&mut self, variable: &Variable) {
        let attribute = |name: &str| Via::Named(Hop::Attribute(name.to_owned()));
        self.add_storage(&variable.tensor(), None);
        if let Some(wrapper) = wrapper_of(variable) {
            for held in self.python.attributes(&wrapper) {
                self.add_object(held.object, Via::Named(held.hop), true);
            }
        }
        variable.inspect(|grad, node, hooks| {
            grad.into_iter().for_each(|grad| self.add(Thing::Variable(grad.clone()), attribute("grad"), false));
            node.into_iter().for_each(|node| self.add(Thing::Node(node.clone()), Via::GradFn, true));
            hooks.iter().for_each(|(hook, _)| self.add_hook(hook, "hook", true));
        });
        if let Some(base) = variable.base() {
            self.add(Thing::Variable(base.clone()), attribute("_base"), false);
        }
    }

    fn explore_node(&mut self, node: &Node) {
        for saved in node.saved().iter() {
            let name = || Via::Named(Hop::Saved(saved.name.to_owned()));
            match (saved.variable(), saved.tensor(), saved.packed()) {
                (Some(variable), ..) => self.add(Thing::Variable(variable.clone()), name(), false),
                (_, Some(tensor), _) => self.add_storage(&tensor, Some(saved.name)),
                (.., Some((hook, maker))) => {
                    held_object(hook).into_iter().for_each(|packed| self.add_object(packed.to_owned(), name(), false));
                    maker.into_iter().for_each(|maker| self.add(Thing::Node(maker.clone()), Via::Parent, false));
                }
                _ => {}
            }
        }
        node.edges.iter().flatten().for_each(|edge| self.add(Thing::Node(edge.node.clone()), Via::Parent, false));
        if let Some(leaf) = node.leaf() {
            self.add(Thing::Variable(leaf.clone()), Via::Named(Hop::Saved("variable".to_owned())), false);
        }
        node.custom().into_iter().for_each(|context| self.add_hook(context, "ctx", true));
        node.each_hook(|hook| self.add_hook(hook, "hook", false));
    }
}
