//! The few primitives that every op's values are made from.

use super::{Buffer, Formula};

/// A buffer seen through strides, in elements, one for each dimension of the kernel's shape.
#[derive(Clone)]
pub struct View {
    pub buffer: Buffer,
    pub offset: u64,
    pub strides: Vec<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fold {
    Sum,
    Product,
    /// NaN wins, here and in the three below.
    Max,
    Min,
    /// The row-major position of the first greatest element among those folded.
    ArgMax,
    ArgMin,
}

/// Work over the indices of `shape`, which may have no dimensions, or no elements.
///
/// Inputs are read as they were before the kernel, even if they share a buffer with an output.
/// A result is converted to its output's element type as Rust's `as` would from `i64`, floats
/// first being rounded towards zero.
pub struct Kernel {
    pub shape: Vec<u64>,
    pub inputs: Vec<View>,
    pub outputs: Vec<View>,
    pub work: Work,
}

pub enum Work {
    /// Stores each result of the formula in the output of the same number.
    Map(Formula),
    /// Folds the formula's one result over all but the first `kept` dimensions.
    /// The one output has strides for those alone. An empty sum is 0, and an empty product 1.
    Reduce { formula: Formula, kept: usize, fold: Fold },
    /// The formula's results are a distance and a value. The value is stored, or added, that far after
    /// the output's current element, unless the distance is negative. Indices that differ in the first
    /// `lanes` dimensions never meet. The others go in row-major order, so the outcome is deterministic.
    Scatter { formula: Formula, lanes: usize, accumulate: bool },
    /// `shape` is `[batch, m..., n..., k...]`, where m, n and k have as many dimensions as `ranks` says. The float inputs
    /// have the strides of `[batch, m..., k...]` and `[batch, k..., n...]`, and the output those of `[batch, m..., n...]`.
    /// With `accumulate`, the product is added to the output. A convolution is a product with a view of windows.
    MatMul { ranks: [usize; 3], accumulate: bool },
    /// The running sum or product of the one input along the last dimension.
    Scan(Fold),
    /// The positions that sort the one input along the last dimension, stably, with NaN greatest.
    ArgSort { descending: bool },
}
