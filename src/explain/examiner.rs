//! Answers the page's questions about a script. It keeps its last run, so that another look costs one rerun.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::pass::{Arithmetic, Run, emitter};
use super::play::NAME;
use super::{VALUE_BUDGET, largest_batch, snapshot};
use crate::compute::Gpu;
use crate::python::Script;
use crate::tensor::session::Halt;
use crate::trace::{Answer, Moment, Query, Settings};

pub struct Examiner {
    source: String,
    settings: Settings,
    run: Run,
    /// The arithmetic of the last pass that finished.
    passed: Option<Arithmetic>,
}

impl Examiner {
    pub fn new(source: &str, settings: &Settings) -> Self {
        let run = Run::new(Script::new(NAME, source), settings, VALUE_BUDGET, true);
        Self { source: source.to_owned(), settings: settings.clone(), run, passed: None }
    }

    pub fn is_of(&self, source: &str, settings: &Settings) -> bool {
        self.source == source && self.settings == *settings
    }

    /// `gpu` is called if values are needed. Without one, the CPU computes them.
    pub fn answer(&mut self, query: Query, gpu: impl FnOnce() -> Option<Gpu>) -> Answer {
        match query {
            Query::Fit => Answer::Fit(largest_batch(NAME, &self.source, &self.settings).into()),
            Query::Snapshot => snapshot(Script::new(NAME, &self.source), &self.settings, true)
                .map_or_else(Answer::Unknown, |pickle| Answer::Snapshot(BASE64_STANDARD.encode(pickle))),
            Query::Inspect { moment, values } => {
                let arithmetic = if values { gpu().map_or(Arithmetic::Cpu, Arithmetic::Gpu) } else { Arithmetic::None };
                self.inspect(moment, arithmetic).unwrap_or_else(|halt| Answer::Unknown(self.run.describe(&halt)))
            }
        }
    }

    fn inspect(&mut self, moment: Moment, arithmetic: Arithmetic) -> Result<Answer, Halt> {
        // The same passes as the run made, so that steps are counted as its chart counts them.
        for wanted in [&Arithmetic::None, &arithmetic] {
            if matches!(
                (&self.passed, wanted),
                (None, _) | (Some(Arithmetic::None), Arithmetic::Cpu | Arithmetic::Gpu(_))
            ) {
                let pace = self.run.pace.clone();
                if self.passed.is_some() && self.run.facts.provisional.is_some() {
                    self.run.pace.tighten();
                }
                self.run.pass(wanted, &emitter(Box::new(drop))).inspect_err(|_| self.run.pace = pace)?;
                self.passed = Some(wanted.clone());
            }
        }
        Ok(match self.run.inspect(&arithmetic, &[moment])?.pop() {
            Some(inspection) => Answer::Inspection(inspection.into()),
            None if moment == Moment::Peak => Answer::Unknown("The script puts nothing on a GPU.".to_owned()),
            None => Answer::Unknown("The script does not reach this moment.".to_owned()),
        })
    }
}
