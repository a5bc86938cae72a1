//! `x[...]` and `x[...] = value`: views for integers and slices, then [`index`] for tensors.

use super::{copy_into, fill, index, index_put};
use crate::autograd::Variable;
use crate::tensor::{DType, Result, ensure, fail};

pub enum Subscript {
    Integer(i64),
    Slice { start: Option<i64>, stop: Option<i64>, step: Option<i64> },
    NewAxis,
    Ellipsis,
    Bool(bool),
    Tensor(Variable),
}

impl Subscript {
    /// How many of the indexed tensor's dimensions it uses up.
    fn width(&self) -> usize {
        match self {
            Subscript::Tensor(mask) if matches!(mask.dtype(), DType::Bool | DType::U8) => mask.rank(),
            Subscript::Integer(_) | Subscript::Slice { .. } | Subscript::Tensor(_) => 1,
            Subscript::NewAxis | Subscript::Ellipsis | Subscript::Bool(_) => 0,
        }
    }
}

/// Applies the subscripts that give views. Gives the view, and the tensors that remain to index it.
fn take_views(input: &Variable, subscripts: &[Subscript]) -> Result<(Variable, Vec<Option<Variable>>)> {
    if let (0, [Subscript::Integer(_)]) = (input.rank(), subscripts) {
        fail!(
            Index,
            "invalid index of a 0-dim tensor. Use `tensor.item()` in Python or `tensor.item<T>()` in C++ to convert a 0-dim tensor to a number"
        );
    }
    let used: usize = subscripts.iter().map(Subscript::width).sum();
    ensure!(used <= input.rank(), Index, "too many indices for tensor of dimension {}", input.rank());
    let (mut view, mut indices, mut axis, mut skipped) = (input.clone(), Vec::new(), 0, input.rank() - used);
    for (position, subscript) in subscripts.iter().enumerate() {
        let kept = match subscript {
            &Subscript::Integer(at) => {
                let size = view.size(axis) as i64;
                ensure!(
                    (-size..size).contains(&at),
                    Index,
                    "index {at} is out of bounds for dimension {position} with size {size}"
                );
                view = view.select(axis as i64, at)?;
                0
            }
            &Subscript::Slice { start, stop, step } => {
                let (size, step) = (view.size(axis) as i64, step.unwrap_or(1));
                ensure!(step > 0, Value, "step must be greater than zero");
                let clip = |bound: i64| if bound < 0 { (bound + size).max(0) } else { bound.min(size) } as u64;
                let (start, stop) = (clip(start.unwrap_or(0)), clip(stop.unwrap_or(size)));
                let count = stop.saturating_sub(start).div_ceil(step as u64);
                if count != size as u64 || subscripts.len() == 1 {
                    view = view.slice(axis, start, count, step as u64)?;
                }
                1
            }
            Subscript::NewAxis | Subscript::Bool(true) => {
                view = view.unsqueeze(axis as i64)?;
                1
            }
            Subscript::Bool(false) => {
                view = view.unsqueeze(axis as i64)?.slice(axis, 0, 0, 1)?;
                1
            }
            Subscript::Ellipsis => std::mem::take(&mut skipped),
            Subscript::Tensor(tensor) => {
                indices.push(Some(tensor.clone()));
                axis += subscript.width();
                0
            }
        };
        axis += kept;
        indices.extend(std::iter::repeat_n(None, kept));
    }
    while indices.last().is_some_and(Option::is_none) {
        indices.pop();
    }
    Ok((view, indices))
}

pub fn get_item(input: &Variable, subscripts: &[Subscript]) -> Result<Variable> {
    match take_views(input, subscripts)? {
        (view, indices) if !indices.is_empty() => index(&view, &indices),
        (view, _) if view.is(input) => view.alias(),
        (view, _) => Ok(view),
    }
}

pub fn set_item(input: &Variable, subscripts: &[Subscript], value: &Variable) -> Result<()> {
    let (view, indices) = take_views(input, subscripts)?;
    // As in NumPy, leading dimensions of size 1 in the value are dropped.
    let shape = value.shape();
    let ones = shape.iter().take_while(|&&size| size == 1).count();
    let value = if ones > 0 && shape != view.shape() { value.view(&shape[ones..])? } else { value.clone() };
    match value.tensor().literal {
        _ if !indices.is_empty() => index_put(&view, &indices, &value, false, true),
        Some(_) => fill("FillBackward3", &view, &value),
        None if value.shape() == view.shape() => copy_into(&view, &value),
        None if value.rank() == 0 && value.device() == view.device() => fill("FillBackward3", &view, &value),
        None => copy_into(&view, &value.expand(&view.shape())?),
    }
    .map(drop)
}
