//! The WebGPU back end. Every element is 32 bits here, whatever it is on the host.
//!
//! `kernels`, `matmul` and `rows` turn a kernel into dispatches; `wgsl` writes their shaders; `queue` batches them.

mod adapter;
mod bounds;
mod host;
mod kernels;
mod matmul;
mod pipelines;
mod pool;
mod queue;
mod resident;
mod rows;
mod trial;
mod wgsl;

use std::cell::{Cell, RefCell};
use std::pin::Pin;
use std::rc::Rc;

pub use bounds::Bounds;
pub use resident::Resident;
pub use trial::{Demand, Timings};

use super::buffer::Unread;
use super::plan::Plan;
use super::space::{count, is_injective};
use super::{Buffer, Elem, Error, Kernel, View, Work};
use pipelines::Pipelines;
use pool::Pool;
use queue::Queue;
use wgsl::Shader;

/// Blocks until the future is done.
pub type Wait = fn(Pin<Box<dyn Future<Output = ()>>>);

/// Counts and addresses stay below this, so that the sum of two fits a `u32`.
const INDEX_LIMIT: u64 = 1 << 31;

/// A device with its compiled shaders and spare buffers, worth keeping from one run to the next.
#[derive(Clone)]
pub struct Gpu {
    shared: Rc<Shared>,
    /// Whether to shape work for real hardware. It changes speed, and results only by rounding.
    parallel: bool,
}

struct Shared {
    name: String,
    software: bool,
    largest_buffer: u64,
    most_bindings: usize,
    queue: Queue,
    pool: RefCell<Pool>,
    pipelines: RefCell<Pipelines>,
    unread: RefCell<Unread>,
    timings: Cell<Option<Timings>>,
}

/// Why a kernel did not run as a shader.
enum Refusal {
    /// It might give a wrong number, or is past the adapter's limits. No output has been touched.
    Unfit,
    Failed(Error),
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Refusal {
        Refusal::Failed(error)
    }
}

fn require(fit: bool) -> Result<(), Refusal> {
    if fit { Ok(()) } else { Err(Refusal::Unfit) }
}

/// A buffer that a dispatch writes.
struct Target<'a> {
    buffer: &'a Buffer,
    overwritten: bool,
    /// Of the values written.
    bounds: Bounds,
}

struct Dispatch<'a> {
    shader: Shader,
    words: Vec<u32>,
    /// Distinct buffers, bound first.
    targets: Vec<Target<'a>>,
    /// None of them is a target, since a buffer can't be both read-only and writable in one dispatch.
    sources: Vec<&'a Buffer>,
    groups: u64,
    /// Roughly the number of elements visited.
    effort: u64,
}

impl Gpu {
    /// `None` if there is no adapter, or only a software one that is not allowed.
    pub async fn request(allow_software: bool, wait: Wait) -> Option<Gpu> {
        let adapter::Opened { device, queue, name, software } = adapter::open(allow_software).await?;
        let limits = device.limits();
        let shared = Shared {
            name,
            software,
            largest_buffer: limits.max_storage_buffer_binding_size.min(limits.max_buffer_size).min(INDEX_LIMIT) & !3,
            most_bindings: limits.max_storage_buffers_per_shader_stage as usize,
            queue: Queue::new(device, queue, wait),
            pool: RefCell::default(),
            pipelines: RefCell::default(),
            unread: RefCell::default(),
            timings: Cell::new(None),
        };
        Some(Gpu { shared: Rc::new(shared), parallel: !software })
    }

    pub fn name(&self) -> String {
        self.shared.name.clone()
    }

    pub fn is_software(&self) -> bool {
        self.shared.software
    }

    /// True after any failure of the device, since none of its values can then be trusted. Request another.
    pub fn is_lost(&self) -> bool {
        self.shared.queue.check().is_err()
    }

    /// The same device, with work shaped for real hardware or not, so that either way can be tested on any adapter.
    pub fn tuned_for_hardware(&self, parallel: bool) -> Gpu {
        Gpu { shared: self.shared.clone(), parallel }
    }

    /// Gives up the device and all its memory at once. It is then lost.
    pub fn destroy(&self) {
        self.shared.queue.destroy();
    }

    pub(super) fn dispatches(&self) -> u64 {
        self.shared.queue.dispatches()
    }

    /// How many times the host has waited for values.
    pub fn read_backs(&self) -> u64 {
        self.shared.queue.reads()
    }

    pub(super) fn batch(&self) -> u64 {
        self.shared.queue.batch()
    }

    pub(super) fn unread(&self) -> &RefCell<Unread> {
        &self.shared.unread
    }

