//! Batched matrix products, by `matrixmultiply`.

use super::{pack, unpack};
use crate::compute::plan::Plan;
use crate::compute::space::row_major;
use crate::compute::{Error, Values, View};

/// `C = alpha A B + beta C`: the sizes m, k and n, then each matrix with its row and column strides.
type Gemm<T> =
    unsafe fn(usize, usize, usize, T, *const T, isize, isize, *const T, isize, isize, T, *mut T, isize, isize);

pub fn run(plan: &Plan, inputs: &[View], accumulate: bool) -> Result<(), Error> {
    let (shape, views) = (&plan.kernel.shape, [&inputs[0], &inputs[1], &plan.kernel.outputs[0]]);
    let layouts = views.map(|view| (view.offset, &view.strides[..]));
    match (&*views[0].buffer.host(), &*views[1].buffer.host(), &mut *views[2].buffer.host_mut()) {
        (Values::F32(a), Values::F32(b), Values::F32(c)) => {
            multiply(matrixmultiply::sgemm, shape, (a, b, c), layouts, accumulate);
            return Ok(());
        }
        (Values::F64(a), Values::F64(b), Values::F64(c)) => {
            multiply(matrixmultiply::dgemm, shape, (a, b, c), layouts, accumulate);
            return Ok(());
        }
        _ => {}
    }
    // Mixed element types go through packed doubles.
    let shapes = [plan.input_shape(0), plan.input_shape(1), plan.output_shape().into()];
    let [a, b, c] = [0, 1, 2].map(|index| pack::<f64>(views[index], &shapes[index]));
    let (mut strides, mut c) = (shapes.each_ref().map(|shape| row_major(shape)), c?);
    let mut written = shapes[2].to_vec();
    if views[2].strides[0] == 0 {
        (strides[2][0], written[0]) = (0, 1);
    }
    let layouts = strides.each_ref().map(|strides| (0, &strides[..]));
    multiply(matrixmultiply::dgemm, shape, (&a?, &b?, &mut c), layouts, accumulate);
    unpack(&c, views[2], &written);
    Ok(())
}

fn multiply<T: From<u8>>(
    gemm: Gemm<T>,
    shape: &[u64],
    (a, b, c): (&[T], &[T], &mut [T]),
    layouts: [(u64, &[u64]); 3],
    accumulate: bool,
) {
    let [m, n, k] = [1, 2, 3].map(|dim| shape[dim] as usize);
    let [[a_row, a_column], [b_row, b_column], [c_row, c_column]] =
        layouts.map(|(_, strides)| [strides[1] as isize, strides[2] as isize]);
    for batch in 0..shape[0] {
        let [i, j, l] = layouts.map(|(offset, strides)| offset.wrapping_add(batch.wrapping_mul(strides[0])) as usize);
        let (a, b, c) = (a.as_ptr().wrapping_add(i), b.as_ptr().wrapping_add(j), c.as_mut_ptr().wrapping_add(l));
        let (alpha, beta) = (T::from(1), T::from(accumulate.into()));
        // SAFETY: `Plan::new` checked that each view lies inside its buffer and that no two elements of one product
        // share an address. The slices' borrows keep the output apart from the inputs, which are unread if k is 0.
        unsafe { gemm(m, k, n, alpha, a, a_row, a_column, b, b_row, b_column, beta, c, c_row, c_column) }
    }
}
