//! Mixed precision: the casts that autocast puts in front of an op, and its cache of weights.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use super::{Variable, mode};
use crate::tensor::{DType, Device, Result};

/// How autocast treats an op's tensors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    /// To the low-precision type.
    Lower,
    Float32,
    /// To float32 on CUDA only; the CPU's list is shorter.
    CudaFloat32,
}

#[derive(Clone, Copy)]
pub struct Setting {
    pub enabled: bool,
    pub dtype: DType,
}

/// For the CPU and for CUDA.
const DEFAULTS: [Setting; 2] =
    [Setting { enabled: false, dtype: DType::BF16 }, Setting { enabled: false, dtype: DType::F16 }];

thread_local! {
    static SETTINGS: Cell<[Setting; 2]> = const { Cell::new(DEFAULTS) };
    static CACHING: Cell<bool> = const { Cell::new(true) };
    /// Low-precision copies of weights, by the weight's serial number.
    static CACHE: RefCell<BTreeMap<u64, Variable>> = const { RefCell::new(BTreeMap::new()) };
}

pub fn setting(cuda: bool) -> Setting {
    SETTINGS.get()[usize::from(cuda)]
}

pub fn set(cuda: bool, setting: Setting) {
    let mut settings = SETTINGS.get();
    settings[usize::from(cuda)] = setting;
    SETTINGS.set(settings);
}

/// Gives the setting that it replaced.
pub fn set_caching(enabled: bool) -> bool {
    CACHING.replace(enabled)
}

pub fn any_enabled() -> bool {
    SETTINGS.get().iter().any(|setting| setting.enabled)
}

pub fn cached() -> Vec<Variable> {
    CACHE.with_borrow(|cache| cache.values().cloned().collect())
}

pub fn clear_cache() {
    drop(CACHE.take());
}

pub(super) fn reset() {
    clear_cache();
    SETTINGS.set(DEFAULTS);
    CACHING.set(true);
}

/// The dtype that a policy gives this tensor, if autocast applies to it.
pub fn target(policy: Policy, input: &Variable) -> Option<DType> {
    let Setting { enabled, dtype } = setting(input.device().is_cuda());
    let eligible =
        enabled && input.dtype().is_float() && input.dtype() != DType::F64 && input.tensor().literal.is_none();
    match policy {
        _ if !eligible => None,
        Policy::Lower => Some(dtype),
        Policy::CudaFloat32 if input.device() == Device::Cpu => None,
        Policy::Float32 | Policy::CudaFloat32 => Some(DType::F32),
    }
}

pub fn cast(policy: Policy, input: &Variable) -> Result<Variable> {
    let Some(dtype) = target(policy, input).filter(|&dtype| dtype != input.dtype()) else { return Ok(input.clone()) };
    if policy == Policy::Lower {
        // The matmul will read a copy, which would not tell the search for steps that it is the same layer.
        crate::tensor::session::current().activity.borrow_mut().note_operand(input.tensor().storage.serial());
    }
    let is_weight = input.dtype() == DType::F32 && input.requires_grad() && input.is_leaf() && input.base().is_none();
    if !is_weight || !CACHING.get() || mode::inference() {
        return input.to_dtype(dtype);
    }
    if let Some(copy) = CACHE.with_borrow(|cache| cache.get(&input.serial()).cloned()) {
        return Ok(copy);
    }
    let copy = input.to_dtype(dtype)?;
    CACHE.with_borrow_mut(|cache| cache.insert(input.serial(), copy.clone()));
    Ok(copy)
}
