//! The planner's first answer: whether a script fits, what it needs, and which cards hold it.

use super::margin;
use crate::explain::analysis::{Analysis, inspect, with_values};
use crate::explain::facts::{Stop, Trace, allocated};
use crate::explain::judge::{self, Case, size};
use crate::explain::run::{Arithmetic, Run};
use crate::explain::sides::Sides;
use crate::explain::thresholds::{ARITHMETIC_TO_DECIDE, FULL_SIZE};
use crate::tensor::session::Halt;
use crate::trace::{Bands, Compute, Fit, GpuModel, ModuleCost, Moment};

pub struct Need {
    pub fit: Fit,
    pub analysis: Analysis,
    pub state: State,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    /// Its figures are settled, but no heap has been looked at: it has no modules, and does not name a leak.
    Glanced,
    /// Another size or an option could matter.
    Open,
    Closed,
}

/// What grows until the GPU is full, in the script at its full length.
pub(super) fn overflow(analysis: &Analysis) -> Option<&Case> {
    let (cases, trace) = (&analysis.verdict.cases, &analysis.trace);
    let room = trace.steps.first().map_or(u64::MAX, |step| step.memory.devices.iter().map(|it| it.limit).sum());
    let together = cases
        .iter()
        .filter(|case| case.shared_with.is_empty())
        .fold(trace.working_peak(), |all, case| all.saturating_add(case.projected));
    let largest = cases.iter().filter(|case| case.projected > 0).max_by_key(|case| (case.overflows, case.projected));
    largest.filter(|case| case.overflows || together > room)
}

/// The side of the script's tests that needs most, and a test that leaves the answer open.
fn worst(run: Run, shapes: Trace) -> Result<(Analysis, Option<String>), Halt> {
    let mut values = with_values(&run, &shapes);
    let is_cheap = shapes.ledger.arithmetic <= ARITHMETIC_TO_DECIDE && shapes.working_peak() <= FULL_SIZE;
    let Sides { main, others, open } = Sides::explore(run, shapes)?;
    let unexplained = main.verdict.doubt.clone().filter(|_| !main.trace.shortenings.is_empty());
    let doubt = judge::doubt(&main.trace).or(open.map(judge::needs_value)).or(unexplained);
    if doubt.is_some()
        && is_cheap
        && !main.trace.ledger.guesses.is_empty()
        && values.settings.compute != Compute::Shapes
    {
        let trace = values.trace(&Arithmetic::Cpu, None)?;
        let doubt = judge::doubt(&trace);
        return Ok((Analysis::of(values, &Arithmetic::Cpu, trace, true)?, doubt));
    }
    let need = |it: &Analysis| (it.trace.refusal.is_some() || overflow(it).is_some(), it.trace.peak().total());
    let worse = others
        .into_iter()
        .map(|(_, side)| side)
        .filter(|side| need(side) > need(&main) && (need(side).0 || side.trace.stop == Stop::Finished));
    Ok((worse.max_by_key(need).unwrap_or(main), doubt))
}

/// The GPUs with names that have room for what a run reserved, and those that have it only for what the run allocated.
fn cards(trace: &Trace) -> [Vec<GpuModel>; 2] {
    let (allocated, reserved) = trace
        .snapshots()
        .flat_map(|memory| &memory.devices)
        .fold((0, 0), |most, device| (device.peak.total().max(most.0), device.reserved.max(most.1)));
    let room = |gpu: &GpuModel| {
        let profile = gpu.profile();
        profile.total_memory - profile.context - profile.total_memory * margin(trace).unwrap_or(0) / 100
    };
    let mut cards = Vec::from_iter(GpuModel::ALL.into_iter().filter(|gpu| room(gpu) >= allocated));
    cards.sort_by_key(room);
    let (sure, tight) = cards.into_iter().partition(|gpu| room(gpu) >= reserved);
    [sure, tight]
}

/// Whether a pass took the script's one possible course, and skipped none of it.
fn is_exact(trace: &Trace) -> bool {
    trace.ledger.guesses.is_empty() && trace.undecided.is_empty() && trace.shortenings.is_empty()
}

/// A script that plainly runs out is answered after two passes, and leaves the looks at its heap to [`look_closer`].
pub fn find(mut run: Run) -> Result<Need, Halt> {
    let shapes = run.trace(&Arithmetic::None, None)?;
    if shapes.refusal.is_none() || !is_exact(&shapes) {
        return worst(run, shapes).map(|(analysis, doubt)| examine(analysis, doubt));
    }
    let analysis = Analysis::unjudged(run, &Arithmetic::None, shapes, true)?;
    let whole = analysis.baseline().1;
    if whole.stop != Stop::Finished || !is_exact(whole) {
        return look_closer(analysis);
    }
    let (fit, _) = describe(&analysis, None, Some((whole.peak(), Vec::new())));
    Ok(Need { fit, analysis, state: State::Glanced })
}

