//! Will it fit? Finds the largest batch size that does, by rerunning on shapes.

mod knobs;

use self::knobs::Knob;
use super::VALUE_BUDGET;
use super::diagnose::styled_like;
use super::fix::{Proposal, step_limit};
use super::outline::{self, Outline};
use super::pace::Pace;
use super::pass::{Arithmetic, Run};
use super::record::{Record, allocated};
use super::verdict::{self, count, size};
use crate::python::Script;
use crate::trace::{BatchLimit, BatchSize, Fit, Moment, Settings};

/// How many numbers are tried as the batch size.
const MOST_KNOBS: usize = 5;
const LARGEST_SIZE: u64 = 1 << 32;

#[derive(Clone, PartialEq)]
enum Tried {
    Fits { peak: u64, room: u64 },
    Stops(BatchLimit),
}

fn tried(record: &Record, original: &Record) -> Tried {
    let last = record.outcome.as_ref().map(|end| &end.memory).or(record.steps.last().map(|step| &step.memory));
    match record.failure() {
        _ if record.refusal.is_some() => Tried::Stops(BatchLimit::Memory),
        _ if record.steps.is_empty() && !original.steps.is_empty() => Tried::Stops(BatchLimit::Data),
        Some(failure) => Tried::Stops(BatchLimit::Error(format!("{}: {}", failure.kind, failure.message))),
        None if record.inconclusive => Tried::Stops(BatchLimit::Error("an error after a value was guessed".to_owned())),
        None => {
            let busiest = last.and_then(|memory| memory.devices.iter().max_by_key(|device| device.peak.total()));
            Tried::Fits { peak: record.peak().total(), room: busiest.map_or(0, |device| device.limit) }
        }
    }
}

struct Tuner<'a> {
    script: &'a Script,
    settings: &'a Settings,
    original: &'a Record,
    knob: &'a Knob<'a>,
}

impl Tuner<'_> {
    fn source(&self, batch: u64) -> Option<String> {
        self.knob.proposal(batch)?.apply(self.script.text())
    }

    fn rerun(&self, batch: u64) -> Option<Record> {
        let script =
            self.source(batch).map_or_else(|| self.script.clone(), |text| Script::new(self.script.name(), &text));
        let settings = Settings { args: self.knob.arguments(&self.settings.args, batch), ..self.settings.clone() };
        let mut run = Run::new(script, &settings, VALUE_BUDGET, false);
        run.pace = Pace::following(self.original);
        Record::of(&mut run, &Arithmetic::None, step_limit(self.original), None).ok()
    }

    fn attempt(&self, batch: u64) -> Tried {
        self.rerun(batch).map_or(Tried::Stops(BatchLimit::Data), |record| tried(&record, self.original))
    }

    /// `None` if the number does not change the peak, or breaks the script, and so is no batch size.
    fn largest(&self) -> Option<BatchSize> {
        let (current, start) = (self.knob.value, tried(self.original, self.original));
        let other = if current > 1 { current / 2 } else { 2 };
        let probe = self.rerun(other)?;
        let refused = |record: &Record| {
            record.refusal.as_ref().map(|it| (it.tried, allocated(&it.memory).total(), it.steps_before))
        };
        let second = tried(&probe, self.original);
        let unchanged = probe.peak() == self.original.peak() && refused(&probe) == refused(self.original);
        if unchanged || matches!(second, Tried::Stops(BatchLimit::Error(_))) {
            return None;
        }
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
                        stop = Some((fitting.last()?.0 + 1, BatchLimit::Data));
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
                    let (name, line) = (self.knob.name.clone(), self.knob.line);
                    let source = self.source(low).filter(|_| low > 0);
                    return Some(BatchSize {
                        name,
                        line,
                        current,
                        largest: low,
                        limit: limit.clone(),
                        peak_bytes,
                        source,
                    });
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

/// The first number that proves to be a batch size or, if the script does not fit, the first that makes it fit.
fn search<'a>(outline: &Outline<'a>, settings: &Settings, original: &Record) -> Option<(Knob<'a>, BatchSize)> {
    let mut hopeless = None;
    for knob in knobs::find(outline, &settings.args).into_iter().take(MOST_KNOBS) {
        match (Tuner { script: outline.script, settings, original, knob: &knob }).largest() {
            Some(batch) if batch.largest > 0 => return Some((knob, batch)),
            Some(batch) => hopeless = hopeless.or(Some((knob, batch))),
            None => {}
        }
    }
    hopeless
}

