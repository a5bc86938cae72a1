//! One pass over a script: a session, an interpreter and the markers between them.

use std::cell::RefCell;
use std::rc::Rc;

use ruff_python_ast::ModModule;
use rustpython_vm::{PyResult, VirtualMachine};

use super::inspect::{self, Inspector};
use super::markers::Markers;
use super::pace::{self, Pace, Pacer};
use super::record::Facts;
use super::steps::{self, Knowledge, Tracker};
use super::toggles::{self, Watcher};
use crate::compute::{Computer, Gpu};
use crate::memory::{Historian, Recorder};
use crate::python::{self, Observer, Script, frames, torch};
use crate::tensor::ledger::Ledger;
use crate::tensor::session::{self, Halt, Landmarks, Options, ReadPlan};
use crate::trace::{Backend, Event, Fragment, Inspection, Moment, Outcome, Settings, Snapshot, Stream};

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

/// The passes over one script, each of which starts with what the others learned.
pub struct Run {
    script: Script,
    settings: Settings,
    budget: u64,
    /// Whether steps must be right, at the price of starting a pass again.
    restarts: bool,
    knowledge: Knowledge,
    /// How the next pass shortens the script, if it is long.
    pub pace: Pace,
    plan: ReadPlan,
    landmarks: Landmarks,
    /// The one that the pass under way reports to.
    inspector: Option<Rc<Inspector>>,
    /// The ledger that the next pass starts with, which says what it should note.
    pub audit: Ledger,
    /// Of the last pass.
    pub facts: Facts,
    /// Whether a pass that is not provisional leaves a memory snapshot in `exported`.
    pub(super) exports: bool,
    pub(super) exported: Option<Vec<u8>>,
}

pub struct Finished {
    pub outcome: Outcome,
    /// The pass was provisional, and ended in an error that the real values may not cause. `outcome` leaves it out.
    pub inconclusive: bool,
}

struct Watch<'a> {
    script: &'a Script,
    markers: Rc<Markers>,
    export: Option<&'a mut Option<Vec<u8>>>,
    at_end: Option<(Snapshot, Knowledge)>,
}

impl Observer for Watch<'_> {
    fn instrument(&mut self, module: &mut ModModule, vm: &VirtualMachine) -> PyResult<()> {
        // Candidates are read first, while the tree still matches the text.
        self.markers
            .toggles
            .replace(Watcher::new(self.script.clone(), toggles::instrument(module, self.script.text())));
        self.instrument_file(module, 0);
        if self.markers.inspector.as_ref().is_some_and(|inspector| inspector.follows_statements()) {
            inspect::instrument(module);
        }
        self.markers.install(vm)
    }

    fn instrument_file(&mut self, module: &mut ModModule, base: u32) {
        let mut pacer = self.markers.pacer.borrow_mut();
        if pacer.is_on() {
            let sites = pace::instrument(module, base, pacer.shortens());
            pacer.add(sites, self.script);
        }
        self.markers.steps.borrow_mut().comprehensions.extend(steps::instrument(module, base));
    }

    fn ended(&mut self, _: &VirtualMachine) {
        self.markers.inspector.iter().for_each(|inspector| inspector.ended(&self.markers.session));
        if let Some(export) = &mut self.export {
            let session = &self.markers.session;
            let pickle = || session.dumped.take().unwrap_or_else(|| session.memory_snapshot(Historian::Export));
            **export = session.provisional().is_none().then(pickle);
        }
        self.at_end = Some((self.markers.session.snapshot(true), self.markers.steps.borrow_mut().finish()));
        // Its weak references are Python objects, which must go before their interpreter.
        self.markers.toggles.replace(Watcher::new(self.script.clone(), Vec::new()));
    }
}

impl Run {
    pub fn new(script: Script, settings: &Settings, budget: u64, restarts: bool) -> Self {
        Self {
            script,
            settings: settings.clone(),
            budget,
            restarts,
            pace: Pace::new(!settings.full_run),
            knowledge: Knowledge::default(),
            plan: ReadPlan::default(),
            landmarks: Landmarks::default(),
            inspector: None,
            audit: Ledger::default(),
            facts: Facts::default(),
            exports: false,
            exported: None,
        }
    }

    /// Looks at moments of the last pass, in one silent rerun with the same arithmetic.
    /// Gives an inspection for each that is reached, in the order in which they come.
    pub fn inspect(&mut self, arithmetic: &Arithmetic, moments: &[Moment]) -> Result<Vec<Inspection>, Halt> {
        let inspector = Inspector::new(moments, self.landmarks);
        self.inspector = Some(inspector.clone());
        let outcome = self.attempt(arithmetic, &emitter(Box::new(drop)));
        self.inspector = None;
        match outcome {
            Ok(_) | Err(Halt::Requested) => Ok(inspector.take()),
            Err(halt) => Err(halt),
        }
    }

