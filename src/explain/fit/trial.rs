//! Reruns a script with some options, and says what came of it.

use super::draft::Draft;
use super::margin;
use super::options::{Family, Offer};
use super::reading::{self, Reading};
use crate::explain::analysis::Analysis;
use crate::explain::facts::{Stop, Survey, Trace, allocated, peak};
use crate::explain::judge::list;
use crate::explain::prove::diff;
use crate::explain::run::Surveying;
use crate::python::Project;
use crate::trace::{Price, StepKind, Variant};

/// The optimizer's state is made in its first step, so the second is the first to have it throughout.
const UPDATES_TO_PEAK: u32 = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ground {
    /// A GPU with room for anything. A script whose steps are all alike is stopped once it has peaked.
    Roomy,
    /// The chosen GPU, with the same early stop or without it.
    Card,
    CardToTheEnd,
}

pub enum Tried {
    Ran {
        peak: u64,
        survey: Box<Survey>,
    },
    RanOut,
    /// The edit has no place, or breaks the script, or does not do what it says.
    Failed,
}

pub struct Bench {
    pub analysis: Analysis,
    pub survey: Survey,
    /// All the script does is repeat one step.
    is_steady: bool,
}

fn is_steady(trace: &Trace) -> bool {
    let (Some(end), [_, second, ..]) = (&trace.outcome, &trace.steps[..]) else { return false };
    let highest = trace.peak().total();
    let is_alike = trace.steps[1..].iter().all(|step| {
        let is_level = peak(&step.memory).total().abs_diff(highest) <= highest / 1000;
        step.kind == StepKind::Training && step.site == second.site && is_level
    });
    let rests = trace.steps.last().is_some_and(|last| peak(&end.memory).total() <= allocated(&last.memory).total());
    is_alike && rests && trace.ledger.backwards.len() == 1
}

impl Bench {
    pub fn new(analysis: Analysis) -> Self {
        let (run, trace) = analysis.baseline();
        let mut look = run.rerun(run.project.clone(), trace);
        let updates = if trace.ledger.backwards.len() > 1 { UPDATES_TO_PEAK } else { 1 };
        (look.unlimited, look.restarts) = (true, false);
        look.surveying = Some(Surveying { updates, reads_variables: true });
        let survey = look.trace(&analysis.arithmetic, None).map(|it| it.survey).unwrap_or_default();
        Self { is_steady: is_steady(trace), survey, analysis }
    }

    pub fn read<T>(&self, work: impl FnOnce(&Reading) -> T) -> T {
        let (run, trace) = self.analysis.baseline();
        reading::read(&run.project, &self.survey, trace, &run.settings, work)
    }

    fn edited(&self, draft: &Draft) -> Option<Project> {
        self.read(|reading| draft.proposal(reading))?.apply(&self.analysis.baseline().0.project)
    }

    pub fn run(&self, draft: &Draft, gpus: Option<u8>, ground: Ground) -> Tried {
        let (original, before) = self.analysis.baseline();
        let Some(project) = self.edited(draft) else { return Tried::Failed };
        let mut run = original.rerun(project, before);
        let is_brief = self.is_steady && ground != Ground::CardToTheEnd;
        let updates = if is_brief { UPDATES_TO_PEAK } else { u32::MAX };
        (run.unlimited, run.restarts, run.pace) = (ground == Ground::Roomy, !is_brief, original.pace.tight());
        // Parts of a batch multiply the steps.
        run.limit = (if before.stop == Stop::Limit { run.limit.0 } else { u32::MAX }, run.limit.1.saturating_mul(4));
        run.surveying = Some(Surveying { updates, reads_variables: false });
        gpus.inspect(|&gpus| run.settings.busy_mib.resize(gpus.into(), 0));
        margin(before).inspect(|&percent| super::hold_back(&mut run.settings, percent));
        let Ok(trace) = run.trace(&self.analysis.arithmetic, None) else { return Tried::Failed };
        let is_whole = match &trace.stop {
            Stop::Limit => trace.survey.updates() >= updates || before.stop == Stop::Limit,
            stop => *stop == Stop::Finished,
        };
        match trace.refusal {
            Some(_) => Tried::RanOut,
            None if !is_whole || trace.went_wrong() || trace.ledger.gap.is_some() => Tried::Failed,
            None => Tried::Ran { peak: trace.peak().total().max(trace.survey.peak), survey: trace.survey.into() },
        }
    }

    /// A rerun with some offers, which must show what each says and leave no parameter out of training.
    pub fn attempt(&self, offers: &[&Offer], ground: Ground) -> Tried {
        let reached = |survey: &Survey| survey.optimizers.iter().map(|(it, _)| it.reached).sum::<usize>();
        let may_freeze = offers.iter().any(|offer| offer.family == Family::Adapters);
        let least = if may_freeze { 1 } else { reached(&self.survey) };
        let shows = |survey: &Survey| {
            offers.iter().all(|it| (it.shows)(survey) && (offers.len() > 1 || (it.shows_alone)(survey)))
        };
        match self.run(&combined(offers), offers.iter().find_map(|offer| offer.gpus), ground) {
            Tried::Ran { survey, .. } if reached(&survey) < least || !shows(&survey) => Tried::Failed,
            tried => tried,
        }
    }

    pub fn variant(&self, offers: &[&Offer], peak_bytes: u64, fits: bool) -> Option<Variant> {
        let (before, after) = (&self.analysis.baseline().0.project, self.edited(&combined(offers))?);
        let mut title = list(&Vec::from_iter(offers.iter().map(|offer| offer.title.clone())));
        title.get_mut(..1).into_iter().for_each(str::make_ascii_uppercase);
        let mut prices = Vec::from_iter(offers.iter().map(|offer| offer.price));
        prices.sort();
        prices.dedup();
        let is_free = prices == [Price::Same];
        prices.retain(|&price| is_free || price != Price::Same);
        Some(Variant {
            title,
            prices,
            caveats: offers.iter().map(|offer| offer.caveat.clone()).collect(),
            peak_bytes,
            fits,
            diff: diff(before, &after),
            source: after.script().original().to_owned(),
            files: after.changed_files(before),
            gpus: offers.iter().find_map(|offer| offer.gpus),
        })
    }
}

fn combined(offers: &[&Offer]) -> Draft {
    offers.iter().fold(Draft::default(), |all, offer| all.and(&offer.draft))
}
