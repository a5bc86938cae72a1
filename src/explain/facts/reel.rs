//! The life of the autograd graph through one step, before any folding.

use std::rc::Rc;

use super::ModuleCall;
use crate::trace::{Band, Bands, Beat, GpuAtFrame, Site};

/// What never changes in a node.
#[derive(Clone, Debug)]
pub struct NodeSketch {
    pub name: String,
    pub sequence: u64,
    pub site: Site,
    pub step: u32,
    pub call: Option<Rc<ModuleCall>>,
    /// The serial number of its leaf's storage, if it has a leaf.
    pub leaf: Option<u64>,
    /// Places in the list that it is in, where the nodes that are no leaves come oldest first.
    pub parents: Vec<usize>,
}

/// A storage on a GPU.
#[derive(Clone, Copy, Debug)]
pub struct Block {
    pub serial: u64,
    pub size: u64,
    pub band: Band,
}

#[derive(Clone, Debug)]
pub struct SavedSketch {
    pub name: &'static str,
    pub shape: Vec<u64>,
    pub is_freed: bool,
    pub block: Option<Block>,
}

#[derive(Clone, Debug)]
pub struct Shot {
    /// With places in [`Reel::nodes`].
    pub what: Beat,
    pub site: Site,
    pub bands: Bands,
    pub gpus: Vec<GpuAtFrame>,
    /// In order: a node, and what it has saved from then on or, with `None`, that it is gone.
    pub changes: Vec<(usize, Option<Vec<SavedSketch>>)>,
}

#[derive(Clone, Debug, Default)]
pub struct Reel {
    pub nodes: Vec<NodeSketch>,
    pub shots: Vec<Shot>,
}
