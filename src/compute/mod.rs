//! Values: the arithmetic behind tensors, on the CPU or in compute shaders. It knows nothing of modelled memory.
//!
//! A [`Kernel`] is checked and typed once (`plan`, `program`), then handed to `cpu` or `gpu`.

mod buffer;
mod complex;
mod cpu;
mod derivative;
mod formula;
mod fusion;
mod gpu;
mod kernel;
mod plan;
mod product;
mod program;
mod sample;
mod space;
mod spares;

use std::cell::{Cell, RefCell};
use std::fmt;

pub use buffer::{Buffer, Elem, Values, live_bytes};
pub use complex::Form;
pub use formula::{Binary, Expr, Formula, Instruction, Unary, coordinate, input, input_at};
pub use gpu::{Demand, Gpu, Timings, Wait};
pub use kernel::{Fold, Kernel, View, Work};
pub use sample::Sample;

use fusion::Chain;
use plan::Plan;

/// Where a kernel should run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Host,
    /// On the GPU, if the computer has one and a shader would give the right numbers.
    Device,
}

/// A failure of the real machine or of a kernel's author, never of the modelled GPU.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    DeviceLost(String),
    OutOfMemory,
    Invalid(String),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Error::DeviceLost(reason) => write!(f, "the connection to this computer's GPU was lost: {reason}"),
            Error::OutOfMemory => write!(f, "this computer ran out of real memory for tensor values"),
            Error::Invalid(reason) => write!(f, "a kernel could not run: {reason}"),
        }
    }
}

impl std::error::Error for Error {}

/// Runs kernels, in order.
pub struct Computer {
    gpu: Option<Gpu>,
    registers: RefCell<cpu::Registers>,
    dispatches: Cell<u64>,
    waiting: Cell<Option<(Chain, Place)>>,
}

impl Computer {
    pub fn cpu() -> Computer {
        Computer { gpu: None, registers: RefCell::default(), dispatches: Cell::new(0), waiting: Cell::new(None) }
    }

    pub fn gpu(gpu: Gpu) -> Computer {
        Computer { gpu: Some(gpu), ..Computer::cpu() }
    }

    /// As [`Computer::run`], but a map may wait to be joined with the next ones.
    pub fn enqueue(&self, kernel: &Kernel, place: Place) -> Result<(), Error> {
        let Some(next) = Chain::of(kernel) else { return self.run(kernel, place) };
        let mut waiting = self.waiting.take();
        let joined = waiting.as_mut().filter(|(_, its_place)| *its_place == place).and_then(|(chain, _)| {
            chain.prune();
            chain.then(&next)
        });
        if joined.is_none() {
            self.waiting.set(waiting);
            self.flush()?;
        }
        self.waiting.set(Some((joined.unwrap_or(next), place)));
        Ok(())
    }

    fn flush(&self) -> Result<(), Error> {
        self.waiting.take().map_or(Ok(()), |(chain, place)| self.run(&chain.into_kernel(), place))
    }

    /// Shaders run later, so a failure of the GPU may be reported by a later call.
    pub fn run(&self, kernel: &Kernel, place: Place) -> Result<(), Error> {
        self.flush()?;
        let Some(plan) = Plan::new(kernel)? else { return Ok(()) };
        if let (Some(gpu), Place::Device) = (&self.gpu, place) {
            let before = gpu.dispatches();
            let taken = gpu.run(&plan)?;
            self.dispatches.set(self.dispatches.get() + gpu.dispatches() - before);
            if taken {
                return Ok(());
            }
        }
        cpu::run(&plan, &mut self.registers.borrow_mut())
    }

    /// Waits for the buffer's values. They stay on the host, so a second read is free.
    pub fn read<R>(&self, buffer: &Buffer, look: impl FnOnce(&Values) -> R) -> Result<R, Error> {
        self.flush()?;
        buffer.fetch()?;
        Ok(look(&buffer.host()))
    }

    /// An element as it is now, without a wait.
    pub fn sample(&self, buffer: &Buffer, at: u64) -> Result<Sample, Error> {
        self.flush()?;
        Sample::take(buffer, at, self.gpu.as_ref())
    }

    /// How many compute shaders this computer has dispatched.
    pub fn dispatches(&self) -> u64 {
        self.dispatches.get()
    }
}
