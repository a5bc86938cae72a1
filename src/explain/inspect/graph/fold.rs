//! Folds each step's copy of a node into one, and names the modules that made them.

use std::collections::HashMap;
use std::rc::Rc;

use super::super::owners::Owners;
use super::super::paths;
use crate::explain::facts::{Heap, ModuleCall, NodeSketch, Thing, Vertex, outwards};
use crate::trace::{Graph, GraphCall, GraphNode, Site};

/// The most folded nodes in a graph, and the most leaves besides.
pub const MAX_NODES: usize = 4000;

pub struct Folded {
    /// Its nodes have no copies yet, and have saved nothing.
    pub graph: Graph,
    /// For each sketch, unless it is past the limit.
    pub places: Vec<Option<usize>>,
}

/// What the copies of a node have in common.
#[derive(PartialEq, Eq, Hash)]
enum Kind<'a> {
    /// Its name, its expression, its module, and how many like it came after it in its step.
    Op(&'a str, Site, Option<usize>, u32),
    /// The newest node that uses a leaf, folded, and which of that node's parents it is.
    Leaf(usize, usize),
    Unused(usize),
}

/// A module that is gone from the heap has no name, so what it made counts as its caller's.
struct Calls<'a> {
    heap: &'a Heap,
    owners: &'a Owners,
    modules: HashMap<usize, (Vertex, &'a String)>,
    places: HashMap<*const ModuleCall, u32>,
    all: Vec<GraphCall>,
}

impl Calls<'_> {
    fn named<'b>(&self, call: &'b Option<Rc<ModuleCall>>) -> Option<&'b Rc<ModuleCall>> {
        outwards(call).find(|call| self.modules.contains_key(&call.module))
    }

    fn place(&mut self, call: &Option<Rc<ModuleCall>>) -> Option<u32> {
        let call = self.named(call)?;
        if !self.places.contains_key(&Rc::as_ptr(call)) {
            let (outer, (vertex, class)) = (self.place(&call.outer), self.modules[&call.module]);
            let path = paths::write(&paths::hops_to(self.heap, self.owners, vertex));
            self.places.insert(Rc::as_ptr(call), self.all.len() as u32);
            self.all.push(GraphCall { path, class: class.clone(), outer });
        }
        Some(self.places[&Rc::as_ptr(call)])
    }
}

pub fn fold(nodes: &[NodeSketch], heap: &Heap, owners: &Owners) -> Folded {
    let modules = owners.order.iter().filter_map(|&vertex| match &heap.things[vertex] {
        Thing::Object { module: Some((id, class)), .. } => Some((*id, (vertex, class))),
        _ => None,
    });
    let mut calls = Calls { heap, owners, modules: modules.collect(), places: HashMap::new(), all: Vec::new() };
    let newest_first = |leaves: bool| nodes.iter().enumerate().rev().filter(move |(_, it)| it.leaf.is_some() == leaves);

    // Each kind's number, and its place if it has one.
    let mut kinds: HashMap<Kind, (usize, Option<usize>)> = HashMap::new();
    let (mut places, mut views) = (vec![None; nodes.len()], Vec::<GraphNode>::new());
    let (mut ordinals, mut users) = (HashMap::new(), HashMap::new());
    let mut ops = 0;
    for (index, node) in newest_first(false).chain(newest_first(true)) {
        let is_leaf = node.leaf.is_some();
        let kind = if is_leaf {
            users.get(&index).map_or(Kind::Unused(index), |&(user, input)| Kind::Leaf(user, input))
        } else {
            let module = calls.named(&node.call).map(|call| call.module);
            let ordinal = ordinals.entry((&node.name, node.site, module, node.step)).and_modify(|count| *count += 1);
            Kind::Op(&node.name, node.site, module, *ordinal.or_default())
        };
        let has_room = match kind {
            Kind::Op(..) => views.len() < MAX_NODES,
            Kind::Leaf(user, _) => user < ops && views.len() < ops + MAX_NODES,
            Kind::Unused(_) => views.len() < ops + MAX_NODES,
        };
        let next = kinds.len();
        let (number, place) = *kinds.entry(kind).or_insert((next, has_room.then_some(views.len())));
        if place == Some(views.len()) {
            let call = if is_leaf { None } else { calls.place(&node.call) };
            views.push(GraphNode { name: node.name.clone(), site: node.site, call, is_leaf, ..GraphNode::default() });
            ops += usize::from(!is_leaf);
        }
        places[index] = place;
        for (input, &parent) in node.parents.iter().enumerate().filter(|&(_, &it)| nodes[it].leaf.is_some()) {
            users.entry(parent).or_insert((number, input));
        }
    }

    let mut edges = Vec::new();
    for (node, place) in nodes.iter().zip(&places).filter_map(|(node, place)| Some((node, (*place)?))) {
        edges.extend(node.parents.iter().filter_map(|&parent| Some((place, places[parent]?))));
    }
    edges.sort_unstable();
    edges.dedup();
    for (place, parent) in edges {
        views[place].parents.push(parent as u32);
        if views[parent].is_leaf {
            views[parent].call = views[place].call;
        }
    }
    let omitted = (kinds.len() - views.len()) as u64;
    Folded { graph: Graph { nodes: views, calls: calls.all, omitted }, places }
}
