//! Engine values and errors as Python objects, and back.

use std::rc::Rc;

use rustpython_vm::builtins::{PyBaseExceptionRef, PyComplex, PyFloat, PyInt, PyList, PyStr, PyTuple};
use rustpython_vm::{AsObject, PyObject, PyObjectRef, PyPayload, VirtualMachine};

use super::classes::{PyNode, PyTensor};
use super::{registry, unknown};
use crate::autograd::{Node, Variable};
use crate::tensor::{DType, Device, Error, ErrorKind, Result, Scalar, Tensor, fail, session};

impl From<PyBaseExceptionRef> for Error {
    fn from(exception: PyBaseExceptionRef) -> Error {
        Error { kind: ErrorKind::Foreign(Rc::new(exception)), message: String::new() }
    }
}

pub fn exception(error: Error, vm: &VirtualMachine) -> PyBaseExceptionRef {
    let (standard, ours) = (&vm.ctx.exceptions, registry::find());
    let class = match (&error.kind, ours) {
        (ErrorKind::Foreign(raised), _) => match raised.downcast_ref::<PyBaseExceptionRef>() {
            Some(exception) => return exception.clone(),
            None => standard.runtime_error.to_owned(),
        },
        (ErrorKind::OutOfMemory, Some(ours)) => ours.out_of_memory.clone(),
        (ErrorKind::Halt, Some(ours)) => ours.halt.clone(),
        (ErrorKind::Value, _) => standard.value_error.to_owned(),
        (ErrorKind::Index, _) => standard.index_error.to_owned(),
        (ErrorKind::Type, _) => standard.type_error.to_owned(),
        (ErrorKind::Unsupported | ErrorKind::NotImplemented, _) => standard.not_implemented_error.to_owned(),
        _ => standard.runtime_error.to_owned(),
    };
    let exception = vm.new_exception_msg(class, error.message.into());
    if matches!(error.kind, ErrorKind::Unsupported) { crate::python::gaps::mark(exception, vm) } else { exception }
}

pub trait IntoPy {
    fn into_py(self, vm: &VirtualMachine) -> Result<PyObjectRef>;
}

/// A `torch.Size`.
pub struct Size(pub Vec<u64>);

/// What `max`, `topk` and `sort` return, under the op's name.
pub struct Pair<N>(pub N, pub (Variable, Variable));

/// A number that may not have been computed.
pub struct Reading(pub Option<Scalar>);

/// The same on its way out of a tensor of some dtype.
pub struct Element(pub Option<Scalar>, pub DType);

macro_rules! into_py {
    ($($type:ty => |$value:pat_param, $vm:ident| $body:expr,)*) => {$(
        impl IntoPy for $type {
            fn into_py(self, $vm: &VirtualMachine) -> Result<PyObjectRef> {
                let $value = self;
                Ok($body)
            }
        }
    )*};
}

into_py! {
    PyObjectRef => |object, _vm| object,
    () => |(), vm| vm.ctx.none(),
    bool => |value, vm| vm.new_pyobj(value),
    i64 => |value, vm| vm.new_pyobj(value),
    u64 => |value, vm| vm.new_pyobj(value),
    usize => |value, vm| vm.new_pyobj(value),
    f64 => |value, vm| vm.new_pyobj(value),
    String => |value, vm| vm.new_pyobj(value),
    &str => |value, vm| vm.new_pyobj(value),
    Scalar => |scalar, vm| match scalar {
        Scalar::Bool(value) => vm.new_pyobj(value),
        Scalar::Int(value) => vm.new_pyobj(value),
        Scalar::Float(value) => vm.new_pyobj(value),
        Scalar::Complex(real, imaginary) => vm.ctx.types.complex_type.as_object().call((real, imaginary), vm)?,
    },
    Element => |Element(value, dtype), vm| value.map_or_else(|| unknown::number(dtype, vm), |value| value.into_py(vm))?,
    Variable => |variable, vm| PyTensor::wrap(variable, &registry::get()?.tensor, vm)?,
    Tensor => |tensor, vm| Variable::from(tensor).into_py(vm)?,
    DType => |dtype, _vm| registry::get()?.dtypes[dtype as usize].clone(),
    Device => |device, vm| registry::get()?.device_object(device, vm)?,
    Size => |Size(shape), vm| registry::get()?.size.call((shape.into_py(vm)?,), vm)?,
    Rc<Node> => |node, vm| {
        let class = registry::get()?.node_class.call((node.name.as_ref(),), vm)?.try_into_value(vm)?;
        PyNode(node).into_ref_with_type(vm, class)?.into()
    },
}

impl<N: AsRef<str>> IntoPy for Pair<N> {
    fn into_py(self, vm: &VirtualMachine) -> Result<PyObjectRef> {
        Ok(registry::get()?.pair.call((self.0.as_ref(), self.1.into_py(vm)?), vm)?)
    }
}

impl<T: IntoPy> IntoPy for Option<T> {
    fn into_py(self, vm: &VirtualMachine) -> Result<PyObjectRef> {
        self.map_or_else(|| Ok(vm.ctx.none()), |value| value.into_py(vm))
    }
}

/// A tuple.
impl<T: IntoPy> IntoPy for Vec<T> {
    fn into_py(self, vm: &VirtualMachine) -> Result<PyObjectRef> {
        Ok(vm.ctx.new_tuple(self.into_iter().map(|item| item.into_py(vm)).collect::<Result<_>>()?).into())
    }
}

