//! One pass over a script: a session, an interpreter and the markers between them.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use rustpython_vm::{PyResult, VirtualMachine};

use super::inspector::{Detail, Inspector};
use super::lookups;
use super::markers::Markers;
use super::outbox::Outbox;
use super::pace::{Pace, Pacer};
use super::steps::{Knowledge, Tracker};
use super::{Surveying, VALUE_BUDGET, adapt, host, statements, trace};
use crate::compute::{Computer, Demand, Gpu};
use crate::explain::facts::{Heap, Stop, Stores, Survey, Trace};
use crate::explain::thresholds::LONG;
use crate::memory::{Historian, Journal, Recorder};
use crate::python::{self, Instrument, MAX_SCRIPT_BYTES, Observer, Project, Script, frames, torch};
use crate::tensor::ledger::Readings;
use crate::tensor::session::{self, Halt, Landmarks, Options, ReadPlan};
use crate::trace::{
    Backend, Compute, Event, FilesRead, Fragment, Moment, Outcome, Settings, Snapshot, Statement, Stream,
};

pub type Emit = Rc<dyn Fn(Event)>;

pub fn emitter(sink: Box<dyn FnMut(Event)>) -> Emit {
    let sink = RefCell::new(sink);
    Rc::new(move |event| (sink.borrow_mut())(event))
}

/// What does the arithmetic.
#[derive(Clone)]
pub enum Arithmetic {
    None,
    Cpu,
    Gpu(Gpu),
}

impl Arithmetic {
    /// Auto leaves a GPU on which this script would be slower than on the CPU.
    pub fn suited_to(self, settings: &Settings, demand: Demand) -> Arithmetic {
        match &self {
            Arithmetic::Gpu(gpu) if settings.compute == Compute::Auto && !gpu.suits(demand) => Arithmetic::Cpu,
            _ => self,
        }
    }
}

/// The tests that take their other side, by numbers that an edit keeps.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Scenario {
    /// Places among the guesses.
    pub flipped: Vec<usize>,
    /// The numbers of undecided tests.
    pub forced: Vec<u32>,
}

/// The passes over one script, each of which starts with what the others learned.
#[derive(Clone)]
pub struct Run {
    pub project: Project,
    pub settings: Settings,
    pub budget: u64,
    /// Whether steps must be right, at the price of starting a pass again.
    pub restarts: bool,
    /// How the next pass shortens the script, if it is long. After a pass, it repeats that one.
    pub pace: Pace,
    pub scenario: Scenario,
    /// The GPUs never run out.
    pub unlimited: bool,
    /// The steps and the effort after which a pass is stopped.
    pub limit: (u32, u64),
    pub readings: Readings,
    pub surveying: Option<Surveying>,
    /// Whether a pass that is not provisional leaves a memory snapshot in `exported`.
    pub exports: bool,
    pub exported: Option<Vec<u8>>,
    /// If it is there, a pass leaves each GPU's journal in it.
    pub journals: Option<Rc<[Journal]>>,
    knowledge: Knowledge,
    plan: ReadPlan,
    landmarks: Landmarks,
    /// What the last pass knew at its end, and did not emit.
    pub(super) facts: Trace,
}

pub struct Finished {
    pub outcome: Outcome,
    /// The pass was provisional, and ended in an error that the real values may not cause. `outcome` leaves it out.
    pub inconclusive: bool,
}

struct Watch<'a> {
    markers: Rc<Markers>,
    export: Option<&'a mut Option<Vec<u8>>>,
    journals: Vec<Journal>,
    at_end: Option<(Snapshot, Knowledge)>,
    surveying: Option<Surveying>,
    survey: Rc<RefCell<Survey>>,
}

impl Observer for Watch<'_> {
    fn install(&mut self, vm: &VirtualMachine) -> PyResult<()> {
        self.surveying.map_or(Ok(()), |surveying| surveying.install(self.survey.clone(), vm))?;
        self.markers.install(vm)
    }

    fn instrument(&self) -> Instrument {
        let (markers, files) = (self.markers.clone(), Cell::new(0u32));
        Rc::new(move |module, file| {
            // Added to the file's offsets, it makes the ids of its loops.
            let base = files.replace(files.get() + 1).wrapping_mul(2 * MAX_SCRIPT_BYTES as u32);
            markers.toggles.borrow_mut().instrument(module, file, base);
            markers.pacer.borrow_mut().instrument(module, file);
            markers.steps.borrow_mut().instrument(module, file, base);
            match &markers.inspector {
                Some(inspector) if inspector.follows_statements => statements::instrument(&mut module.body),
                Some(inspector) => inspector.log.borrow_mut().instrument(module, file),
                None => {}
            }
            if Fragment::has_stand_ins(file.text()) {
                adapt::instrument(module);
            }
            lookups::instrument(module);
        })
    }

    fn ended(&mut self, _: &VirtualMachine) {
        let session = &self.markers.session;
        self.markers.inspector.iter().for_each(|inspector| inspector.ended(session));
        if let Some(export) = &mut self.export {
            let pickle = || session.dumped.take().unwrap_or_else(|| session.memory_snapshot(Historian::Export));
            **export = session.provisional().is_none().then(pickle);
        }
        self.at_end = Some((session.snapshot(true), self.markers.steps.borrow_mut().finish()));
        self.journals = session.take_journals();
        session.ended.set(true);
        // Its weak references are Python objects, which must go before their interpreter.
        self.markers.toggles.take();
    }
}

