use serde::{Deserialize, Serialize};

use super::{Film, Fit, Inspection, Moment, Timeline, Window};

/// A question about a script whose run has finished. Each is answered by running it again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Query {
    /// `values` says that the run took another course with values than on shapes, so the rerun must compute them.
    Inspect {
        moment: Moment,
        values: bool,
    },
    /// The first of these takes a rerun, and the others are read from its journal.
    Timeline {
        window: Window,
        values: bool,
    },
    /// What happens to the graph in a step. `until` is its end, or the error or the script's end that cuts it short.
    Film {
        step: u32,
        until: Moment,
        values: bool,
    },
    /// The answer after so many parts of the work that follows the first.
    Fit(u32),
    Snapshot,
    /// The first pass of a script that has yet to run, for the page to replay if it does.
    Chart,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Answer {
    Inspection(Box<Inspection>),
    Timeline(Box<Timeline>),
    Film(Box<Film>),
    Fit(Box<Fit>),
    /// A memory snapshot: a pickle, in base64.
    Snapshot(String),
    /// Each event as JSON, just as a run gives it.
    Chart(Vec<String>),
    /// Why there is none, for the user.
    Unknown(String),
}
