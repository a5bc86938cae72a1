//! The native objects that own engine values. Their methods come from the tables.

use std::cell::RefCell;
use std::fmt;
use std::ptr::NonNull;
use std::rc::{Rc, Weak};

use rustpython_vm::builtins::{PyModule, PyTypeRef};
use rustpython_vm::class::PyClassImpl;
use rustpython_vm::object::{Traverse, TraverseFn};
use rustpython_vm::{AsObject, Py, PyObject, PyObjectRef, PyPayload, PyResult, VirtualMachine, pyclass};

use super::hooks::held_object;
use crate::autograd::{Hook, Node, Variable, Wrapper};
use crate::tensor::Generator;

#[pyclass(module = "_torch", name = "TensorHandle", traverse = "manual")]
#[derive(PyPayload)]
pub struct PyTensor(pub Variable);

#[pyclass(flags(BASETYPE, HAS_DICT, HAS_WEAKREF, DISALLOW_INSTANTIATION))]
impl PyTensor {}

/// The cycle collector sees what PyTorch shows CPython's: a leaf's hooks and a custom function's `ctx`,
/// and those only while nothing else owns them. A cycle through the rest of the graph is never collected.
// SAFETY: each object is reported once, by the only owner of the reference to it.
unsafe impl Traverse for PyTensor {
    fn traverse(&self, visit: &mut TraverseFn<'_>) {
        if self.0.owners() > 1 {
            return;
        }
        self.0.inspect(|_, node, hooks| {
            let context = node.filter(|node| Rc::strong_count(node) == 1).and_then(|node| node.custom());
            let unique =
                hooks.iter().map(|(hook, _)| hook).chain(context).filter(|hook: &&Hook| Rc::strong_count(hook) == 1);
            unique.filter_map(held_object).for_each(visit);
        });
    }
}

impl Drop for PyTensor {
    fn drop(&mut self) {
        // SAFETY: unsetting is always sound.
        unsafe { self.0.set_wrapper(None) };
    }
}

/// The Python object of a variable, if it has one.
pub fn wrapper_of(variable: &Variable) -> Option<PyObjectRef> {
    // SAFETY: the pointer is unset before the object is freed; one that is being freed gives `None`.
    unsafe { PyObject::try_to_owned_from_ptr(variable.wrapper()?.object.as_ptr().cast()) }
}

impl PyTensor {
    /// The variable's Python object, made of this class if it has none.
    pub fn wrap(variable: Variable, class: &PyTypeRef, vm: &VirtualMachine) -> PyResult {
        if let Some(existing) = wrapper_of(&variable) {
            return Ok(existing);
        }
        let variable = if variable.wrapper().is_some() { variable.detach() } else { variable };
        let object = PyTensor(variable).into_ref_with_type_lazy_dict(vm, class.clone())?;
        let wrapper = Wrapper {
            object: NonNull::from(object.as_object()).cast(),
            // SAFETY: the variable calls these only on the pointer above, and releases only what it retained.
            retain: |object| {
                unsafe { PyObject::try_to_owned_from_ptr(object.as_ptr().cast()) }.map(std::mem::forget).is_some()
            },
            release: |object| drop(unsafe { PyObjectRef::from_raw(object.cast()) }),
            references: |object| unsafe { object.cast::<PyObject>().as_ref() }.strong_count(),
        };
        // SAFETY: the object owns this handle, and its `Drop` unsets the wrapper.
        unsafe { object.0.set_wrapper(Some(wrapper)) };
        Ok(object.into())
    }
}

#[pyclass(module = "_torch", name = "NodeHandle")]
#[derive(PyPayload)]
pub struct PyNode(pub Rc<Node>);

#[pyclass(flags(BASETYPE, HAS_WEAKREF, DISALLOW_INSTANTIATION))]
impl PyNode {}

/// How a custom function's `ctx` finds its node, which owns it.
#[pyclass(module = "_torch", name = "WeakNode")]
#[derive(PyPayload)]
pub struct PyWeakNode(pub Weak<Node>);

#[pyclass(flags(DISALLOW_INSTANTIATION))]
impl PyWeakNode {}

#[pyclass(module = "_torch", name = "GeneratorHandle")]
#[derive(PyPayload)]
pub struct PyGenerator(pub Rc<RefCell<Generator>>);

#[pyclass(flags(DISALLOW_INSTANTIATION))]
impl PyGenerator {}

macro_rules! classes {
    ($($class:ident $name:literal),*) => {
        $(impl fmt::Debug for $class {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str($name)
            }
        })*

        pub fn install(module: &Py<PyModule>, vm: &VirtualMachine) -> PyResult<()> {
            $(module.set_attr($name, $class::make_static_type(), vm)?;)*
            Ok(())
        }
    };
}

classes!(PyTensor "TensorHandle", PyNode "NodeHandle", PyWeakNode "WeakNode", PyGenerator "GeneratorHandle");
