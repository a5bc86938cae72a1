//! Searches for edits that cure findings, and proves each by running it.

mod compare;
mod edit;
mod piles;
mod propose;

use std::collections::{HashMap, VecDeque};

pub use edit::{Proposal, replace};

use super::VALUE_BUDGET;
use super::outline::{self, Outline};
use super::pace::Pace;
use super::pass::{Arithmetic, Run};
use super::record::Record;
use super::verdict::{self, Case, Cause, Piled};
use crate::python::Script;
use crate::tensor::ledger::{Ledger, Readings};
use crate::trace::{Change, FindingKind, Fix, Settings};

/// The most reruns for one finding, and how many edits may be stacked in them.
const TRIALS_EACH: u32 = 15;
const MOST_STACKED: u32 = 3;
/// Reruns in all: as many as make this many storages, within bounds. Time would not be the same on every machine.
const EFFORT: u64 = 4_000_000;
const TRIALS_IN_ALL: (u64, u64) = (6, 48);

/// An edited script that ran, and did the original's work.
struct Trial {
    script: Script,
    actions: Vec<(String, u32)>,
    stacked: u32,
    record: Record,
    /// What is evidently wrong with it.
    cases: Vec<Case>,
    /// Whether its gradients and its output changed, once it has run with values. `Err` if it failed then.
    changes: Option<Result<[Change; 2], ()>>,
}

impl Trial {
    fn changes(&self) -> [Change; 2] {
        self.changes.and_then(Result::ok).unwrap_or([Change::NotChecked; 2])
    }
}

/// The search for one finding's cure.
#[derive(Default)]
struct Hunt {
    /// Each with the trial that it edits further, if any.
    waiting: VecDeque<(Option<usize>, Proposal)>,
    /// Trials that did some good, and may be built on.
    partial: Vec<usize>,
    spent: u32,
    cures: Vec<usize>,
}

pub struct Search<'a> {
    script: &'a Script,
    settings: &'a Settings,
    arithmetic: Arithmetic,
    record: &'a Record,
    cases: &'a [Case],
    hunts: Vec<Hunt>,
    trials: Vec<Trial>,
    tried: HashMap<String, Option<usize>>,
    trials_left: u64,
}

/// How many steps a rerun may take. A script that crashed may have been meant to run for ever.
pub fn step_limit(record: &Record) -> u32 {
    let steps = record.steps.len() as u32;
    steps.saturating_mul(if record.went_wrong() { 3 } else { 64 }).saturating_add(1000)
}

fn is_growth(case: &Case) -> bool {
    matches!(case.finding.kind, FindingKind::DeviceGrowth | FindingKind::HostGrowth)
}

fn is_error(case: &Case) -> bool {
    matches!(case.cause, Cause::Fault(_) | Cause::OutOfMemory { .. } | Cause::Exception)
}

impl<'a> Search<'a> {
    /// `record` and `cases` come from a pass with this arithmetic.
    pub fn new(
        outline: &'a Outline<'a>,
        settings: &'a Settings,
        arithmetic: Arithmetic,
        record: &'a Record,
        cases: &'a [Case],
    ) -> Self {
        let proposals = |case| propose::propose(outline, record, case).into_iter().map(|proposal| (None, proposal));
        Self {
            script: outline.script,
            settings,
            arithmetic,
            record,
            cases,
            hunts: cases.iter().map(|case| Hunt { waiting: proposals(case).collect(), ..Hunt::default() }).collect(),
            trials: Vec::new(),
            tried: HashMap::new(),
            trials_left: (EFFORT / record.facts.effort.max(1)).clamp(TRIALS_IN_ALL.0, TRIALS_IN_ALL.1),
        }
    }

    pub fn has_proposals(&self, case: usize) -> bool {
        !self.hunts[case].waiting.is_empty()
    }

    /// Adds an edit that was found in another way.
    pub fn suggest(&mut self, case: usize, proposal: Proposal) {
        self.trials_left += 1;
        self.hunts[case].waiting.push_front((None, proposal));
    }

    fn run(&self, script: Script, actions: Vec<(String, u32)>, stacked: u32) -> Option<Trial> {
        let mut run = Run::new(script.clone(), self.settings, VALUE_BUDGET, true);
        run.pace = Pace::following(self.record);
        let record = Record::of(&mut run, &self.arithmetic, step_limit(self.record), None).ok()?;
        if !record.started() || !compare::does_the_work(self.record, &record) {
            return None;
        }
        let body = outline::parse(&script);
        let outline = Outline::new(&script, &body);
        let cases = verdict::judge(&mut run, &self.arithmetic, (&record, &outline, self.settings), false).ok()?.cases;
        Some(Trial { script: script.clone(), actions, stacked, record, cases, changes: None })
    }

