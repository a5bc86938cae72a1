//! The modelled GPUs, for `torch.cuda`.

use super::prelude::*;
use crate::memory::{Card, Context, Historian, MAX_ENTRIES, Recorder};
use crate::python::frames;
use crate::tensor::{Device, session};

/// The GPU that `device` names, or the current one.
fn gpu(a: &Call) -> Result<u8> {
    let session = session::current();
    let Device::Cuda(index) = a.device()?.unwrap_or(Device::Cuda(session.current_gpu.get())) else {
        fail!(Value, "Expected a cuda device, but got: cpu")
    };
    ensure!(
        usize::from(index) < session.gpu_count(),
        Runtime,
        "Invalid device id {index}: the settings give this run {} GPU(s)",
        session.gpu_count()
    );
    Ok(index)
}

fn card<R>(a: &Call, action: impl FnOnce(&mut Card) -> R) -> Result<R> {
    let (index, session) = (gpu(a)?, session::current());
    Ok(action(&mut session.card(index)))
}

/// As [`gpu`], for a call that starts CUDA. From then on the allocator's settings are fixed.
fn started_gpu(a: &Call) -> Result<u8> {
    let index = gpu(a)?;
    session::current().open(index).map(|()| index)
}

fn started_card<R>(a: &Call, action: impl FnOnce(&mut Card) -> R) -> Result<R> {
    started_gpu(a).and_then(|_| card(a, action))
}

/// Gives the GPU's current stream, and replaces it if another is given.
fn swap_stream(a: &Call) -> Result<u64> {
    let (index, session) = (usize::from(started_gpu(a)?), session::current());
    let mut streams = session.streams();
    let before = streams[index];
    streams[index] = a.optional("stream", Call::count)?.map_or(before, |stream| stream as u8);
    session.set_streams(streams);
    Ok(before.into())
}

fn each_card(action: impl Fn(&mut Card)) {
    let session = session::current();
    (0..session.gpu_count()).for_each(|index| action(&mut session.card(index as u8)));
}

fn set_memory_fraction(a: &Call) -> Result<()> {
    let fraction = a.float("fraction")?;
    ensure!((0.0..=1.0).contains(&fraction), Value, "Invalid fraction value: {fraction}. Allowed range: 0~1");
    started_card(a, |card| card.set_memory_fraction(fraction))
}

/// The name, and then the memory, the compute capability and the multiprocessors with their threads.
fn properties(card: &mut Card) -> (&'static str, Vec<u64>) {
    let gpu = card.profile;
    (
        gpu.name,
        vec![
            gpu.total_memory,
            gpu.capability.0.into(),
            gpu.capability.1.into(),
            gpu.multiprocessors,
            gpu.threads_per_multiprocessor,
        ],
    )
}

/// A memory figure, as the script is told it.
fn told(figure: u64) -> i64 {
    session::current().ledger.borrow_mut().reading(figure as i64)
}

fn stats(card: &mut Card) -> Vec<(String, i64)> {
    let entries = card
        .allocator
        .stats
        .entries()
        .into_iter()
        .chain([("max_split_size".to_owned(), card.allocator.config.max_split_size)]);
    let mut entries: Vec<_> = entries.map(|(key, value)| (key, told(value))).collect();
    entries.sort_unstable();
    entries
}

/// `context` counts as [`Context`] does, and `skipped` is names of actions, parted by spaces.
fn record_history(a: &Call) -> Result<()> {
    let contexts = [Context::Never, Context::LiveBlocks, Context::Allocations, Context::Frees];
    let (max_entries, context) = (a.int("max_entries")?.clamp(0, MAX_ENTRIES as i64), a.int("context")?.clamp(0, 3));
    let (skipped, clear) = (a.text("skipped")?, a.flag("clear")?);
    each_card(|card| {
        let slot = &mut card.allocator.recorders[Historian::Script as usize];
        let recorder = slot.get_or_insert_with(|| Recorder::new(frames::stack));
        (recorder.max_entries, recorder.context) = (max_entries as usize, contexts[context as usize]);
        recorder.skipped_actions = skipped.split(' ').map(str::to_owned).collect();
        if clear {
            recorder.clear();
        }
    });
    Ok(())
}

fn pickled_snapshot(a: &Call) -> Result<rustpython_vm::PyObjectRef> {
    let session = session::current();
    let pickle = session.memory_snapshot(Historian::Script);
    if a.flag("dumped")? {
        session.dumped.replace(Some(pickle.clone()));
    }
    Ok(a.vm.ctx.new_bytes(pickle).into())
}

/// A real block that another stream uses is kept from reuse until that stream has caught up, which takes time.
fn record_stream(a: &Call) -> Result<()> {
    ensure!(a.input()?.device().is_cuda(), Runtime, "record_stream() needs a CUDA tensor");
    session::current().note_estimate("blocks that wait for another stream");
    Ok(())
}

table! {
    METHOD, "record_stream(input, s)", |a| record_stream(a)?;
    PRIVATE, "record_history(max_entries, context, skipped, clear)", |a| record_history(a)?;
    PRIVATE, "pickled_snapshot(dumped)", |a| pickled_snapshot(a)?;
    PRIVATE, "device_count()", |_a| session::current().gpu_count();
    PRIVATE, "cuda_initialized()", |_a| session::current().cuda_initialized();
    PRIVATE, "swap_current_gpu(device=None)", |a| started_gpu(a).map(|index| u64::from(session::current().current_gpu.replace(index)))?;
    PRIVATE, "gpu_index(device=None)", |a| u64::from(gpu(a)?);
    PRIVATE, "start_cuda(device=None)", |a| started_gpu(a).map(drop)?;
    PRIVATE, "swap_stream(device=None, stream=None)", |a| swap_stream(a)?;
    PRIVATE, "device_properties(device=None)", |a| started_card(a, properties)?;
    PRIVATE, "mem_get_info(device=None)", |a| started_card(a, |card| (told(card.free_bytes()), card.profile.total_memory))?;
    PRIVATE, "memory_allocated(device=None)", |a| card(a, |card| told(card.allocator.allocated()))?;
    PRIVATE, "memory_reserved(device=None)", |a| card(a, |card| told(card.allocator.reserved()))?;
    PRIVATE, "max_memory_allocated(device=None)", |a| card(a, |card| told(card.allocator.stats.allocated_bytes.all.peak))?;
    PRIVATE, "max_memory_reserved(device=None)", |a| card(a, |card| told(card.allocator.stats.reserved_bytes.all.peak))?;
    PRIVATE, "memory_stats(device=None)", |a| card(a, stats)?;
    PRIVATE, "reset_peak_memory_stats(device=None)", |a| started_card(a, |card| card.allocator.stats.reset_peaks())?;
    PRIVATE, "reset_accumulated_memory_stats(device=None)", |a| started_card(a, |card| card.allocator.stats.reset_accumulated())?;
    PRIVATE, "set_memory_fraction(fraction, device=None)", |a| set_memory_fraction(a)?;
    PRIVATE, "empty_cache()", |_a| each_card(Card::empty_cache);
    PRIVATE, "clear_workspaces()", |_a| each_card(Card::clear_workspaces);
}
