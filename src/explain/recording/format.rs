//! A recording as it is stored. `docs/recording.md` describes it.
//!
//! Version 1 must open for ever: a field may be added with a default, and never renamed. Time is a clock that counts the
//! project's statements. Sites, stores, laps and things are given by their places in their lists.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::trace::Fix;

pub type Clock = u64;
pub type Place = usize;
/// For each GPU: the bytes that are allocated, the most since the step before, those reserved, and the most that can be.
pub type Memory = Vec<[u64; 4]>;

#[derive(Deserialize)]
pub struct Stored {
    pub script: String,
    pub torch: String,
    pub rank: Option<u32>,
    /// Each one's name and bytes.
    pub gpus: Vec<(String, u64)>,
    pub stop: Stop,
    pub failure: Option<Failure>,
    /// The first call in the project's code that has not run.
    #[serde(default)]
    pub unrun: Place,
    /// What the probe could not see, in a sentence each.
    pub blind: Vec<String>,
    /// Paths from the script's folder. The first is the script's, and empty.
    pub files: Vec<String>,
    /// The file, and the line and column at which each starts and ends. The first is nowhere.
    pub sites: Vec<(Place, u32, u32, u32, u32)>,
    pub laps: Vec<Lap>,
    pub steps: Vec<Step>,
    pub stores: Vec<Store>,
    pub values: Vec<Value>,
    /// By a store's key: when its contents were last read, and how often.
    pub reads: BTreeMap<String, (Clock, u64)>,
    pub storages: Vec<Storage>,
    pub backwards: Vec<Backward>,
    /// For each backward: a checksum of its graph's ops and wiring, and how many leaves it reached.
    pub digests: Vec<(u32, u32)>,
    pub has_optimizer: bool,
    pub refusal: Option<Refusal>,
    pub fault: Option<Fault>,
    /// The file, the line's number and its text.
    pub sources: Vec<(Place, u32, String)>,
    pub looks: Vec<Look>,
    #[serde(default)]
    pub proofs: Vec<Proof>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stop {
    Finished,
    Error,
    Exit,
    /// It had the steps that were asked for, or as many as a recording may.
    Steps,
    Interrupted,
    /// The probe could not go on.
    Limit,
    /// The file is from the middle of a run that did not get to write another.
    Killed,
}

#[derive(Deserialize)]
pub struct Failure {
    pub kind: String,
    pub message: String,
    pub site: Place,
}

#[derive(Deserialize)]
pub struct Lap {
    pub site: Place,
    /// The lap around it, and the iteration there.
    pub parent: Option<(Place, u32)>,
    pub items: Option<u64>,
    pub done: u32,
    pub is_cut: bool,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum StepKind {
    Plain,
    Forward,
    Training,
}

#[derive(Deserialize)]
pub struct Step {
    pub lap: Place,
    pub iteration: u32,
    pub kind: StepKind,
    pub began: Clock,
    pub ended: Clock,
    pub memory: Memory,
    /// The counters at points within it, each with its site.
    #[serde(default)]
    pub readings: Vec<(Point, Place, Memory)>,
}

/// Those without "before" are just after it.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Point {
    BeforeForward,
    Forward,
    BeforeBackward,
    Backward,
    BeforeUpdate,
    Update,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum How {
    Assigns,
    Augments,
    Adds,
}

#[derive(Deserialize)]
pub struct Store {
    pub site: Place,
    pub how: How,
    pub receiver: String,
    pub key: String,
    pub function: Option<String>,
    pub is_handed: bool,
    pub is_shared: bool,
    pub runs: u64,
    pub first: Clock,
    pub last: Clock,
    pub limit: Option<(u64, Place)>,
    /// The bytes of a tensor that it makes from its earlier self, each time.
    pub sizes: Vec<(Clock, u64)>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Group {
    Dict,
    List,
    Tuple,
    Record,
}

#[derive(Deserialize)]
pub struct Value {
    pub site: Place,
    pub group: Option<Group>,
    pub is_mixed: bool,
    pub is_exception: bool,
    pub has_graph: bool,
    pub is_cuda: bool,
    pub has_many_elements: bool,
}

#[derive(Deserialize)]
pub struct Storage {
    pub number: u64,
    pub born: Clock,
    pub site: Place,
    pub call: Place,
    pub used: Clock,
    pub walked: Option<Clock>,
    pub freed: Option<Clock>,
}

#[derive(Deserialize)]
pub struct Backward {
    pub site: Place,
    pub retain_graph: bool,
    pub create_graph: bool,
    pub accumulates: bool,
    pub clock: Clock,
    pub rewalks: bool,
}

#[derive(Deserialize)]
pub struct Refusal {
    pub site: Place,
    pub device: u8,
    pub tried: u64,
    pub clock: Clock,
    pub memory: Memory,
}

#[derive(Deserialize)]
pub struct Fault {
    pub overwritten: bool,
    pub is_parameter: bool,
    pub site: Place,
    pub made: Place,
    pub spoiled: Place,
    pub node: String,
    pub from_earlier_step: bool,
    /// Each node's sequence number, its site, and the store that kept it.
    pub crossings: Vec<(u64, Place, Option<Place>)>,
    pub trains: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Moment {
    Step,
    Peak,
    OutOfMemory,
    End,
}

/// The heap at one moment.
#[derive(Deserialize)]
pub struct Look {
    pub moment: Moment,
    pub clock: Clock,
    pub site: Place,
    pub collects: bool,
    pub is_loading: bool,
    pub memory: Memory,
    pub things: Vec<Thing>,
    pub links: Vec<Link>,
    pub scopes: Vec<Vec<Variable>>,
    pub others: Vec<(Other, Place, Via, Option<Kept>)>,
    pub segments: Vec<Segment>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Thing {
    /// Its label, whether it has attributes, and its class if it is an `nn.Module`.
    Object(String, bool, Option<String>),
    /// Whether it is a leaf, requires grad, and is an optimizer's.
    Tensor(bool, bool, bool),
    Node(Node),
    /// Its number, bytes, address on a GPU, and roles.
    Storage(u64, u64, Option<u64>, u8),
}

pub const PARAMETER: u8 = 1;
pub const GRADIENT: u8 = 2;
pub const OPTIMIZER_STATE: u8 = 4;
pub const LEAF: u8 = 8;
pub const SAVED: u8 = 16;

#[derive(Deserialize)]
pub struct Node {
    pub name: String,
    pub sequence: u64,
    pub site: Place,
    pub clock: Clock,
    pub leaf: Option<Place>,
    pub kept_by: Option<Place>,
    /// Each one's name and shape, whether it has been freed, and its storage.
    pub saved: Vec<(String, Vec<u64>, bool, Option<Place>)>,
}

#[derive(Deserialize)]
pub struct Link {
    pub from: Place,
    pub to: Place,
    pub via: Via,
    pub collectable: bool,
    pub kept: Option<Kept>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Via {
    Graph,
    Shows(Vec<u64>, u64, Option<String>),
    Keyed(Place),
    Variable(String),
    Local(String, String),
    Traceback,
    Grad,
    Hook(Option<String>),
    Cache(Place),
    Attribute(String),
    Item(String),
    Object(String),
    Deque(u64, u64),
    Saved(String),
}

#[derive(Clone, Copy, Deserialize)]
pub struct Kept {
    pub store: Place,
    pub clock: Clock,
    pub sequence: u64,
    pub caller: Place,
    /// It added this very item.
    pub is_dated: bool,
    pub is_hook: bool,
}

#[derive(Deserialize)]
pub struct Variable {
    pub name: String,
    pub function: Option<String>,
    pub thing: Place,
    pub kept: Option<Kept>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Other {
    Running,
    Library,
}

#[derive(Deserialize)]
pub struct Segment {
    pub device: usize,
    pub address: u64,
    pub is_small: bool,
    pub blocks: Vec<(u64, BlockState)>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum BlockState {
    Free,
    Used,
    Workspace,
}

/// What reruns showed of a finding.
#[derive(Clone, Serialize, Deserialize)]
pub struct Proof {
    pub identity: String,
    /// Without the files' texts. `None` if edits that kept the training did not save what was suspected.
    pub fix: Option<Fix>,
}
