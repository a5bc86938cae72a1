//! The live autograd graph, with each step's copy of a node folded into one.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::heap::{Heap, Thing};
use super::holders::MAX_STORAGES;
use super::owners::{Origin, Owners};
use super::paths;
use crate::autograd::{Node, Saved};
use crate::trace::{Band, Graph, GraphNode, SavedView};

const MAX_NODES: usize = 600;
const MAX_NAMES: usize = 3;

fn add_saved(view: &mut SavedView, saved: &Saved, counted: &mut HashSet<u64>) {
    view.live += u64::from(!saved.is_freed());
    let Some(storage) = saved.tensor().map(|tensor| tensor.storage.clone()) else { return };
    if let Some(block) = storage.block.filter(|_| counted.insert(storage.serial())) {
        view.bytes += block.size;
        view.shared |= storage.band() == Band::Parameters;
        view.storages.extend((view.storages.len() < MAX_STORAGES).then(|| storage.serial()));
    } else if storage.block.is_some() {
        // The nodes of two steps hold the same storage, so neither made it.
        view.shared = true;
    }
}

pub fn graph(heap: &Heap, owners: &Owners) -> Graph {
    let mut nodes: Vec<&Rc<Node>> =
        heap.things.iter().filter_map(|thing| if let Thing::Node(node) = thing { Some(node) } else { None }).collect();
    // Newest first, and the leaves last. Within its step, a node is known by its name, its line, and how many like it came after.
    nodes.sort_by_key(|node| (node.leaf().is_some(), Reverse(node.sequence)));
    let mut seen: HashMap<(&str, u32, u32), u32> = HashMap::new();
    let mut folded: HashMap<(&str, u32, u32), usize> = HashMap::new();
    let mut places: HashMap<*const Node, usize> = HashMap::new();
    for node in &nodes {
        let (line, step) = if node.leaf().is_some() { (0, 0) } else { (node.line, node.step) };
        let ordinal = *seen.entry((&node.name, line, step)).and_modify(|count| *count += 1).or_default();
        let next = folded.len();
        places.insert(Rc::as_ptr(node), *folded.entry((&node.name, line, ordinal)).or_insert(next));
    }
    let shown = |node: &Rc<Node>| places.get(&Rc::as_ptr(node)).copied().filter(|&place| place < MAX_NODES);

    let mut views: Vec<GraphNode> = Vec::new();
    let mut counted: HashMap<(usize, usize), HashSet<u64>> = HashMap::new();
    for (node, place) in nodes.iter().filter_map(|node| Some((node, shown(node)?))) {
        if place == views.len() {
            views.push(GraphNode {
                name: node.name.to_string(),
                line: node.line,
                count: 0,
                parents: Vec::new(),
                saved: Vec::new(),
                tensors: Vec::new(),
            });
        }
        let view = &mut views[place];
        view.count += 1;
        for parent in node.edges.iter().flatten().filter_map(|edge| shown(&edge.node)) {
            if !view.parents.contains(&(parent as u32)) {
                view.parents.push(parent as u32);
            }
        }
        for (slot, saved) in node.saved().iter().enumerate() {
            if slot == view.saved.len() {
                view.saved.push(SavedView {
                    name: saved.name.to_owned(),
                    shape: saved.shape.to_vec(),
                    live: 0,
                    bytes: 0,
                    shared: false,
                    storages: Vec::new(),
                });
            }
            add_saved(&mut view.saved[slot], saved, counted.entry((place, slot)).or_default());
        }
    }

    let accumulators: HashMap<usize, usize> =
        nodes.iter().filter_map(|node| Some((node.leaf()?.address(), shown(node)?))).collect();
    // Tensors that the script can name are those reached before the walk enters the graph.
    for &vertex in owners.order.iter().take_while(|&&vertex| {
        !matches!(heap.things[vertex], Thing::Node(_)) || matches!(owners.origin(vertex), Some(Origin::Root(_)))
    }) {
        let Thing::Variable(variable) = &heap.things[vertex] else { continue };
        let place = variable
            .held_grad_fn()
            .and_then(|edge| shown(&edge.node))
            .or(accumulators.get(&variable.address()).copied());
        if let Some(view) = place.map(|place| &mut views[place]).filter(|view| view.tensors.len() < MAX_NAMES) {
            view.tensors.push(paths::write(&paths::hops_to(heap, owners, vertex)));
        }
    }
    Graph { nodes: views, omitted: folded.len().saturating_sub(MAX_NODES) as u64 }
}
