//! Picks a shader for a matrix product, and cuts a long inner dimension into parts.

use super::wgsl::{Shader, THREADS};
use super::{Bounds, Dispatch, Gpu, INDEX_LIMIT, Refusal, Target, require, temporary};
use crate::compute::plan::Plan;
use crate::compute::space::{count, is_injective};
use crate::compute::{Elem, Fold, Formula, View, Work, coordinate, input};

/// Keeps an invocation's loops under the 65,535 turns after which Mesa's software adapter silently ends them.
const LONGEST_PART: u64 = 16_384;
const SHORTEST_PART: u64 = 256;

impl Gpu {
    pub(super) fn matmul(&self, plan: &Plan, accumulate: bool) -> Result<(), Refusal> {
        let (shape, output) = (&plan.kernel.shape, &plan.kernel.outputs[0]);
        let [batch, m, n, k] = [0, 1, 2, 3].map(|dim| shape[dim]);
        let sums_batch = accumulate && batch > 1 && output.strides[0] == 0;
        require(!plan.has(Elem::I64) && !plan.has(Elem::U8) && k < INDEX_LIMIT)?;
        require(sums_batch || is_injective(&shape[..3], &output.strides))?;

        let tiled = self.parallel && m.min(n) > 16;
        let wide = if tiled { m.min(n) >= 128 && batch * m * n >= 1 << 20 } else { !self.parallel && m.min(n) > 4 };
        let side = (if tiled { 64 } else { 4 }) << u32::from(wide);
        let blocks = batch * m.div_ceil(side) * n.div_ceil(side);
        let busy = if self.parallel && !tiled { 1 << 14 } else { 128 };
        let parts = (busy / blocks).min(k / SHORTEST_PART).max(k.div_ceil(LONGEST_PART)).max(1);
        let groups = if tiled { blocks * parts } else { (blocks * parts).div_ceil(if wide { 16 } else { THREADS }) };

        let multiply = |inputs: &[View], target: &View, accumulate: bool, overwritten: bool| {
            let header = [batch, m, n, k, parts, k.div_ceil(parts), accumulate.into(), 0];
            let layouts =
                inputs.iter().chain([target]).flat_map(|view| [&view.offset].into_iter().chain(&view.strides));
            self.dispatch(Dispatch {
                shader: Shader::MatMul { tiled, wide },
                words: header.iter().chain(layouts).map(|&word| word as u32).collect(),
                targets: vec![Target { buffer: &target.buffer, overwritten, bounds: Bounds::ANY }],
                sources: inputs.iter().map(|view| &view.buffer).collect(),
                groups,
                effort: count(shape) / 16,
            })
        };
        if parts == 1 && !sums_batch {
            let inputs = plan.safe_inputs(|buffer, range| self.snapshot(buffer, range))?;
            return multiply(&inputs, output, accumulate, plan.overwrites(output));
        }

        let mut products = temporary(Elem::F32, &[batch * parts, m, n]);
        multiply(&plan.kernel.inputs, &products, false, true)?;
        let (sums, terms) = if sums_batch { (1, batch * parts) } else { (batch, parts) };
        products.strides = vec![terms * m * n, n, 1, m * n];
        let before = View { strides: [&output.strides[..], &[0]].concat(), ..output.clone() };
        let formula = Formula::record(|| match accumulate {
            true => [input(0) + coordinate(3).select(0.0, input(1))],
            false => [input(0)],
        });
        self.stage(
            &[sums, m, n, terms],
            vec![products, before],
            output,
            Work::Reduce { formula, kept: 3, fold: Fold::Sum },
        )
    }
}
