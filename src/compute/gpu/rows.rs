//! Running folds and sorts, each as a series of maps. Every round has the same formula, and so the same pipeline.

use super::{Gpu, Refusal, temporary};
use crate::compute::{Elem, Expr, Fold, Formula, Kernel, View, Work, coordinate, input, input_at};

impl Gpu {
    fn map_to_new(
        &self,
        shape: &[u64],
        inputs: Vec<View>,
        elem: Elem,
        value: impl FnOnce() -> Expr,
    ) -> Result<View, Refusal> {
        let output = temporary(elem, shape);
        self.stage(shape, inputs, &output, Work::Map(Formula::record(|| [value()])))?;
        Ok(output)
    }

    fn deliver(&self, kernel: &Kernel, result: View) -> Result<(), Refusal> {
        self.stage(&kernel.shape, vec![result], &kernel.outputs[0], Work::Map(Formula::record(|| [input(0)])))
    }

    /// Hillis and Steele's scan: each round doubles the stretch that an element has folded.
    pub(super) fn scan(&self, kernel: &Kernel, fold: Fold) -> Result<(), Refusal> {
        let (shape, mut values) = (&kernel.shape, kernel.inputs[0].clone());
        let elem = if values.buffer.elem().is_float() { Elem::F32 } else { Elem::I64 };
        let length = shape.last().copied().unwrap_or(1);
        for reach in (0..).map(|round| 1u64 << round).take_while(|&reach| reach < length) {
            let last = shape.len() - 1;
            let back = -((reach * values.strides[last]) as i64);
            values = self.map_to_new(shape, vec![values], elem, || {
                let (earlier, own) = (input_at(0, back.into()), input(0));
                let folded = match fold {
                    Fold::Sum => earlier + own,
                    Fold::Product => earlier * own,
                    Fold::Max | Fold::ArgMax => earlier.max(own),
                    Fold::Min | Fold::ArgMin => earlier.min(own),
                };
                coordinate(last).lt(reach).select(own, folded)
            })?;
        }
        self.deliver(kernel, values)
    }

    /// A bitonic sort of positions, in the form whose every comparison puts the earlier one first.
    /// That needs no padding: a partner past the end of the row would stay where it is.
    pub(super) fn arg_sort(&self, kernel: &Kernel, descending: bool) -> Result<(), Refusal> {
        let (shape, mut rows) = (&kernel.shape, kernel.inputs[0].clone());
        let Some(last) = shape.len().checked_sub(1) else {
            return self.deliver(kernel, temporary(Elem::I64, shape));
        };
        let (length, stride) = (shape[last], std::mem::take(&mut rows.strides[last]));
        let mut positions = self.map_to_new(shape, Vec::new(), Elem::I64, || coordinate(last))?;
        for merge in 1..=length.next_power_of_two().ilog2() {
            for mask in [(1u64 << merge) - 1].into_iter().chain((0..merge - 1).rev().map(|bit| 1 << bit)) {
                positions = self.map_to_new(shape, vec![positions, rows.clone()], Elem::I64, || {
                    let (here, there) = (coordinate(last), coordinate(last) ^ mask);
                    let (own, other) = (input(0), input_at(0, there - here));
                    let (a, b) = (input_at(1, own * stride), input_at(1, other * stride));
                    let (a, b) = if descending { (b, a) } else { (a, b) };
                    let less = |a: Expr, b: Expr| a.lt(b) | b.is_nan().gt(a.is_nan());
                    let own_is_first = less(a, b) | own.lt(other).gt(less(b, a));
                    (there.ge(length) | own_is_first.equals(here.lt(there))).select(own, other)
                })?;
            }
        }
        self.deliver(kernel, positions)
    }
}
