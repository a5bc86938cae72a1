//! Work on whole rows of the last dimension: running folds and sorts.

use super::number::Number;
use super::{pack, unpack};
use crate::compute::buffer::zeros;
use crate::compute::{Error, Fold, View};

fn row_length(shape: &[u64]) -> usize {
    shape.last().map_or(1, |&length| length as usize)
}

pub fn scan<T: Number>(shape: &[u64], input: &View, output: &View, fold: Fold) -> Result<(), Error> {
    let op = match fold {
        Fold::Sum => T::plus,
        Fold::Product => T::times,
        Fold::Max | Fold::ArgMax => T::greater,
        Fold::Min | Fold::ArgMin => T::lesser,
    };
    let mut values = pack::<T>(input, shape)?;
    for row in values.chunks_mut(row_length(shape)) {
        for at in 1..row.len() {
            row[at] = op(row[at - 1], row[at]);
        }
    }
    unpack(&values, output, shape);
    Ok(())
}

pub fn arg_sort<T: Number>(shape: &[u64], input: &View, output: &View, descending: bool) -> Result<(), Error> {
    let values = pack::<T>(input, shape)?;
    let mut positions = zeros::<i64>(values.len() as u64)?;
    for (row, positions) in values.chunks(row_length(shape)).zip(positions.chunks_mut(row_length(shape))) {
        positions.iter_mut().zip(0..).for_each(|(position, at)| *position = at);
        positions.sort_unstable_by(|&i, &j| {
            let (a, b) = (row[i as usize], row[j as usize]);
            let order = a.partial_cmp(&b).unwrap_or_else(|| a.is_nan().cmp(&b.is_nan()));
            if descending { order.reverse() } else { order }.then(i.cmp(&j))
        });
    }
    unpack(&positions, output, shape);
    Ok(())
}
