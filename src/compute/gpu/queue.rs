//! Gathers commands into few submissions, keeps the host from running far ahead, and notices failures.
//!
//! In a browser other tasks run during a wait, so no `RefCell` is borrowed across one.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::ops::Range;
use std::pin::Pin;
use std::sync::{Arc, OnceLock};

use futures_channel::oneshot;

use super::{Wait, host};
use crate::compute::Error;

/// The uniforms of one dispatch.
pub const MOST_WORDS: usize = 1024;
/// Dynamic offsets are multiples of 256 bytes.
const ALIGNMENT: usize = 64;
const ARENA_WORDS: usize = 32 * 1024;
const MOST_COMMANDS: usize = 128;
/// A submission that runs for seconds would be killed by the system's watchdog.
const MOST_EFFORT: u64 = 1 << 28;
/// The host runs so far ahead of the GPU, and no further.
const MOST_IN_FLIGHT: usize = 32;
const MOST_EFFORT_IN_FLIGHT: u64 = 3 * MOST_EFFORT;
const MOST_GROUPS_IN_A_ROW: u64 = 65_535;
/// A staging buffer of this size is kept for small reads.
const SMALL_READ: u64 = 64 << 10;

enum Command {
    Dispatch { pipeline: wgpu::ComputePipeline, bindings: wgpu::BindGroup, offset: u32, groups: u64 },
    Clear(wgpu::Buffer),
    Copy { source: wgpu::Buffer, bytes: Range<u64>, target: wgpu::Buffer, at: u64 },
}

#[derive(Default)]
struct Batch {
    commands: Vec<Command>,
    words: Vec<u32>,
    effort: u64,
}

struct Submission {
    index: Option<wgpu::SubmissionIndex>,
    effort: u64,
    done: oneshot::Receiver<()>,
    /// A browser skips an invalid submission, and may report that only after a later read has given stale values.
    verdict: Pin<Box<dyn Future<Output = Option<wgpu::Error>>>>,
}

pub struct Queue {
    pub device: wgpu::Device,
    /// The uniforms of a whole batch.
    pub arena: wgpu::Buffer,
    queue: wgpu::Queue,
    wait: Wait,
    /// The first failure, which is the cause of any others.
    failure: Arc<OnceLock<Error>>,
    pending: RefCell<Batch>,
    in_flight: RefCell<VecDeque<Submission>>,
    small_staging: RefCell<Option<wgpu::Buffer>>,
    batch: Cell<u64>,
    dispatches: Cell<u64>,
    reads: Cell<u64>,
}

impl From<wgpu::Error> for Error {
    fn from(error: wgpu::Error) -> Error {
        match error {
            wgpu::Error::OutOfMemory { .. } => Error::OutOfMemory,
            other => Error::Invalid(other.to_string()),
        }
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        self.destroy();
    }
}

fn create(device: &wgpu::Device, size: u64, usage: wgpu::BufferUsages) -> wgpu::Buffer {
    let usage = usage | wgpu::BufferUsages::COPY_DST;
    device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false })
}

impl Queue {
    pub fn new(device: wgpu::Device, queue: wgpu::Queue, wait: Wait) -> Queue {
        let failure = Arc::new(OnceLock::new());
        let (on_error, on_loss) = (failure.clone(), failure.clone());
        device.on_uncaptured_error(Arc::new(move |error: wgpu::Error| _ = on_error.set(error.into())));
        device.set_device_lost_callback(move |_, reason| _ = on_loss.set(Error::DeviceLost(reason)));
        Queue {
            arena: create(&device, (ARENA_WORDS + MOST_WORDS) as u64 * 4, wgpu::BufferUsages::UNIFORM),
            device,
            queue,
            wait,
            failure,
            pending: RefCell::default(),
            in_flight: RefCell::default(),
            small_staging: RefCell::default(),
            batch: Cell::new(0),
            dispatches: Cell::new(0),
            reads: Cell::new(0),
        }
    }

