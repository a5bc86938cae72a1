use serde::{Deserialize, Serialize};

use super::{Band, Bands, Site, Snapshot};

/// A point in a run. Runs repeat exactly, so any one can be looked at by running up to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Moment {
    /// The end of the step with this index.
    Step(u32),
    /// Just after a statement of a step, by its place in [`Inspection::statements`].
    Statement { step: u32, index: u32 },
    /// Just after the allocation that took allocated memory to its highest.
    Peak,
    /// The last allocation that failed.
    OutOfMemory,
    /// The script has ended, and its globals are still alive.
    End,
}

/// Everything that is known of memory at one moment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Inspection {
    pub moment: Moment,
    /// Where the script was, which is nowhere at its end.
    pub site: Site,
    /// The index of the step under way, which is how many had ended.
    pub step: u32,
    pub memory: Snapshot,
    /// Largest first. Their device bytes add up to `memory_allocated()` over all GPUs.
    pub holders: Vec<Holder>,
    pub graph: Graph,
    /// The allocator's segments on each GPU, by address.
    pub segments: Vec<Vec<SegmentView>>,
    /// The lines that have allocated on a GPU, in order.
    pub lines: Vec<LineCost>,
    /// For a step or one of its statements: the statements that the step ran, in order, as far as a limit.
    pub statements: Vec<Statement>,
    /// Device memory by the module that owns or made it, largest first.
    pub modules: Vec<ModuleCost>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum HolderKind {
    /// One variable: its bytes are what would be freed if it went away.
    Variable,
    /// Several variables, all of which would have to go.
    Joint,
    /// An unreachable cycle, which waits for the garbage collector.
    Cycle,
    /// An unreachable cycle through the autograd graph, which no collector can see.
    GraphCycle,
    /// The expression or the op that is running.
    Running,
    /// PyTorch or another library: workspaces, and caches.
    Library,
}

/// A variable of the script.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Name {
    pub name: String,
    /// The running function whose local it is, or `None` for a global.
    pub function: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Holder {
    pub kind: HolderKind,
    /// For people: `history`, `total in validate()`, `model and optimizer`.
    pub label: String,
    /// The variables that reach it. A joint holder lists up to four.
    pub names: Vec<Name>,
    pub cost: Cost,
    /// Largest first, as far as a limit.
    pub paths: Vec<Path>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cost {
    /// Bytes of allocator blocks, on all GPUs.
    pub device_bytes: u64,
    /// Bytes of CPU tensors.
    pub host_bytes: u64,
    /// Autograd nodes.
    pub nodes: u64,
}

/// How a holder reaches some storages or, if `storages` is empty, some nodes. Paths that differ only in
/// indices and in the length of a chain are folded into one, and `hops` are those of the longest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Path {
    /// As in `history[3] > AddBackward0 x20 > MulBackward0.other [64, 4096], made on line 31`.
    pub text: String,
    pub hops: Vec<Hop>,
    pub cost: Cost,
    /// How many storages or nodes were folded in.
    pub count: u64,
    /// What made them.
    pub site: Site,
    /// `None` for host memory.
    pub band: Option<Band>,
    /// How many different steps made them, and the first and last of those.
    pub steps: u32,
    pub first_step: u32,
    pub last_step: u32,
    /// The bytes that the tensors at the end of the path show. Far below the cost, it means views of larger storages.
    pub visible_bytes: u64,
    /// The serial numbers of the storages, as far as a limit. They tie the views together.
    pub storages: Vec<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Hop {
    /// A variable of the script or of a closure.
    Variable(String),
    /// A variable of a frame that is paused, has ended or is a library's.
    Local {
        function: String,
        name: String,
    },
    /// An exception's traceback.
    Traceback,
    /// A tensor's `.grad`.
    Grad,
    /// A hook of a tensor or a node or, under the name of its table, of a module.
    Hook(Option<String>),
    /// The cache of the function that is defined here.
    Cache(Site),
    /// An optimizer's state, or anything else that a dict files under a tensor.
    Keyed,
    Attribute(String),
    /// An index or a key, as Python would write it.
    Item(String),
    /// An object of this class that holds the next thing in no way that has a name.
    Object(String),
    /// A `deque` that has a `maxlen`.
    Deque {
        len: u64,
        maxlen: u64,
    },
    /// A tensor's `grad_fn`, or a node's parent, so many times in a row; with the line that made the first.
    Node {
        name: String,
        count: u64,
        site: Site,
    },
    /// What the node before saved under this name.
    Saved(String),
    /// So many hops of a long path, left out.
    Skipped(u64),
}

/// The live autograd nodes. Those that one line makes anew in each step are folded into one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Graph {
    /// Newest first, and the leaves last. So every node comes before its parents, unless folding made a loop.
    pub nodes: Vec<GraphNode>,
    /// The calls of modules that made them. Each comes after the one that it was made in.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<GraphCall>,
    /// Folded nodes that were left out, past a limit.
    pub omitted: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GraphCall {
    /// As in `model.layers[0]`.
    pub path: String,
    pub class: String,
    /// A place in [`Graph::calls`].
    pub outer: Option<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct GraphNode {
    pub name: String,
    pub site: Site,
    /// A place in [`Graph::calls`]. A leaf has that of the oldest node that uses it.
    pub call: Option<u32>,
    /// It is an `AccumulateGrad`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_leaf: bool,
    pub count: u64,
    /// Places in [`Graph::nodes`]. Its own place means a chain across steps.
    pub parents: Vec<u32>,
    pub saved: Vec<SavedView>,
    /// The script's expressions whose `grad_fn` it is, or the leaf that it accumulates into.
    pub tensors: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SavedView {
    pub name: String,
    pub shape: Vec<u64>,
    #[serde(default)]
    pub held: Held,
    /// Whether it is a parameter or data, which would be there without the graph.
    pub shared: bool,
    pub storages: Vec<u64>,
}

/// What the folded nodes hold under one name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Held {
    /// How many of them still hold theirs; backward has freed the rest.
    pub live: u64,
    /// The device bytes of the distinct storages.
    pub bytes: u64,
    /// Their shares of [`Band::Graph`] and [`Band::RetainedGraphs`]. A storage counts at the oldest node that holds it.
    pub fresh: u64,
    pub retained: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SegmentView {
    pub address: u64,
    pub size: u64,
    pub small_pool: bool,
    /// They tile the segment. When there are very many, neighbours of one band and holder are joined.
    pub blocks: Vec<BlockView>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BlockView {
    pub size: u64,
    /// `None` for a free block.
    pub band: Option<Band>,
    /// How many blocks this stands for.
    pub count: u32,
    pub site: Site,
    pub storage: Option<u64>,
    /// Its place in [`Inspection::holders`].
    pub holder: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LineCost {
    pub site: Site,
    /// Device bytes that it has allocated since the step before ended.
    pub allocated: u64,
    /// Device bytes that it allocated, at any time, and that are still alive.
    pub kept: u64,
    /// The part of `kept` that is from earlier steps.
    pub retained: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Statement {
    pub site: Site,
    /// Over all GPUs, when it had run.
    pub bands: Bands,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ModuleCost {
    /// As in `model.layers.0`; empty for what belongs to no module.
    pub path: String,
    pub class: String,
    /// Its own, without its children's.
    pub bands: Bands,
}
