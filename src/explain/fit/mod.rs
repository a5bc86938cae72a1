//! Will it fit? Says what a script needs, and finds by rerunning on shapes what would make it fit.

mod curves;
mod draft;
mod knobs;
mod need;
mod options;
mod planner;
mod reading;
mod search;
mod step;
mod trial;
mod tuner;

use self::knobs::Knob;
pub use self::planner::Planner;
use self::tuner::Tuner;
use super::analysis::Analysis;
use super::facts::Trace;
use super::judge::{count, size};
use super::prove::Proposal;
use super::prove::outline::{self, Outline};
use crate::trace::{BatchLimit, BatchSize, Fit, Settings};

/// How many numbers are tried as the batch size.
const MOST_KNOBS: usize = 5;

/// On a real T4, cuDNN's scratch memory put ResNet-50's peak up to this many percent above ours.
const CUDNN_MARGIN: u64 = 7;

/// The percentage of the GPU that a batch size must leave free, if cuDNN has run.
fn margin(trace: &Trace) -> Option<u64> {
    trace.estimated.iter().any(|kernels| kernels.starts_with("cuDNN")).then_some(CUDNN_MARGIN)
}

/// As if another process held a percentage of each GPU.
fn hold_back(settings: &mut Settings, percent: u64) {
    let held = (settings.gpu.profile().total_memory >> 20) * percent / 100;
    settings.busy_mib.resize(settings.busy_mib.len().max(1), 0);
    settings.busy_mib.iter_mut().for_each(|mib| *mib = mib.saturating_add(held as u32));
}

fn sentence(knob: &Knob, batch: &BatchSize) -> String {
    let (name, largest) =
        (format!("{} ({}, now {})", knob.label(), batch.site, count(batch.current)), count(batch.largest));
    let peak = size(batch.peak_bytes);
    match &batch.limit {
        _ if batch.largest == 0 => format!("It does not fit even if {name} is 1."),
        BatchLimit::Memory => {
            format!("The largest batch that fits is {largest}, set by {name}, with a peak of {peak}.")
        }
        BatchLimit::Data => format!("All of the data fits in one batch, set by {name}, with a peak of {peak}."),
        BatchLimit::Error(error) => {
            format!("A batch of {largest} fits, set by {name}. A larger one stops with {error}")
        }
    }
}

/// The first number that proves to be a batch size that fits, with its edit; and in words, each that is named as one.
fn search(analysis: &Analysis) -> (Option<(BatchSize, Option<Proposal>)>, String) {
    let bodies = Vec::from_iter(analysis.run.project.modules().map(|file| (file, outline::parse(file))));
    let outlines = Vec::from_iter(bodies.iter().map(|(file, body)| Outline::new(file, body)));
    let mut knobs = Vec::from_iter(
        outlines.iter().flat_map(|outline| knobs::find(outline, &analysis.run.settings.args, knobs::BATCH)),
    );
    knobs.sort_by_key(|(likelihood, knob)| (std::cmp::Reverse(*likelihood), knob.site));
    let mut found: Vec<(&Knob, BatchSize)> = Vec::new();
    for (_, knob) in knobs.iter().take(MOST_KNOBS) {
        if knob.is_named || found.iter().all(|(_, batch)| batch.largest == 0) {
            found.extend(Tuner { original: analysis, knob }.largest().map(|batch| (knob, batch)));
        }
    }
    if found.iter().any(|(_, batch)| batch.largest > 0) {
        found.retain(|(_, batch)| batch.largest > 0);
    } else {
        found.truncate(1);
    }
    let caveat = margin(&analysis.trace)
        .filter(|_| found.iter().any(|(_, batch)| batch.limit == BatchLimit::Memory))
        .map(|percent| format!("That leaves {percent}% of the GPU free for cuDNN's scratch memory."));
    let words = Vec::from_iter(found.iter().map(|(knob, batch)| sentence(knob, batch)).chain(caveat)).join(" ");
    match found.into_iter().next() {
        Some((knob, batch)) => {
            let proposal = knob.proposal(batch.largest).filter(|_| batch.largest > 0);
            (Some((batch, proposal)), words)
        }
        None => (None, "No batch size was found that changes the peak.".to_owned()),
    }
}

/// For a script whose peak is too high: the edit to the largest batch that fits, and the same in words.
pub(super) fn smaller_batch(analysis: &Analysis) -> (Option<Proposal>, String) {
    let (found, words) = search(analysis);
    (found.and_then(|(_, proposal)| proposal), words)
}

fn add_batch(fit: &mut Fit, analysis: &Analysis) {
    let (found, words) = search(analysis);
    (fit.message, fit.batch) = (format!("{} {words}", fit.message), found.map(|(batch, _)| batch));
}