    pub fn check(&self) -> Result<(), Error> {
        self.failure.get().cloned().map_or(Ok(()), Err)
    }

    fn fail(&self, error: Error) -> Error {
        self.failure.get_or_init(|| error).clone()
    }

    pub fn destroy(&self) {
        self.fail(Error::DeviceLost("it was closed".into()));
        self.device.destroy();
    }

    /// The number of the batch being gathered.
    pub fn batch(&self) -> u64 {
        self.batch.get()
    }

    pub fn dispatches(&self) -> u64 {
        self.dispatches.get()
    }

    pub fn reads(&self) -> u64 {
        self.reads.get()
    }

    pub fn dispatch(
        &self,
        pipeline: wgpu::ComputePipeline,
        bindings: wgpu::BindGroup,
        words: &[u32],
        groups: u64,
        effort: u64,
    ) {
        let pending = &mut *self.pending.borrow_mut();
        pending.commands.push(Command::Dispatch { pipeline, bindings, offset: pending.words.len() as u32 * 4, groups });
        pending.words.extend(words);
        pending.words.resize(pending.words.len().next_multiple_of(ALIGNMENT), 0);
        pending.effort = pending.effort.saturating_add(effort);
        self.dispatches.set(self.dispatches.get() + 1);
    }

    pub fn clear(&self, buffer: &wgpu::Buffer) {
        self.pending.borrow_mut().commands.push(Command::Clear(buffer.clone()));
    }

    pub fn copy(&self, source: &wgpu::Buffer, bytes: Range<u64>, target: &wgpu::Buffer, at: u64) {
        self.pending.borrow_mut().commands.push(Command::Copy {
            source: source.clone(),
            bytes,
            target: target.clone(),
            at,
        });
    }

    /// Takes effect before every command that is not yet submitted.
    pub fn write(&self, buffer: &wgpu::Buffer, offset: u64, words: &[u32]) {
        self.queue.write_buffer(buffer, offset, bytemuck::cast_slice(words));
        // The data is held in staging memory until its batch is done, so it counts for more than arithmetic.
        self.pending.borrow_mut().effort += words.len() as u64 * 32;
    }

    /// Whether the batch must be submitted before another dispatch.
    pub fn is_due(&self) -> bool {
        let pending = self.pending.borrow();
        pending.commands.len() >= MOST_COMMANDS || pending.words.len() > ARENA_WORDS || pending.effort >= MOST_EFFORT
    }

    pub fn submit(&self) {
        let Batch { commands, words, effort } = self.pending.take();
        self.batch.set(self.batch.get() + 1);
        if self.check().is_err() {
            return;
        }
        let scope = self.device.push_error_scope(wgpu::ErrorFilter::Validation);
        if !words.is_empty() {
            self.queue.write_buffer(&self.arena, 0, bytemuck::cast_slice(&words));
        }
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let is_dispatch = |command: &Command| matches!(command, Command::Dispatch { .. });
        for run in commands.chunk_by(|a, b| is_dispatch(a) && is_dispatch(b)) {
            match &run[0] {
                Command::Dispatch { .. } => encode_pass(&mut encoder, run),
                Command::Clear(buffer) => encoder.clear_buffer(buffer, 0, None),
                Command::Copy { source, bytes, target, at } => {
                    encoder.copy_buffer_to_buffer(source, bytes.start, target, *at, bytes.end - bytes.start);
                }
            }
        }
        let index = self.queue.submit([encoder.finish()]);
        let (finish, done) = oneshot::channel();
        self.queue.on_submitted_work_done(move || _ = finish.send(()));
        self.in_flight.borrow_mut().push_back(Submission { index, effort, done, verdict: Box::pin(scope.pop()) });
    }

    pub fn throttle(&self) -> Result<(), Error> {
        let mut effort = 0u64;
        let is_affordable = |submission: &&Submission| {
            effort = effort.saturating_add(submission.effort.min(MOST_EFFORT));
            effort <= MOST_EFFORT_IN_FLIGHT
        };
        let left = self.in_flight.borrow().iter().rev().take(MOST_IN_FLIGHT).take_while(is_affordable).count();
        self.settle(left)
    }

