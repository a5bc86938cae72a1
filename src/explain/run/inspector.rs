//! Waits for chosen moments of a rerun, and captures the heap at each.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use rustpython_vm::vm::thread::with_current_vm;

use super::camera::Camera;
use super::heap;
use super::stores::StoreLog;
use crate::explain::facts::{Heap, allocated};
use crate::tensor::session::{Halt, Landmarks, Pause, Session};
use crate::trace::{Moment, Statement};

const MAX_STATEMENTS: usize = 2000;
/// Past this many in a step, only statements that change memory are listed.
const EVERY_STATEMENT: usize = 200;

/// What a rerun follows besides the heap.
pub enum Detail {
    /// The statements of each step that is looked at.
    Statements,
    Stores,
    /// The nodes of one step, up to the first moment that is looked at.
    Nodes(Rc<Camera>),
}

/// It halts the pass after the last moment.
pub struct Inspector {
    /// From an earlier pass.
    landmarks: Landmarks,
    wanted: RefCell<Vec<Moment>>,
    sink: Box<dyn Fn(Heap)>,
    pub follows_statements: bool,
    pub camera: Option<Rc<Camera>>,
    pub log: RefCell<StoreLog>,
    /// By step.
    pub statements: RefCell<HashMap<u32, Vec<Statement>>>,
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
    pub fn new(moments: &[Moment], landmarks: Landmarks, detail: Detail, sink: Box<dyn Fn(Heap)>) -> Inspector {
        let follows_statements = !matches!(detail, Detail::Stores);
        let camera = if let Detail::Nodes(camera) = detail { Some(camera) } else { None };
        let (wanted, statements, mid_step) = (moments.to_vec().into(), RefCell::default(), Cell::new(false));
        Inspector { landmarks, wanted, sink, follows_statements, camera, log: RefCell::default(), statements, mid_step }
    }

    pub fn paused(&self, pause: Pause, session: &Session) {
        let now = session.landmarks();
        match pause {
            Pause::Allocated if now.allocations == self.landmarks.peak => self.reached(Moment::Peak, session),
            Pause::OutOfMemory if now.refusals == self.landmarks.refusals => self.reached(Moment::OutOfMemory, session),
            Pause::StepEnding => {
                self.reached(Moment::Step(session.steps()), session);
                self.mid_step.set(false);
            }
            _ => return,
        }
        if self.wanted.borrow().is_empty() && !self.mid_step.get() {
            session.halt(Halt::Requested);
        }
    }

    /// The pass has started, or a step has ended.
    pub fn between_steps(&self, session: &Session) {
        self.camera.iter().for_each(|camera| camera.between_steps(session));
    }

    pub fn after_statement(&self, session: &Session) {
        self.camera.iter().for_each(|camera| camera.after_statement(session));
        let step = session.steps();
        if !self.mid_step.get() && !self.wanted.borrow().iter().any(|moment| step_of(moment) == Some(step)) {
            return;
        }
        let (bands, mut all) = (allocated(&session.snapshot(false)), self.statements.borrow_mut());
        let statements = all.entry(step).or_default();
        let index = statements.len();
        if index < EVERY_STATEMENT || (index < MAX_STATEMENTS && statements[index - 1].bands != bands) {
            statements.push(Statement { site: session.site(), bands });
            drop(all);
            self.reached(Moment::Statement { step, index: index as u32 }, session);
        }
    }

    pub fn ended(&self, session: &Session) {
        if session.halted().is_none() {
            self.reached(Moment::End, session);
        }
        self.camera.iter().for_each(|camera| camera.ended(session));
    }

    fn reached(&self, moment: Moment, session: &Session) {
        if self.wanted.borrow_mut().extract_if(.., |wanted| *wanted == moment).count() > 0 {
            self.mid_step.update(|mid_step| mid_step || matches!(moment, Moment::Statement { .. }));
            self.camera.iter().for_each(|camera| camera.stop(session));
            (self.sink)(with_current_vm(|vm| heap::capture(moment, session, &self.log.borrow(), vm)));
        }
    }
}
