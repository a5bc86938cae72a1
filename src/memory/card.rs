//! One GPU: its allocator, what its blocks are for, and the libraries' workspaces.

use super::allocator::MIN_BLOCK;
use super::{Allocator, Block, MIB, Refusal, Scribe};
use crate::trace::{Band, Bands, DeviceMemory, GpuProfile, format_size};

/// The room on a GPU that only serves to measure what a script needs.
const UNLIMITED: u64 = 1 << 46;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Library {
    Cublas,
    CublasLt,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct WorkspaceSizes {
    cublas: u64,
    cublas_lt: u64,
}

impl WorkspaceSizes {
    /// The sizes for a GPU, given `CUBLAS_WORKSPACE_CONFIG` (`:KIB:COUNT` pairs) and `CUBLASLT_WORKSPACE_SIZE` (KiB).
    pub fn new(profile: &GpuProfile, cublas: Option<&str>, cublas_lt: Option<&str>) -> WorkspaceSizes {
        let configured = cublas.and_then(|text| {
            let numbers: Vec<u32> =
                text.strip_prefix(':')?.split(':').map(|n| n.parse().ok()).collect::<Option<_>>()?;
            let pairs = numbers.chunks_exact(2).map(|pair| u64::from(pair[0]) * u64::from(pair[1]));
            Some(pairs.reduce(u64::saturating_add)?.min(1 << 50) * 1024)
        });
        let default = if profile.capability == (9, 0) { 32 * MIB } else { 8 * MIB + 128 * 1024 };
        let cublas_lt = cublas_lt.and_then(|text| text.parse::<u32>().ok()).map_or(MIB, |kib| u64::from(kib) * 1024);
        WorkspaceSizes { cublas: configured.unwrap_or(default), cublas_lt }
    }
}

pub struct Card {
    pub index: u8,
    pub profile: GpuProfile,
    pub allocator: Allocator,
    /// Set before the first matmul, when PyTorch reads their settings.
    pub workspace_sizes: Option<WorkspaceSizes>,
    pub scribe: Option<Box<Scribe>>,
    /// Bytes that other processes hold.
    others: u64,
    unlimited: bool,
    bands: Bands,
    step_peak: Bands,
    run_peak: Bands,
    /// Each library has a workspace for each thread and stream that used it; backward has a thread of its own.
    workspaces: Vec<(Library, bool, Block)>,
}

impl Card {
    pub fn new(index: u8, profile: GpuProfile, others: u64, unlimited: bool) -> Card {
        let mut card = Card {
            index,
            profile,
            allocator: Allocator::new(0),
            workspace_sizes: None,
            scribe: None,
            others,
            unlimited,
            bands: Bands::default(),
            step_peak: Bands::default(),
            run_peak: Bands::default(),
            workspaces: Vec::new(),
        };
        card.allocator.room = if unlimited { UNLIMITED } else { card.usable() };
        card.allocator.capacity = if unlimited { UNLIMITED } else { profile.total_memory };
        card
    }

    pub fn set_memory_fraction(&mut self, fraction: f64) {
        let is_capped = fraction < 1.0 && !self.unlimited;
        self.allocator.cap = is_capped.then_some((fraction * self.profile.total_memory as f64) as u64);
    }

    fn usable(&self) -> u64 {
        self.profile.total_memory.saturating_sub(self.profile.context + self.others)
    }

    /// What the driver would report as free.
    pub fn free_bytes(&self) -> u64 {
        self.usable().saturating_sub(self.allocator.reserved())
    }

    pub fn allocate(&mut self, bytes: u64, band: Band) -> Result<Block, Refusal> {
        let block = self.allocator.allocate(bytes).inspect_err(|_| {
            let (stream, free, size) = (self.allocator.stream, self.free_bytes(), bytes.next_multiple_of(MIN_BLOCK));
            self.allocator.recorders.iter_mut().flatten().for_each(|recorder| recorder.add("oom", stream, free, size));
            self.scribe.iter_mut().for_each(|scribe| scribe.refused(size, self.allocator.reserved()));
        })?;
        self.scribe.iter_mut().for_each(|scribe| scribe.made(&block, band, self.allocator.reserved()));
        self.bands[band] += block.size;
        for peak in [&mut self.step_peak, &mut self.run_peak] {
            if self.allocator.allocated() > peak.total() {
                *peak = self.bands;
            }
        }
        Ok(block)
    }

    pub fn free(&mut self, block: &Block, band: Band) {
        self.allocator.free(block.address);
        self.bands[band] -= block.size;
        self.scribe.iter_mut().for_each(|scribe| scribe.freed(block));
    }

    pub fn empty_cache(&mut self) {
        self.allocator.empty_cache();
        self.scribe.iter_mut().for_each(|scribe| scribe.emptied(self.allocator.reserved()));
    }

    pub fn move_band(&mut self, block: &Block, from: Band, to: Band) {
        self.bands[from] -= block.size;
        self.bands[to] += block.size;
        self.scribe.iter_mut().filter(|_| from != to).for_each(|scribe| scribe.moved(block, to));
    }

    /// Allocates a library's workspace on its first use by a thread.
    pub fn use_library(&mut self, library: Library, backward_thread: bool) -> Result<Option<Block>, Refusal> {
        let sizes = self.workspace_sizes.unwrap_or_default();
        let size = match library {
            Library::Cublas => sizes.cublas,
            Library::CublasLt => sizes.cublas_lt,
        };
        let user = (library, backward_thread, self.allocator.stream);
        if size > 0 && !self.workspaces.iter().any(|held| (held.0, held.1, held.2.segment.stream) == user) {
            let block = self.allocate(size, Band::Workspace)?;
            let name = if library == Library::Cublas { "cuBLAS's workspace" } else { "cuBLASLt's workspace" };
            self.scribe.iter_mut().for_each(|scribe| scribe.describe(&block, None, name.into()));
            self.workspaces.push((library, backward_thread, block));
            return Ok(Some(block));
        }
        Ok(None)
    }

    pub fn clear_workspaces(&mut self) {
        for (_, _, block) in std::mem::take(&mut self.workspaces) {
            self.free(&block, Band::Workspace);
        }
    }

    /// Memory now, with the peak of this step or of the whole run.
    pub fn memory(&self, whole_run: bool) -> DeviceMemory {
        let peak = if whole_run { self.run_peak } else { self.step_peak };
        DeviceMemory { bands: self.bands, peak, reserved: self.allocator.reserved(), limit: self.allocator.limit() }
    }

    pub fn start_step(&mut self) {
        self.step_peak = self.bands;
    }

    /// The text of `torch.OutOfMemoryError`.
    pub fn refusal_message(&self, Refusal(tried): Refusal) -> String {
        let (allocated, reserved) = (self.allocator.allocated(), self.allocator.reserved());
        let others = match self.others {
            0 => String::new(),
            held => format!("Another process has {} memory in use. ", format_size(held)),
        };
        format!(
            "CUDA out of memory. Tried to allocate {}. GPU {} has a total capacity of {} of which {} is free. {others}\
             Including non-PyTorch memory, this process has {} memory in use. {}\
             Of the allocated memory {} is allocated by PyTorch, and {} is reserved by PyTorch but unallocated. \
             If reserved but unallocated memory is large try setting PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True \
             to avoid fragmentation.  See documentation for Memory Management  \
             (https://docs.pytorch.org/docs/stable/notes/cuda.html#optimizing-memory-usage-with-pytorch-cuda-alloc-conf)",
            format_size(tried),
            self.index,
            format_size(self.profile.total_memory),
            format_size(self.free_bytes()),
            format_size(reserved + self.profile.context),
            self.allocator.cap.map_or(String::new(), |cap| format!("{} allowed; ", format_size(cap))),
            format_size(allocated),
            format_size(reserved - allocated),
        )
    }
}
