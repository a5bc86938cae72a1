//! The functions that an instrumented script calls. None keeps a reference, so every lifetime is as without them.

use std::cell::RefCell;
use std::rc::Rc;

use rustpython_vm::function::OptionalArg;
use rustpython_vm::{AsObject, PyObject, PyResult, VirtualMachine};

use super::inspect::Inspector;
use super::pace::Pacer;
use super::pass::Emit;
use super::steps::Tracker;
use super::toggles::{Watcher, is_torchs_own};
use crate::python::collector;
use crate::tensor::session::Session;
use crate::trace::Event;

/// Each is called with a site and perhaps a value, and returns the value, or else `True`.
#[derive(Clone, Copy, Debug)]
pub enum Marker {
    /// A loop is about to start. A loop's site is its offset in the script.
    Enter,
    Begin,
    /// Ends a loop's body, however that is left.
    End,
    /// An `except` clause starts, so a comprehension may have been cut short.
    Caught,
    /// A value that may outlive the step, and then the variable that leads to its receiver.
    Keep,
    /// The function of a call that may be logging.
    Callee,
    /// That call has returned.
    Called,
    /// A statement has run. Only a pass that is being inspected has these.
    After,
    /// What a loop is about to go over, inside any `enumerate`.
    Sized,
    /// Whether a loop that may be shortened goes on. Only a pass that shortens has these, and the next two.
    More,
    /// The divisor of a remainder that is being tested.
    Period,
    /// That remainder, and then what it is compared with.
    Due,
}

impl Marker {
    const ALL: [(Marker, &str); 12] = [
        (Self::Enter, "<enter>"),
        (Self::Begin, "<begin>"),
        (Self::End, "<end>"),
        (Self::Caught, "<caught>"),
        (Self::Keep, "<keep>"),
        (Self::Callee, "<callee>"),
        (Self::Called, "<called>"),
        (Self::After, "<after>"),
        (Self::Sized, "<sized>"),
        (Self::More, "<more>"),
        (Self::Period, "<period>"),
        (Self::Due, "<due>"),
    ];

    /// Its name in `builtins`, which no script can spell.
    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }
}

/// What the markers of a pass report to.
pub struct Markers {
    pub session: Rc<Session>,
    pub emit: Emit,
    pub steps: RefCell<Tracker>,
    pub pacer: RefCell<Pacer>,
    pub toggles: RefCell<Watcher>,
    pub inspector: Option<Rc<Inspector>>,
}

impl Markers {
    pub fn install(self: &Rc<Self>, vm: &VirtualMachine) -> PyResult<()> {
        for (marker, _) in Marker::ALL {
            let markers = Rc::downgrade(self);
            let function = move |site: u32, value: OptionalArg, root: OptionalArg, vm: &VirtualMachine| -> PyResult {
                let value = value.unwrap_or_else(|| vm.new_pyobj(true));
                let (Some(markers), root) = (markers.upgrade(), root.into_option()) else { return Ok(value) };
                markers.reached(marker, site, &value, root.as_deref(), vm)?;
                Ok(markers.paced(marker, site, &value, root.as_deref(), vm)?.unwrap_or(value))
            };
            vm.builtins.set_attr(marker.name(), vm.new_function(marker.name(), function), vm)?;
        }
        Ok(())
    }

    fn reached(
        &self,
        marker: Marker,
        site: u32,
        value: &PyObject,
        root: Option<&PyObject>,
        vm: &VirtualMachine,
    ) -> PyResult<()> {
        // A script may catch a halt, but then it can't loop.
        if self.session.halted().is_some() {
            return Err(vm.new_exception_empty(vm.ctx.exceptions.base_exception_type.to_owned()));
        }
        let handling = || vm.current_exception().map(|exception| exception.get_id());
        match marker {
            Marker::Enter => self.steps.borrow_mut().enter(site),
            Marker::Begin => self.steps.borrow_mut().begin(site, handling()),
            Marker::End => self.end(site, handling(), vm),
            Marker::Sized | Marker::More | Marker::Period | Marker::Due => {}
            Marker::Caught => self.steps.borrow_mut().caught(),
            Marker::Keep => {
                let moment = self.steps.borrow().moment();
                self.toggles.borrow_mut().note(site, value, root, moment, vm);
            }
            Marker::Callee => {
                let own = is_torchs_own(value, vm);
                self.toggles.borrow_mut().calling(site, own, self.steps.borrow().backward_passes());
            }
            Marker::After => self.inspector.iter().for_each(|inspector| inspector.after_statement(&self.session)),
            Marker::Called => self.toggles.borrow_mut().called(site, self.steps.borrow().backward_passes()),
        }
        Ok(())
    }

    fn end(&self, site: u32, handling: Option<usize>, vm: &VirtualMachine) {
        let ended = self.steps.borrow_mut().end(site, handling);
        if self.pacer.borrow().is_on() && self.session.halted().is_none() {
            self.pacer.borrow_mut().end(site, ended.span.is_some(), || self.steps.borrow().open_sites());
        }
        if let Some(step) = ended.step {
            (self.emit)(Event::Step(step));
        }
        if let Some(toggles) = ended.span.and_then(|span| self.toggles.borrow_mut().outlived(span)) {
            (self.emit)(Event::Toggles(toggles));
        }
        collector::tick(ended.effort, vm);
        super::breath::breathe();
    }
}
