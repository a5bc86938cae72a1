//! Works out the answer a part at a time, so that the page can show each as it comes.

use std::collections::VecDeque;

use super::add_batch;
use super::curves::{self, Axis};
use super::need::{self, Need, State};
use super::options::{self, Found, Ladder};
use super::search::{Next, Search};
use super::trial::{Bench, Ground, Tried};
use crate::explain::analysis::Analysis;
use crate::explain::facts::Stop;
use crate::explain::run::Run;
use crate::python::Script;
use crate::tensor::session::Halt;
use crate::trace::{Band, Fit, Settings, Variant};

enum Task {
    Look,
    Batch,
    Survey,
    Option(Vec<Ladder>),
    Plan,
    Curve(Axis),
}

impl Task {
    fn describe(&self) -> String {
        match self {
            Task::Look => "Looking at what holds the memory".to_owned(),
            Task::Batch => "Running the script with other batch sizes".to_owned(),
            Task::Survey => "Looking at how the script trains".to_owned(),
            Task::Option(ways) => format!("Rerunning with {}", ways[0][0].title),
            Task::Plan => "Looking for the cheapest options that fit together".to_owned(),
            Task::Curve(_) => "Rerunning at other sizes".to_owned(),
        }
    }
}

#[derive(Default)]
pub struct Planner {
    fit: Fit,
    analysis: Option<Analysis>,
    bench: Option<Bench>,
    search: Search,
    tasks: VecDeque<Task>,
    done: u32,
}

impl Planner {
    /// Has the first answer: whether the script fits, and what it needs.
    pub fn new(name: &str, source: &str, settings: &Settings) -> Self {
        let (mut planner, run) = (Self::default(), Run::new(Script::new(name, source), settings));
        planner.take(need::find(run.clone()), &run);
        planner
    }

    fn take(&mut self, found: Result<Need, Halt>, run: &Run) {
        let Need { fit, analysis, state } = match found {
            Ok(need) => need,
            Err(halt) => return self.fit = Fit { message: run.describe(&halt), ..Fit::default() },
        };
        self.tasks.extend(match state {
            State::Glanced => vec![Task::Look],
            State::Closed => vec![],
            // No edit can be proven on a script that fails whatever its GPU.
            _ if !matches!(analysis.baseline().1.stop, Stop::Finished | Stop::Limit) => vec![Task::Batch],
            _ if fit.fits == Some(true) => vec![Task::Batch, Task::Survey],
            _ => vec![Task::Survey, Task::Plan, Task::Batch],
        });
        (self.fit, self.analysis) = (fit, Some(analysis));
    }

    /// The answer once at least so many parts are done, or all.
    pub fn after(&mut self, parts: u32) -> &Fit {
        while self.done < parts
            && let Some(task) = self.tasks.pop_front()
        {
            self.done += 1;
            self.perform(task);
        }
        self.fit.pending = self.tasks.front().map(Task::describe);
        &self.fit
    }

    fn perform(&mut self, task: Task) -> Option<()> {
        match task {
            Task::Look => {
                let analysis = self.analysis.take()?;
                let run = analysis.run.clone();
                self.take(need::look_closer(analysis), &run);
            }
            Task::Batch => add_batch(&mut self.fit, self.analysis.as_ref()?),
            Task::Survey => self.survey(Bench::new(self.analysis.clone()?)),
            Task::Option(ways) => _ = ways.into_iter().find_map(|ladder| self.prove(ladder)),
            Task::Plan => return self.plan(),
            Task::Curve(axis) => self.fit.curves.extend(axis.curve(self.bench.as_ref()?)),
        }
        Some(())
    }

    fn survey(&mut self, bench: Bench) {
        bench.read(|reading| {
            let mut tasks = VecDeque::new();
            for found in options::ALL.iter().filter_map(|find| find(reading)) {
                match found {
                    Found::On(name) => self.fit.already.push(name.to_owned()),
                    Found::Ways(mut ways) => {
                        ways.retain(|ladder| ladder.first().is_some_and(|it| it.draft.proposal(reading).is_some()));
                        tasks.extend((!ways.is_empty()).then_some(Task::Option(ways)));
                    }
                }
            }
            tasks.extend(self.tasks.drain(..).chain(curves::axes(reading).into_iter().map(Task::Curve)));
            self.tasks = tasks;
            // With one optimizer and one model, each band is what an option shrinks.
            if reading.survey.optimizers.len() == 1 && reading.settings.busy_mib.len() <= 1 {
                let peak = reading.trace.peak();
                self.search.standing = [Band::Parameters, Band::Gradients, Band::OptimizerState].map(|band| peak[band]);
            }
        });
        (self.search.room, self.bench) = (self.fit.room, Some(bench));
    }

    /// Adds the first rung to the table, and all of them to the search, if a rerun confirms it.
    fn prove(&mut self, ladder: Ladder) -> Option<()> {
        let (bench, offer) = (self.bench.as_ref()?, [&ladder[0]]);
        let on_card = || matches!(bench.attempt(&offer, Ground::Card), Tried::Ran { .. });
        let first = (self.fit.fits == Some(true)).then(|| bench.attempt(&offer, Ground::Card));
        let (peak, fits) = match first {
            Some(Tried::Ran { peak, .. }) => (peak, true),
            Some(Tried::Failed) => return None,
            _ => {
                let Tried::Ran { peak, .. } = bench.attempt(&offer, Ground::Roomy) else { return None };
                let room = self.fit.room * bench.analysis.run.settings.busy_mib.len().max(1) as u64;
                (peak, first.is_none() && peak <= room && on_card())
            }
        };
        self.fit.options.push(bench.variant(&offer, peak, fits)?);
        self.fit.options.sort_by_key(|option| option.prices.clone());
        self.search.add(ladder, fits);
        Some(())
    }

    /// One rerun of the search.
    fn plan(&mut self) -> Option<()> {
        let (bench, search) = (self.bench.as_ref()?, &mut self.search);
        let rerun = |search: &Search, set: &[usize], ground| -> Option<Variant> {
            let offers = Vec::from_iter(set.iter().map(|&place| &search.offers[place]));
            let Tried::Ran { peak, .. } = bench.attempt(&offers, ground) else { return None };
            bench.variant(&offers, peak, true)
        };
        match search.next() {
            Next::Try(set) => _ = search.known.insert(set.clone(), rerun(search, &set, Ground::Card).is_some()),
            Next::Plan(set) => match rerun(search, &set, Ground::CardToTheEnd) {
                Some(plan) => self.fit.plan = Some(Ok(plan)),
                None => _ = search.known.insert(set, false),
            },
            Next::NoPlan if search.offers.is_empty() => return None,
            Next::NoPlan => {
                self.fit.plan = Some(Err("No combination of these options was found that fits.".to_owned()))
            }
        }
        if self.fit.plan.is_none() {
            self.tasks.push_front(Task::Plan);
        }
        Some(())
    }
}
