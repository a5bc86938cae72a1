//! Batched matrix products. One whose axes are nested is gathered into small blocks, which are plain matrices.

use std::ops::Range;

#[cfg(not(target_arch = "wasm32"))]
use matrixmultiply::sgemm;

use super::number::Number;
#[cfg(target_arch = "wasm32")]
use super::panels::sgemm;
use super::{pack, unpack};
use crate::compute::plan::Plan;
use crate::compute::product::{A, Axis, B, C, Product};
use crate::compute::space::row_major;
use crate::compute::{Error, Values, View};

/// The sides of a block, such that three blocks fit a core's cache.
const BLOCK_SIDE: usize = 256;
const BLOCK_DEPTH: usize = 192;

/// `C = alpha A B + beta C`: the sizes m, k and n, then each matrix with its row and column strides.
type Gemm<T> =
    unsafe fn(usize, usize, usize, T, *const T, isize, isize, *const T, isize, isize, T, *mut T, isize, isize);

pub fn run(plan: &Plan, inputs: &[View], ranks: [usize; 3], accumulate: bool) -> Result<(), Error> {
    let (shape, views) = (&plan.kernel.shape, [&inputs[A], &inputs[B], &plan.kernel.outputs[0]]);
    match (&*views[A].buffer.host(), &*views[B].buffer.host(), &mut *views[C].buffer.host_mut()) {
        (Values::F32(a), Values::F32(b), Values::F32(c)) => {
            multiply(sgemm, &Product::new(shape, ranks, views), (a, b, c), accumulate);
            return Ok(());
        }
        (Values::F64(a), Values::F64(b), Values::F64(c)) => {
            multiply(matrixmultiply::dgemm, &Product::new(shape, ranks, views), (a, b, c), accumulate);
            return Ok(());
        }
        _ => {}
    }
    // Mixed element types go through packed doubles.
    let shapes = [plan.input_shape(A), plan.input_shape(B), plan.output_shape().into()];
    let [a, b, c] = [A, B, C].map(|matrix| pack::<f64>(views[matrix], &shapes[matrix]));
    let mut packed = [A, B, C].map(|at| View { offset: 0, strides: row_major(&shapes[at]), ..views[at].clone() });
    let (mut written, mut c) = (shapes[C].to_vec(), c?);
    if views[C].strides[0] == 0 {
        (packed[C].strides[0], written[0]) = (0, 1);
    }
    multiply(matrixmultiply::dgemm, &Product::new(shape, ranks, packed.each_ref()), (&a?, &b?, &mut c), accumulate);
    unpack(&c, views[C], &written);
    Ok(())
}

fn multiply<T: Number>(gemm: Gemm<T>, product: &Product, (a, b, c): (&[T], &[T], &mut [T]), accumulate: bool) {
    let Product { offsets, batch, rows, columns, depth } = product;
    let mut blocks = Blocks { gemm, product, left: Vec::new(), right: Vec::new(), sums: Vec::new() };
    for index in 0..batch.size {
        let [i, j, l] = [A, B, C].map(|at| offsets[at].wrapping_add(index.wrapping_mul(batch.strides[at])) as usize);
        // The factors are not read if k is 0, and may then lie anywhere.
        let (a, b, c) = (a.get(i..).unwrap_or_default(), b.get(j..).unwrap_or_default(), &mut c[l..]);
        if product.nesting() > 1 {
            blocks.multiply(a, b, c, accumulate);
            continue;
        }
        let [m, n, k] = [rows, columns, depth].map(|axis| axis.count() as usize);
        let [[a_row, a_column], [b_row, b_column], [c_row, c_column]] =
            [(A, [rows, depth]), (B, [depth, columns]), (C, [rows, columns])]
                .map(|(matrix, axes)| axes.map(|axis| axis.stride(matrix) as isize));
        let (a, b, c) = (a.as_ptr(), b.as_ptr(), c.as_mut_ptr());
        let (alpha, beta) = (T::from_i64(1), T::from_i64(accumulate.into()));
        // SAFETY: `Plan::new` checked that each view lies inside its buffer and that no two elements of one product
        // share an address. The slices' borrows keep the output apart from the inputs.
        unsafe { gemm(m, k, n, alpha, a, a_row, a_column, b, b_row, b_column, beta, c, c_row, c_column) }
    }
}

/// Room for one row-major block of each matrix.
struct Blocks<'a, T> {
    gemm: Gemm<T>,
    product: &'a Product,
    left: Vec<T>,
    right: Vec<T>,
    sums: Vec<T>,
}

impl<T: Number> Blocks<'_, T> {
    fn multiply(&mut self, a: &[T], b: &[T], c: &mut [T], accumulate: bool) {
        let Blocks { gemm, product: Product { rows, columns, depth, .. }, left, right, sums } = self;
        for across in stretches(columns, BLOCK_SIDE) {
            let [b_columns, c_columns] = [B, C].map(|matrix| addresses(columns, matrix, across.clone()));
            for down in stretches(rows, BLOCK_SIDE) {
                let [a_rows, c_rows] = [A, C].map(|matrix| addresses(rows, matrix, down.clone()));
                let (m, n) = (a_rows.len(), b_columns.len());
                sums.clear();
                sums.resize(m * n, T::zeroed());
                for along in stretches(depth, BLOCK_DEPTH) {
                    let [a_depth, b_depth] = [A, B].map(|matrix| addresses(depth, matrix, along.clone()));
                    gather(a, &a_rows, &a_depth, left);
                    gather(b, &b_depth, &b_columns, right);
                    let (k, one, sums) = (a_depth.len(), T::from_i64(1), sums.as_mut_ptr());
                    let (left, right, wide, deep) = (left.as_ptr(), right.as_ptr(), n as isize, k as isize);
                    // SAFETY: the three blocks are separate vectors of just these sizes.
                    unsafe { gemm(m, k, n, one, left, deep, 1, right, wide, 1, one, sums, wide, 1) }
                }
                for (&row, sums) in c_rows.iter().zip(sums.chunks(n)) {
                    for (&column, &sum) in c_columns.iter().zip(sums) {
                        c[row + column] = if accumulate { c[row + column].plus(sum) } else { sum };
                    }
                }
            }
        }
    }
}

fn stretches(axis: &Axis, longest: usize) -> impl Iterator<Item = Range<u64>> {
    let count = axis.count();
    (0..count).step_by(longest).map(move |start| start..count.min(start + longest as u64))
}

/// Where some of an axis's indices lie in a matrix.
fn addresses(axis: &Axis, matrix: usize, mut indices: Range<u64>) -> Vec<usize> {
    let (length, step) = (axis.0.last().map_or(1, |dim| dim.size), axis.stride(matrix));
    let mut addresses = Vec::with_capacity((indices.end - indices.start) as usize);
    while !indices.is_empty() {
        let (mut first, mut rest) = (0, indices.start);
        for dim in axis.0.iter().rev() {
            (first, rest) = (first + rest % dim.size * dim.strides[matrix], rest / dim.size);
        }
        let run = (length - indices.start % length).min(indices.end - indices.start);
        addresses.extend((0..run).map(|at| (first + at * step) as usize));
        indices.start += run;
    }
    addresses
}

fn gather<T: Copy>(source: &[T], rows: &[usize], columns: &[usize], block: &mut Vec<T>) {
    block.clear();
    for &row in rows {
        let source = &source[row..];
        block.extend(columns.iter().map(|&column| source[column]));
    }
}
