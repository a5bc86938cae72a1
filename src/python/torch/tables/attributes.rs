//! What a tensor tells of itself: its shape, its values and its storage.

use rustpython_vm::PyObjectRef;
use rustpython_vm::builtins::{PyBytes, PyTypeRef};

use super::prelude::*;
use crate::python::torch::classes::PyTensor;
use crate::python::torch::convert::{Element, Size};
use crate::python::torch::{data, detour, registry};
use crate::tensor::ledger::Guess;
use crate::tensor::{DType, Device, ErrorKind, MemoryFormat, Role, Tensor, layout, session};

/// All of a shape or of strides, or the entry for `dim`.
fn entry<T: IntoPy>(a: &Call, values: Vec<u64>, whole: fn(Vec<u64>) -> T) -> Result<PyObjectRef> {
    let Some(dim) = a.optional("dim", Call::int)? else { return whole(values).into_py(a.vm) };
    ensure!(!values.is_empty(), Index, "Dimension specified as {dim} but tensor has no dimensions");
    values[layout::wrap_dim(dim, values.len())?].into_py(a.vm)
}

fn item(a: &Call) -> Result<Element> {
    let input = a.input()?.tensor();
    ensure!(input.numel() == 1, Runtime, "a Tensor with {} elements cannot be converted to Scalar", input.numel());
    ensure!(input.device() != Device::Meta, Runtime, "Tensor.item() cannot be called on meta tensors");
    input.item().map(|value| Element(value, input.dtype()))
}

fn is_contiguous(a: &Call) -> Result<bool> {
    let input = a.input()?.tensor();
    match a.memory_format(input.rank()) {
        // A format for another number of dimensions.
        Err(error) if matches!(error.kind, ErrorKind::Runtime) => Ok(false),
        format => Ok(input.is_contiguous_in(format?.unwrap_or(MemoryFormat::Contiguous))),
    }
}

fn length(a: &Call) -> Result<u64> {
    let shape = a.input()?.shape();
    ensure!(!shape.is_empty(), Type, "len() of a 0-d tensor");
    Ok(shape[0])
}

/// Its identity, its size in bytes and its address. Host storage has no modelled address, so it is given one of its own.
fn storage(a: &Call) -> Result<Vec<u64>> {
    let storage = a.input()?.tensor().storage.clone();
    let elsewhere = if storage.bytes() == 0 { 0 } else { (storage.serial() % (1 << 23) + 1) << 40 };
    if storage.device == Device::Meta {
        return Ok(vec![std::rc::Rc::as_ptr(&storage) as u64 | (1 << 62), storage.bytes(), 0]);
    }
    Ok(vec![storage.serial(), storage.bytes(), storage.block.get().map_or(elsewhere, |block| block.address)])
}

fn from_storage_bytes(a: &Call) -> Result<Tensor> {
    let bytes = a.object("data").downcast_ref::<PyBytes>().map(|bytes| bytes.as_bytes());
    Tensor::from_storage_bytes(
        bytes,
        a.count("numel")?,
        a.dtype()?.unwrap_or(DType::F32),
        a.device()?.unwrap_or(Device::Cpu),
    )
}

fn make_subclass(a: &Call) -> Result<PyObjectRef> {
    let (class, variable): (PyTypeRef, _) = (a.object("cls").clone().try_into_value(a.vm)?, a.tensor("data")?.detach());
    variable.set_requires_grad(a.flag("require_grad")?)?;
    Ok(PyTensor::wrap(variable, &class, a.vm)?)
}

fn mark_parameter(a: &Call) -> Result<()> {
    let input = a.input()?;
    session::current().activity.borrow_mut().parameters_made += u32::from(!input.has_role(Role::Parameter));
    input.set_role(Role::Parameter, true);
    Ok(())
}

fn mark_trained(a: &Call) -> Result<()> {
    session::current().ledger.borrow_mut().training.has_optimizer = true;
    a.input()?.set_role(Role::Trained, true);
    mark_parameter(a)
}

fn swap_module(identity: usize) -> usize {
    session::current().swap_module(identity)
}