impl Run {
    pub fn new(script: Script, settings: &Settings) -> Self {
        Self {
            project: Project::new(script, settings),
            settings: settings.clone(),
            budget: VALUE_BUDGET,
            restarts: true,
            pace: Pace::new(!settings.full_run),
            scenario: Scenario::default(),
            unlimited: false,
            limit: (u32::MAX, u64::MAX),
            readings: Readings::Live,
            surveying: None,
            exports: false,
            exported: None,
            journals: None,
            knowledge: Knowledge::default(),
            plan: ReadPlan::default(),
            landmarks: Landmarks::default(),
            facts: Trace::default(),
        }
    }

    /// A run of this script or an edit of it, which takes the course that `trace` took, and outlasts it if that went wrong.
    pub fn rerun(&self, project: Project, trace: &Trace) -> Self {
        let (steps, (knowledge, plan)) = (trace.steps.len() as u32, Default::default());
        let (pace, limit) = match trace.stop {
            Stop::Limit => (self.pace.clone(), steps),
            // A script that crashed may have been meant to run for ever.
            _ if trace.went_wrong() => (self.pace.following(steps + 2), steps.saturating_mul(3).saturating_add(1000)),
            _ => (self.pace.clone(), u32::MAX),
        };
        let limit = (limit, trace.effort.saturating_mul(8) + 8 * LONG);
        Self { project, pace, limit, knowledge, plan, unlimited: false, readings: Readings::Live, ..self.clone() }
    }

    /// Captures the heap at moments of the last pass, in one silent rerun with the same arithmetic.
    pub fn look(
        &mut self,
        arithmetic: &Arithmetic,
        moments: &[Moment],
        detail: Detail,
        sink: impl Fn(Heap) + 'static,
    ) -> Result<(Stores, HashMap<u32, Vec<Statement>>), Halt> {
        let inspector = Rc::new(Inspector::new(moments, self.landmarks, detail, Box::new(sink)));
        match self.clone().attempt(arithmetic, &emitter(Box::new(drop)), Some(inspector.clone())) {
            Ok(_) | Err(Halt::Requested | Halt::Enough) => {
                Ok((inspector.log.take().facts, inspector.statements.take()))
            }
            Err(halt) => Err(halt),
        }
    }

    /// Emits all of a pass but `Finished`, starting again as often as its steps prove wrong or its shortening fails.
    pub fn pass(&mut self, arithmetic: &Arithmetic, emit: &Emit) -> Result<Finished, Halt> {
        loop {
            let mut given = self.pace.clone();
            let result = self.attempt(arithmetic, emit, None);
            let is_doubtful = matches!(&self.facts.stop, Stop::Doubtful { failure, .. } if trace::may_be_ours(failure));
            match result {
                Err(Halt::Requested) => {}
                Ok(_) if is_doubtful && !self.facts.shortenings.is_empty() && given.take_more_care() => {
                    self.pace = given
                }
                result => return result,
            }
        }
    }

