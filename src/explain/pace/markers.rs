//! What the markers do for shortening.

use rustpython_vm::builtins::PyInt;
use rustpython_vm::{AsObject, PyObject, PyObjectRef, PyResult, VirtualMachine};

use crate::explain::markers::{Marker, Markers};
use crate::explain::steps;
use crate::python;

fn integer(value: &PyObject) -> Option<u64> {
    value.downcast_ref::<PyInt>()?.as_bigint().try_into().ok()
}

fn is_loader(items: &PyObject, vm: &VirtualMachine) -> bool {
    match &*items.class().name() {
        "DataLoader" => true,
        "tqdm" => items.get_attr("iterable", vm).is_ok_and(|inner| &*inner.class().name() == "DataLoader"),
        _ => false,
    }
}

impl Markers {
    /// Gives what the marker returns in place of its value, if anything.
    pub(in crate::explain) fn paced(
        &self,
        marker: Marker,
        site: u32,
        value: &PyObject,
        wanted: Option<&PyObject>,
        vm: &VirtualMachine,
    ) -> PyResult<Option<PyObjectRef>> {
        if !self.pacer.borrow().is_on() {
            return Ok(None);
        }
        match marker {
            Marker::Sized if !steps::is_hidden() => {
                let (length, is_loader) = (value.length(vm).ok(), is_loader(value, vm));
                self.pacer.borrow_mut().sized(site, length.map(|length| length as u64), is_loader);
            }
            Marker::Enter => {
                let may_end = self.pacer.borrow_mut().enter(site, steps::is_hidden());
                // A `while` has no items, and asks in its test.
                if may_end && !value.is(&vm.ctx.true_value) {
                    let more = vm.builtins.get_attr(Marker::More.name(), vm)?;
                    return python::gated(value, more, site, vm).map(Some);
                }
            }
            Marker::More => return Ok(Some(vm.new_pyobj(self.pacer.borrow_mut().more(site)))),
            Marker::Period => self.pacer.borrow_mut().period(site, integer(value)),
            Marker::Due => {
                let open = self.steps.borrow().open_sites();
                let figures = integer(value).zip(wanted.and_then(integer));
                if figures
                    .is_some_and(|(remainder, wanted)| self.pacer.borrow_mut().hastens(site, remainder, wanted, &open))
                {
                    return Ok(wanted.map(ToOwned::to_owned));
                }
            }
            _ => {}
        }
        Ok(None)
    }
}