    /// False if the kernel is left to the CPU.
    pub(super) fn run(&self, plan: &Plan) -> Result<bool, Error> {
        self.shared.queue.check()?;
        if is_better_on_host(plan) {
            return Ok(false);
        }
        match self.attempt(plan) {
            Ok(()) => Ok(true),
            Err(Refusal::Unfit) => Ok(false),
            Err(Refusal::Failed(error)) => Err(error),
        }
    }

    fn attempt(&self, plan: &Plan) -> Result<(), Refusal> {
        let outputs = &plan.kernel.outputs;
        require(!plan.has(Elem::F64) && plan.sources().chain(outputs).all(|view| self.holds(&view.buffer)))?;
        // Invocations would race for an element that two indices share.
        let apart = outputs.iter().all(|output| is_injective(plan.output_shape(), &output.strides));
        match plan.kernel.work {
            Work::Scatter { lanes, accumulate, .. } => self.scatter(plan, lanes, accumulate),
            Work::MatMul { ranks, accumulate } => self.matmul(plan, ranks, accumulate),
            _ if !apart => Err(Refusal::Unfit),
            Work::Map(_) => self.map(plan),
            Work::Reduce { kept, fold, .. } => self.reduce(plan, kept, fold),
            Work::Scan(fold) => self.scan(plan.kernel, fold),
            Work::ArgSort { descending } => self.arg_sort(plan.kernel, descending),
        }
    }

    /// Runs a kernel that is one stage of another.
    fn stage(&self, shape: &[u64], inputs: Vec<View>, output: &View, work: Work) -> Result<(), Refusal> {
        let kernel = Kernel { shape: shape.to_vec(), inputs, outputs: vec![output.clone()], work };
        Plan::new(&kernel)?.map_or(Ok(()), |plan| self.attempt(&plan))
    }

    fn holds(&self, buffer: &Buffer) -> bool {
        buffer.len() <= self.shared.largest_buffer / 4
    }

    pub(super) fn snapshot(&self, buffer: &Buffer, range: std::ops::Range<u64>) -> Result<Buffer, Error> {
        let copy = Buffer::zeroed(buffer.elem(), range.end - range.start);
        buffer.send(self, false)?;
        copy.send(self, true)?;
        copy.claim_for_device(self, buffer.bounds());
        buffer.resident().copy(range, &copy.resident());
        Ok(copy)
    }

    fn dispatch(&self, dispatch: Dispatch) -> Result<(), Refusal> {
        let Dispatch { shader, words, mut targets, sources, groups, effort } = dispatch;
        let Shared { queue, pipelines, most_bindings, .. } = &*self.shared;
        require(targets.len() + sources.len() <= *most_bindings && words.len() <= queue::MOST_WORDS)?;
        require(groups < INDEX_LIMIT / wgsl::THREADS)?;
        for target in &mut targets {
            if !target.overwritten {
                target.bounds = target.bounds.union(target.buffer.bounds());
            }
            require(self.holds(target.buffer) && (target.buffer.elem().is_float() || target.bounds.fits()))?;
        }
        for source in &sources {
            source.send(self, false)?;
        }
        for target in &targets {
            target.buffer.send(self, target.overwritten)?;
            target.buffer.claim_for_device(self, target.bounds);
        }
        let buffers = targets.iter().map(|target| target.buffer).chain(sources);
        let blocks: Vec<_> = buffers.map(|buffer| buffer.resident().block().clone()).collect();
        let (pipeline, bindings) = pipelines.borrow_mut().prepare(queue, shader, targets.len(), &blocks);
        queue.dispatch(pipeline, bindings, &words, groups, effort);
        if queue.is_due() || self.shared.pool.borrow().is_overfull() {
            self.submit()?;
        }
        Ok(())
    }

    fn submit(&self) -> Result<(), Error> {
        let Shared { queue, pool, pipelines, .. } = &*self.shared;
        queue.submit();
        if pool.borrow_mut().trim(queue.batch()) {
            pipelines.borrow_mut().forget_bindings();
        }
        queue.throttle()
    }
}

/// A copy between buffers that are not on the GPU can stay on the host until a shader needs the result.
fn is_better_on_host(plan: &Plan) -> bool {
    plan.copied().is_some_and(|input| {
        let (source, output) = (&plan.kernel.inputs[input].buffer, &plan.kernel.outputs[0].buffer);
        source.is_on_host()
            && !source.is_on_device()
            && !output.is_on_device()
            && count(&plan.kernel.shape) <= source.len()
    })
}

/// A new row-major array, for one stage to leave its results to the next.
fn temporary(elem: Elem, shape: &[u64]) -> View {
    View { buffer: Buffer::zeroed(elem, count(shape)), offset: 0, strides: super::space::row_major(shape) }
}
