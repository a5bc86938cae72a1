//! What a pass notes for the diagnosis, besides memory. All of it is plain data.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::rc::Rc;

use crate::compute::Demand;
use crate::trace::Site;

/// Backward could not use a saved tensor. The script may catch the error.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Fault {
    /// Whether the tensor was changed in place, and not freed; and whether it is a parameter.
    pub overwritten: bool,
    pub is_parameter: bool,
    /// The backward that failed, the op that saved the tensor, and what freed or changed it.
    pub site: Site,
    pub made: Site,
    pub spoiled: Site,
    pub node: String,
    pub from_earlier_step: bool,
    /// The nodes, by sequence number, at which the backward crossed into a graph that had been used before.
    pub crossings: Vec<(u64, Site)>,
    /// Whether a parameter that is being trained lies behind those.
    pub trains: bool,
}

/// All the backward passes that one call in the script has run with the same options.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Backward {
    pub site: Site,
    pub retain_graph: bool,
    pub create_graph: bool,
    /// It fills `.grad`, unlike `autograd.grad`.
    pub accumulates: bool,
    /// The last step in which it ran.
    pub step: u32,
    /// It has walked nodes of an earlier step that it had walked before.
    pub rewalks: bool,
}

/// Fingerprints of gradients, which need no values; see `autograd/fingerprint.rs`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Training {
    /// After each time that an optimizer or the script has read fresh gradients: how many so far, and their fingerprint.
    pub updates: Vec<(u64, u64)>,
    /// The same for all that backward has delivered: to any leaf, and to those that an optimizer has.
    pub delivered: [(u64, u64); 2],
    /// The storages of an optimizer's parameters that have had a gradient.
    pub reached: BTreeSet<u64>,
    pub has_optimizer: bool,
    /// No backward has run since the last of `updates` began.
    pub is_updating: bool,
}

/// What became of a storage that outlived its step or its last use.
#[derive(Clone, Copy, Debug)]
pub struct Fate {
    /// The step in which it was freed, unless it lasted to the end.
    pub freed: Option<u32>,
    /// Its last use: the step, and how many storages had been made.
    pub used: u32,
    pub used_at: u64,
    /// The last step in which a backward read it.
    pub walked: Option<u32>,
}

/// The storages that one expression makes.
#[derive(Clone, Debug, Default)]
pub struct Source {
    /// The bytes of them that were alive at the end of each step that made any.
    pub survivors: Vec<(u32, u64)>,
    /// One has been made from an earlier one, as by `all = torch.cat([all, new])`.
    pub feeds_itself: bool,
    /// How many times another expression has read one, once it was known to feed itself.
    pub reads: u32,
}

/// One call of an `nn.Module`, known by its identity, and the call that it was made in.
#[derive(Debug)]
pub struct ModuleCall {
    pub module: usize,
    pub outer: Option<Rc<ModuleCall>>,
}

/// A call and those around it, from the inside out.
pub fn outwards(call: &Option<Rc<ModuleCall>>) -> impl Iterator<Item = &Rc<ModuleCall>> {
    std::iter::successors(call.as_ref(), |call| call.outer.as_ref())
}

/// What a pass on shapes had to assume, for want of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guess {
    /// A test, and the answer that it was given.
    Branch(bool),
    /// How many elements a mask selects. All are taken, so memory is at most what is shown.
    Count,
    /// A size or an index.
    Number,
    /// A choice that sizes nothing, as of a word in a vocabulary or a move in a game.
    Choice,
}

/// What rests on an assumption.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stake {
    Nothing,
    Sizes,
    /// The sizes, and whether there is a graph at all.
    Graph,
    /// A leak may be just where the stand-in is.
    Verdict,
}

/// The part that a fragment's stand-in has taken, as in `loader` and "gives batches". One with no name goes unsaid.
#[derive(Clone, Debug)]
pub struct Assumption {
    pub name: String,
    pub part: String,
    pub stake: Stake,
}

/// What a script is told when it asks for memory figures.
#[derive(Clone, Debug, Default)]
pub enum Readings {
    #[default]
    Live,
    Recorded(VecDeque<i64>),
    /// Those of another run, so that what the two print differs only where their values do.
    Replayed(VecDeque<i64>),
}

#[derive(Clone, Debug, Default)]
pub struct Ledger {
    /// The first one.
    pub fault: Option<Fault>,
    /// The first thing that the script asked for and memgrad lacks, even if it caught the error.
    pub gap: Option<(Site, String)>,
    /// The imports that got a placeholder, with the module that each lacked.
    pub absent: Vec<(Site, String)>,
    /// The first program or thread that was not run, and may have been the training itself.
    pub skipped: Option<(Site, String)>,
    pub assumed: Vec<Assumption>,
    pub backwards: Vec<Backward>,
    pub training: Training,
    /// By serial number.
    pub fates: HashMap<u64, Fate>,
    pub sources: HashMap<Site, Source>,
    /// The first at each site, in order; and how many there were in all.
    pub guesses: Vec<(Site, Guess)>,
    pub guesses_made: u64,
    /// The bytes that autocast has copied from each weight, with its cache off.
    pub uncached_casts: BTreeMap<u64, u64>,
    /// The elements that kernels compute, or would with values.
    pub arithmetic: u64,
    /// How often the script waited for values from a GPU, and what `arithmetic` was the last time.
    pub reads: u64,
    pub arithmetic_read: u64,
    pub readings: Readings,
    /// What stand-ins took the sizes of data to be, in words.
    pub assumed_data: Vec<String>,
    /// Whether a long text may be abridged.
    pub abridges: bool,
}

impl Ledger {
    pub fn demand(&self) -> Demand {
        Demand { elements: self.arithmetic, reads: self.reads }
    }

    pub fn assumes(&self, stake: Stake) -> bool {
        self.assumed.iter().any(|assumption| assumption.stake == stake)
    }

    pub fn has_made_up_sizes(&self) -> bool {
        self.assumes(Stake::Sizes) || self.assumes(Stake::Graph)
    }

    /// The memory figure to tell the script.
    pub fn reading(&mut self, live: i64) -> i64 {
        match &mut self.readings {
            Readings::Live => live,
            Readings::Recorded(figures) => {
                figures.push_back(live);
                live
            }
            Readings::Replayed(figures) => figures.pop_front().unwrap_or(live),
        }
    }
}