    fn attempt(&mut self, case: usize, base: Option<usize>, proposal: Proposal) -> Option<usize> {
        let base = base.map(|base| &self.trials[base]);
        let source = proposal.apply(base.map_or(self.script, |base| &base.script).text())?;
        if let Some(known) = self.tried.get(&source) {
            return *known;
        }
        let actions = base.iter().flat_map(|base| base.actions.clone()).chain(proposal.actions).collect();
        let trial =
            self.run(Script::new(self.script.name(), &source), actions, base.map_or(1, |base| base.stacked + 1));
        (self.trials_left, self.hunts[case].spent) = (self.trials_left - 1, self.hunts[case].spent + 1);
        let index = trial.is_some().then_some(self.trials.len());
        self.trials.extend(trial);
        self.tried.insert(source, index);
        index
    }

    /// What keeps a trial from being a cure: the finding itself, what is bound up with it, any error, or anything new.
    fn obstacles<'t>(&self, case: &Case, trial: &'t Trial) -> Vec<&'t Case> {
        let shared = if let Cause::Pile(pile) = &case.cause { &pile.shared_with[..] } else { &[] };
        let is_obstacle = |other: &&Case| {
            let known = self.cases.iter().find(|known| known.identity == other.identity && is_growth(known));
            let worse = |known: &Case| {
                known.finding.kind != other.finding.kind && other.finding.kind == FindingKind::DeviceGrowth
            };
            // Other leaks stand in the way while they still fill the GPU.
            let fills = trial.record.refusal.is_some() && other.finding.kind == FindingKind::DeviceGrowth;
            // A script that stopped early had no chance to show a leak on the host.
            let was_hidden = is_error(case) && known.is_none() && other.finding.kind == FindingKind::HostGrowth;
            // Tensors that have left the GPU are bound to pile up on the host.
            let was_moved = known.is_some_and(|known| known.finding.kind == FindingKind::DeviceGrowth)
                && other.finding.kind == FindingKind::HostGrowth
                && matches!(&other.cause, Cause::Pile(pile) if pile.what == Piled::Tensors && !pile.has_nodes && !pile.fills_host);
            !was_hidden
                && !was_moved
                && (fills
                    || other.identity == case.identity
                    || shared.contains(&other.identity)
                    || known.is_none_or(worse))
        };
        trial.cases.iter().filter(is_obstacle).collect()
    }

    fn cures(&self, case: &Case, trial: &Trial) -> bool {
        let (before, after) = (self.record, &trial.record);
        let helps = match case.finding.kind {
            FindingKind::Held => compare::saves_enough(before, after, &case.cause),
            _ => {
                before.went_wrong()
                    || after.peak().total() <= before.peak().total() + before.own_peak() / 10 + (2 << 20)
            }
        };
        helps && !after.went_wrong() && trial.changes != Some(Err(())) && self.obstacles(case, trial).is_empty()
    }

    /// Queues edits on top of the trial that left the least to cure.
    fn build_on(&mut self, case: usize) -> Option<()> {
        let left = |trial: usize| self.obstacles(&self.cases[case], &self.trials[trial]);
        let weight =
            |other: &&Case| (is_error(other), other.finding.kind == FindingKind::DeviceGrowth, other.finding.bytes);
        let base =
            self.hunts[case].partial.iter().copied().min_by_key(|&trial| left(trial).iter().map(weight).max())?;
        let trial = &self.trials[base];
        let body = outline::parse(&trial.script);
        let proposals = propose::propose(&Outline::new(&trial.script, &body), &trial.record, left(base).first()?);
        self.hunts[case].waiting.extend(proposals.into_iter().map(|proposal| (Some(base), proposal)));
        self.hunts[case].partial.clear();
        Some(())
    }

    /// Whether a trial that is no cure has still ended, or lessened, the finding.
    fn is_progress(&self, case: &Case, trial: &Trial) -> bool {
        let (was, same) = (&case.finding, trial.cases.iter().find(|other| other.identity == case.identity));
        let lessened = same
            .map(|other| &other.finding)
            .is_none_or(|now| now.kind != was.kind || now.line != was.line || now.bytes < was.bytes);
        let crashed = trial.cases.iter().any(|other| matches!(other.cause, Cause::Exception));
        lessened && !crashed && trial.stacked < MOST_STACKED && was.kind != FindingKind::Held
    }

    /// Runs edits until one more cures a finding, and tells whether one did.
    pub fn advance(&mut self, index: usize) -> bool {
        let case = &self.cases[index];
        while self.trials_left > 0 && self.hunts[index].spent < TRIALS_EACH {
            // A third of the reruns is kept for stacking.
            let hunt = &mut self.hunts[index];
            if hunt.spent >= TRIALS_EACH * 2 / 3 && !hunt.partial.is_empty() {
                hunt.waiting.retain(|(base, _)| base.is_some());
            }
            let Some((base, proposal)) = hunt.waiting.pop_front() else {
                if self.build_on(index).is_none() {
                    break;
                }
                continue;
            };
            let Some(trial) = self.attempt(index, base, proposal) else { continue };
            if !self.cures(case, &self.trials[trial]) {
                let is_further = base.is_none_or(|base| self.trials[trial].stacked > self.trials[base].stacked);
                if is_further && self.is_progress(case, &self.trials[trial]) {
                    self.hunts[index].partial.push(trial);
                }
            } else if !self.hunts[index].cures.contains(&trial) {
                self.hunts[index].cures.push(trial);
                return true;
            }
        }
        false
    }

    /// The best cure for a finding. Another finding's cure will do if it is no larger, and leaves less wrong.
    fn best(&self, index: usize) -> Option<usize> {
        let case = &self.cases[index];
        let size = |trial: usize| edit::diff(self.script.text(), self.trials[trial].script.text()).len();
        let own = self.hunts[index].cures.iter().copied().filter(|&trial| self.cures(case, &self.trials[trial]));
        let most = own.clone().next().map_or(usize::MAX, size);
        let shared = self.hunts.iter().flat_map(|hunt| &hunt.cures).copied();
        let shared = shared.filter(|&trial| {
            case.finding.kind != FindingKind::Held && size(trial) <= most && self.cures(case, &self.trials[trial])
        });
        own.chain(shared).min_by_key(|&trial| {
            (
                self.trials[trial].changes().map(|it| it == Change::Different),
                self.trials[trial].cases.len(),
                size(trial),
            )
        })
    }

    pub fn fix(&self, index: usize) -> Option<Fix> {
        let trial = &self.trials[self.best(index)?];
        let [gradients, output] = trial.changes();
        Some(Fix {
            title: edit::title(&trial.actions),
            source: trial.script.text().to_owned(),
            diff: edit::diff(self.script.text(), trial.script.text()),
            before: self.record.figures(),
            after: trial.record.figures(),
            output,
            gradients,
            stopped_after: trial.record.outcome.is_none().then_some(trial.record.steps.len() as u32),
        })
    }

    /// Runs a finding's cure with values, and compares it with `baseline`, the original's audited pass.
    /// If it fails, or changes the output or the gradients, looks a little further for one that does not.
    pub fn compare_values(&mut self, index: usize, arithmetic: &Arithmetic, baseline: &Record) {
        let mut second_looks = 2;
        loop {
            let best = self.best(index);
            if let Some(trial) = best.filter(|&trial| self.trials[trial].changes.is_none()) {
                self.trials[trial].changes = Some(self.changes(&self.trials[trial], arithmetic, baseline));
                continue;
            }
            let is_settled = best.is_some_and(|trial| {
                baseline.went_wrong() || !self.trials[trial].changes().contains(&Change::Different)
            });
            second_looks -= 1;
            if is_settled || second_looks < 0 || !self.advance(index) {
                return;
            }
        }
    }

    fn changes(&self, trial: &Trial, arithmetic: &Arithmetic, baseline: &Record) -> Result<[Change; 2], ()> {
        let mut run = Run::new(trial.script.clone(), self.settings, VALUE_BUDGET, false);
        run.pace = Pace::following(self.record);
        let readings = match &baseline.facts.ledger.readings {
            Readings::Recorded(figures) if !baseline.went_wrong() => Readings::Replayed(figures.clone()),
            _ => Readings::Live,
        };
        run.audit = Ledger { checksums: Some(Vec::new()), readings, ..Ledger::default() };
        match Record::of(&mut run, arithmetic, step_limit(self.record), None) {
            Ok(record) if record.went_wrong() => Err(()),
            Ok(record) => Ok([compare::gradients(baseline, &record), compare::output(baseline, &record)]),
            Err(_) => Ok([Change::NotChecked; 2]),
        }
    }
}
