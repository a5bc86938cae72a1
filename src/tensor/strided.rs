//! The tensor type, its allocation, and views of it. Arguments here are already checked.

use std::ops::Deref;
use std::rc::Rc;

use super::{DType, Device, Result, Scalar, Storage, ensure, layout};
use crate::compute::Form;

/// Kernels index with one byte, and PyTorch's stop at 25.
const MAX_RANK: usize = 25;

/// A way of looking at a storage. It never changes, and is cheap to clone.
#[derive(Clone)]
pub struct Tensor(Rc<Strided>);

pub struct Strided {
    pub storage: Rc<Storage>,
    pub shape: Vec<u64>,
    pub strides: Vec<u64>,
    pub offset: u64,
    /// The storage of a complex tensor holds floats, two to each step of its strides and offset.
    pub form: Form,
    /// The Python number that this stands for, which has less say in type promotion than a tensor.
    pub literal: Option<Scalar>,
}

impl Deref for Tensor {
    type Target = Strided;

    fn deref(&self) -> &Strided {
        &self.0
    }
}

impl Tensor {
    fn over(storage: Rc<Storage>, dtype: DType, shape: Vec<u64>, strides: Vec<u64>, literal: Option<Scalar>) -> Tensor {
        let form = if dtype.note_use().is_complex() { Form::Complex } else { Form::Real };
        Tensor(Rc::new(Strided { storage, shape, strides, offset: 0, form, literal }))
    }

    pub(super) fn in_form(&self, form: Form, shape: Vec<u64>, strides: Vec<u64>, offset: u64) -> Tensor {
        let literal = self.literal.filter(|_| form == self.form);
        if form != Form::Real {
            DType::C64.note_use();
        }
        Tensor(Rc::new(Strided { storage: self.storage.clone(), shape, strides, offset, form, literal }))
    }

    pub fn empty(shape: &[u64], dtype: DType, device: Device) -> Result<Tensor> {
        Tensor::empty_strided(shape, layout::contiguous_strides(shape), dtype, device)
    }

    pub fn empty_strided(shape: &[u64], strides: Vec<u64>, dtype: DType, device: Device) -> Result<Tensor> {
        Tensor::check_shape(shape)?;
        let len = layout::span(shape, &strides);
        ensure!(len < 1 << 59, Runtime, "Storage size calculation overflowed with sizes={shape:?}");
        ensure!(dtype != DType::C32, Unsupported, "complex32 tensors");
        let storage = Storage::new(len << u32::from(dtype.is_complex()), dtype.to_real(), device)?;
        storage.note_shape(shape, dtype);
        Ok(Tensor::over(storage, dtype, shape.to_vec(), strides, None))
    }

    /// Refuses a shape on which arithmetic could overflow, even if it has no elements or needs no storage.
    pub fn check_shape(shape: &[u64]) -> Result<()> {
        ensure!(shape.len() <= MAX_RANK, Runtime, "tensor has too many (>{MAX_RANK}) dims");
        let count = shape.iter().fold(1u64, |count, &size| count.saturating_mul(size.max(1)));
        ensure!(count < 1 << 59, Runtime, "Storage size calculation overflowed with sizes={shape:?}");
        Ok(())
    }

    /// A Python number as an operand. PyTorch makes it a CPU tensor with no dimensions.
    pub fn literal(value: impl Into<Scalar>) -> Tensor {
        let value = value.into();
        let dtype = value.dtype();
        let storage = Rc::new(Storage::unmodelled(1 << u32::from(dtype.is_complex()), dtype.to_real(), Device::Cpu));
        Tensor::over(storage, dtype, Vec::new(), Vec::new(), Some(value))
    }

    /// A new contiguous tensor of this one's dtype and device.
    pub fn new_empty(&self, shape: &[u64]) -> Result<Tensor> {
        Tensor::empty(shape, self.dtype(), self.device())
    }

    /// A new tensor of this shape, laid out like this one.
    pub fn empty_like(&self, dtype: DType, device: Device) -> Result<Tensor> {
        let strides = if self.is_dense() {
            self.strides.clone()
        } else {
            layout::strides_in_order(&self.shape, layout::dimension_order(&self.shape, &[&self.strides]))
        };
        Tensor::empty_strided(&self.shape, strides, dtype, device)
    }

    /// Working space for our kernels on this tensor's device, which the modelled memory never sees.
    pub fn scratch(&self, shape: &[u64], dtype: DType) -> Tensor {
        let len = layout::numel(shape).saturating_mul(1 + u64::from(dtype.is_complex()));
        let storage = Rc::new(Storage::unmodelled(len, dtype.to_real(), self.device()));
        Tensor::over(storage, dtype, shape.to_vec(), layout::contiguous_strides(shape), None)
    }

    /// A temporary of PyTorch's kernels on this tensor's device, which ours have no use for.
    pub fn temporary(&self, bytes: u64) -> Result<Tensor> {
        Tensor::empty(&[bytes], DType::U8, self.device()).inspect(|tensor| tensor.storage.note_scratch())
    }

