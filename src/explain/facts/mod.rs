//! What a run showed, as plain data. It is all that `inspect` and `judge` read, and it knows no interpreter.

mod heap;
mod laps;
mod reel;
mod stores;
mod survey;

pub use heap::{Heap, Link, NodeFacts, Root, SavedFacts, StorageFacts, Thing, Vertex, Via};
pub use laps::{Course, Lap, Turn};
pub use reel::{Block, NodeSketch, Reel, SavedSketch, Shot};
pub use stores::{Group, How, Kept, Store, Stores, Value};
pub use survey::{Model, Note, Optimizer, Survey, Term, Variable};

pub use crate::tensor::ledger::{Assumption, Fate, Fault, Guess, Ledger, ModuleCall, Stake, outwards};
use crate::trace::{Band, Bands, Failure, Figures, Moment, OutOfMemory, Outcome, Shortening, Site, Snapshot, Step};

/// Why a pass ended.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Stop {
    Finished,
    /// The script's own exception.
    Error(Failure),
    /// The script exited with a status other than 0, or before any step. It said this last on standard error.
    Exit {
        site: Site,
        status: u8,
        said: String,
    },
    /// It asked for something that memgrad lacks, and may have caught the error.
    Gap {
        site: Site,
        message: String,
    },
    /// An exception that memgrad may have caused, in the way that `doubt` gives.
    Doubtful {
        failure: Failure,
        doubt: String,
    },
    /// It had done as much as a rerun may.
    #[default]
    Limit,
}

/// One pass over a script.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    pub steps: Vec<Step>,
    pub course: Course,
    pub shortenings: Vec<Shortening>,
    /// The tests of a shortened pass that had one outcome throughout, though their operands wandered: each one's number,
    /// site and outcome.
    pub undecided: Vec<(u32, Site, bool)>,
    /// The last allocation that failed.
    pub refusal: Option<OutOfMemory>,
    pub printed: String,
    /// `None` if the pass was stopped at its limit.
    pub outcome: Option<Outcome>,
    pub stop: Stop,
    pub ledger: Ledger,
    pub estimated: Vec<String>,
    /// Those that made up data or weights.
    pub stand_ins: Vec<String>,
    pub used_cuda: bool,
    pub effort: u64,
    /// Empty unless it was asked for.
    pub survey: Survey,
}

/// The bands of all GPUs together.
fn summed<'a>(all: impl Iterator<Item = &'a Bands>) -> Bands {
    let mut sum = Bands::default();
    for bands in all {
        Band::ALL.into_iter().for_each(|band| sum[band] += bands[band]);
    }
    sum
}

pub fn allocated(memory: &Snapshot) -> Bands {
    summed(memory.devices.iter().map(|device| &device.bands))
}

pub fn peak(memory: &Snapshot) -> Bands {
    summed(memory.devices.iter().map(|device| &device.peak))
}

impl Trace {
    pub fn failure(&self) -> Option<&Failure> {
        self.outcome.as_ref()?.failure.as_ref()
    }

    /// Whether an allocation or a backward pass failed, or the script did, even if it went on.
    pub fn went_wrong(&self) -> bool {
        matches!(self.stop, Stop::Error(_) | Stop::Doubtful { .. })
            || self.refusal.is_some()
            || self.ledger.fault.is_some()
    }

    /// Whether the script was compiled, which also bounds the depth of its syntax tree.
    pub fn started(&self) -> bool {
        self.failure().is_none() || self.effort > 0 || self.refusal.is_some()
    }

    /// Whether a fragment's stand-ins have given a tensor or a count, so that no figure means anything.
    pub fn has_made_up_sizes(&self) -> bool {
        self.ledger.has_made_up_sizes()
    }

    /// Where a size or an index was guessed, so that the figures from there on may be anything.
    pub fn guessed_number(&self) -> Option<Site> {
        if self.has_made_up_sizes() {
            return None;
        }
        let counts = |guess: Guess| guess == Guess::Number || (guess == Guess::Count && self.refusal.is_some());
        self.ledger.guesses.iter().find(|(_, guess)| counts(*guess)).map(|(site, _)| *site)
    }

    /// Memory after each step, and at the end.
    pub fn snapshots(&self) -> impl Iterator<Item = &Snapshot> {
        self.steps.iter().map(|step| &step.memory).chain(self.outcome.as_ref().map(|end| &end.memory))
    }

    fn peaks(&self) -> impl Iterator<Item = Bands> {
        self.snapshots().map(peak)
    }

    /// The bands when allocated memory was highest.
    pub fn peak(&self) -> Bands {
        self.peaks().max_by_key(Bands::total).unwrap_or_default()
    }

    /// The peak without the libraries' workspaces, which no script can help.
    pub fn own_peak(&self) -> u64 {
        let peak = self.peak();
        peak.total() - peak[Band::Workspace]
    }

    /// The same without what earlier steps left behind.
    pub fn working_peak(&self) -> u64 {
        let idle = [Band::Workspace, Band::RetainedGraphs, Band::RetainedTensors];
        self.peaks().map(|peak| peak.total() - idle.map(|band| peak[band]).iter().sum::<u64>()).max().unwrap_or(0)
    }

    /// At the end of a moment's step, or else of the last. All are 0 if sizes are made up.
    pub fn figures(&self, moment: Moment) -> Figures {
        if self.has_made_up_sizes() {
            return Figures::default();
        }
        let step = match moment {
            Moment::Step(step) | Moment::Statement { step, .. } => self.steps.get(step as usize),
            _ => None,
        };
        let last = step.or(self.steps.last()).map(|step| &step.memory).or(self.outcome.as_ref().map(|end| &end.memory));
        let last = last.cloned().unwrap_or_default();
        Figures {
            peak_bytes: self.peak().total(),
            device_bytes: allocated(&last).total(),
            host_bytes: last.host_bytes,
            nodes: last.nodes,
        }
    }
}
