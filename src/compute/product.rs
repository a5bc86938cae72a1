//! The axes of a matrix product. Each may run over several dimensions, as the windows of a convolution do.

use std::ops::Range;

use super::View;
use super::space::{Dim, Space, Track, count};

/// The tracks of every axis: the two factors, and the result.
pub const A: usize = 0;
pub const B: usize = 1;
pub const C: usize = 2;

pub struct Product {
    pub offsets: [u64; 3],
    pub batch: Dim,
    pub rows: Axis,
    pub columns: Axis,
    pub depth: Axis,
}

/// Its dimensions, outermost first, and as few as will do.
pub struct Axis(pub Vec<Dim>);

/// Which of the kernel's dimensions are the rows, the columns and the depth.
fn groups([rows, columns, depth]: [usize; 3]) -> [Range<usize>; 3] {
    [1..1 + rows, 1 + rows..1 + rows + columns, 1 + rows + columns..1 + rows + columns + depth]
}

/// The kernel's dimensions that a matrix has, in its own order.
pub fn dims_of(matrix: usize, ranks: [usize; 3]) -> impl Iterator<Item = usize> {
    let [rows, columns, depth] = groups(ranks);
    let (down, across) = match matrix {
        A => (rows, depth),
        B => (depth, columns),
        _ => (rows, columns),
    };
    (0..1).chain(down).chain(across)
}

impl Product {
    pub fn new(shape: &[u64], ranks: [usize; 3], views: [&View; 3]) -> Product {
        let strides = [A, B, C].map(|matrix| {
            let mut strides = vec![0; shape.len()];
            dims_of(matrix, ranks).zip(&views[matrix].strides).for_each(|(dim, &stride)| strides[dim] = stride);
            strides
        });
        let [rows, columns, depth] = groups(ranks).map(|dims| {
            let tracks = strides.iter().map(|strides| Track { offset: 0, strides: &strides[dims.clone()] });
            Axis(Space::new(&shape[dims.clone()], tracks).coalesced().dims)
        });
        let batch = Dim { size: shape[0], strides: strides.iter().map(|strides| strides[0]).collect() };
        Product { offsets: views.map(|view| view.offset), batch, rows, columns, depth }
    }

    /// The batch, m, n and k.
    pub fn sizes(shape: &[u64], ranks: [usize; 3]) -> [u64; 4] {
        let [m, n, k] = groups(ranks).map(|dims| count(&shape[dims]));
        [shape[0], m, n, k]
    }

    /// The most dimensions that an axis has.
    pub fn nesting(&self) -> usize {
        self.rows.0.len().max(self.columns.0.len()).max(self.depth.0.len())
    }
}

impl Axis {
    pub fn count(&self) -> u64 {
        self.0.iter().fold(1, |count, dim| count.saturating_mul(dim.size))
    }

    /// A matrix's stride along the innermost dimension.
    pub fn stride(&self, matrix: usize) -> u64 {
        self.0.last().map_or(0, |dim| dim.strides[matrix])
    }
}
