//! Looks at memory at chosen moments of a rerun: who holds it, the graph, the allocator, and each line's share.
//!
//! Everything comes from the real object graph. A walk takes references and gives them back, so it changes no lifetime.

mod costs;
mod graph;
mod heap;
mod holders;
mod objects;
mod owners;
mod paths;
mod statements;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rustpython_vm::VirtualMachine;
use rustpython_vm::vm::thread::with_current_vm;
pub use statements::instrument;

use self::heap::Heap;
use self::objects::Python;
use self::owners::Owners;
use crate::tensor::session::{Halt, Landmarks, Pause, Session};
use crate::trace::{Band, Bands, Inspection, Moment, Statement};

const MAX_STATEMENTS: usize = 2000;
/// Past this many in a step, only statements that change memory are listed.
const EVERY_STATEMENT: usize = 200;

/// Waits for some moments of a pass, and halts it after the last.
pub struct Inspector {
    /// From an earlier pass.
    landmarks: Landmarks,
    wanted: RefCell<Vec<Moment>>,
    found: RefCell<Vec<Inspection>>,
    statements: RefCell<Vec<Statement>>,
    /// A statement has been inspected, and waits for its step's list of statements.
    mid_step: Cell<bool>,
}

fn step_of(moment: &Moment) -> Option<u32> {
    match *moment {
        Moment::Step(step) | Moment::Statement { step, .. } => Some(step),
        _ => None,
    }
}

impl Inspector {
    pub fn new(moments: &[Moment], landmarks: Landmarks) -> Rc<Inspector> {
        let wanted = RefCell::new(moments.to_vec());
        Rc::new(Inspector {
            landmarks,
            wanted,
            found: RefCell::default(),
            statements: RefCell::default(),
            mid_step: Cell::new(false),
        })
    }

    pub fn follows_statements(&self) -> bool {
        self.wanted.borrow().iter().any(|moment| step_of(moment).is_some())
    }

    pub fn take(&self) -> Vec<Inspection> {
        self.found.take()
    }

    pub fn paused(&self, pause: Pause, session: &Session) {
        let now = session.landmarks();
        match pause {
            Pause::Allocated if now.allocations == self.landmarks.peak => self.reached(Moment::Peak, session),
            Pause::OutOfMemory if now.refusals == self.landmarks.refusals => self.reached(Moment::OutOfMemory, session),
            Pause::StepEnding => {
                self.reached(Moment::Step(session.steps()), session);
                self.close_step(session);
            }
            _ => return,
        }
        if self.wanted.borrow().is_empty() && !self.mid_step.get() {
            session.halt(Halt::Requested);
        }
    }

    pub fn after_statement(&self, session: &Session) {
        let step = session.steps();
        if !self.mid_step.get() && !self.wanted.borrow().iter().any(|moment| step_of(moment) == Some(step)) {
            return;
        }
        let mut bands = Bands::default();
        for device in session.snapshot(false).devices {
            Band::ALL.into_iter().for_each(|band| bands[band] += device.bands[band]);
        }
        let mut statements = self.statements.borrow_mut();
        let index = statements.len();
        if index < EVERY_STATEMENT || (index < MAX_STATEMENTS && statements[index - 1].bands != bands) {
            statements.push(Statement { line: session.line(), bands });
            drop(statements);
            self.reached(Moment::Statement { step, index: index as u32 }, session);
        }
    }

    pub fn ended(&self, session: &Session) {
        if session.halted().is_none() {
            self.reached(Moment::End, session);
            self.close_step(session);
        }
    }

    fn close_step(&self, session: &Session) {
        let statements = self.statements.take();
        for inspection in
            self.found.borrow_mut().iter_mut().filter(|found| step_of(&found.moment) == Some(session.steps()))
        {
            inspection.statements.clone_from(&statements);
        }
        self.mid_step.set(false);
    }

    fn reached(&self, moment: Moment, session: &Session) {
        if self.wanted.borrow_mut().extract_if(.., |wanted| *wanted == moment).count() > 0 {
            self.mid_step.update(|mid_step| mid_step || matches!(moment, Moment::Statement { .. }));
            let inspection = with_current_vm(|vm| inspect(moment, session, vm));
            self.found.borrow_mut().push(inspection);
        }
    }
}

fn inspect(moment: Moment, session: &Session, vm: &VirtualMachine) -> Inspection {
    let memory = session.snapshot(false);
    let workspace = memory.devices.iter().map(|device| device.bands[Band::Workspace]).sum();
    let mut heap = Heap::new(Python::new(vm));
    let owners = Owners::find(&mut heap, session);
    let (holders, by_storage) = holders::holders(&heap, &owners, session, workspace);
    Inspection {
        moment,
        line: session.line(),
        step: session.steps(),
        memory,
        holders,
        graph: graph::graph(&heap, &owners),
        segments: costs::segments(session, &by_storage),
        lines: costs::lines(session),
        statements: Vec::new(),
        modules: costs::modules(&mut heap, &owners, session, workspace),
    }
}
