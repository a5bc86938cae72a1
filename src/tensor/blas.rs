//! Matrix products, and what cuBLAS allocates for them.

use super::launch::launch;
use super::{Result, Tensor, session};
use crate::compute::Work;
use crate::memory::Library;

impl Tensor {
    /// Overwrites this `[batch, m, n]` or `[m, n]` tensor with a product, or adds the product to it.
    pub fn assign_product(&self, a: &Tensor, b: &Tensor, accumulate: bool) -> Result<()> {
        let [output, a, b] =
            [self, a, b].map(|tensor| if tensor.rank() == 2 { tensor.unsqueeze(0) } else { tensor.clone() });
        if self.dtype().is_complex() {
            return output.assign_complex_product(&a, &b, accumulate);
        }
        let shape = [output.shape[0], output.shape[1], output.shape[2], a.shape[2]];
        let batched = |tensor: &Tensor| tensor.strides_over(&[shape[0], tensor.shape[1], tensor.shape[2]]);
        let (inputs, outputs) = ([(&a, batched(&a)), (&b, batched(&b))], [(&output, output.strides.clone())]);
        if self.dtype().is_float() {
            launch(&shape, &inputs, &outputs, accumulate, || Work::MatMul { ranks: [1; 3], accumulate })?;
            return if self.dtype().is_half() { self.copy_from(self) } else { Ok(()) };
        }
        let sums =
            super::reduce::fold(crate::compute::Fold::Sum, &[&a.unsqueeze(3), &b.unsqueeze(1)], &[2], |x| x[0] * x[1])?;
        let sums = sums.squeeze(&[2]);
        if accumulate { output.assign(&[&output, &sums], |x| x[0] + x[1]) } else { output.copy_from(&sums) }
    }

    /// Whether cuBLAS can read the last two dimensions where they lie.
    fn suits_blas(&self) -> bool {
        let (&[.., rows, columns], &[.., down, across]) = (&self.shape[..], &self.strides[..]) else { return true };
        // It conjugates only while it transposes.
        if self.is_lazily_signed() && (across == 1 || !self.dtype().is_complex()) {
            return false;
        }
        (self.rank() == 2 && self.is_dense())
            || (across == 1 && (down >= columns.max(1) || rows == 1))
            || (down == 1 && (across >= rows.max(1) || columns == 1))
    }
}

/// Allocates what follows the output in a cuBLAS call: copies of operands in awkward layouts, which
/// last as long as the result, and the workspaces. `fused_bias` is cuBLASLt's path.
pub fn enter(a: &Tensor, b: &Tensor, fused_bias: bool) -> Result<Vec<Tensor>> {
    note_operands(a, b);
    if !a.device().is_cuda() || a.numel() == 0 || b.numel() == 0 {
        return Ok(Vec::new());
    }
    // cuBLAS is column-major, so it gets the second operand first.
    let copies =
        [b, a].into_iter().filter(|t| !t.suits_blas()).map(|t| t.new_empty(&t.shape)).collect::<Result<_>>()?;
    let session = session::current();
    session.use_library(a.device(), Library::Cublas)?;
    if fused_bias && !a.dtype().is_complex() {
        session.use_library(a.device(), Library::CublasLt)?;
    }
    Ok(copies)
}

/// For a kernel that calls cuBLAS on operands of its own.
pub fn take_workspace(on: &Tensor) -> Result<()> {
    session::current().use_library(on.device(), Library::Cublas)
}

/// Tells the search for steps that a layer has run.
pub fn note_operands(a: &Tensor, b: &Tensor) {
    let session = session::current();
    [a, b].iter().for_each(|operand| session.activity.borrow_mut().note_operand(operand.storage.serial()));
}
