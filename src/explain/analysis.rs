//! Takes one pass through the first three stages: run, inspect and judge.

use std::cell::RefCell;
use std::rc::Rc;

use super::facts::{Stores, Trace};
use super::judge::{self, Evidence, Verdict};
use super::run::{Arithmetic, Detail, Pace, Run};
use super::thresholds::{ARITHMETIC_TO_DECIDE, LONG};
use crate::tensor::session::Halt;
use crate::trace::{Inspection, Moment};

#[derive(Clone)]
pub struct Analysis {
    /// As its pass has left it, so that it repeats that pass.
    pub run: Run,
    pub arithmetic: Arithmetic,
    pub trace: Trace,
    /// If that ran out of memory: the same on a GPU that does not.
    pub unlimited: Option<Box<(Run, Trace)>>,
    pub stores: Stores,
    pub verdict: Verdict,
}

impl Analysis {
    /// Unless it is `thorough`, only what is evident is looked for.
    pub fn of(run: Run, arithmetic: &Arithmetic, trace: Trace, thorough: bool) -> Result<Analysis, Halt> {
        Analysis::unjudged(run, arithmetic, trace, thorough)?.judged(thorough)
    }

    /// Has its passes, and an empty verdict.
    pub fn unjudged(mut run: Run, arithmetic: &Arithmetic, mut trace: Trace, thorough: bool) -> Result<Analysis, Halt> {
        let unlimited = trace.refusal.as_ref().filter(|_| thorough).and_then(|_| {
            let mut rerun = run.rerun(run.project.clone(), &trace);
            rerun.unlimited = true;
            let whole = rerun.trace(arithmetic, None).ok()?;
            Some(Box::new((rerun, whole)))
        });
        // What looked like steps before memory ran out may prove, further on, to be the parts of one.
        if let Some((rerun, whole)) = unlimited.as_deref()
            && trace.failure().is_some()
            && trace.steps.iter().map(|step| step.site).ne(whole
                .steps
                .iter()
                .take(trace.steps.len())
                .map(|step| step.site))
        {
            run = rerun.clone();
            run.unlimited = false;
            trace = run.trace(arithmetic, None)?;
        }
        let (stores, verdict) = Default::default();
        Ok(Analysis { run, arithmetic: arithmetic.clone(), trace, unlimited, stores, verdict })
    }

    pub fn judged(self, thorough: bool) -> Result<Analysis, Halt> {
        let Analysis { mut run, arithmetic, trace, unlimited, mut stores, .. } = self;
        let (moments, seen) = (judge::moments(&trace, thorough), Rc::new(RefCell::new(Vec::new())));
        if !moments.is_empty() {
            let log = seen.clone();
            let sink = move |heap| log.borrow_mut().push(super::inspect::seen(heap));
            stores = run.look(&arithmetic, &moments, Detail::Stores, sink)?.0;
        }
        let mut verdict = judge::judge(&Evidence {
            trace: &trace,
            unlimited: unlimited.as_ref().map(|it| &it.1),
            is_recorded: false,
            seen: &seen.take(),
            stores: &stores,
            settings: &run.settings,
            quote: &|site| run.project.quote(site).to_owned(),
        });
        verdict.cases.retain(|case| thorough || case.suspicion.is_none());
        Ok(Analysis { run, arithmetic, trace, unlimited, stores, verdict })
    }

    /// The run that an edit is compared with: the one that goes furthest.
    pub fn baseline(&self) -> (&Run, &Trace) {
        self.unlimited.as_ref().map_or((&self.run, &self.trace), |it| (&it.0, &it.1))
    }
}

/// Looks at moments of a run's last pass. Gives an inspection for each that is reached, in the order in which they come.
pub fn inspect(run: &mut Run, arithmetic: &Arithmetic, moments: &[Moment]) -> Result<Vec<Inspection>, Halt> {
    let found = Rc::new(RefCell::new(Vec::new()));
    let log = found.clone();
    let sink = move |heap| log.borrow_mut().push(super::inspect::inspection(heap));
    let (_, statements) = run.look(arithmetic, moments, Detail::Statements, sink)?;
    let mut found = found.take();
    for inspection in found.iter_mut().filter(|it| matches!(it.moment, Moment::Step(_) | Moment::Statement { .. })) {
        inspection.statements = statements.get(&inspection.step).cloned().unwrap_or_default();
    }
    Ok(found)
}

/// The run for a pass with values, after one on shapes. Where that had to guess, values choose their own course.
pub fn with_values(run: &Run, shapes: &Trace) -> Run {
    let mut run = run.clone();
    if !shapes.ledger.guesses.is_empty() {
        // A loop that ends on a value may well be short.
        let is_cheap = shapes.ledger.arithmetic / shapes.effort.max(1) * LONG <= ARITHMETIC_TO_DECIDE;
        let may_be_short = is_cheap && shapes.course.laps.iter().any(|lap| lap.ends_on_value);
        let is_long = run.pace.shortens() && !may_be_short && !run.settings.full_run;
        run.pace = if is_long { run.pace.tight() } else { Pace::new(!run.settings.full_run) };
    }
    run
}
