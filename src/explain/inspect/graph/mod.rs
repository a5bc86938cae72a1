//! The autograd graph as the page draws it: at one moment, and through a step.

mod fold;
mod tally;

use std::collections::HashMap;

use self::fold::{Folded, fold};
use self::tally::Tally;
use super::owners::{Origin, Owners};
use super::paths;
use crate::explain::facts::{Block, Heap, NodeSketch, Reel, SavedSketch, Thing, Vertex, Via};
use crate::trace::{Beat, Film, Frame, Graph};

pub use self::fold::MAX_NODES;

const MAX_NAMES: usize = 3;

fn graph_links(heap: &Heap, vertex: Vertex) -> impl Iterator<Item = Vertex> {
    heap.links[vertex].iter().filter(|link| matches!(link.via, Via::Graph)).map(|link| link.to)
}

/// Gives nodes the names of their tensors. `place_of` takes a tensor.
fn name_tensors(graph: &mut Graph, heap: &Heap, owners: &Owners, place_of: impl Fn(Vertex) -> Option<usize>) {
    // Tensors that the script can name are those reached before the walk enters the graph.
    let is_named =
        |&&vertex: &&Vertex| heap.node(vertex).is_none() || matches!(owners.origin(vertex), Some(Origin::Root(_)));
    for &vertex in
        owners.order.iter().take_while(is_named).filter(|&&it| matches!(heap.things[it], Thing::Tensor { .. }))
    {
        let node = place_of(vertex).map(|place| &mut graph.nodes[place]);
        if let Some(node) = node.filter(|node| node.tensors.len() < MAX_NAMES) {
            node.tensors.push(paths::write(&paths::hops_to(heap, owners, vertex)));
        }
    }
}

pub fn graph(heap: &Heap, owners: &Owners) -> Graph {
    let mut nodes = Vec::from_iter((0..heap.things.len()).filter_map(|vertex| Some((vertex, heap.node(vertex)?))));
    nodes.sort_by_key(|(_, node)| node.sequence);
    // By node, and by the leaf of an accumulating one.
    let mut indices: HashMap<Vertex, usize> = HashMap::new();
    for (index, (vertex, node)) in nodes.iter().enumerate() {
        indices.extend([*vertex].into_iter().chain(node.leaf).map(|vertex| (vertex, index)));
    }
    let sketches = Vec::from_iter(nodes.iter().map(|&(vertex, node)| NodeSketch {
        name: node.name.clone(),
        site: node.site,
        step: node.step,
        sequence: node.sequence,
        call: node.call.clone(),
        leaf: node.leaf.map(|leaf| heap.storage_of(leaf).map_or(u64::MAX, |storage| storage.serial)),
        parents: graph_links(heap, vertex).filter_map(|parent| indices.get(&parent).copied()).collect(),
    }));
    let Folded { graph, places } = fold(&sketches, heap, owners);
    let mut tally = Tally::new(graph, &places);
    for (index, (_, node)) in nodes.iter().enumerate().rev() {
        let saved = node.saved.iter().map(|saved| {
            let storage = saved.storage.and_then(|it| heap.storage(it));
            let block = storage.and_then(|it| Some(Block { serial: it.serial, size: it.block?, band: it.band }));
            SavedSketch { name: saved.name, shape: saved.shape.clone(), is_freed: saved.is_freed, block }
        });
        tally.set(index, Some(saved.collect()));
    }
    let mut graph = tally.with_storages();
    name_tensors(&mut graph, heap, owners, |tensor| {
        places[*indices.get(&graph_links(heap, tensor).next().unwrap_or(tensor))?]
    });
    graph
}

/// `heap` is that at the reel's end, and gives the names. `None` if the step's own nodes are more than [`MAX_NODES`].
pub fn film(Reel { nodes, shots }: Reel, heap: &Heap) -> Option<Film> {
    let owners = Owners::find(heap);
    let Folded { graph, places } = fold(&nodes, heap, &owners);
    let mut tally = Tally::new(graph, &places);
    let mut frames = Vec::new();
    for shot in shots {
        shot.changes.into_iter().for_each(|(index, saved)| tally.set(index, saved));
        let place = |index: u32| places[index as usize].map(|place| place as u32);
        let what = match shot.what {
            Beat::Made(index) => Beat::Made(place(index)?),
            Beat::Remade(index) => Beat::Remade(place(index)?),
            Beat::Ran(index) => Beat::Ran(place(index)?),
            other => other,
        };
        frames.push(Frame { what, site: shot.site, bands: shot.bands, gpus: shot.gpus, changes: tally.take_changes() });
    }
    let mut graph = tally.emptied();
    let by_sequence: HashMap<u64, usize> = nodes.iter().map(|node| node.sequence).zip(0..).collect();
    // Leaves that share a storage can't be told apart, and get no name.
    let mut by_storage: HashMap<u64, Option<usize>> = HashMap::new();
    for (serial, &place) in nodes.iter().zip(&places).filter_map(|(node, place)| Some((node.leaf?, place))) {
        by_storage.entry(serial).and_modify(|known| *known = known.filter(|&it| Some(it) == place)).or_insert(place);
    }
    name_tensors(&mut graph, heap, &owners, |tensor| match graph_links(heap, tensor).next() {
        Some(node) => places[*by_sequence.get(&heap.node(node)?.sequence)?],
        None if matches!(heap.things[tensor], Thing::Tensor { requires_grad: true, .. }) => {
            *by_storage.get(&heap.storage_of(tensor)?.serial)?
        }
        None => None,
    });
    Some(Film { step: heap.step, until: heap.moment, graph, frames })
}
