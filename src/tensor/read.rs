//! Moves values between tensors and Rust. `None` means that they were not computed.

use half::{bf16, f16};

use super::session::Halt;
use super::{DType, Device, Result, Scalar, Tensor, ensure, layout};
use crate::compute::{Buffer, Elem, Form, Sample, Values};

/// The most elements that become Python objects at once.
const MAX_LIST: u64 = 1 << 24;

/// The widest range of indices that is checked one by one, to spare a read-back.
const MAX_RANGE: i64 = 1 << 18;

/// Numbers as a storage of this dtype holds them.
pub(super) fn encode(numbers: impl Iterator<Item = Scalar>, dtype: DType) -> Values {
    match dtype {
        DType::Bool => Values::U8(numbers.map(|n| u8::from(n.float() != 0.0 || n.imaginary() != 0.0)).collect()),
        DType::U8 => Values::U8(numbers.map(|n| n.int() as u8).collect()),
        DType::I8 => Values::I64(numbers.map(|n| (n.int() as i8).into()).collect()),
        DType::I16 => Values::I64(numbers.map(|n| (n.int() as i16).into()).collect()),
        DType::I32 => Values::I64(numbers.map(|n| (n.int() as i32).into()).collect()),
        DType::I64 => Values::I64(numbers.map(Scalar::int).collect()),
        DType::F16 => Values::F32(numbers.map(|n| f16::from_f64(n.float()).to_f32()).collect()),
        DType::BF16 => Values::F32(numbers.map(|n| bf16::from_f64(n.float()).to_f32()).collect()),
        DType::F32 => Values::F32(numbers.map(|n| n.float() as f32).collect()),
        DType::F64 => Values::F64(numbers.map(Scalar::float).collect()),
        DType::C32 | DType::C64 => {
            Values::F32(numbers.flat_map(|n| [n.float() as f32, n.imaginary() as f32]).collect())
        }
        DType::C128 => Values::F64(numbers.flat_map(|n| [n.float(), n.imaginary()]).collect()),
    }
}

impl Tensor {
    pub fn from_scalars(numbers: &[Scalar], shape: &[u64], dtype: DType, device: Device) -> Result<Tensor> {
        let tensor = Tensor::empty(shape, dtype, device)?;
        if tensor.storage.session.tainted.get() || device == Device::Meta {
            tensor.storage.forget_values();
        } else {
            tensor.storage.check_budget()?;
            tensor.storage.set_buffer(encode(numbers.iter().copied(), dtype).into());
        }
        Ok(tensor)
    }

    pub(super) fn buffer(&self) -> Result<Buffer> {
        match self.literal {
            Some(value) => Ok(encode([value].into_iter(), self.dtype()).into()),
            None => self.storage.buffer(),
        }
    }

    fn read<R>(&self, read: impl FnOnce(&Values) -> R) -> Result<Option<R>> {
        let session = &self.storage.session;
        session.check_halt()?;
        if !self.storage.touch() && self.numel() > 0 {
            return Ok(None);
        }
        let outcome = session.computer().read(&self.buffer()?, read);
        outcome.map(Some).map_err(|error| session.halt(Halt::Backend(error.to_string())))
    }

    /// Gives the elements, in row-major order, to a function.
    pub fn with_elements<R>(&self, consume: impl FnOnce(&mut dyn Iterator<Item = Scalar>) -> R) -> Result<Option<R>> {
        self.read(|values| {
            let stored = |at: usize| match values {
                Values::F32(values) => Scalar::Float(values[at].into()),
                Values::F64(values) => Scalar::Float(values[at]),
                Values::I64(values) => Scalar::Int(values[at]),
                Values::U8(values) if self.dtype() == DType::Bool => Scalar::Bool(values[at] != 0),
                Values::U8(values) => Scalar::Int(values[at].into()),
            };
            consume(&mut layout::positions(&self.shape, &self.strides, self.offset).map(|at| match self.form {
                Form::Real => stored(at),
                Form::Negated => Scalar::Float(-stored(at).float()),
                Form::Complex => Scalar::Complex(stored(2 * at).float(), stored(2 * at + 1).float()),
                Form::Conjugated => Scalar::Complex(stored(2 * at).float(), -stored(2 * at + 1).float()),
            }))
        })
    }

