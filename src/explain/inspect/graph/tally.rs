//! Adds up what the copies of each folded node hold, as they come, change and go.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::super::holders::MAX_STORAGES;
use crate::explain::facts::{Block, SavedSketch};
use crate::trace::{Band, Graph, Held, NodeChange, SavedView};

/// A node, unfolded, and one of its saved tensors.
type Slot = (usize, usize);

pub struct Tally<'a> {
    graph: Graph,
    places: &'a [Option<usize>],
    /// What each live node has saved.
    saved: Vec<Option<Vec<SavedSketch>>>,
    /// How many copies hold a storage: by the folded node, the saved tensor and the serial number.
    copies: BTreeMap<(usize, usize, u64), u32>,
    /// For each storage in a band of graphs: who holds it, oldest first.
    savers: HashMap<u64, (Block, BTreeSet<Slot>)>,
    changed: BTreeSet<usize>,
}

fn shift(amount: &mut u64, by: u64, adds: bool) {
    *amount = if adds { *amount + by } else { *amount - by };
}

impl<'a> Tally<'a> {
    pub fn new(graph: Graph, places: &'a [Option<usize>]) -> Self {
        let (copies, savers, changed) = Default::default();
        Tally { graph, places, saved: vec![None; places.len()], copies, savers, changed }
    }

    /// From now on a node has saved this or, with `None`, is gone.
    pub fn set(&mut self, index: usize, saved: Option<Vec<SavedSketch>>) {
        let Some(place) = self.places[index] else { return };
        for (all, adds) in [(&self.saved[index].take(), false), (&saved, true)] {
            let Some(all) = all else { continue };
            shift(&mut self.graph.nodes[place].count, 1, adds);
            all.iter().enumerate().for_each(|(slot, saved)| self.count(place, (index, slot), saved, adds));
        }
        self.saved[index] = saved;
        self.changed.insert(place);
    }

    fn count(&mut self, place: usize, slot: Slot, saved: &SavedSketch, adds: bool) {
        let views = &mut self.graph.nodes[place].saved;
        if slot.1 == views.len() {
            views.push(SavedView { name: saved.name.to_owned(), shape: saved.shape.clone(), ..SavedView::default() });
        }
        let view = &mut views[slot.1];
        shift(&mut view.held.live, (!saved.is_freed).into(), adds);
        let Some(block) = saved.block else { return };
        let copies = self.copies.entry((place, slot.1, block.serial)).or_default();
        *copies = if adds { *copies + 1 } else { *copies - 1 };
        if *copies == u32::from(adds) {
            shift(&mut view.held.bytes, block.size, adds);
        }
        // If the nodes of two steps hold the same storage, neither made it.
        view.shared |= block.band == Band::Parameters || *copies > 1;
        if !matches!(block.band, Band::Graph | Band::RetainedGraphs) {
            return;
        }
        let (block, savers) = self.savers.entry(block.serial).or_insert((block, BTreeSet::new()));
        let before = savers.first().copied();
        _ = if adds { savers.insert(slot) } else { savers.remove(&slot) };
        let after = savers.first().copied();
        for (oldest, adds) in [(before, false), (after, true)].into_iter().filter(|_| before != after) {
            let Some((place, slot)) = oldest.and_then(|(index, slot)| Some((self.places[index]?, slot))) else {
                continue;
            };
            let held = &mut self.graph.nodes[place].saved[slot].held;
            shift(if block.band == Band::Graph { &mut held.fresh } else { &mut held.retained }, block.size, adds);
            self.changed.insert(place);
        }
    }

    /// The folded nodes that have changed since the last call.
    pub fn take_changes(&mut self) -> Vec<NodeChange> {
        let change = |place: usize| {
            let node = &self.graph.nodes[place];
            NodeChange { node: place as u32, count: node.count, held: node.saved.iter().map(|it| it.held).collect() }
        };
        std::mem::take(&mut self.changed).into_iter().map(change).collect()
    }

    /// The graph as it is now, with the serial numbers of what is held.
    pub fn with_storages(mut self) -> Graph {
        for (&(place, slot, serial), _) in self.copies.iter().filter(|&(_, &copies)| copies > 0) {
            let storages = &mut self.graph.nodes[place].saved[slot].storages;
            storages.extend((storages.len() < MAX_STORAGES).then_some(serial));
        }
        self.graph
    }

    /// The graph with no copies, which still names all that they saved.
    pub fn emptied(mut self) -> Graph {
        for node in &mut self.graph.nodes {
            node.count = 0;
            node.saved.iter_mut().for_each(|saved| saved.held = Held::default());
        }
        self.graph
    }
}
