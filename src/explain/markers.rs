//! The functions that an instrumented script calls. None keeps a reference, so every lifetime is as without them.

use std::cell::RefCell;
use std::rc::Rc;

use rustpython_vm::function::OptionalArg;
use rustpython_vm::{AsObject, PyObject, PyObjectRef, PyResult, VirtualMachine};

use super::inspect::Inspector;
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
}

impl Marker {
    const ALL: [Marker; 8] =
        [Self::Enter, Self::Begin, Self::End, Self::Caught, Self::Keep, Self::Callee, Self::Called, Self::After];

    /// Its name in `builtins`, which no script can spell.
    pub fn name(self) -> &'static str {
        ["<enter>", "<begin>", "<end>", "<caught>", "<keep>", "<callee>", "<called>", "<after>"][self as usize]
    }
}

/// What the markers of a pass report to.
pub struct Markers {
    pub session: Rc<Session>,
    pub emit: Emit,
    pub steps: RefCell<Tracker>,
    pub toggles: RefCell<Watcher>,
    pub inspector: Option<Rc<Inspector>>,
}

impl Markers {
    pub fn install(self: &Rc<Self>, vm: &VirtualMachine) -> PyResult<()> {
        for marker in Marker::ALL {
            let markers = Rc::downgrade(self);
            let function = move |site: u32, value: OptionalArg, root: OptionalArg, vm: &VirtualMachine| -> PyResult {
                let value = value.unwrap_or_else(|| vm.new_pyobj(true));
                if let Some(markers) = markers.upgrade() {
                    markers.reached(marker, site, &value, root.into_option(), vm)?;
                }
                Ok(value)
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
        root: Option<PyObjectRef>,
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
            Marker::Caught => self.steps.borrow_mut().caught(),
            Marker::Keep => {
                let moment = self.steps.borrow().moment();
                self.toggles.borrow_mut().note(site, value, root.as_deref(), moment, vm);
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
        if let Some(step) = ended.step {
            (self.emit)(Event::Step(step));
        }
        if let Some(toggles) = ended.span.and_then(|span| self.toggles.borrow_mut().outlived(span)) {
            (self.emit)(Event::Toggles(toggles));
        }
        collector::tick(ended.effort, vm);
    }
}
