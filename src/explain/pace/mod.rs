//! Shortens a long script, so that several epochs and their validation run in seconds.
//!
//! A script starts in full. Once it proves long, the pass is given up, and the next one ends each loop of steps or epochs
//! early. Nothing else changes: `len(loader)` and loop variables are as written. Tests such as `step % 500 == 0`, which
//! would then never come true, do so more often.
//!
//! All choices rest on counts, never on time. Later passes, and those of an edited script, are handed them as a [`Pace`].

mod instrument;
mod markers;
mod pacer;
mod periods;

use std::collections::HashMap;

pub use instrument::instrument;
pub use pacer::Pacer;

use super::record::Record;
use crate::trace::{Failure, Shortening};

// Effort counts the storages and nodes that are made. About 25,000 take a second.

/// Up to this effort a script is short, and runs in full.
const LONG: u64 = 60_000;
/// What a script has spent before its loops' lengths are taken to show that it is long.
const GLANCE: u64 = 2_000;
/// What an outermost loop may spend. One inside it gets a tenth.
const SHARE: u64 = 12_000;
/// What a loop may spend beyond that, to run out of memory or because the script fails without its end.
const REACH: u64 = 40_000;

/// Names a loop in a way that an edit keeps: its file, whether it is a comprehension, and its place among those.
type Key = (u32, bool, u32);

/// How many iterations with steps a loop gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Cap {
    usual: u32,
    /// More than usual, if the loop is about to run out of memory.
    granted: Option<u32>,
}

impl Cap {
    const WHOLE: Cap = Cap { usual: u32::MAX, granted: None };
}

#[derive(Clone, Debug, Default)]
pub struct Pace {
    mode: Mode,
    caps: HashMap<Key, Cap>,
    /// The loop that was cut last, if running it whole would not cost much.
    affordable: Option<Key>,
    /// Nothing is shortened before this many steps have run.
    floor: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Mode {
    #[default]
    Full,
    /// In full, until the script proves long.
    Watching,
    Shortened,
    /// As short as still shows growth.
    Shortest,
}

impl Pace {
    pub fn new(may_shorten: bool) -> Self {
        Self { mode: if may_shorten { Mode::Watching } else { Mode::Full }, ..Self::default() }
    }

    pub fn shortens(&self) -> bool {
        matches!(self.mode, Mode::Shortened | Mode::Shortest)
    }

    /// For an edited script, which must take the path of this record's pass, and outlast it if that ended in an error.
    pub fn following(record: &Record) -> Self {
        let (pace, steps) = (record.facts.pace.clone(), record.steps.len() as u32);
        let floor = (steps + 1).saturating_mul(if record.went_wrong() { 3 } else { 1 });
        Self { floor: if record.shortenings.is_empty() { floor } else { pace.floor }, ..pace }
    }

    /// For a verdict that has to wait for values, whose arithmetic costs far more than effort tells.
    pub fn tighten(&mut self) {
        if self.shortens() {
            self.mode = Mode::Shortest;
            self.caps.retain(|_, cap| *cap == Cap::WHOLE || cap.granted.is_some_and(|granted| granted > cap.usual));
        }
    }

    /// Lets the loop that was cut last run whole, if that is affordable.
    pub fn spare_last(&mut self) -> bool {
        self.affordable.take().is_some_and(|key| self.caps.insert(key, Cap::WHOLE) != Some(Cap::WHOLE))
    }
}

/// Says so in an error that may not be the script's fault.
pub fn qualify(failure: &mut Failure, shortenings: &[Shortening]) {
    if !shortenings.is_empty() && may_cause(failure) {
        let doubt = "memgrad shortened the script's loops, which may be the cause.";
        failure.message = format!("{}. {doubt}", failure.message.trim_end_matches('.'));
        failure.traceback += &format!("{doubt}\n");
    }
}

/// Whether an error is of a kind that fewer results can cause: a list that is too short, or a file that was never saved.
pub fn may_cause(failure: &Failure) -> bool {
    let kinds =
        "AssertionError FileNotFoundError IndexError KeyError NameError UnboundLocalError ValueError ZeroDivisionError";
    let about_sizes = ["size", "shape", "non-empty"].iter().any(|word| failure.message.contains(word));
    kinds.split(' ').any(|kind| kind == failure.kind)
        || (failure.kind == "RuntimeError" && about_sizes)
        || failure.message.contains("NoneType")
}
