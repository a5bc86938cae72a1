//! Memory inside steps.
//!
//! There is no clock. A place on a timeline counts [`STEP`] for each of the chart's columns, and a column's
//! allocations and frees share it, the larger ones taking more. An event has the same place in every window.

use serde::{Deserialize, Serialize};

use super::{Band, Bands, Site};

/// The width of a step.
pub const STEP: u64 = 1 << 24;

/// The places `from..to` of one GPU's timeline.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Window {
    pub device: u8,
    pub from: u64,
    pub to: u64,
}

impl Window {
    pub fn of_step(device: u8, step: u32) -> Window {
        Window { device, from: u64::from(step) * STEP, to: (u64::from(step) + 1) * STEP }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Phase {
    /// Before the loop, or between two loops.
    Setup,
    Forward,
    Backward,
    /// An optimizer's `step`.
    Update,
    #[default]
    Other,
}

/// A window's events. Its size is bounded, however many there are.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Timeline {
    pub window: Window,
    /// In order, from the one that holds at the window's start. Each lasts until the next.
    pub instants: Vec<Instant>,
    /// Only the fullest instant of each short stretch is there, and each step's last.
    pub is_thinned: bool,
    /// Where the whole timeline ends.
    pub end: u64,
    /// The run had too many events, and went on past `end`.
    pub is_cut: bool,
    /// Those that the instants make or free, and the large ones that are alive at any. Oldest first.
    pub allocations: Vec<Allocation>,
    pub causes: Vec<Cause>,
}

/// When something happened.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Occasion {
    pub at: u64,
    pub phase: Phase,
    /// A place in [`Timeline::causes`].
    pub cause: u32,
}

/// The code that was running.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Cause {
    pub site: Site,
    /// What ran under that line, as in "AddmmBackward0 of line 12". It may be empty.
    pub detail: String,
}

/// An event, and memory once it and the changes of band that follow it have happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Instant {
    pub when: Occasion,
    pub what: Occurrence,
    pub bands: Bands,
    pub reserved: u64,
}

/// Allocations are given by their places in [`Timeline::allocations`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Occurrence {
    Made(u32),
    Freed(u32),
    /// There was no room for so many bytes.
    Refused(u64),
    /// A recording's probe read the counters. The cause's detail says when.
    Read,
    /// A step began, or an optimizer worked in place.
    Nothing,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Allocation {
    /// Those of its block.
    pub bytes: u64,
    /// As in "float32 [512, 1024]". Empty if that is not known.
    pub tensor: String,
    /// The first few nodes that saved it, as in "ReluBackward0.result, AddmmBackward0.mat1".
    pub saved_by: String,
    /// `None` if it is older than the timeline.
    pub made: Option<Occasion>,
    pub freed: Option<Occasion>,
    /// Its band from each of these places on, within the window.
    pub bands: Vec<(u64, Band)>,
}
