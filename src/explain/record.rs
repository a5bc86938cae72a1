//! What a pass showed, kept for judging it.

use std::cell::RefCell;
use std::rc::Rc;

use super::pace::Pace;
use super::pass::{Arithmetic, Emit, Run};
use crate::tensor::ledger::Ledger;
use crate::tensor::session::{self, Halt, Session};
use crate::trace::{
    Band, Bands, Event, Figures, OutOfMemory, Outcome, Shortening, Snapshot, Step, StepKind, Stream, Toggle,
};

/// What a session knew at its end, and did not emit.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    pub ledger: Ledger,
    pub provisional: Option<u32>,
    pub estimated: Vec<String>,
    /// Those that made up data or weights.
    pub stand_ins: Vec<String>,
    pub used_cuda: bool,
    /// How many storages it made, which measures what a rerun costs.
    pub effort: u64,
    pub pace: Pace,
}

impl Facts {
    pub fn of(session: &Session) -> Self {
        Self {
            ledger: session.ledger.take(),
            provisional: session.provisional(),
            estimated: session.estimated(),
            stand_ins: session
                .stand_ins()
                .into_iter()
                .filter(|it| it.changes_results)
                .map(|it| it.name.to_string())
                .collect(),
            used_cuda: session.cuda_initialized(),
            effort: session.mark(),
            pace: Pace::default(),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Record {
    pub steps: Vec<Step>,
    pub toggles: Vec<Toggle>,
    pub shortenings: Vec<Shortening>,
    /// The last allocation that failed.
    pub refusal: Option<OutOfMemory>,
    pub printed: String,
    /// `None` if the pass was stopped at its limit of steps.
    pub outcome: Option<Outcome>,
    /// It ended in an error that the real values may not cause.
    pub inconclusive: bool,
    pub facts: Facts,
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

impl Record {
    /// Runs a pass for at most `limit` steps. `show` gets its events too, with `Finished`.
    pub fn of(run: &mut Run, arithmetic: &Arithmetic, limit: u32, show: Option<&Emit>) -> Result<Self, Halt> {
        let record = Rc::new(RefCell::new(Record::default()));
        let (log, forward) = (record.clone(), show.cloned());
        let emit: Emit = Rc::new(move |event| {
            log.borrow_mut().note(&event, limit);
            if let Some(forward) = &forward {
                forward(event);
            }
        });
        let finished = match run.pass(arithmetic, &emit) {
            Err(Halt::Enough) => None,
            result => Some(result?),
        };
        let mut record = record.take();
        record.facts = std::mem::take(&mut run.facts);
        if let Some(finished) = finished {
            show.inspect(|show| show(Event::Finished(finished.outcome.clone())));
            (record.outcome, record.inconclusive) = (Some(finished.outcome), finished.inconclusive);
        }
        Ok(record)
    }

    fn note(&mut self, event: &Event, limit: u32) {
        match event {
            Event::Started(_) => *self = Record::default(),
            Event::Output(Stream::Stdout, text) => self.printed.push_str(text),
            Event::Toggles(toggles) => self.toggles.clone_from(toggles),
            Event::Shortened(shortening) => self.shortenings.push(shortening.clone()),
            Event::OutOfMemory(refusal) => self.refusal = Some(refusal.clone()),
            Event::Step(step) => {
                self.steps.push(step.clone());
                if step.index + 1 >= limit {
                    session::current().halt(Halt::Enough);
                }
            }
            _ => {}
        }
    }

    pub fn failure(&self) -> Option<&crate::trace::Failure> {
        self.outcome.as_ref()?.failure.as_ref()
    }

    /// Whether an allocation or a backward pass failed, or the script did, even if it went on.
    pub fn went_wrong(&self) -> bool {
        self.failure().is_some() || self.refusal.is_some() || self.facts.ledger.fault.is_some() || self.inconclusive
    }

    /// Whether the script was compiled, which also bounds the depth of its syntax tree.
    pub fn started(&self) -> bool {
        self.failure().is_none() || self.facts.effort > 0 || self.refusal.is_some()
    }

    /// The bands when allocated memory was highest.
    pub fn peak(&self) -> Bands {
        let peaks = self.steps.iter().map(|step| &step.memory).chain(self.outcome.as_ref().map(|end| &end.memory));
        peaks.map(peak).max_by_key(Bands::total).unwrap_or_default()
    }

    /// The peak without the libraries' workspaces, which no script can help.
    pub fn own_peak(&self) -> u64 {
        let peak = self.peak();
        peak.total() - peak[Band::Workspace]
    }

    pub fn last_training_step(&self) -> Option<&Step> {
        self.steps.iter().rfind(|step| step.kind == StepKind::Training)
    }

    pub fn figures(&self) -> Figures {
        let last = self.steps.last().map(|step| &step.memory).or(self.outcome.as_ref().map(|end| &end.memory));
        let last = last.cloned().unwrap_or_default();
        Figures {
            peak_bytes: self.peak().total(),
            device_bytes: allocated(&last).total(),
            host_bytes: last.host_bytes,
            nodes: last.nodes,
        }
    }
}