fn sentence(found: Option<&(Knob, BatchSize)>) -> String {
    let Some((knob, batch)) = found else {
        return "No batch size was found that changes the peak.".to_owned();
    };
    let (name, largest) =
        (format!("{} (line {}, now {})", knob.label(), batch.line, count(batch.current)), count(batch.largest));
    match &batch.limit {
        _ if batch.largest == 0 => format!("It does not fit even if {name} is 1."),
        BatchLimit::Memory => format!(
            "The largest batch that fits is {largest}, set by {name}, with a peak of {}.",
            size(batch.peak_bytes)
        ),
        BatchLimit::Data => {
            format!("All of the data fits in one batch, set by {name}, with a peak of {}.", size(batch.peak_bytes))
        }
        BatchLimit::Error(error) => {
            format!("A batch of {largest} fits, set by {name}. A larger one stops with {error}")
        }
    }
}

/// For a script whose peak is too high: the edit to the largest batch that fits, and the same in words.
pub(super) fn smaller_batch(
    outline: &Outline,
    settings: &Settings,
    record: &Record,
) -> (Option<Proposal>, Option<String>) {
    let found = search(outline, settings, record);
    let proposal =
        found.as_ref().filter(|(_, batch)| batch.largest > 0).and_then(|(knob, batch)| knob.proposal(batch.largest));
    (proposal, Some(sentence(found.as_ref())))
}

/// Says whether a script fits the GPU of `settings`, what its peak is made of, and the largest batch size that fits.
pub fn largest_batch(name: &str, source: &str, settings: &Settings) -> Fit {
    let script = Script::new(name, source);
    let mut run = Run::new(script.clone(), settings, VALUE_BUDGET, false);
    let record = Record::of(&mut run, &Arithmetic::None, u32::MAX, None).unwrap_or_default();
    let mut fit = Fit { notes: verdict::notes(&record), ..Fit::default() };
    if let Tried::Stops(BatchLimit::Error(error)) = tried(&record, &record) {
        fit.message = format!("Whether it fits is not known, because the script stops with {error}");
        return fit;
    }
    fit.fits = Some(record.refusal.is_none());
    if !record.facts.used_cuda {
        fit.message = "The script never uses CUDA, so it takes no GPU memory.".to_owned();
        return fit;
    }
    let moment = if record.refusal.is_some() { Moment::OutOfMemory } else { Moment::Peak };
    if let Some(seen) = run.inspect(&Arithmetic::None, &[moment]).unwrap_or_default().pop() {
        (fit.bands, fit.modules) = (allocated(&seen.memory), seen.modules);
    }
    let (gpu, used) = (settings.gpu.profile().label, size(fit.bands.total()));
    let estimated = if record.facts.estimated.is_empty() { "a" } else { "an estimated" };
    let opening = match &record.refusal {
        Some(refusal) => format!(
            "It does not fit this {gpu} GPU: line {} asks for {} with {used} in use.",
            refusal.line,
            size(refusal.tried)
        ),
        None => format!("It fits this {gpu} GPU, with {estimated} peak of {used}."),
    };
    let body = outline::parse(&script);
    let found = search(&Outline::new(&script, &body), settings, &record);
    fit.message = format!("{opening} {}", sentence(found.as_ref()));
    fit.batch = found.map(|(_, batch)| BatchSize {
        source: batch.source.as_ref().map(|edited| styled_like(source, edited)),
        ..batch
    });
    fit
}
