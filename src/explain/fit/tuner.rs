//! Bisects on one number, for the largest batch size that fits.

use super::knobs::Knob;
use super::need::overflow;
use super::{hold_back, margin};
use crate::explain::analysis::Analysis;
use crate::explain::facts::{Stop, Trace, allocated};
use crate::explain::run::Run;
use crate::python::Project;
use crate::trace::{BatchLimit, BatchSize};

const LARGEST_SIZE: u64 = 1 << 32;

#[derive(Clone, PartialEq)]
enum Tried {
    Fits { peak: u64, room: u64 },
    Stops(BatchLimit),
}

pub struct Tuner<'a> {
    pub original: &'a Analysis,
    pub knob: &'a Knob<'a>,
}

impl Tuner<'_> {
    fn edited(&self, batch: u64) -> Option<Project> {
        self.knob.proposal(batch)?.apply(&self.original.run.project)
    }

    fn rerun(&self, batch: u64) -> Option<(Run, Trace)> {
        let Analysis { run: original, trace, arithmetic, .. } = self.original;
        let mut run = original.rerun(self.edited(batch).unwrap_or_else(|| original.project.clone()), trace);
        // Another batch size gives the loops other lengths.
        (run.settings.args, run.pace) = (self.knob.arguments(&original.settings.args, batch), original.pace.tight());
        margin(trace).inspect(|&percent| hold_back(&mut run.settings, percent));
        let trace = run.trace(arithmetic, None).ok()?;
        Some((run, trace))
    }

    fn tried(&self, run: &Run, trace: &Trace) -> Tried {
        let last = trace.outcome.as_ref().map(|end| &end.memory).or(trace.steps.last().map(|step| &step.memory));
        let grows = !trace.shortenings.is_empty() && self.original.verdict.cases.iter().any(|case| case.projected > 0);
        let overflows = || {
            Analysis::of(run.clone(), &self.original.arithmetic, trace.clone(), false)
                .is_ok_and(|it| overflow(&it).is_some())
        };
        match &trace.stop {
            _ if trace.refusal.is_some() => Tried::Stops(BatchLimit::Memory),
            _ if trace.steps.is_empty() && !self.original.trace.steps.is_empty() && trace.failure().is_none() => {
                Tried::Stops(BatchLimit::Data)
            }
            Stop::Error(failure) | Stop::Doubtful { failure, .. } => {
                Tried::Stops(BatchLimit::Error(format!("{}: {}", failure.kind, failure.message)))
            }
            Stop::Gap { message, .. } | Stop::Exit { said: message, .. } => {
                Tried::Stops(BatchLimit::Error(message.clone()))
            }
            _ if grows && overflows() => Tried::Stops(BatchLimit::Memory),
            _ => {
                let busiest = last.and_then(|memory| memory.devices.iter().max_by_key(|device| device.peak.total()));
                Tried::Fits { peak: trace.peak().total(), room: busiest.map_or(0, |device| device.limit) }
            }
        }
    }

    fn attempt(&self, batch: u64) -> Tried {
        self.rerun(batch).map_or(Tried::Stops(BatchLimit::Data), |(run, trace)| self.tried(&run, &trace))
    }

    /// The smallest batch that runs just as one does that is known to be all of the data.
    fn all_of_the_data(&self, mut high: u64) -> u64 {
        let work = |batch| self.rerun(batch).map(|(_, it)| (it.peak(), it.steps.len(), it.ledger.arithmetic));
        // A loop over pairs of samples gives their number to within one, which spares most of the search.
        let pairs = self.rerun(2).and_then(|(_, trace)| trace.course.laps.iter().filter_map(|lap| lap.items).max());
        let hints = [2, 0, 1].map(|less| (2 * pairs.unwrap_or(0)).saturating_sub(less));
        let (whole, mut low) = (work(high), 0);
        while high > low + 1 {
            let next = hints.into_iter().find(|&hint| low < hint && hint < high).unwrap_or(low.midpoint(high));
            *(if work(next) == whole { &mut high } else { &mut low }) = next;
        }
        high
    }

    /// `None` if the number does not change the peak, or breaks the script, and so is no batch size.
    pub fn largest(&self) -> Option<BatchSize> {
        let (current, original) = (self.knob.value, &self.original.trace);
        let with_margin = margin(original).and_then(|_| self.rerun(current));
        let (run, original) = with_margin.as_ref().map_or((&self.original.run, original), |(run, trace)| (run, trace));
        let start = self.tried(run, original);
        // A batch that does not set the peak now may do so once it is much larger.
        let probe = |other: u64| {
            let (run, trace) = self.rerun(other)?;
            let refused =
                |it: &Trace| it.refusal.as_ref().map(|it| (it.tried, allocated(&it.memory).total(), it.steps_before));
            let (tried, unchanged) =
                (self.tried(&run, &trace), trace.peak() == original.peak() && refused(&trace) == refused(original));
            Some((other, tried)).filter(|(_, tried)| !unchanged && !matches!(tried, Tried::Stops(BatchLimit::Error(_))))
        };
        let may_rise = self.knob.is_named && original.refusal.is_none();
        let (other, second) =
            probe(if current > 1 { current / 2 } else { 2 }).or_else(|| may_rise.then(|| probe(current * 64))?)?;
        let mut fitting: Vec<(u64, u64)> = Vec::new();
        let (mut stop, mut room): (Option<(u64, BatchLimit)>, u64) = (None, 0);
        let mut known = if other < current {
            vec![(current, start), (other, second)]
        } else {
            vec![(other, second), (current, start)]
        };
        loop {
            while let Some((batch, result)) = known.pop() {
                match result {
                    // Well past the last size and no higher: the batch is all of the data.
                    Tried::Fits { peak, .. }
                        if fitting
                            .last()
                            .is_some_and(|&(last, same)| same == peak && batch >= 2 * last && batch > current) =>
                    {
                        let all = self.all_of_the_data(fitting.last()?.0);
                        *fitting.last_mut()? = (all, peak);
                        stop = Some((all + 1, BatchLimit::Data));
                    }
                    Tried::Fits { peak, room: limit } => {
                        fitting.push((batch, peak));
                        room = limit;
                    }
                    Tried::Stops(limit) if stop.as_ref().is_none_or(|(high, _)| batch < *high) => {
                        stop = Some((batch, limit))
                    }
                    Tried::Stops(_) => {}
                }
            }
            let (low, peak_bytes) = fitting.last().copied().unwrap_or((0, 0));
            let next = match (&stop, &fitting[..]) {
                (Some((high, limit)), _) if *high <= low + 1 => {
                    let (name, site, limit) = (self.knob.name.clone(), self.knob.site, limit.clone());
                    let edited = self.edited(low).filter(|_| low > 0);
                    let files =
                        edited.as_ref().map(|it| it.changed_files(&self.original.run.project)).unwrap_or_default();
                    let source = edited.map(|it| it.script().original().to_owned());
                    return Some(BatchSize { name, site, current, largest: low, limit, peak_bytes, source, files });
                }
                (Some((high, _)), _) => low.midpoint(*high),
                _ if low >= LARGEST_SIZE => return None,
                // The peak is nearly linear in the batch size, so the line through two points says where to look.
                (None, [.., (earlier, lower), _]) if *lower < peak_bytes => {
                    let reach = u128::from(room.saturating_sub(peak_bytes)) * u128::from(low - earlier)
                        / u128::from(peak_bytes - lower);
                    low + (reach.min(u128::from(low) * 63) as u64).max(low.div_ceil(8))
                }
                (None, _) => low * 2,
            };
            known.push((next, self.attempt(next)));
        }
    }
}
