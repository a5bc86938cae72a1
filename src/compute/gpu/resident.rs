//! A buffer's copy on the GPU, and the transfers to and from it.

use std::ops::Range;

use super::Gpu;
use super::pool::{Block, size_class};
use crate::compute::buffer::with_vec;
use crate::compute::{Error, Values};

/// Elements moved at a time, which bounds the staging memory.
const PIECE: usize = 4 << 20;

pub struct Resident {
    gpu: Gpu,
    block: Block,
}

impl Drop for Resident {
    fn drop(&mut self) {
        let shared = &self.gpu.shared;
        shared.pool.borrow_mut().release(self.block.clone(), shared.queue.batch());
    }
}

impl Resident {
    fn new(gpu: &Gpu, len: u64, idle_since: Option<u64>) -> Resident {
        let shared = &gpu.shared;
        let size = size_class(len * 4).min(shared.largest_buffer);
        Resident { gpu: gpu.clone(), block: shared.pool.borrow_mut().take(&shared.queue.device, size, idle_since) }
    }

    pub fn uninitialised(gpu: &Gpu, len: u64) -> Resident {
        Resident::new(gpu, len, None)
    }

    pub fn zeroed(gpu: &Gpu, len: u64) -> Resident {
        let resident = Resident::new(gpu, len, None);
        gpu.shared.queue.clear(&resident.block.buffer);
        resident
    }

    /// An upload overtakes the commands that are not yet submitted, so it needs a block that none of them uses.
    pub fn uploaded(gpu: &Gpu, values: &Values) -> Resident {
        let (queue, len) = (&gpu.shared.queue, with_vec!(values, vec => vec.len()));
        let resident = Resident::new(gpu, len as u64, Some(queue.batch()));
        for start in (0..len).step_by(PIECE) {
            let piece = start..len.min(start + PIECE);
            let write = |words: &[u32]| queue.write(&resident.block.buffer, start as u64 * 4, words);
            match values {
                Values::F32(vec) => write(bytemuck::cast_slice(&vec[piece])),
                Values::I64(vec) => write(&Vec::from_iter(vec[piece].iter().map(|&value| value as u32))),
                Values::U8(vec) => write(&Vec::from_iter(vec[piece].iter().map(|&value| u32::from(value)))),
                Values::F64(_) => unreachable!("doubles stay on the host"),
            }
        }
        resident
    }

    /// Fills each array from its buffer. All are on one GPU, and the small ones share a wait with the first.
    pub fn download(wanted: &[&Resident], values: &mut [Values]) -> Result<(), Error> {
        let gpu = &wanted[0].gpu;
        let mut pieces = Vec::new();
        for (index, values) in values.iter().enumerate() {
            let len = with_vec!(values, vec => vec.len());
            pieces.extend((0..len).step_by(PIECE).map(|start| (index, start..len.min(start + PIECE))));
        }
        for trip in pieces.chunk_by(|_, (index, _)| *index > 0) {
            let sources = trip
                .iter()
                .map(|(at, piece)| (&wanted[*at].block.buffer, piece.start as u64 * 4..piece.end as u64 * 4));
            let (staging, size) = gpu.shared.queue.stage(sources);
            gpu.submit()?;
            gpu.shared.queue.read(staging, size, |mut bytes| {
                for (index, piece) in trip {
                    let own;
                    (own, bytes) = bytes.split_at(piece.len() * 4);
                    decode(own, &mut values[*index], piece.clone());
                }
            })?;
        }
        Ok(())
    }

    /// Copies a range of elements to the start of another buffer.
    pub fn copy(&self, range: Range<u64>, target: &Resident) {
        self.gpu.shared.queue.copy(&self.block.buffer, range.start * 4..range.end * 4, &target.block.buffer, 0);
    }

    pub fn is_on(&self, gpu: &Gpu) -> bool {
        std::rc::Rc::ptr_eq(&self.gpu.shared, &gpu.shared)
    }

    pub fn gpu(&self) -> &Gpu {
        &self.gpu
    }

    pub(super) fn block(&self) -> &Block {
        &self.block
    }
}

fn decode(bytes: &[u8], values: &mut Values, piece: Range<usize>) {
    let words = bytes.as_chunks().0.iter().copied();
    match values {
        Values::F32(vec) => vec[piece].iter_mut().zip(words).for_each(|(v, w)| *v = f32::from_le_bytes(w)),
        Values::I64(vec) => vec[piece].iter_mut().zip(words).for_each(|(v, w)| *v = i32::from_le_bytes(w).into()),
        Values::U8(vec) => vec[piece].iter_mut().zip(words).for_each(|(v, w)| *v = w[0]),
        Values::F64(_) => unreachable!("doubles stay on the host"),
    }
}
