//! What a recording knows of the inside of its steps: PyTorch's counters at a few points, and no single allocation.

use super::Recording;
use super::format::Point;
use super::trace::adding_up_to;
use crate::memory::Journal;
use crate::trace::{Band, Bands, Phase, Site};

/// The phase that leads up to a point, and the names of the point and of a high on the way there.
fn described(point: Point) -> (Phase, &'static str, &'static str) {
    match point {
        Point::BeforeForward => (Phase::Other, "Before a module's call", "Highest before a module's call"),
        Point::Forward => (Phase::Forward, "After a module's call", "Highest within a module's call"),
        Point::BeforeBackward => (Phase::Forward, "Before backward", "Highest before backward"),
        Point::Backward => (Phase::Backward, "After backward", "Highest within backward"),
        Point::BeforeUpdate => (Phase::Other, "Before the update", "Highest before the update"),
        Point::Update => (Phase::Update, "After the update", "Highest within the update"),
    }
}

/// What was there throughout a step, going by its end and the end of the one before.
fn lasting(before: Option<Bands>, after: Bands) -> Bands {
    let mut bands = Bands::default();
    for band in [Band::Parameters, Band::RetainedGraphs, Band::RetainedTensors] {
        bands[band] = after[band];
    }
    for band in [Band::Workspace, Band::OptimizerState] {
        bands[band] = before.map_or(0, |before| before[band].min(after[band]));
    }
    bands
}

impl Recording {
    pub fn journal(&self, device: usize) -> Journal {
        let (mut journal, mut before) = (Journal::default(), None::<Bands>);
        let read = |journal: &mut Journal, phase, site, name, bands, reserved| {
            let cause = journal.cause(site, name);
            journal.during(phase, cause);
            journal.read(bands);
            journal.reserve(reserved);
        };
        for (stored, step) in self.stored.steps.iter().zip(&self.trace.steps) {
            let end = step.memory.devices.get(device).cloned().unwrap_or_default();
            let (peak, lasting) = (end.peak.total(), lasting(before, end.bands));
            let mut highest = 0;
            if let Some(bands) = before.filter(|bands| stored.readings.is_empty() && bands.total() <= peak) {
                highest = bands.total();
                let bands = adding_up_to(lasting, highest);
                read(&mut journal, Phase::Other, Site::default(), "The step's start", bands, end.reserved);
            }
            for (point, site, memory) in &stored.readings {
                let [allocated, high, reserved, _] = memory.get(device).copied().unwrap_or_default();
                let ((phase, name, peak_name), site) = (described(*point), self.sites[*site]);
                if high > highest.max(allocated) {
                    read(&mut journal, phase, site, peak_name, adding_up_to(lasting, high), reserved);
                }
                read(&mut journal, phase, site, name, adding_up_to(lasting, allocated), reserved);
                highest = highest.max(high).max(allocated);
            }
            if peak > highest.max(end.bands.total()) {
                let (name, bands) = ("The peak, at a point that is not known", adding_up_to(lasting, peak));
                read(&mut journal, Phase::Other, Site::default(), name, bands, end.reserved);
            }
            read(&mut journal, Phase::Other, Site::default(), "The step's end", end.bands, end.reserved);
            journal.end_step();
            before = Some(end.bands);
        }
        journal
    }
}
