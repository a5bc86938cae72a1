//! Answers the page's questions about a script. It keeps its last run, so that another look costs one rerun.

use std::rc::Rc;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::analysis::{inspect, with_values};
use super::facts::Trace;
use super::film::film;
use super::play::{NAME, chart};
use super::run::{Arithmetic, Run};
use super::{Planner, snapshot};
use crate::compute::Gpu;
use crate::memory::Journal;
use crate::python::Script;
use crate::tensor::session::Halt;
use crate::trace::{Answer, Moment, Query, Settings, Window};

pub struct Examiner {
    source: String,
    settings: Settings,
    run: Run,
    /// The pass on shapes, and the run that has had one with values.
    shapes: Option<Trace>,
    values: Option<Run>,
    planner: Option<Planner>,
    /// Each GPU's, and whether they are of the pass with values.
    journals: Option<(Rc<[Journal]>, bool)>,
}

impl Examiner {
    pub fn new(source: &str, settings: &Settings) -> Self {
        let run = Run::new(Script::new(NAME, source), settings);
        let (shapes, values, planner, journals) = Default::default();
        Self { source: source.to_owned(), settings: settings.clone(), run, shapes, values, planner, journals }
    }

    pub fn is_of(&self, source: &str, settings: &Settings) -> bool {
        self.source == source && self.settings == *settings
    }

    /// `gpu` is called if values are needed. Without one, the CPU computes them.
    pub fn answer(&mut self, query: Query, gpu: impl FnOnce() -> Option<Gpu>) -> Answer {
        match query {
            Query::Fit(parts) => {
                let planner = self.planner.get_or_insert_with(|| Planner::new(NAME, &self.source, &self.settings));
                Answer::Fit(planner.after(parts).clone().into())
            }
            Query::Chart => chart(&self.source, &self.settings),
            Query::Snapshot => snapshot(Script::new(NAME, &self.source), &self.settings, true)
                .map_or_else(Answer::Unknown, |pickle| Answer::Snapshot(BASE64_STANDARD.encode(pickle))),
            Query::Inspect { moment, values } => self
                .arithmetic(values, gpu)
                .and_then(|arithmetic| self.inspect(moment, &arithmetic))
                .unwrap_or_else(|halt| Answer::Unknown(self.run.describe(&halt))),
            Query::Timeline { window, values } => {
                self.timeline(window, values, gpu).unwrap_or_else(|halt| Answer::Unknown(self.run.describe(&halt)))
            }
            Query::Film { step, until, values } => {
                let answer = self.arithmetic(values, gpu).and_then(|it| film(self.charted(&it)?, &it, step, until));
                answer.unwrap_or_else(|halt| Answer::Unknown(self.run.describe(&halt)))
            }
        }
    }

    /// Where the page's run had its values computed, if they are wanted.
    fn arithmetic(&mut self, values: bool, gpu: impl FnOnce() -> Option<Gpu>) -> Result<Arithmetic, Halt> {
        if !values {
            return Ok(Arithmetic::None);
        }
        self.charted(&Arithmetic::None)?;
        let demand = self.shapes.as_ref().map(|shapes| shapes.ledger.demand()).unwrap_or_default();
        Ok(gpu().map_or(Arithmetic::Cpu, Arithmetic::Gpu).suited_to(&self.settings, demand))
    }

    /// The run after the same passes as the page's, so that steps are counted as its chart counts them.
    fn charted(&mut self, arithmetic: &Arithmetic) -> Result<&mut Run, Halt> {
        let shapes = match &self.shapes {
            Some(shapes) => shapes,
            None => self.shapes.insert(self.run.trace(&Arithmetic::None, None)?),
        };
        Ok(match (arithmetic, &mut self.values) {
            (Arithmetic::None, _) => &mut self.run,
            (_, Some(run)) => run,
            (_, values) => {
                let mut run = with_values(&self.run, shapes);
                run.trace(arithmetic, None)?;
                values.insert(run)
            }
        })
    }

    fn timeline(&mut self, window: Window, values: bool, gpu: impl FnOnce() -> Option<Gpu>) -> Result<Answer, Halt> {
        let journals = match self.journals.take().filter(|kept| kept.1 == values) {
            Some((journals, _)) => journals,
            None => self.arithmetic(values, gpu).and_then(|arithmetic| self.write_journals(&arithmetic))?,
        };
        let timeline = journals.get(usize::from(window.device)).map(|journal| journal.window(window));
        self.journals = Some((journals, values));
        Ok(timeline.map_or_else(
            || Answer::Unknown("The script does not use this GPU.".into()),
            |it| Answer::Timeline(it.into()),
        ))
    }

    fn write_journals(&mut self, arithmetic: &Arithmetic) -> Result<Rc<[Journal]>, Halt> {
        let is_first = self.shapes.is_none() && matches!(arithmetic, Arithmetic::None);
        let mut run = if is_first { &self.run } else { &*self.charted(arithmetic)? }.clone();
        run.journals = Some(Rc::default());
        let trace = run.trace(arithmetic, None)?;
        let journals = run.journals.take().unwrap_or_default();
        // Every other question needs this pass too.
        if is_first {
            (self.run, self.shapes) = (run, Some(trace));
        }
        Ok(journals)
    }

    fn inspect(&mut self, moment: Moment, arithmetic: &Arithmetic) -> Result<Answer, Halt> {
        Ok(match inspect(self.charted(arithmetic)?, arithmetic, &[moment])?.pop() {
            Some(inspection) => Answer::Inspection(inspection.into()),
            None if moment == Moment::Peak => Answer::Unknown("The script puts nothing on a GPU.".to_owned()),
            None => Answer::Unknown("The script does not reach this moment.".to_owned()),
        })
    }
}
