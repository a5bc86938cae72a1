//! What a pass notes for the diagnosis, besides memory.

use std::collections::VecDeque;

/// Backward could not use a saved tensor. The script may catch the error.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// Whether the tensor was changed in place, and not freed.
    pub overwritten: bool,
    /// The lines of the backward that failed, of the op that saved the tensor, and of what freed or changed it.
    pub line: u32,
    pub made_on: u32,
    pub spoiled_on: u32,
    pub node: String,
    /// Whether the tensor was saved in an earlier step.
    pub from_earlier_step: bool,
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
    /// How many gradients backward passes have handed to leaves or to their callers.
    pub gradients_given: u64,
    /// If asked for: Σg and Σ|g| over the gradients that each backward pass left.
    pub checksums: Option<Vec<[f64; 2]>>,
    pub readings: Readings,
}

impl Ledger {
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