impl<A: IntoPy, B: IntoPy> IntoPy for (A, B) {
    fn into_py(self, vm: &VirtualMachine) -> Result<PyObjectRef> {
        vec![self.0.into_py(vm)?, self.1.into_py(vm)?].into_py(vm)
    }
}

pub fn variable_of(object: &PyObject) -> Option<Variable> {
    object.downcast_ref::<PyTensor>().map(|tensor| tensor.0.clone())
}

/// An attribute that our numpy declares on the object's class.
pub fn numpy_attribute(object: &PyObject, name: &'static str, vm: &VirtualMachine) -> Option<PyObjectRef> {
    let name = vm.ctx.interned_str(name)?;
    object.class().has_attr(name).then(|| object.get_attr(name, vm).ok())?
}

/// The tensor inside a numpy array.
pub fn array_of(object: &PyObject, vm: &VirtualMachine) -> Option<Variable> {
    variable_of(&*numpy_attribute(object, "_tensor", vm)?)
}

pub fn str_of(object: &PyObject) -> Option<&str> {
    object.downcast_ref::<PyStr>()?.to_str()
}

/// The items of a list or a tuple.
pub fn items_of(object: &PyObject) -> Option<Vec<PyObjectRef>> {
    let tuple = object.downcast_ref::<PyTuple>().map(|tuple| tuple.as_slice().to_vec());
    tuple.or_else(|| Some(object.downcast_ref::<PyList>()?.borrow_vec().to_vec()))
}

/// The value of a bool, an int, a float or a complex number.
pub fn number_of(object: &PyObject, vm: &VirtualMachine) -> Result<Option<Reading>> {
    Ok(Some(Reading(match (object.downcast_ref::<PyFloat>(), object.downcast_ref::<PyInt>()) {
        (Some(_), _) if unknown::is_unknown(object) => None,
        (Some(float), _) => Some(Scalar::Float(float.to_f64())),
        (_, Some(_)) if object.class().is(vm.ctx.types.bool_type) => Some(Scalar::Bool(object.is(&vm.ctx.true_value))),
        (_, Some(int)) => match i64::try_from(int.as_bigint()) {
            Ok(value) => Some(Scalar::Int(value)),
            Err(_) => fail!(Runtime, "Overflow when unpacking long"),
        },
        _ => match object.downcast_ref::<PyComplex>().map(|number| number.to_complex()) {
            Some(number) => Some(Scalar::Complex(number.re, number.im)),
            None => return Ok(None),
        },
    })))
}

/// A tensor, or a number as one.
pub fn operand_of(object: &PyObject, vm: &VirtualMachine) -> Result<Option<Variable>> {
    if let Some(variable) = variable_of(object) {
        return Ok(Some(variable));
    }
    Ok(number_of(object, vm)?.map(|Reading(value)| {
        let literal = Tensor::literal(value.or_else(|| unknown::placeholder(object, vm)).unwrap_or(Scalar::Float(1.0)));
        if value.is_none() {
            literal.storage.forget_values();
        }
        literal.into()
    }))
}

/// An integer. A size or an index that was not computed makes the run provisional.
pub fn index_of(object: &PyObject, vm: &VirtualMachine) -> Result<Option<i64>> {
    match object.try_index_opt(vm).transpose()?.map(|int| i64::try_from(int.as_bigint())) {
        Some(Err(_)) => fail!(Runtime, "Overflow when unpacking long"),
        value => Ok(value.and_then(|value| value.ok())),
    }
}

pub fn dtype_of(object: &PyObject, vm: &VirtualMachine) -> Result<Option<DType>> {
    let types = &vm.ctx.types;
    let builtin = [
        (types.float_type, DType::F64),
        (types.int_type, DType::I64),
        (types.bool_type, DType::Bool),
        (types.complex_type, DType::C128),
    ];
    let own = registry::get()?.dtypes.iter().position(|dtype| dtype.is(object)).map(|index| DType::ALL[index]);
    Ok(own.or_else(|| builtin.into_iter().find(|(class, _)| object.is(*class)).map(|(_, dtype)| dtype)))
}

/// A `torch.device`, its name, or a GPU's number.
pub fn device_of(object: &PyObject, vm: &VirtualMachine) -> Result<Option<Device>> {
    let class = registry::get()?.device.clone();
    let device = match str_of(object) {
        Some("cpu") => return Ok(Some(Device::Cpu)),
        _ if object.fast_isinstance(&class) => object.to_owned(),
        None if !object.class().is(vm.ctx.types.int_type) => return Ok(None),
        _ => class.as_object().call((object.to_owned(),), vm)?,
    };
    let (kind, index) = (device.get_attr("type", vm)?, index_of(&*device.get_attr("index", vm)?, vm)?);
    match str_of(&kind) {
        Some("cpu") => Ok(Some(Device::Cpu)),
        Some("cuda") => Ok(Some(Device::Cuda(
            index.map_or(session::current().current_gpu.get(), |index| index.clamp(0, 255) as u8),
        ))),
        Some("meta") => Ok(Some(Device::Meta)),
        other => fail!(Unsupported, "the '{}' device", other.unwrap_or_default()),
    }
}