table! {
    PROPERTY, "shape(input)", |a| Size(a.input()?.shape());
    PROPERTY, "ndim(input)", |a| a.input()?.rank();
    PROPERTY, "dtype(input)", |a| a.input()?.dtype();
    PROPERTY, "device(input)", |a| a.input()?.device();
    PROPERTY, "is_cuda(input)", |a| a.input()?.device().is_cuda();
    PROPERTY, "is_meta(input)", |a| a.input()?.device() == Device::Meta;
    PROPERTY, "nbytes(input)", |a| a.input()?.tensor().bytes();
    METHOD, "size(input, dim=None)", |a| entry(a, a.input()?.shape(), Size)?;
    METHOD, "stride(input, dim=None)", |a| entry(a, a.input()?.tensor().strides.clone(), |strides| strides)?;
    METHOD, "dim|ndimension(input)", |a| a.input()?.rank();
    BOTH, "numel|nelement(input)", |a| a.input()?.numel();
    METHOD, "__len__(input)", |a| length(a)?;
    METHOD, "__hash__(input)", |a| a.input()?.serial();
    METHOD, "element_size(input)", |a| a.input()?.dtype().size();
    METHOD, "storage_offset(input)", |a| a.input()?.tensor().offset;
    METHOD, "is_contiguous(input, memory_format=None)", |a| is_contiguous(a)?;
    BOTH, "is_floating_point(input)", |a| a.input()?.dtype().is_float();
    METHOD, "item(input)", |a| item(a)?;
    METHOD, "tolist(input)", |a| data::to_list(&a.input()?.tensor(), a.vm)?;

    PRIVATE, "register(types, tensor)", |a| registry::fill(a.object("types"), a.object("tensor").clone().try_into_value(a.vm)?, a.vm)?;
    PRIVATE, "make_subclass(cls, data, require_grad=False)", |a| make_subclass(a)?;
    PRIVATE, "enable_detours()", |_a| detour::enable();
    PRIVATE, "swap_detour_of_draws(detour)", |a| detour::swap_for_draws(a.has("detour").then(|| a.object("detour").clone()));
    PRIVATE, "type_name(input)", |a| a.input()?.tensor().type_name();
    PRIVATE, "peek(input)", |a| data::to_list(&a.input()?.tensor(), a.vm)?;
    PRIVATE, "is_known(input)", |a| a.input()?.tensor().storage.touch();
    PRIVATE, "is_unlikely(input)", |a| a.input()?.tensor().storage.unlikely.get();
    PRIVATE, "guess_choice()", |_a| _ = session::current().guess(Guess::Choice);
    PRIVATE, "guess_number()", |_a| _ = session::current().guess(Guess::Number);
    PRIVATE, "guess_branch(likely)", |a| session::current().guess(Guess::Branch(a.flag("likely")?)) == Guess::Branch(true);
    PRIVATE, "mark_trained(input)", |a| mark_trained(a)?;
    PRIVATE, "storage_info(input)", |a| storage(a)?;
    PRIVATE, "hold_block(input, holds)", |a| a.input()?.tensor().storage.hold_block(a.flag("holds")?)?;
    PRIVATE, "storage_bytes(input)", |a| a.input()?.tensor().storage_bytes()?.map(|bytes| PyObjectRef::from(a.vm.ctx.new_bytes(bytes)));
    PRIVATE, "from_storage_bytes(data, numel, dtype, device)", |a| from_storage_bytes(a)?;
    PRIVATE, "mark_parameter(input)", |a| mark_parameter(a)?;
    PRIVATE, "mark_optimizer_state(input)", |a| a.input()?.set_role(Role::OptimizerState, true);
    PRIVATE, "swap_in_update(is_in)", |a| session::current().swap_in_update(a.flag("is_in")?);
    PRIVATE, "swap_module(identity)", |a| swap_module(a.count("identity")? as usize);
    PRIVATE, "mark_estimate(reason)", |a| session::current().note_estimate(a.text("reason")?);
    PRIVATE, "set_unaccounted(on)", |a| a.flag("on").map(|on| session::current().unaccounted.replace(on))?;
}