    pub fn temporaries(&self, sizes: &[u64]) -> Result<Vec<Tensor>> {
        sizes.iter().map(|&bytes| self.temporary(bytes)).collect()
    }

    pub fn dtype(&self) -> DType {
        if self.form.is_complex() { self.storage.dtype.to_complex() } else { self.storage.dtype }
    }

    pub fn device(&self) -> Device {
        self.storage.device
    }

    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    pub fn numel(&self) -> u64 {
        layout::numel(&self.shape)
    }

    pub fn bytes(&self) -> u64 {
        self.numel() * self.dtype().size()
    }

    pub fn is_contiguous(&self) -> bool {
        layout::is_contiguous(&self.shape, &self.strides)
    }

    pub fn is_dense(&self) -> bool {
        layout::is_dense(&self.shape, &self.strides)
    }

    /// Whether nothing else refers to its storage.
    pub fn is_sole_owner(&self) -> bool {
        Rc::strong_count(&self.0) == 1 && Rc::strong_count(&self.storage) == 1
    }

    /// As in `torch.cuda.FloatTensor`.
    pub fn type_name(&self) -> String {
        let place = match self.device() {
            Device::Cpu => "",
            Device::Cuda(_) => "cuda.",
            Device::Meta => "meta.",
        };
        format!("torch.{place}{}Tensor", self.dtype().title())
    }

    pub fn as_strided(&self, shape: Vec<u64>, strides: Vec<u64>, offset: u64) -> Tensor {
        self.in_form(self.form, shape, strides, offset)
    }

    pub fn view(&self, shape: &[u64]) -> Option<Tensor> {
        let strides = layout::view_strides(&self.shape, &self.strides, shape)?;
        Some(self.as_strided(shape.to_vec(), strides, self.offset))
    }

    /// The same elements under a shape: a view if there is one, else a copy in scratch.
    pub fn rearranged(&self, shape: &[u64]) -> Result<Tensor> {
        if let Some(view) = self.view(shape) {
            return Ok(view);
        }
        let copy = self.scratch(&self.shape, self.dtype());
        copy.copy_from(self)?;
        Ok(copy.as_strided(shape.to_vec(), layout::contiguous_strides(shape), 0))
    }

    pub fn permute(&self, order: &[usize]) -> Tensor {
        let pick = |values: &[u64]| order.iter().map(|&dim| values[dim]).collect();
        self.as_strided(pick(&self.shape), pick(&self.strides), self.offset)
    }

    pub fn transpose(&self, a: usize, b: usize) -> Tensor {
        let mut order: Vec<usize> = (0..self.rank()).collect();
        if a != b {
            order.swap(a, b);
        }
        self.permute(&order)
    }

    /// With the given dimensions moved to the end, in the given order.
    pub fn with_last(&self, dims: &[usize]) -> Tensor {
        self.permute(
            &(0..self.rank()).filter(|dim| !dims.contains(dim)).chain(dims.iter().copied()).collect::<Vec<_>>(),
        )
    }

    pub fn slice(&self, dim: usize, start: u64, count: u64, step: u64) -> Tensor {
        let (mut shape, mut strides) = (self.shape.clone(), self.strides.clone());
        shape[dim] = count;
        strides[dim] = strides[dim].saturating_mul(step).min(1 << 59);
        self.as_strided(shape, strides, self.offset + start * self.strides[dim])
    }

    pub fn narrow(&self, dim: usize, start: u64, count: u64) -> Tensor {
        self.slice(dim, start, count, 1)
    }

    pub fn select(&self, dim: usize, index: u64) -> Tensor {
        let (mut shape, mut strides) = (self.shape.clone(), self.strides.clone());
        shape.remove(dim);
        let stride = strides.remove(dim);
        self.as_strided(shape, strides, self.offset + index * stride)
    }

    pub fn unsqueeze(&self, dim: usize) -> Tensor {
        let (mut shape, mut strides) = (self.shape.clone(), self.strides.clone());
        strides.insert(dim, if dim < shape.len() { shape[dim] * strides[dim] } else { 1 });
        shape.insert(dim, 1);
        self.as_strided(shape, strides, self.offset)
    }

    /// Without the given dimensions, which have size 1.
    pub fn squeeze(&self, dims: &[usize]) -> Tensor {
        let keep =
            |values: &[u64]| (0..values.len()).filter(|dim| !dims.contains(dim)).map(|dim| values[dim]).collect();
        self.as_strided(keep(&self.shape), keep(&self.strides), self.offset)
    }

    /// The strides that repeat this tensor over a shape that it broadcasts to.
    pub fn strides_over(&self, shape: &[u64]) -> Vec<u64> {
        let added = shape.len() - self.rank();
        let stride = |dim: usize| {
            dim.checked_sub(added).filter(|&own| self.shape[own] == shape[dim]).map_or(0, |own| self.strides[own])
        };
        (0..shape.len()).map(stride).collect()
    }

    pub fn expand(&self, shape: &[u64]) -> Tensor {
        self.as_strided(shape.to_vec(), self.strides_over(shape), self.offset)
    }
}
