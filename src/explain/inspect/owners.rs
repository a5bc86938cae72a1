//! Who holds each thing in the heap, and by which path. All of it is linear in the size of the heap.
//!
//! What only one variable reaches would be freed with that variable: that is its retained size.

use std::collections::VecDeque;

use super::heap::{Heap, Thing, Vertex, Via};
use super::objects::Held;
use crate::autograd::autocast;
use crate::tensor::session::Session;
use crate::trace::{HolderKind, Hop, Name};

/// How many of the variables that reach a thing are told apart. One more stands for all the others.
pub const NAMED: usize = 4;

/// How a vertex was first reached.
#[derive(Clone)]
pub enum Origin {
    Root(Hop),
    Link { from: Vertex, link: usize },
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Owner {
    pub kind: HolderKind,
    count: u8,
    names: [u32; NAMED + 1],
}

impl Owner {
    pub fn of_kind(kind: HolderKind) -> Owner {
        Owner { kind, count: 0, names: [0; NAMED + 1] }
    }

    /// Places in [`Owners::names`], with those that need no autograd graph to reach it first.
    pub fn names(&self) -> &[u32] {
        &self.names[..usize::from(self.count)]
    }

    /// Tells whether that was news.
    fn add(&mut self, name: u32) -> bool {
        let fresh = usize::from(self.count) <= NAMED && !self.names().contains(&name);
        if fresh {
            self.names[usize::from(self.count)] = name;
            self.count += 1;
            self.kind = if self.count == 1 { HolderKind::Variable } else { HolderKind::Joint };
        }
        fresh
    }
}

pub struct Owners {
    pub names: Vec<Name>,
    /// By vertex, for those that were reached.
    pub found: Vec<Option<(Origin, Owner)>>,
    /// The reached vertices, each after the one that it was reached from.
    pub order: Vec<Vertex>,
}

fn enters_graph(heap: &Heap, link: usize) -> bool {
    matches!(heap.things[heap.link(link).to], Thing::Node(_))
}

impl Owners {
    pub fn find(heap: &mut Heap, session: &Session) -> Owners {
        let mut owners = Owners { names: Vec::new(), found: Vec::new(), order: Vec::new() };
        let mut roots = Vec::new();
        // A path without the graph is preferred, and then one from a global, so that a weight is `model.fc.weight`.
        for scope in heap.python.variables() {
            let start = owners.order.len();
            for (name, value) in scope {
                let Some(vertex) = heap.object(value) else { continue };
                owners.reach(vertex, Origin::Root(Hop::Variable(name.name.clone())), HolderKind::Variable);
                owners.names.push(name);
                roots.push(vertex);
            }
            owners.spread(heap, start, false);
        }
        owners.spread(heap, 0, true);
        owners.name(heap, &roots);

        let in_flight = heap.python.in_flight();
        owners.claim(heap, in_flight, HolderKind::Running);
        for copy in autocast::cached() {
            let vertex = heap.vertex(Thing::Variable(copy));
            owners.claim_vertex(heap, vertex, Hop::Object("autocast's cache".to_owned()), HolderKind::Library);
        }
        if owners.misses_something(heap, session) {
            heap.python.enters_libraries = true;
            let libraries = heap.python.libraries();
            owners.claim(heap, libraries, HolderKind::Library);
            owners.claim_unreachable(heap);
        }
        owners.found.resize(heap.things.len(), None);
        owners
    }

    pub fn origin(&self, vertex: Vertex) -> Option<&Origin> {
        self.found.get(vertex)?.as_ref().map(|(origin, _)| origin)
    }

    fn reach(&mut self, vertex: Vertex, origin: Origin, kind: HolderKind) {
        if self.found.len() <= vertex {
            self.found.resize(vertex + 1, None);
        }
        if self.found[vertex].is_none() {
            self.found[vertex] = Some((origin, Owner::of_kind(kind)));
            self.order.push(vertex);
        }
    }

    /// Goes breadth first from the vertices reached since `start`.
    fn spread(&mut self, heap: &mut Heap, start: usize, through_graph: bool) {
        let mut next = start;
        while let Some(&from) = self.order.get(next) {
            let kind = self.found[from].as_ref().map_or(HolderKind::Running, |(_, owner)| owner.kind);
            for link in heap.links(from).filter(|&link| through_graph || !enters_graph(heap, link)) {
                self.reach(heap.link(link).to, Origin::Link { from, link }, kind);
            }
            next += 1;
        }
    }

