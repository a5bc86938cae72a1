//! Places the edits that causes ask for, reruns each, and checks that it cures its finding and keeps its promise.

mod edit;
pub mod outline;
mod output;
mod place;
mod promise;
mod proposal;

use std::collections::{HashMap, VecDeque};

pub use edit::replace;
pub use place::{Ground, proposals};
pub use proposal::{Promise, Proposal, diff, title};

use super::analysis::Analysis;
use super::facts::{Stop, Trace, peak};
use super::judge::{Case, Edit};
use super::run::Arithmetic;
use super::thresholds::{ARITHMETIC_TO_COMPARE, MOST_STACKED, TRIAL_EFFORT, TRIALS_EACH, TRIALS_IN_ALL};
use crate::python::Project;
use crate::tensor::ledger::Readings;
use crate::trace::{Change, FindingKind, Fix, Remedy, Site};

/// An edited script that has run, and has kept its promise.
struct Trial {
    analysis: Analysis,
    actions: Vec<(String, Site)>,
    /// `Same` if a declared change has turned out to be none.
    promise: Promise,
    stacked: u32,
    /// Whether it prints the same, once it has run with values. `Err` if it failed then, or on another side of a test.
    output: Option<Result<Change, ()>>,
}

/// The search for one finding's cure.
#[derive(Default)]
struct Hunt {
    /// Each with the trial that it edits further, if any. `None` until the search starts.
    waiting: Option<VecDeque<(Option<usize>, Proposal)>>,
    /// Trials that did some good, and may be built on.
    partial: Vec<usize>,
    spent: u32,
    cures: Vec<usize>,
    advice: Option<String>,
}

pub struct Search<'a> {
    original: &'a Analysis,
    /// The other sides of the tests that the original could not decide.
    sides: &'a [&'a Analysis],
    hunts: Vec<Hunt>,
    trials: Vec<Trial>,
    tried: HashMap<Vec<String>, Option<usize>>,
    trials_left: u64,
}

/// Whether an edited script ends no worse than the original.
fn ends_as_well(before: &Trace, after: &Trace) -> bool {
    match (&before.stop, &after.stop) {
        (_, Stop::Finished) => true,
        (old, Stop::Limit) => *old == Stop::Limit || before.went_wrong(),
        // What memgrad lacks stops both, once the edited script has done as much.
        (Stop::Gap { message, .. }, Stop::Gap { message: same, .. }) => message == same,
        // A fragment often ends at something that a stand-in can't do.
        (Stop::Doubtful { failure, .. }, Stop::Doubtful { failure: same, .. }) if before.has_made_up_sizes() => {
            failure.message == same.message
                && before.steps.len() == after.steps.len()
                && before.ledger.training.delivered == after.ledger.training.delivered
        }
        (Stop::Exit { status, .. }, Stop::Exit { status: same, .. }) => status == same,
        _ => false,
    }
}

fn placed(analysis: &Analysis, edits: &[Edit]) -> Vec<Proposal> {
    let (project, backwards) = (&analysis.run.project, &analysis.baseline().1.ledger.backwards);
    let ground = Ground { project, stores: &analysis.stores, backwards };
    if analysis.trace.started() { proposals(&ground, edits) } else { Vec::new() }
}

