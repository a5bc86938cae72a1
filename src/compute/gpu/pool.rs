//! Spare GPU buffers. A training loop asks for the same sizes at every step.

use std::collections::{BTreeMap, VecDeque};

/// Spare bytes beyond this are given back.
const CAPACITY: u64 = 256 << 20;
/// So is a block that has been spare for this many submissions.
const PATIENCE: u64 = 256;

#[derive(Clone)]
pub struct Block {
    pub buffer: wgpu::Buffer,
    /// Never used again for another block.
    pub serial: u64,
}

#[derive(Default)]
pub struct Pool {
    /// By size, oldest first, each with the batch in which it was released.
    spare: BTreeMap<u64, VecDeque<(Block, u64)>>,
    spare_bytes: u64,
    created: u64,
}

/// Rounds up by at most an eighth, so that nearly equal sizes share blocks.
pub fn size_class(bytes: u64) -> u64 {
    bytes.max(1).next_multiple_of((bytes.next_power_of_two() / 16).max(256))
}

impl Pool {
    /// With `idle_since`, only a block released before that batch will do.
    pub fn take(&mut self, device: &wgpu::Device, size: u64, idle_since: Option<u64>) -> Block {
        let spare = self.spare.get_mut(&size).and_then(|blocks| match idle_since {
            Some(batch) => {
                let idle = blocks.partition_point(|(_, released)| *released < batch);
                blocks.remove(idle.checked_sub(1)?)
            }
            None => blocks.pop_back(),
        });
        if let Some((block, _)) = spare {
            self.spare_bytes -= size;
            return block;
        }
        let usage = wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC | wgpu::BufferUsages::COPY_DST;
        let buffer =
            device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false });
        self.created += 1;
        Block { buffer, serial: self.created }
    }

    pub fn release(&mut self, block: Block, batch: u64) {
        self.spare_bytes += block.buffer.size();
        self.spare.entry(block.buffer.size()).or_default().push_back((block, batch));
    }

    pub fn is_overfull(&self) -> bool {
        self.spare_bytes > CAPACITY
    }

    /// Destroys what is not worth keeping, largest first, and says whether there was any. In a browser, dropping a
    /// buffer frees nothing. No command may be waiting to be submitted.
    pub fn trim(&mut self, batch: u64) -> bool {
        let before = self.spare_bytes;
        for (size, blocks) in self.spare.iter_mut().rev() {
            while let Some((block, _)) =
                blocks.pop_front_if(|(_, released)| self.spare_bytes > CAPACITY || *released + PATIENCE < batch)
            {
                block.buffer.destroy();
                self.spare_bytes -= size;
            }
        }
        self.spare.retain(|_, blocks| !blocks.is_empty());
        self.spare_bytes < before
    }
}