    fn attempt(
        &mut self,
        arithmetic: &Arithmetic,
        emit: &Emit,
        inspector: Option<Rc<Inspector>>,
    ) -> Result<Finished, Halt> {
        let (backend, computer) = match arithmetic {
            Arithmetic::None => (Backend::Shapes, None),
            Arithmetic::Cpu => (Backend::Cpu, Some(Computer::cpu())),
            Arithmetic::Gpu(gpu) => (Backend::Gpu { adapter: gpu.name() }, Some(Computer::gpu(gpu.clone()))),
        };
        emit(Event::Started(backend));
        host::progress(0);
        let outbox = Rc::new(Outbox::new(emit.clone()));
        let forward = outbox.clone();
        let session = session::start(Options {
            settings: self.settings.clone(),
            plan: if computer.is_some() { self.plan.clone() } else { ReadPlan::default() },
            computer,
            budget: self.budget,
            site: frames::current_site,
            unlimited: self.unlimited,
            flipped: self.scenario.flipped.clone(),
            environment: python::environment_variable,
            emit: Box::new(move |event| forward.send(event)),
            observer: inspector.clone().map(|it| Box::new(move |pause, session: &_| it.paused(pause, session)) as _),
        });
        session.ledger.borrow_mut().readings = self.readings.clone();
        session.ledger.borrow_mut().abridges = self.pace.may_shorten();
        for index in (0..session.gpu_count() as u8).filter(|_| self.exports) {
            session.card(index).allocator.recorders[Historian::Export as usize] = Some(Recorder::new(frames::stack));
        }
        self.journals.iter().for_each(|_| session.start_journals());
        inspector.iter().for_each(|inspector| inspector.between_steps(&session));
        let markers = Rc::new(Markers {
            session: session.clone(),
            emit: emit.clone(),
            outbox,
            steps: Tracker::new(session.clone(), self.knowledge.clone(), self.restarts).into(),
            pacer: Pacer::new(session.clone(), self.pace.clone()).into(),
            toggles: RefCell::default(),
            inspector,
            forced: self.scenario.forced.clone(),
            limit: self.limit,
            recursions: RefCell::default(),
        });
        if let Some(stand_in) = Fragment::stand_in(self.project.script().text()) {
            emit(Event::Output(Stream::Stderr, format!("memgrad: {stand_in}\n")));
            session.note_stand_in(stand_in);
        }
        let console = markers.clone();
        let output = move |stream, text: String| {
            if console.session.halted().is_none() {
                (console.emit)(Event::Output(stream, torch::mask_unknown(&text).into()));
            }
        };
        let export = self.exports.then_some(&mut self.exported);
        let mut watch = Watch {
            markers: markers.clone(),
            export,
            journals: Vec::new(),
            at_end: None,
            surveying: self.surveying,
            survey: Rc::default(),
        };
        let ending = python::run(&mut self.project, &self.settings, Box::new(output), &mut watch);
        markers.outbox.flush();
        let (memory, knowledge) = watch.at_end.unwrap_or_else(|| (session.snapshot(true), Knowledge::default()));
        let (plan, pacer, halt) = (session.finish(), markers.pacer.borrow(), session.halted());
        self.knowledge = knowledge;
        self.journals = self.journals.take().map(|_| watch.journals.into());
        match pacer.finish() {
            None => Pacer::begin_shortening(&mut self.pace),
            // The moves of a pass that was given up rest on wrong steps, and are dropped.
            Some(pace) if halt != Some(Halt::Requested) => self.pace = pace,
            Some(_) => {}
        }
        let stand_ins = session.stand_ins();
        self.facts = Trace {
            course: std::mem::take(&mut markers.steps.borrow_mut().course),
            shortenings: pacer.shortenings.clone(),
            undecided: pacer.undecided(),
            ledger: session.ledger.take(),
            estimated: session.estimated(),
            stand_ins: stand_ins.iter().filter(|it| it.changes_results).map(|it| it.name.clone()).collect(),
            used_cuda: session.cuda_initialized(),
            effort: session.effort(),
            survey: watch.survey.take(),
            ..Trace::default()
        };
        if halt.as_ref().is_none_or(|halt| *halt == Halt::Enough) {
            self.landmarks = session.landmarks();
        }
        if let Some(halt) = halt {
            return Err(halt);
        }
        if !session.computes_values() {
            self.plan = plan;
        }
        pacer.shortenings.iter().for_each(|shortening| emit(Event::Shortened(shortening.clone())));
        self.facts.stop = trace::stop(&ending, &self.facts);
        if ending.read != FilesRead::default() {
            emit(Event::Read(ending.read));
        }
        let (dispatches, estimated) = (session.dispatches(), session.estimated());
        let outcome =
            Outcome { memory, failure: ending.failure, exit_code: ending.exit_code, dispatches, estimated, stand_ins };
        Ok(self.qualified(outcome, emit))
    }

    /// Keeps an error that memgrad may have caused from looking like the script's.
    fn qualified(&self, mut outcome: Outcome, emit: &Emit) -> Finished {
        let Stop::Doubtful { failure, doubt } = &self.facts.stop else {
            return Finished { outcome, inconclusive: false };
        };
        let inconclusive = !self.facts.ledger.guesses.is_empty();
        if inconclusive {
            (outcome.failure, outcome.exit_code) = (None, 0);
            let (site, error) = (failure.site.unwrap_or_default(), format!("{}: {}", failure.kind, failure.message));
            let note =
                format!("memgrad: the run stopped on {site}, but {doubt}, so with real values this may not happen");
            emit(Event::Output(Stream::Stderr, format!("{note}: {error}\n")));
        } else if let Some(failure) = &mut outcome.failure {
            let doubt = format!("The cause may be that {doubt}.");
            failure.message = format!("{}. {doubt}", failure.message.trim_end_matches('.'));
            failure.traceback += &format!("{doubt}\n");
        }
        Finished { outcome, inconclusive }
    }

    /// Why a pass with values could not finish, for the user.
    pub fn describe(&self, halt: &Halt) -> String {
        match halt {
            Halt::Backend(reason) => format!("Values were not computed: {reason}."),
            _ => format!(
                "Values were not computed: they need more than {} MiB of this computer's memory.",
                self.budget >> 20
            ),
        }
    }
}