    pub fn elements(&self) -> Result<Option<Vec<Scalar>>> {
        ensure!(
            self.numel() <= MAX_LIST,
            Unsupported,
            "reading {} elements into Python (the limit is {MAX_LIST})",
            self.numel()
        );
        self.count_read();
        self.with_elements(|elements| elements.collect())
    }

    /// The first element.
    pub fn item(&self) -> Result<Option<Scalar>> {
        self.count_read();
        Ok(self.with_elements(|elements| elements.next())?.flatten())
    }

    /// Reads with no kernel between them count as one, since a GPU sends its single numbers back together.
    fn count_read(&self) {
        if self.device().is_cuda() {
            let ledger = &mut *self.storage.session.ledger.borrow_mut();
            ledger.reads +=
                u64::from(std::mem::replace(&mut ledger.arithmetic_read, ledger.arithmetic) != ledger.arithmetic);
        }
    }

    /// The first element, for which nothing waits until it is wanted.
    pub(super) fn sample(&self) -> Result<Option<Sample>> {
        let session = &self.storage.session;
        if self.form != Form::Real {
            return Ok(self.item()?.map(|value| Sample::Known(value.float())));
        }
        session.check_halt()?;
        if !self.storage.touch() {
            return Ok(None);
        }
        let sample = session.computer().sample(&self.buffer()?, self.offset);
        sample.map(Some).map_err(|error| session.halt(Halt::Backend(error.to_string())))
    }

    /// The first integer that fails a test, if the values are known.
    pub fn find_invalid(&self, valid: impl Fn(i64) -> bool) -> Result<Option<i64>> {
        let range = if self.storage.touch() { self.buffer()?.unread_range() } else { None };
        if range.is_some_and(|mut range| range.end() - range.start() < MAX_RANGE && range.all(&valid)) {
            return Ok(None);
        }
        let distinct: Vec<u64> = self
            .shape
            .iter()
            .zip(&self.strides)
            .map(|(&size, &stride)| if stride == 0 { size.min(1) } else { size })
            .collect();
        let distinct = self.as_strided(distinct, self.strides.clone(), self.offset);
        Ok(distinct.with_elements(|elements| elements.map(Scalar::int).find(|&value| !valid(value)))?.flatten())
    }

    /// The whole storage, in a form that only [`Tensor::from_storage_bytes`] reads.
    pub fn storage_bytes(&self) -> Result<Option<Vec<u8>>> {
        ensure!(!self.is_lazily_signed(), Unsupported, "saving a conjugate without resolve_conj()");
        self.read(|values| match values {
            Values::F32(values) => bytemuck::cast_slice(values).to_vec(),
            Values::F64(values) => bytemuck::cast_slice(values).to_vec(),
            Values::I64(values) => bytemuck::cast_slice(values).to_vec(),
            Values::U8(values) => values.clone(),
        })
    }

    pub fn from_storage_bytes(bytes: Option<&[u8]>, len: u64, dtype: DType, device: Device) -> Result<Tensor> {
        let tensor = Tensor::empty(&[len], dtype, device)?;
        let Some(bytes) = bytes.filter(|_| device != Device::Meta) else {
            tensor.storage.forget_values();
            return Ok(tensor);
        };
        ensure!(
            bytes.len() as u64 == tensor.storage.len * dtype.stored_size(),
            Runtime,
            "the saved storage is damaged"
        );
        tensor.storage.check_budget()?;
        let values = match dtype.elem() {
            Elem::F32 => Values::F32(bytemuck::pod_collect_to_vec(bytes)),
            Elem::F64 => Values::F64(bytemuck::pod_collect_to_vec(bytes)),
            Elem::I64 => Values::I64(bytemuck::pod_collect_to_vec(bytes)),
            Elem::U8 => Values::U8(bytes.to_vec()),
        };
        tensor.storage.set_buffer(values.into());
        Ok(tensor)
    }
}
