//! Python objects that the graph holds and calls.

use std::any::Any;
use std::rc::Rc;

use rustpython_vm::vm::thread::with_current_vm;
use rustpython_vm::{PyObject, PyObjectRef};

use super::convert::{IntoPy, variable_of};
use crate::autograd::{Foreign, Grads, Hook, Packer};
use crate::tensor::{Result, fail};

/// An object whose `_run(*tensors)` gives a sequence of tensors and `None`s.
struct Callback(PyObjectRef);

impl Foreign for Callback {
    fn call(&self, arguments: Grads) -> Result<Grads> {
        with_current_vm(|vm| {
            let arguments = arguments.into_iter().map(|tensor| tensor.into_py(vm)).collect::<Result<Vec<_>>>()?;
            let returned: Vec<PyObjectRef> = vm.call_method(&self.0, "_run", arguments)?.try_to_value(vm)?;
            let tensor = |object: &PyObjectRef| match variable_of(object) {
                None if !vm.is_none(object) => fail!(Type, "expected Variable or None (got {})", object.class().name()),
                variable => Ok(variable),
            };
            returned.iter().map(tensor).collect()
        })
    }

    fn clear(&self) {
        self.0.dict().inspect(|attributes| attributes.clear());
    }
}

pub fn callback(object: PyObjectRef) -> Hook {
    Rc::new(Callback(object))
}

/// `pack(tensor)` gives a callback that gives the tensor back.
pub fn packer(pack: PyObjectRef) -> Packer {
    Rc::new(move |tensor| with_current_vm(|vm| Ok(callback(pack.call((tensor.into_py(vm)?,), vm)?))))
}

/// The Python object behind a hook.
pub fn held_object(hook: &Hook) -> Option<&PyObject> {
    (&**hook as &dyn Any).downcast_ref::<Callback>().map(|callback| &*callback.0)
}
