//! The classes and constants that `lib/torch/` defines and native code hands out.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rustpython_vm::builtins::PyTypeRef;
use rustpython_vm::{AsObject, PyObject, PyObjectRef, PyResult, VirtualMachine};

use crate::tensor::{DType, Device, Error, ErrorKind, Result};

pub struct Registry {
    pub tensor: PyTypeRef,
    pub size: PyObjectRef,
    pub device: PyTypeRef,
    /// In the order of [`DType::ALL`].
    pub dtypes: Vec<PyObjectRef>,
    /// Makes the `(values, indices)` that an op of some name returns.
    pub pair: PyObjectRef,
    /// Gives the class for nodes of some name.
    pub node_class: PyObjectRef,
    pub out_of_memory: PyTypeRef,
    pub halt: PyTypeRef,
    pub default_device: Cell<Device>,
    devices: RefCell<Vec<(Device, PyObjectRef)>>,
}

impl Registry {
    /// Optimizers ask every parameter for its device at every step, so each device's object is made once.
    pub fn device_object(&self, device: Device, vm: &VirtualMachine) -> PyResult {
        if let Some((_, object)) = self.devices.borrow().iter().find(|(known, _)| *known == device) {
            return Ok(object.clone());
        }
        let object = self.device.as_object().call((device.to_string(),), vm)?;
        self.devices.borrow_mut().push((device, object.clone()));
        Ok(object)
    }
}

thread_local! {
    static REGISTRY: RefCell<Option<Rc<Registry>>> = const { RefCell::new(None) };
}

/// Reads it from the attributes of a module.
pub fn fill(types: &PyObject, tensor: PyTypeRef, vm: &VirtualMachine) -> PyResult<()> {
    let class = |name: &'static str| types.get_attr(name, vm)?.try_into_value(vm);
    let registry = Registry {
        tensor,
        size: types.get_attr("Size", vm)?,
        device: class("device")?,
        dtypes: DType::ALL
            .iter()
            .map(|dtype| types.get_attr("DTYPES", vm)?.get_item(dtype.name(), vm))
            .collect::<PyResult<_>>()?,
        pair: types.get_attr("values_and_indices", vm)?,
        node_class: types.get_attr("node_class", vm)?,
        out_of_memory: class("OutOfMemoryError")?,
        halt: class("Halt")?,
        default_device: Cell::new(Device::Cpu),
        devices: RefCell::default(),
    };
    drop(REGISTRY.replace(Some(Rc::new(registry))));
    Ok(())
}

pub fn find() -> Option<Rc<Registry>> {
    REGISTRY.with_borrow(Clone::clone)
}

/// It is there from `import torch` until the script has ended.
pub fn get() -> Result<Rc<Registry>> {
    find().ok_or_else(|| Error { kind: ErrorKind::Runtime, message: "torch is not loaded".to_owned() })
}

pub fn clear() {
    drop(REGISTRY.take());
}
