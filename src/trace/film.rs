use serde::{Deserialize, Serialize};

use super::{Bands, Graph, Held, Moment, Site};

/// What one step does to the autograd graph, a frame at a time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Film {
    pub step: u32,
    /// The moment of its last frame.
    pub until: Moment,
    /// Every node that is alive in any frame, as it is before the first: with no copies, and holding nothing.
    /// The names of tensors are those at the end.
    pub graph: Graph,
    pub frames: Vec<Frame>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Frame {
    pub what: Beat,
    /// Where the script is.
    pub site: Site,
    /// Over all GPUs, once it has happened.
    pub bands: Bands,
    pub gpus: Vec<GpuAtFrame>,
    /// Since the frame before.
    pub changes: Vec<NodeChange>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GpuAtFrame {
    pub bands: Bands,
    pub reserved: u64,
    /// On its [`Timeline`](super::Timeline), unless that is cut short before the frame.
    pub place: Option<u64>,
}

/// Nodes are given by their places in [`Film::graph`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Beat {
    Began,
    Made(u32),
    /// Made while backward runs, as by checkpointing or `create_graph`.
    Remade(u32),
    Ran(u32),
    /// A statement outside any module has ended, and it allocated, freed or read gradients.
    Statement,
    Ended,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NodeChange {
    pub node: u32,
    pub count: u64,
    /// For each of its saved tensors.
    pub held: Vec<Held>,
}
