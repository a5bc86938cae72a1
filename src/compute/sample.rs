//! A number that is wanted, but not yet. It comes back from the GPU along with whatever is read next.

use super::buffer::with_vec;
use super::cpu::Number;
use super::{Buffer, Error, Gpu};

/// The submissions after which a sample is worth a wait of its own, so that a chart does not fall far behind.
const PATIENCE: u64 = 16;

/// One element of a buffer, as it was when [`super::Computer::sample`] took it.
#[derive(Clone)]
pub enum Sample {
    Known(f64),
    Awaited { copy: Buffer, gpu: Gpu, batch: u64 },
}

impl Sample {
    pub(super) fn take(buffer: &Buffer, at: u64, gpu: Option<&Gpu>) -> Result<Sample, Error> {
        let Some(gpu) = gpu.filter(|_| buffer.is_only_on_device()) else {
            return element(buffer, at).map(Sample::Known);
        };
        Ok(Sample::Awaited { copy: gpu.snapshot(buffer, at..at + 1)?, gpu: gpu.clone(), batch: gpu.batch() })
    }

    /// Whether it has come back, or has waited long enough.
    pub fn is_due(&self) -> bool {
        match self {
            Sample::Known(_) => true,
            Sample::Awaited { copy, gpu, batch } => copy.is_on_host() || gpu.batch() >= batch + PATIENCE,
        }
    }

    /// Waits for it, if need be.
    pub fn value(&self) -> Result<f64, Error> {
        match self {
            Sample::Known(value) => Ok(*value),
            Sample::Awaited { copy, .. } => element(copy, 0),
        }
    }
}

fn element(buffer: &Buffer, at: u64) -> Result<f64, Error> {
    buffer.fetch()?;
    Ok(with_vec!(&*buffer.host(), values => values[at as usize].to()))
}
