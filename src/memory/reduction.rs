//! The scratch memory of a CUDA reduction that spreads one output over several thread blocks.

use crate::trace::GpuProfile;

#[derive(Clone, Copy, Debug)]
pub struct Reduction {
    pub outputs: u64,
    pub inputs_per_output: u64,
    pub accumulator_bytes: u64,
    /// The reduced dimension is the one with the smallest stride, or everything is reduced.
    pub inner: bool,
    /// Elements that a thread loads at once: inputs of an inner reduction, outputs of an outer one.
    pub vector: u64,
}

impl Reduction {
    /// The bytes of the staging buffer and of the semaphores, if it needs them.
    pub fn scratch(&self, gpu: &GpuProfile) -> Option<[u64; 2]> {
        let &Reduction { outputs, inputs_per_output: inputs, inner, vector, .. } = self;
        if outputs == 0 || inputs == 0 {
            return None;
        }
        let (across, down, vector) =
            if inner { (inputs / vector, outputs, 1) } else { (outputs / vector, inputs, vector) };
        let threads = 512 / vector;
        let [across, down] = [across, down].map(|extent| (1 << extent.max(1).ilog2()).min(threads));
        let height = down.min(threads / across.min(32));
        let width = across.min(threads / height);

        let load = if inner { inputs.div_ceil(width) } else { inputs };
        if load < (16 * height).min(256) || load.div_ceil(height) < 256 {
            return None;
        }
        let load = load.div_ceil(height);
        let grid = if inner { outputs } else { outputs.div_ceil(vector * width) };
        let target = gpu.multiprocessors * (gpu.threads_per_multiprocessor / (width * height));
        let blocks = target.div_ceil(grid).min(load.div_ceil(16)).max(load.div_ceil(256));
        let spread = if inner { 1 } else { width * vector };
        (grid <= target && blocks > 1).then(|| [self.accumulator_bytes * outputs * blocks * spread, 4 * grid])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::trace::GpuModel;

    fn scratch(outputs: u64, inputs_per_output: u64) -> Option<[u64; 2]> {
        let reduction = Reduction { outputs, inputs_per_output, accumulator_bytes: 4, inner: outputs == 1, vector: 4 };
        reduction.scratch(&GpuModel::H100.profile())
    }

    #[test]
    fn a_full_sum_needs_scratch_above_130560_elements() {
        assert_eq!(scratch(1, 130_560), None);
        assert_eq!(scratch(1, 130_561), Some([64, 4]));
    }

    #[test]
    fn a_bias_gradient_needs_scratch_from_1021_rows() {
        assert_eq!(scratch(1024, 1020), None);
        assert!(scratch(1024, 1021).is_some());
        assert_eq!(scratch(1024, 4096), Some([32 << 20, 32]));
    }
}