impl<'a> Search<'a> {
    pub fn new(original: &'a Analysis, sides: &'a [&'a Analysis]) -> Self {
        let trials_left = (TRIAL_EFFORT / original.trace.effort.max(1)).clamp(TRIALS_IN_ALL.0, TRIALS_IN_ALL.1);
        let hunts = original.verdict.cases.iter().map(|_| Hunt::default()).collect();
        Self { original, sides, hunts, trials: Vec::new(), tried: HashMap::new(), trials_left }
    }

    /// Tries an edit that was found in another way, and keeps words that go before the finding's advice.
    pub fn suggest(&mut self, case: usize, proposal: Option<Proposal>, advice: String) {
        let hunt = &mut self.hunts[case];
        (hunt.advice, hunt.spent, self.trials_left) = (Some(advice), 0, self.trials_left + 1);
        hunt.waiting = Some(proposal.into_iter().map(|it| (None, it)).collect());
        self.advance(case);
    }

    /// The promise that a run keeps, if any.
    fn kept(&self, promise: Promise, after: &Trace) -> Option<Promise> {
        let before = self.original.baseline().1;
        let yardstick =
            self.trials.iter().find(|it| it.promise == Promise::Yardstick && !it.analysis.trace.went_wrong());
        // An edit that has not cured a failure can't be compared yet, and is only built on.
        let is_same = promise::is_same(before, after)
            || (after.went_wrong() && after.refusal.is_some() && before.ledger.training.updates.is_empty());
        match promise {
            Promise::Resized(_) => Some(promise),
            Promise::LikeYardstick => promise::is_same(&yardstick?.analysis.trace, after).then_some(promise),
            Promise::Declared(_) if is_same && promise::is_checked(before) => Some(Promise::Same),
            Promise::Declared(_) | Promise::OtherData(_) => promise::trains_as_much(before, after).then_some(promise),
            _ => is_same.then_some(promise),
        }
    }

    fn run(&self, project: Project, promise: Promise) -> Option<(Analysis, Promise)> {
        let ((original, before), arithmetic) = (self.original.baseline(), &self.original.arithmetic);
        let mut run = original.rerun(project, before);
        if matches!(promise, Promise::Resized(_)) {
            run.pace = run.pace.tight();
        }
        let after = run.trace(arithmetic, None).ok()?;
        let is_of_memory = after.refusal.is_some() || after.ledger.fault.is_some();
        let goes_on = ends_as_well(before, &after) || (is_of_memory && self.original.trace.went_wrong());
        let prints = after.printed.is_empty() == before.printed.is_empty() || before.went_wrong() || after.went_wrong();
        // An edit that changes nothing is not worth a look at the heap.
        let is_idle = after.refusal.is_some()
            && after.refusal.as_ref().map(|it| &it.memory) == self.original.trace.refusal.as_ref().map(|it| &it.memory);
        let promise =
            self.kept(promise, &after).filter(|_| !is_idle && goes_on && prints && after.guessed_number().is_none())?;
        Some((Analysis::of(run, arithmetic, after, false).ok()?, promise))
    }

    fn attempt(&mut self, case: usize, base: Option<usize>, proposal: Proposal) -> Option<usize> {
        let base = base.map(|base| &self.trials[base]);
        let project = proposal.apply(&base.map_or(self.original, |base| &base.analysis).run.project)?;
        let texts = Vec::from_iter(project.files().map(|file| file.text().to_owned()));
        if let Some(known) = self.tried.get(&texts) {
            return *known;
        }
        let actions = base.iter().flat_map(|base| base.actions.clone()).chain(proposal.actions).collect();
        let (stacked, promise) =
            base.map_or((1, proposal.promise), |base| (base.stacked + 1, base.promise.max(proposal.promise)));
        let trial = self.run(project, promise).map(|(analysis, promise)| Trial {
            analysis,
            actions,
            promise,
            stacked,
            output: None,
        });
        (self.trials_left, self.hunts[case].spent) = (self.trials_left - 1, self.hunts[case].spent + 1);
        let index = trial.is_some().then_some(self.trials.len());
        self.trials.extend(trial);
        self.tried.insert(texts, index);
        index
    }

    /// What keeps a trial from being a cure: the finding itself, what is bound up with it, any error, or anything new.
    fn obstacles<'t>(&self, case: &Case, trial: &'t Trial) -> Vec<&'t Case> {
        let is_obstacle = |other: &&Case| {
            let known =
                self.original.verdict.cases.iter().find(|known| known.identity == other.identity && known.is_growth());
            let is_on_device = other.finding.kind == FindingKind::DeviceGrowth;
            let is_worse = |known: &Case| is_on_device && known.finding.kind != FindingKind::DeviceGrowth;
            // Other leaks stand in the way while they still fill the GPU.
            let fills = trial.analysis.trace.refusal.is_some() && is_on_device;
            // A script that stopped early had no chance to show a leak on the host.
            let was_hidden =
                self.original.trace.went_wrong() && known.is_none() && other.finding.kind == FindingKind::HostGrowth;
            // Tensors that have left the GPU are bound to pile up on the host.
            let was_moved =
                known.is_some_and(|known| known.finding.kind == FindingKind::DeviceGrowth) && other.fits_host;
            let is_its_own = other.identity == case.identity || case.shared_with.contains(&other.identity);
            !was_hidden && !was_moved && (fills || is_its_own || known.is_none_or(is_worse))
        };
        trial.analysis.verdict.cases.iter().filter(is_obstacle).collect()
    }

    fn cures(&self, case: &Case, trial: &Trial) -> bool {
        let (before, after) = (&self.original.trace, &trial.analysis.trace);
        let in_step = |trace: &Trace, step: u32| trace.steps.get(step as usize).map(|step| peak(&step.memory).total());
        let whole = (before.peak().total(), after.peak().total());
        let helps = match case.suspicion {
            _ if before.went_wrong() => true,
            Some((least, step)) => {
                // A step's peak covers what came since the step before, so the saving may show only in the next.
                let steps = step.into_iter().flat_map(|step| [step, step + 1]);
                steps
                    .filter_map(|step| in_step(before, step).zip(in_step(after, step)))
                    .chain([whole])
                    .any(|(old, new)| old.saturating_sub(new) >= least)
            }
            None => whole.1 <= whole.0 + before.own_peak() / 10 + (2 << 20),
        };
        helps && !after.went_wrong() && trial.output != Some(Err(())) && self.obstacles(case, trial).is_empty()
    }

    /// Whether an edit also runs, and trains alike, where a test comes out the other way.
    fn holds_on_all_sides(&self, trial: &Trial) -> bool {
        let mut whole = self.sides.iter().filter(|side| side.trace.stop == Stop::Finished && !side.trace.went_wrong());
        whole.all(|side| {
            let after = side.run.rerun(trial.analysis.run.project.clone(), &side.trace).trace(&side.arithmetic, None);
            after.is_ok_and(|it| {
                it.stop == Stop::Finished && (trial.promise != Promise::Same || promise::is_same(&side.trace, &it))
            })
        })
    }

    /// Queues edits on top of the trial that left the least to cure.
    fn build_on(&mut self, case: usize) -> Option<()> {
        let left = |trial: usize| self.obstacles(&self.original.verdict.cases[case], &self.trials[trial]);
        let weight =
            |other: &&Case| (!other.is_growth(), other.finding.kind == FindingKind::DeviceGrowth, other.finding.bytes);
        let base =
            self.hunts[case].partial.iter().copied().min_by_key(|&trial| left(trial).iter().map(weight).max())?;
        let proposals = placed(&self.trials[base].analysis, &left(base).first()?.edits);
        self.hunts[case].waiting = Some(proposals.into_iter().map(|proposal| (Some(base), proposal)).collect());
        self.hunts[case].partial.clear();
        Some(())
    }

    /// Whether a trial that is no cure has still ended, or lessened, the finding.
    fn is_progress(case: &Case, trial: &Trial) -> bool {
        let same =
            trial.analysis.verdict.cases.iter().find(|other| other.identity == case.identity).map(|it| &it.finding);
        let was = &case.finding;
        let lessened =
            same.is_none_or(|now| now.kind != was.kind || now.site.line != was.site.line || now.bytes < was.bytes);
        lessened && trial.stacked < MOST_STACKED && case.suspicion.is_none()
    }

    /// Runs edits until one more cures a finding, and tells whether one did.
    pub fn advance(&mut self, index: usize) -> bool {
        let (original, mut is_cured) = (self.original, false);
        let case = &original.verdict.cases[index];

        while self.trials_left > 0 && self.hunts[index].spent < TRIALS_EACH {
            let hunt = &mut self.hunts[index];
            let waiting = hunt
                .waiting
                .get_or_insert_with(|| placed(original, &case.edits).into_iter().map(|it| (None, it)).collect());
            // A third of the reruns is kept for stacking.
            if hunt.spent >= TRIALS_EACH * 2 / 3 && !hunt.partial.is_empty() {
                waiting.retain(|(base, _)| base.is_some());
            }
            let Some((base, proposal)) = waiting.pop_front() else {
                if is_cured || self.build_on(index).is_none() {
                    break;
                }
                continue;
            };
            let Some(trial) = self.attempt(index, base, proposal) else { continue };
            if !self.cures(case, &self.trials[trial]) {
                let is_further = base.is_none_or(|base| self.trials[trial].stacked > self.trials[base].stacked);
                self.hunts[index]
                    .partial
                    .extend((is_further && Self::is_progress(case, &self.trials[trial])).then_some(trial));
            } else if !self.holds_on_all_sides(&self.trials[trial]) {
                self.trials[trial].output = Some(Err(()));
            } else if !self.hunts[index].cures.contains(&trial) {
                self.hunts[index].cures.push(trial);
                is_cured = true;
                if self.trials[trial].promise != Promise::Yardstick {
                    break;
                }
            }
        }
        is_cured
    }

    /// The best cure for a finding. Another finding's cure will do if it is no larger, and leaves less wrong.
    fn best(&self, index: usize) -> Option<usize> {
        let case = &self.original.verdict.cases[index];
        let size = |trial: usize| self.trials[trial].actions.len();
        let own = self.hunts[index].cures.iter().copied().filter(|&trial| self.cures(case, &self.trials[trial]));
        let most = own.clone().next().map_or(usize::MAX, size);
        let shared = self.hunts.iter().flat_map(|hunt| &hunt.cures).copied();
        let shared = shared
            .filter(|&trial| case.suspicion.is_none() && size(trial) <= most && self.cures(case, &self.trials[trial]));
        own.chain(shared).min_by_key(|&at| {
            let Trial { promise, output, analysis, .. } = &self.trials[at];
            let changes = (*promise > Promise::LikeYardstick, *output == Some(Ok(Change::Different)));
            (changes, *promise == Promise::Yardstick, analysis.verdict.cases.len(), size(at))
        })
    }

    pub fn is_cured(&self, index: usize) -> bool {
        self.best(index).is_some()
    }

    /// A proven fix, or else any advice that the search has added to the finding's own.
    pub fn remedy(&self, index: usize) -> Option<Remedy> {
        let Some(trial) = self.best(index).map(|best| &self.trials[best]) else {
            let Remedy::Unproven(general) = &self.original.verdict.cases[index].finding.remedy else { return None };
            return Some(Remedy::Unproven(format!("{} {general}", self.hunts[index].advice.as_ref()?)));
        };
        let (before, Analysis { run, trace, .. }) = (&self.original.run.project, &trial.analysis);
        let (gradients, declares) = match trial.promise {
            Promise::Declared(change) | Promise::Resized(change) => (Change::Different, Some(change)),
            Promise::OtherData(change) => (Change::NotChecked, Some(change)),
            _ if promise::is_checked(self.original.baseline().1) => (Change::Same, None),
            _ => (Change::NotChecked, None),
        };
        let moment = self.original.verdict.cases[index].finding.moment;
        Some(Remedy::Proven(Fix {
            title: proposal::title(&trial.actions),
            source: run.project.script().original().to_owned(),
            files: run.project.changed_files(before),
            declares: declares.map(str::to_owned),
            diff: proposal::diff(before, &run.project),
            before: self.original.trace.figures(moment),
            after: trace.figures(moment),
            output: trial.output.and_then(Result::ok).unwrap_or(Change::NotChecked),
            gradients,
            stopped_after: trace.outcome.is_none().then_some(trace.steps.len() as u32),
        }))
    }

    /// Runs a finding's cure with values, and compares what it prints with `baseline`, the original's pass with values.
    /// If it fails, or prints something else, looks a little further for one that does not.
    pub fn compare_output(&mut self, index: usize, arithmetic: &Arithmetic, baseline: &Trace) {
        for _ in 0..3 {
            if let Some(trial) = self.best(index).filter(|&trial| self.trials[trial].output.is_none()) {
                let mut run = self.trials[trial].analysis.run.clone();
                // It is told the original's memory figures, so that printing those is no difference.
                if let Readings::Recorded(figures) = &baseline.ledger.readings {
                    run.readings = Readings::Replayed(figures.clone());
                }
                // An original that failed early may have computed far less than its cure would.
                let is_affordable = self.trials[trial].analysis.trace.ledger.arithmetic
                    <= 2 * self.original.trace.ledger.arithmetic + ARITHMETIC_TO_COMPARE;
                self.trials[trial].output = Some(match is_affordable.then(|| run.trace(arithmetic, None)) {
                    Some(Ok(after)) if after.went_wrong() => Err(()),
                    Some(Ok(after)) if !baseline.went_wrong() => {
                        Ok(if output::is_same(&baseline.printed, &after.printed) {
                            Change::Same
                        } else {
                            Change::Different
                        })
                    }
                    _ => Ok(Change::NotChecked),
                });
            }
            let best = self.best(index).map(|best| &self.trials[best]);
            let is_settled = best.is_some_and(|it| {
                it.output.is_some() && (it.output != Some(Ok(Change::Different)) || it.promise != Promise::Same)
            });
            if is_settled || (best.is_none_or(|it| it.output.is_some()) && !self.advance(index)) {
                return;
            }
        }
    }
}