    /// Emits all of a pass but `Finished`, starting again as often as its steps prove wrong.
    pub fn pass(&mut self, arithmetic: &Arithmetic, emit: &Emit) -> Result<Finished, Halt> {
        loop {
            match self.attempt(arithmetic, emit) {
                Err(Halt::Requested) => {}
                Ok(finished)
                    if finished.outcome.failure.as_ref().is_some_and(pace::may_cause) && self.pace.spare_last() => {}
                result => return result,
            }
        }
    }

    fn attempt(&mut self, arithmetic: &Arithmetic, emit: &Emit) -> Result<Finished, Halt> {
        let (backend, computer) = match arithmetic {
            Arithmetic::None => (Backend::Shapes, None),
            Arithmetic::Cpu => (Backend::Cpu, Some(Computer::cpu())),
            Arithmetic::Gpu(gpu) => (Backend::Gpu { adapter: gpu.name() }, Some(Computer::gpu(gpu.clone()))),
        };
        emit(Event::Started(backend));
        let forward = emit.clone();
        let session = session::start(Options {
            settings: self.settings.clone(),
            plan: if computer.is_some() { self.plan.clone() } else { ReadPlan::default() },
            computer,
            budget: self.budget,
            line: frames::current_line,
            environment: python::environment_variable,
            emit: Box::new(move |event| forward(event)),
            observer: self
                .inspector
                .clone()
                .map(|inspector| Box::new(move |pause, session: &_| inspector.paused(pause, session)) as _),
        });
        session.ledger.replace(self.audit.clone());
        for index in (0..session.gpu_count() as u8).filter(|_| self.exports) {
            session.card(index).allocator.recorders[Historian::Export as usize] = Some(Recorder::new(frames::stack));
        }
        let markers = Rc::new(Markers {
            session: session.clone(),
            emit: emit.clone(),
            steps: Tracker::new(session.clone(), self.script.clone(), self.knowledge.clone(), self.restarts).into(),
            pacer: Pacer::new(session.clone(), emit.clone(), self.pace.clone()).into(),
            toggles: Watcher::new(self.script.clone(), Vec::new()).into(),
            inspector: self.inspector.clone(),
        });
        if let Some(stand_in) = Fragment::stand_in(self.script.text()) {
            emit(Event::Output(Stream::Stderr, format!("memgrad: {stand_in}\n")));
            session.note_stand_in(stand_in);
        }
        let console = markers.clone();
        let output = move |stream, text: String| {
            if console.session.halted().is_none() {
                (console.emit)(Event::Output(stream, torch::mask_unknown(&text).into()));
            }
        };
        let mut watch =
            Watch { script: &self.script, markers, export: self.exports.then_some(&mut self.exported), at_end: None };
        let mut ending = python::run(&self.script, &self.settings, Box::new(output), &mut watch);
        let pacer = watch.markers.pacer.borrow();
        self.pace = pacer.finish();
        ending.failure.iter_mut().for_each(|failure| pace::qualify(failure, &pacer.shortenings));
        let (memory, knowledge) = watch.at_end.unwrap_or_else(|| (session.snapshot(true), Knowledge::default()));
        self.knowledge = knowledge;
        self.facts = Facts { pace: self.pace.clone(), ..Facts::of(&session) };
        let plan = session.finish();
        if let Some(halt) = session.halted() {
            return Err(halt);
        }
        self.landmarks = session.landmarks();
        if !session.computes_values() {
            self.plan = plan;
        }

        let mut outcome = Outcome {
            memory,
            failure: ending.failure,
            exit_code: ending.exit_code,
            dispatches: session.dispatches(),
            estimated: session.estimated(),
            stand_ins: session.stand_ins(),
        };
        let doubtful = session.provisional().and_then(|line| Some((line, outcome.failure.take()?)));
        if let Some((line, failure)) = &doubtful {
            outcome.exit_code = 0;
            let (place, error) = (failure.line.unwrap_or(*line), format!("{}: {}", failure.kind, failure.message));
            let note = format!(
                "memgrad: the run stopped on line {place}, but line {line} had to guess a value that was not computed, \
                 so with real values this may not happen: {error}\n"
            );
            emit(Event::Output(Stream::Stderr, note));
        }
        Ok(Finished { outcome, inconclusive: doubtful.is_some() })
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
