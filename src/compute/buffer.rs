//! Storage for values, which moves between the host and the GPU as kernels need it.

use std::cell::{Cell, Ref, RefCell, RefMut};
use std::rc::{Rc, Weak};

use super::gpu::{Bounds, Gpu, Resident};
use super::{Error, spares};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Elem {
    F32,
    F64,
    I64,
    U8,
}

impl Elem {
    pub(super) fn is_float(self) -> bool {
        matches!(self, Elem::F32 | Elem::F64)
    }

    fn bytes(self, len: u64) -> u128 {
        u128::from(len)
            * match self {
                Elem::F32 => 4,
                Elem::F64 | Elem::I64 => 8,
                Elem::U8 => 1,
            }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Values {
    F32(Vec<f32>),
    F64(Vec<f64>),
    I64(Vec<i64>),
    U8(Vec<u8>),
}

/// Evaluates the body with the vector inside some [`Values`], whatever its element type.
macro_rules! with_vec {
    ($values:expr, $vec:ident => $body:expr) => {
        match $values {
            $crate::compute::Values::F32($vec) => $body,
            $crate::compute::Values::F64($vec) => $body,
            $crate::compute::Values::I64($vec) => $body,
            $crate::compute::Values::U8($vec) => $body,
        }
    };
}
pub(super) use with_vec;

/// As `vec![0; len]`, but an allocation that fails is an error and not an abort.
pub(super) fn zeros<T: bytemuck::Zeroable>(len: u64) -> Result<Vec<T>, Error> {
    usize::try_from(len).ok().and_then(|len| bytemuck::try_zeroed_vec(len).ok()).ok_or(Error::OutOfMemory)
}

impl Values {
    pub(super) fn elem(&self) -> Elem {
        match self {
            Values::F32(_) => Elem::F32,
            Values::F64(_) => Elem::F64,
            Values::I64(_) => Elem::I64,
            Values::U8(_) => Elem::U8,
        }
    }

    /// Zeros, or anything if they are about to be `overwritten`.
    fn new(elem: Elem, len: u64, overwritten: bool) -> Result<Values, Error> {
        if let Some(mut spare) = spares::take(elem, len) {
            if !overwritten {
                with_vec!(&mut spare, vec => bytemuck::fill_zeroes(vec));
            }
            return Ok(spare);
        }
        Ok(match elem {
            Elem::F32 => Values::F32(zeros(len)?),
            Elem::F64 => Values::F64(zeros(len)?),
            Elem::I64 => Values::I64(zeros(len)?),
            Elem::U8 => Values::U8(zeros(len)?),
        })
    }
}

thread_local! {
    static LIVE_BYTES: Cell<u128> = const { Cell::new(0) };
}

/// The size of all of this thread's buffers, each counted once, whether or not it has taken real memory yet.
pub fn live_bytes() -> u64 {
    LIVE_BYTES.get().try_into().unwrap_or(u64::MAX)
}

/// A shared handle to a flat array of values.
#[derive(Clone)]
pub struct Buffer(Rc<Copies>);

/// Every copy that exists is current. With neither, the buffer is all zeros.
struct Copies {
    elem: Elem,
    len: u64,
    host: RefCell<Option<Values>>,
    device: RefCell<Option<Resident>>,
    /// Always known while the only copy is on the GPU.
    bounds: Cell<Option<Bounds>>,
}

/// The single numbers that shaders have written since the last read-back. Losses and metrics are read one after
/// another, so those that are still alive all come back with the next one.
#[derive(Default)]
pub(super) struct Unread(Vec<Weak<Copies>>);

impl Unread {
    const MOST: usize = 4096;

    fn note(&mut self, buffer: &Buffer) {
        if self.0.len() == Unread::MOST {
            self.0.retain(|number| number.strong_count() > 0);
            self.0.drain(..self.0.len().saturating_sub(Unread::MOST / 2));
        }
        self.0.push(Rc::downgrade(&buffer.0));
    }

    fn take(&mut self) -> impl Iterator<Item = Buffer> {
        self.0.sort_by_key(Weak::as_ptr);
        self.0.dedup_by_key(|number| number.as_ptr());
        self.0.drain(..).filter_map(|number| number.upgrade()).map(Buffer)
    }
}

impl Drop for Copies {
    fn drop(&mut self) {
        LIVE_BYTES.set(LIVE_BYTES.get() - self.elem.bytes(self.len));
        self.host.take().into_iter().for_each(spares::keep);
    }
}

impl From<Values> for Buffer {
    fn from(values: Values) -> Buffer {
        let buffer = Buffer::zeroed(values.elem(), with_vec!(&values, vec => vec.len() as u64));
        buffer.0.host.replace(Some(values));
        buffer
    }
}

impl Buffer {
    /// Takes no real memory until it is used.
    pub fn zeroed(elem: Elem, len: u64) -> Buffer {
        LIVE_BYTES.set(LIVE_BYTES.get() + elem.bytes(len));
        Buffer(Rc::new(Copies {
            elem,
            len,
            host: RefCell::new(None),
            device: RefCell::new(None),
            bounds: Cell::new(None),
        }))
    }

    pub fn elem(&self) -> Elem {
        self.0.elem
    }

    pub(super) fn len(&self) -> u64 {
        self.0.len
    }

    pub(super) fn is(&self, other: &Buffer) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }

    pub(super) fn handles(&self) -> usize {
        Rc::strong_count(&self.0)
    }

    pub(super) fn is_on_host(&self) -> bool {
        self.0.host.borrow().is_some()
    }

    pub(super) fn is_only_on_device(&self) -> bool {
        self.is_on_device() && !self.is_on_host()
    }

    /// Makes sure that there is a copy on the host.
    pub(super) fn fetch(&self) -> Result<(), Error> {
        if self.is_on_host() {
            return Ok(());
        }
        let mut buffers = vec![self.clone()];
        if self.is_on_device() {
            let gpu = self.resident().gpu().clone();
            let is_missing = |it: &Buffer| !it.is(self) && it.is_only_on_device() && it.resident().is_on(&gpu);
            buffers.extend(gpu.unread().borrow_mut().take().filter(is_missing));
        }
        let mut values: Vec<_> =
            buffers.iter().map(|it| Values::new(it.elem(), it.len(), it.is_on_device())).collect::<Result<_, _>>()?;
        if self.is_on_device() {
            let residents = Vec::from_iter(buffers.iter().map(Buffer::resident));
            Resident::download(&Vec::from_iter(residents.iter().map(|resident| &**resident)), &mut values)?;
        }
        for (buffer, values) in buffers.iter().zip(values) {
            buffer.0.host.replace(Some(values));
            buffer.0.bounds.set(None);
        }
        Ok(())
    }

    /// Makes the host's copy the only one. Values that are about to be `overwritten` are not downloaded.
    pub(super) fn claim_for_host(&self, overwritten: bool) -> Result<(), Error> {
        if overwritten && !self.is_on_host() {
            self.0.host.replace(Some(Values::new(self.elem(), self.len(), true)?));
        }
        self.fetch()?;
        self.0.device.take();
        self.0.bounds.set(None);
        Ok(())
    }

    pub(super) fn is_on_device(&self) -> bool {
        self.0.device.borrow().is_some()
    }

    /// Makes sure that there is a copy on this GPU. If it is about to be `overwritten`, it may hold anything.
    pub(super) fn send(&self, gpu: &Gpu, overwritten: bool) -> Result<(), Error> {
        match self.0.device.borrow().as_ref().map(|resident| resident.is_on(gpu)) {
            Some(true) => return Ok(()),
            Some(false) if !overwritten => self.fetch()?,
            _ => {}
        }
        let resident = match &*self.0.host.borrow() {
            _ if overwritten => Resident::uninitialised(gpu, self.len()),
            Some(values) => Resident::uploaded(gpu, values),
            None => Resident::zeroed(gpu, self.len()),
        };
        self.0.device.replace(Some(resident));
        Ok(())
    }

    /// Makes the GPU's copy the only one, for a shader that leaves all its values within `bounds`.
    pub(super) fn claim_for_device(&self, gpu: &Gpu, bounds: Bounds) {
        if self.len() == 1 {
            gpu.unread().borrow_mut().note(self);
        }
        self.0.host.take();
        self.0.bounds.set(Some(bounds));
    }

    pub(super) fn bounds(&self) -> Bounds {
        if self.elem().is_float() {
            return Bounds::ANY;
        }
        let bounds =
            self.0.bounds.get().unwrap_or_else(|| self.0.host.borrow().as_ref().map_or(Bounds::ZERO, Bounds::of));
        self.0.bounds.set(Some(bounds));
        bounds
    }

    /// Integers that only the GPU has all lie in this range, which is known without a read-back.
    pub fn unread_range(&self) -> Option<std::ops::RangeInclusive<i64>> {
        (self.is_only_on_device() && !self.elem().is_float()).then(|| self.bounds().integers())
    }

    pub(super) fn resident(&self) -> Ref<'_, Resident> {
        Ref::map(self.0.device.borrow(), |device| device.as_ref().expect("the buffer was sent"))
    }

    pub(super) fn host(&self) -> Ref<'_, Values> {
        Ref::map(self.0.host.borrow(), |host| host.as_ref().expect("the buffer was fetched"))
    }

    pub(super) fn host_mut(&self) -> RefMut<'_, Values> {
        RefMut::map(self.0.host.borrow_mut(), |host| host.as_mut().expect("the buffer was claimed"))
    }
}