    /// Gives each vertex the first few variables that reach it. A vertex is passed at most once for each.
    fn name(&mut self, heap: &mut Heap, roots: &[Vertex]) {
        let mut waiting: VecDeque<(Vertex, u32)> = roots.iter().copied().zip(0..).collect();
        let mut behind_graph = VecDeque::new();
        while let Some((vertex, name)) = waiting.pop_front().or_else(|| behind_graph.pop_front()) {
            if self.found[vertex].as_mut().is_some_and(|(_, owner)| owner.add(name)) {
                for link in heap.links(vertex) {
                    if enters_graph(heap, link) { &mut behind_graph } else { &mut waiting }
                        .push_back((heap.link(link).to, name));
                }
            }
        }
    }

    fn claim_vertex(&mut self, heap: &mut Heap, vertex: Vertex, hop: Hop, kind: HolderKind) {
        let start = self.order.len();
        self.reach(vertex, Origin::Root(hop), kind);
        self.spread(heap, start, true);
    }

    fn claim(&mut self, heap: &mut Heap, roots: Vec<Held>, kind: HolderKind) {
        for Held { hop, object, .. } in roots {
            if let Some(vertex) = heap.object(object) {
                self.claim_vertex(heap, vertex, hop, kind);
            }
        }
    }

    fn misses_something(&self, heap: &Heap, session: &Session) -> bool {
        let counted =
            self.order.iter().filter(|&&vertex| matches!(heap.things[vertex], Thing::Node(_) | Thing::Storage(_)));
        (counted.count() as u64) < session.live_nodes.get() + session.live_storages().len() as u64
    }

    /// What no variable reaches is either on an interpreter's stack, where nothing else points to it, or in a cycle.
    fn claim_unreachable(&mut self, heap: &mut Heap) {
        for object in heap.python.tracked() {
            heap.object(object);
        }
        let mut lost = Vec::new();
        let mut vertex = 0;
        while vertex < heap.things.len() {
            if self.origin(vertex).is_none() {
                heap.links(vertex);
                lost.push(vertex);
            }
            vertex += 1;
        }
        let [collectable, cyclic] = [true, false].map(|collectable| on_cycles(heap, &lost, collectable));
        // A function or a tensor says more of a cycle than the cell or the node that follows it.
        let rank = |vertex: &Vertex| match &heap.things[*vertex] {
            Thing::Variable(variable) => u8::from(!variable.is_leaf()),
            Thing::Object(object) => 2 + u8::from(object.dict().is_none()),
            _ => 4,
        };
        let mut roots = Vec::new();
        for (mut vertices, kind) in [(cyclic, HolderKind::GraphCycle), (collectable.clone(), HolderKind::Cycle)] {
            vertices.retain(|vertex| kind == HolderKind::Cycle || collectable.binary_search(vertex).is_err());
            vertices.sort_by_key(rank);
            roots.extend(vertices.into_iter().map(|vertex| (vertex, kind)));
        }
        for (vertex, kind) in roots.into_iter().chain(lost.into_iter().map(|vertex| (vertex, HolderKind::Running))) {
            let hop = Hop::Object(match &heap.things[vertex] {
                Thing::Object(object) => heap.python.describe(object),
                Thing::Variable(variable) if variable.requires_grad() && variable.is_leaf() => "a parameter".to_owned(),
                Thing::Variable(_) => "a tensor".to_owned(),
                Thing::Node(node) => node.name.to_string(),
                Thing::Storage(_) => continue,
            });
            self.claim_vertex(heap, vertex, hop, kind);
        }
    }
}

/// Those of the vertices that are left once everything with no link in, or none out, has been peeled away.
fn on_cycles(heap: &mut Heap, vertices: &[Vertex], only_collectable: bool) -> Vec<Vertex> {
    let mut neighbours = vec![[Vec::new(), Vec::new()]; vertices.len()];
    for (from, &vertex) in vertices.iter().enumerate() {
        for link in heap.links(vertex).map(|link| heap.link(link)).filter(|link| link.collectable || !only_collectable)
        {
            if let (Ok(to), false) = (vertices.binary_search(&link.to), matches!(link.via, Via::Shows { .. })) {
                neighbours[from][0].push(to);
                neighbours[to][1].push(from);
            }
        }
    }
    let mut degrees: Vec<[usize; 2]> = neighbours.iter().map(|sides| [sides[0].len(), sides[1].len()]).collect();
    let mut peeled: Vec<bool> = degrees.iter().map(|degree| degree.contains(&0)).collect();
    let mut pending: Vec<usize> = (0..vertices.len()).filter(|&at| peeled[at]).collect();
    while let Some(at) = pending.pop() {
        for (side, &other) in
            neighbours[at].iter().enumerate().flat_map(|(side, list)| list.iter().map(move |other| (side, other)))
        {
            degrees[other][1 - side] -= 1;
            if degrees[other][1 - side] == 0 && !std::mem::replace(&mut peeled[other], true) {
                pending.push(other);
            }
        }
    }
    vertices.iter().zip(peeled).filter(|(_, peeled)| !peeled).map(|(&vertex, _)| vertex).collect()
}