pub fn look_closer(unjudged: Analysis) -> Result<Need, Halt> {
    let analysis = unjudged.judged(true)?;
    let doubt = judge::doubt(&analysis.trace);
    Ok(examine(analysis, doubt))
}

fn examine(mut analysis: Analysis, doubt: Option<String>) -> Need {
    let (leaks, arithmetic) = (overflow(&analysis).is_some(), analysis.arithmetic.clone());
    let seen = match &mut analysis.unlimited {
        Some(whole) if !leaks => inspect(&mut whole.0, &arithmetic, &[Moment::Peak]),
        _ if analysis.trace.refusal.is_some() => inspect(&mut analysis.run, &arithmetic, &[Moment::OutOfMemory]),
        _ => inspect(&mut analysis.run, &arithmetic, &[Moment::Peak]),
    };
    let peak = seen.unwrap_or_default().pop().map(|seen| (allocated(&seen.memory), seen.modules));
    let (fit, state) = describe(&analysis, doubt, peak);
    Need { fit, analysis, state }
}

fn describe(analysis: &Analysis, doubt: Option<String>, peak: Option<(Bands, Vec<ModuleCost>)>) -> (Fit, State) {
    let (run, trace, leak) = (&analysis.run, &analysis.trace, overflow(analysis));
    let mut fit = Fit { notes: judge::notes(trace), ..Fit::default() };
    fit.notes.extend(run.way_round(&trace.stop));
    if trace.has_made_up_sizes() {
        let message = "Whether it fits is not known: replace the stand-ins with your own model and data.".to_owned();
        return (Fit { message, ..fit }, State::Closed);
    }
    let fails = (trace.refusal.is_some() && trace.guessed_number().is_none()) || leak.is_some();
    let error = if let Stop::Error(it) = &trace.stop {
        Some(format!("The script stops with {}: {}", it.kind, it.message))
    } else {
        None
    };
    if let Some(reason) = doubt.or(error).filter(|_| !fails) {
        fit.notes.retain(|note| *note != reason);
        return (Fit { message: format!("Whether it fits is not known. {reason}"), ..fit }, State::Closed);
    }
    fit.fits = Some(!fails);
    let Some(peak) = peak.filter(|_| trace.used_cuda) else {
        return (
            Fit { message: "The script never uses CUDA, so it takes no GPU memory.".to_owned(), ..fit },
            State::Closed,
        );
    };
    (fit.bands, fit.modules) = peak;
    let gpu = run.settings.gpu.profile().label;
    if let Some(Case { finding, .. }) = leak {
        let cure = "`memgrad explain` looks for a fix.";
        fit.message =
            format!("It does not fit this {gpu} GPU, because of {}. {} {cure}", finding.site, finding.message);
        return (fit, State::Closed);
    }
    let growing = analysis.verdict.cases.iter().filter(|case| case.projected > 0 && !trace.shortenings.is_empty());
    fit.notes.extend(
        growing.map(|case| format!("The peak leaves out growth on {}. {}", case.finding.site, case.finding.message)),
    );
    let estimated = if trace.estimated.is_empty() { "a" } else { "an estimated" };
    fit.message = match &trace.refusal {
        Some(refusal) => {
            let (site, tried, needed) = (refusal.site, size(refusal.tried), size(analysis.baseline().1.peak().total()));
            let used = size(allocated(&refusal.memory).total());
            format!(
                "It does not fit this {gpu} GPU: {site} asks for {tried} with {used} in use, on the way to {estimated} peak of {needed}."
            )
        }
        None => format!("It fits this {gpu} GPU, with {estimated} peak of {}.", size(fit.bands.total())),
    };
    let memory = trace.outcome.as_ref().map(|end| &end.memory).or(trace.refusal.as_ref().map(|it| &it.memory));
    let busiest = memory.and_then(|memory| memory.devices.iter().max_by_key(|device| device.reserved));
    fit.room = busiest.map_or(0, |device| device.limit);
    [fit.cards, fit.tight_cards] = cards(analysis.baseline().1);
    // The run has settled it for the chosen card.
    let chosen = run.settings.gpu;
    if run.settings.busy_mib.iter().all(|&mib| mib == 0) {
        fit.cards.retain(|&card| card != chosen || !fails);
        if fit.tight_cards.extract_if(.., |card| *card == chosen).count() > 0 && !fails {
            fit.cards.insert(0, chosen);
        }
    }
    (fit, State::Open)
}