    /// Waits until no more than so many submissions are unfinished.
    fn settle(&self, left: usize) -> Result<(), Error> {
        while self.in_flight.borrow().len() > left {
            self.check()?;
            let Some(Submission { index, done, verdict, .. }) = self.in_flight.borrow_mut().pop_front() else { break };
            if let Some(error) = self.block_on(verdict)? {
                return Err(self.fail(error.into()));
            }
            self.poll(index)?;
            _ = self.block_on(done)?;
        }
        self.check()
    }

    /// Natively, this is what waits and runs callbacks. In a browser it does nothing.
    fn poll(&self, submission_index: Option<wgpu::SubmissionIndex>) -> Result<(), Error> {
        let poll = || self.device.poll(wgpu::PollType::Wait { submission_index, timeout: None });
        // wgpu panics if the device is lost during the wait.
        match std::panic::catch_unwind(std::panic::AssertUnwindSafe(poll)) {
            Ok(Ok(_) | Err(wgpu::PollError::CantWait)) => self.check(),
            _ => Err(self.fail(Error::DeviceLost("it stopped answering".into()))),
        }
    }

    fn block_on<T: 'static>(&self, future: impl Future<Output = T> + 'static) -> Result<T, Error> {
        let (sender, mut receiver) = oneshot::channel();
        host::prompting(&self.queue, || (self.wait)(Box::pin(async move { _ = sender.send(future.await) })));
        receiver.try_recv().ok().flatten().ok_or_else(|| self.fail(Error::DeviceLost("a wait was cut short".into())))
    }

    /// Orders copies, end to end, to a buffer that [`Queue::read`] can read once they are submitted. Gives their size too.
    pub fn stage<'a>(
        &self,
        sources: impl Iterator<Item = (&'a wgpu::Buffer, Range<u64>)> + Clone,
    ) -> (wgpu::Buffer, u64) {
        let size = sources.clone().map(|(_, bytes)| bytes.end - bytes.start).sum::<u64>().max(SMALL_READ);
        let kept = if size == SMALL_READ { self.small_staging.take() } else { None };
        let staging = kept.unwrap_or_else(|| create(&self.device, size, wgpu::BufferUsages::MAP_READ));
        let mut filled = 0;
        for (source, bytes) in sources {
            self.copy(source, bytes.clone(), &staging, filled);
            filled += bytes.end - bytes.start;
        }
        (staging, filled)
    }

    pub fn read(&self, staging: wgpu::Buffer, size: u64, look: impl FnOnce(&[u8])) -> Result<(), Error> {
        let (sender, mapped) = oneshot::channel();
        self.reads.set(self.reads.get() + 1);
        staging.map_async(wgpu::MapMode::Read, ..size, move |result| _ = sender.send(result));
        self.settle(0)?;
        self.poll(None)?;
        let unreadable = || self.fail(Error::DeviceLost("a buffer could not be read".into()));
        self.block_on(mapped)?.ok().and_then(Result::ok).ok_or_else(unreadable)?;
        self.check()?;
        look(&staging.get_mapped_range(..size).map_err(|_| unreadable())?);
        staging.unmap();
        if staging.size() == SMALL_READ {
            self.small_staging.replace(Some(staging));
        } else {
            staging.destroy();
        }
        Ok(())
    }
}

fn encode_pass(encoder: &mut wgpu::CommandEncoder, commands: &[Command]) {
    let mut pass = encoder.begin_compute_pass(&Default::default());
    for command in commands {
        if let Command::Dispatch { pipeline, bindings, offset, groups } = command {
            let rows = groups.div_ceil(MOST_GROUPS_IN_A_ROW).max(1);
            pass.set_pipeline(pipeline);
            pass.set_bind_group(0, bindings, &[*offset]);
            pass.dispatch_workgroups(groups.div_ceil(rows) as u32, rows as u32, 1);
        }
    }
}
