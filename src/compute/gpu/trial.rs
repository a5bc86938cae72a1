//! Whether a pass is better off on this GPU or on the CPU, by timing a little work on each.

use super::{Gpu, host, temporary};
use crate::compute::{Computer, Elem, Error, Kernel, Place, Work};

/// The sides of the products that are timed: one that costs only its read-back, and one that takes milliseconds.
const SIDES: [u64; 2] = [32, 384];
/// The CPU must save so many seconds to be chosen, so that a short script does not change places from visit to visit.
const CLEAR_GAIN: f64 = 0.25;

/// What a pass will ask for, as a pass on shapes has counted it.
#[derive(Clone, Copy, Default)]
pub struct Demand {
    pub elements: u64,
    pub reads: u64,
}

/// The seconds that each of the trial's two products took, with its result read back.
#[derive(Clone, Copy)]
pub struct Timings {
    pub cpu: [f64; 2],
    pub gpu: [f64; 2],
}

impl Timings {
    pub fn favour_gpu(&self, demand: Demand) -> bool {
        let products = demand.elements as f64 / SIDES[1].pow(3) as f64;
        let cost = |[small, large]: [f64; 2]| demand.reads as f64 * small + products * (large - small).max(0.0);
        cost(self.gpu) < cost(self.cpu) + CLEAR_GAIN
    }
}

impl Gpu {
    /// The trial runs once for a device. One that fails it suits nothing.
    pub fn suits(&self, demand: Demand) -> bool {
        let timings = self.shared.timings.get().or_else(|| {
            Some(Timings { cpu: time(&Computer::cpu()).ok()?, gpu: time(&Computer::gpu(self.clone())).ok()? })
        });
        self.shared.timings.set(timings);
        timings.is_some_and(|timings| timings.favour_gpu(demand))
    }
}

/// The best of three, since the first compiles the shader.
fn time(computer: &Computer) -> Result<[f64; 2], Error> {
    let mut best = [f64::INFINITY; 2];
    for _ in 0..3 {
        for (side, best) in SIDES.into_iter().zip(&mut best) {
            let [a, b, c] = [(); 3].map(|()| temporary(Elem::F32, &[1, side, side]));
            let (result, work) = (c.buffer.clone(), Work::MatMul { ranks: [1; 3], accumulate: false });
            let kernel = Kernel { shape: vec![1, side, side, side], inputs: vec![a, b], outputs: vec![c], work };
            let started = host::seconds();
            computer.run(&kernel, Place::Device)?;
            computer.sample(&result, 0)?.value()?;
            *best = best.min(host::seconds() - started);
        }
    }
    Ok(best)
}
