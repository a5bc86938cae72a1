//! Picks a shader for a matrix product, and cuts a long inner dimension into parts.

use super::wgsl::{Shader, THREADS};
use super::{Bounds, Dispatch, Gpu, INDEX_LIMIT, Refusal, Target, require, temporary};
use crate::compute::plan::Plan;
use crate::compute::product::{A, Axis, B, C, Product};
use crate::compute::space::{count, is_injective};
use crate::compute::{Elem, Fold, Formula, View, Work, coordinate, input};

/// Keeps an invocation's loops under the 65,535 turns after which Mesa's software adapter silently ends them.
const LONGEST_PART: u64 = 16_384;
const SHORTEST_PART: u64 = 256;
/// The dimensions that a shader's axis can have: a batch or channels, and three of space.
const MOST_NESTING: usize = 4;

/// An `Axis` of `shaders/matmul.wgsl`, between two of the matrices.
fn axis_words(axis: &Axis, matrices: [usize; 2]) -> [[u64; 4]; 3] {
    let mut words = [[1, 1, 1, 1], [0; 4], [0; 4]];
    let mut carried = [0u64; 2];
    for (at, dim) in axis.0.iter().rev().enumerate() {
        words[0][at] = dim.size;
        for (side, matrix) in matrices.into_iter().enumerate() {
            words[1 + side][at] = dim.strides[matrix].wrapping_sub(carried[side]);
            carried[side] = dim.strides[matrix].wrapping_mul(dim.size);
        }
    }
    words[0][3] = axis.count();
    words
}

impl Gpu {
    pub(super) fn matmul(&self, plan: &Plan, ranks: [usize; 3], accumulate: bool) -> Result<(), Refusal> {
        let (shape, output) = (&plan.kernel.shape, &plan.kernel.outputs[0]);
        let [batch, m, n, k] = Product::sizes(shape, ranks);
        let sums_batch = accumulate && batch > 1 && output.strides[0] == 0;
        require(!plan.has(Elem::I64) && !plan.has(Elem::U8) && k < INDEX_LIMIT)?;
        require(sums_batch || is_injective(plan.output_shape(), &output.strides))?;

        let tiled = self.parallel && m.min(n) > 16;
        let wide = if tiled { m.min(n) >= 128 && batch * m * n >= 1 << 20 } else { !self.parallel && m.min(n) > 4 };
        let [height, width] = match (tiled, wide) {
            (true, true) => [128, 128],
            (true, false) => [64, 64],
            (false, true) => [16, 8],
            (false, false) => [4, 4],
        };
        let blocks = batch * m.div_ceil(height) * n.div_ceil(width);
        let busy = if self.parallel && !tiled { 1 << 14 } else { 128 };
        let parts = (busy / blocks).min(k / SHORTEST_PART).max(k.div_ceil(LONGEST_PART)).max(1);
        let groups = if tiled { blocks * parts } else { (blocks * parts).div_ceil(if wide { 16 } else { THREADS }) };

        let multiply = |inputs: &[View], target: &View, accumulate: bool, overwritten: bool| {
            let product = Product::new(shape, ranks, [&inputs[A], &inputs[B], target]);
            require(product.nesting() <= MOST_NESTING)?;
            let Product { offsets, batch: products, rows, columns, depth } = &product;
            let of_each = |numbers: &[u64]| [numbers[A], numbers[B], numbers[C], 0];
            let words = [
                [[batch, parts, k.div_ceil(parts), accumulate.into()], of_each(offsets), of_each(&products.strides)],
                axis_words(rows, [A, C]),
                axis_words(columns, [B, C]),
                axis_words(depth, [A, B]),
            ];
            self.dispatch(Dispatch {
                shader: Shader::MatMul { tiled, wide, nested: product.nesting() > 1 },
                words: words.as_flattened().as_flattened().iter().map(|&word| word as u32).collect(),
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

        let matrix = &plan.output_shape()[1..];
        let mut products = temporary(Elem::F32, &[&[batch * parts], matrix].concat());
        multiply(&plan.kernel.inputs, &products, false, true)?;
        let (sums, terms) = if sums_batch { (1, batch * parts) } else { (batch, parts) };
        products.strides[0] *= terms;
        products.strides.push(m * n);
        let kept = 1 + matrix.len();
        let before = View { strides: [&output.strides[..], &[0]].concat(), ..output.clone() };
        let formula = Formula::record(|| match accumulate {
            true => [input(0) + coordinate(kept).select(0.0, input(1))],
            false => [input(0)],
        });
        self.stage(
            &[&[sums], matrix, &[terms]].concat(),
            vec![products, before],
            output,
            Work::Reduce { formula, kept, fold: Fold::Sum },
        )
    }
}
