//! The object graph at one moment: Python's objects, and the tensors, nodes and storages behind them.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::{Kept, ModuleCall, Stores};
use crate::trace::{Band, HolderKind, Hop, Moment, Name, SegmentView, Site, Snapshot};

/// A place in [`Heap::things`].
pub type Vertex = usize;

#[derive(Clone, Debug)]
pub struct StorageFacts {
    pub serial: u64,
    /// What made it, where the script had called the model then, the step, and the module's identity.
    pub site: Site,
    pub call: Site,
    pub step: u32,
    pub module: usize,
    pub len: u64,
    /// Its own size, and that of its block if it is on a GPU.
    pub bytes: u64,
    pub block: Option<u64>,
    pub band: Band,
}

#[derive(Clone, Debug)]
pub struct SavedFacts {
    pub name: &'static str,
    pub shape: Vec<u64>,
    pub is_freed: bool,
    pub storage: Option<Vertex>,
}

#[derive(Clone, Debug)]
pub struct NodeFacts {
    pub name: String,
    pub sequence: u64,
    pub site: Site,
    pub step: u32,
    pub call: Option<Rc<ModuleCall>>,
    /// The leaf that it accumulates into.
    pub leaf: Option<Vertex>,
    /// It leads to a parameter that an optimizer has.
    pub trains: bool,
    /// The last store of a tensor that had it as its `grad_fn`.
    pub kept_by: Option<usize>,
    pub saved: Vec<SavedFacts>,
}

#[derive(Clone, Debug)]
pub enum Thing {
    /// `label` is as in `function visit` or `a Node`. An `nn.Module` has its identity and class.
    Object {
        label: String,
        has_attributes: bool,
        module: Option<(usize, String)>,
    },
    Tensor {
        is_leaf: bool,
        requires_grad: bool,
    },
    Node(NodeFacts),
    Storage(StorageFacts),
}

#[derive(Clone, Debug)]
pub enum Via {
    Named(Hop),
    /// A tensor's `grad_fn`, or a node's parent.
    Graph,
    /// The storage of a tensor of this shape, which shows this many bytes of it; saved under a name, if by a node.
    Shows {
        shape: Vec<u64>,
        bytes: u64,
        saved: Option<&'static str>,
    },
    /// What a dict files under this tensor.
    Keyed(Vertex),
}

#[derive(Clone, Debug)]
pub struct Link {
    pub to: Vertex,
    pub via: Via,
    /// Whether Python's cycle collector can see it.
    pub collectable: bool,
    /// The store that made it.
    pub kept: Option<Kept>,
}

#[derive(Clone, Debug)]
pub struct Root {
    pub vertex: Vertex,
    pub hop: Hop,
    pub kept: Option<Kept>,
}

#[derive(Clone, Debug)]
pub struct Heap {
    pub moment: Moment,
    pub site: Site,
    /// How many steps had ended, and how many storages had been made.
    pub step: u32,
    pub storages_made: u64,
    pub memory: Snapshot,
    /// Every live storage and node is among them, reachable or not.
    pub things: Vec<Thing>,
    pub links: Vec<Vec<Link>>,
    /// The script's globals, and then the locals of each running function and of each generator that a loop is going over.
    pub scopes: Vec<Vec<(Name, Root)>>,
    /// What running code and libraries hold.
    pub others: Vec<(HolderKind, Root)>,
    /// With no holders yet.
    pub segments: Vec<Vec<SegmentView>>,
    /// The device bytes that each line has allocated since the step before ended.
    pub allocated: BTreeMap<Site, u64>,
    /// Python's cycle collector is on.
    pub collects: bool,
    /// `torch.load` is running.
    pub is_loading: bool,
    pub stores: Stores,
}

impl Heap {
    pub fn storages(&self) -> impl Iterator<Item = (Vertex, &StorageFacts)> {
        (0..self.things.len()).filter_map(|vertex| Some((vertex, self.storage(vertex)?)))
    }

    pub fn storage(&self, vertex: Vertex) -> Option<&StorageFacts> {
        if let Thing::Storage(storage) = &self.things[vertex] { Some(storage) } else { None }
    }

    pub fn node(&self, vertex: Vertex) -> Option<&NodeFacts> {
        if let Thing::Node(node) = &self.things[vertex] { Some(node) } else { None }
    }

    /// The storage of a tensor.
    pub fn storage_of(&self, tensor: Vertex) -> Option<&StorageFacts> {
        self.links[tensor].iter().find_map(|link| self.storage(link.to))
    }
}
