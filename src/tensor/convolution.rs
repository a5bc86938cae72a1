//! The values of a convolution: matrix products that read the windows where they lie, so nothing is unfolded.
//!
//! An image is `[N, C, ...]`, a kernel `[O, C / groups, ...]` and the features `[N, O, ...]`. Each method writes one of
//! them, which must be new, from the other two.

use super::launch::launch;
use super::{Result, Tensor};
use crate::compute::{Expr, Work};

/// How a kernel moves over an image, along each axis of space.
pub struct Sliding {
    pub stride: Vec<u64>,
    pub padding: Vec<u64>,
    pub dilation: Vec<u64>,
    pub groups: u64,
}

/// Evenly spaced indices along one axis.
#[derive(Clone, Copy)]
struct Run {
    first: u64,
    count: u64,
    step: u64,
}

/// Along one axis, the pixels that the same taps reach. With a stride of 2, those are the even ones or the odd ones.
#[derive(Clone, Copy)]
struct Phase {
    pixels: Run,
    /// In the mirrored kernel.
    taps: Run,
    /// The feature under the first tap at the first pixel, which may lie before the edge. The next pixel has the next one.
    feature: i64,
    /// The features from one tap to the next.
    gap: u64,
}

impl Sliding {
    pub fn find_features(&self, image: &Tensor, kernel: &Tensor, features: &Tensor) -> Result<()> {
        let windows = self.windows(image, kernel, features)?;
        multiply(&self.by_channel(features), &self.grouped(kernel), &windows)
    }

    pub fn find_kernel(&self, image: &Tensor, kernel: &Tensor, features: &Tensor) -> Result<()> {
        let taps = Vec::from_iter(1..kernel.rank());
        let windows = self.windows(image, kernel, features)?.with_last(&taps);
        multiply(&self.grouped(kernel), &self.by_channel(features), &windows)
    }

    /// Each phase of the image is a convolution of the features with some taps of the mirrored kernel. Pixels that no
    /// tap reaches stay zero.
    pub fn find_image(&self, image: &Tensor, kernel: &Tensor, features: &Tensor) -> Result<()> {
        let axes = Vec::from_iter(
            (2..image.rank()).map(|dim| self.phases(dim - 2, image.shape[dim], kernel.shape[dim], features.shape[dim])),
        );
        let margins = Vec::from_iter(axes.iter().zip(&features.shape[2..]).map(|(phases, &size)| {
            let before = phases.iter().map(|phase| -phase.feature).fold(0, i64::max);
            let ends = phases.iter().map(|it| it.feature + (it.pixels.count + (it.taps.count - 1) * it.gap) as i64);
            [before, ends.fold(size as i64, i64::max) - size as i64].map(|margin| margin as u64)
        }));
        let (canvas, mirrored) = (self.by_channel(&padded(features, &margins)?), mirrored(kernel)?);
        let (image, mirrored) = (self.by_channel(image), self.grouped(&mirrored).transpose(1, 2));
        let combinations = axes.iter().fold(vec![Vec::new()], |chosen: Vec<Vec<Phase>>, phases| {
            chosen.iter().flat_map(|chosen| phases.iter().map(move |&phase| [&chosen[..], &[phase]].concat())).collect()
        });
        combinations.iter().try_for_each(|phases| {
            let runs = phases.iter().zip(&margins).map(|(phase, [before, _])| {
                let first = before.wrapping_add_signed(phase.feature);
                [Run { first: 0, step: phase.gap, ..phase.taps }, Run { first, step: 1, ..phase.pixels }]
            });
            let pixels = sliced(&image, phases.iter().map(|phase| phase.pixels));
            multiply(&pixels, &sliced(&mirrored, phases.iter().map(|phase| phase.taps)), &windows(&canvas, runs))
        })
    }

    /// Tap `t` carries feature `f` to the pixel `f stride + t dilation - padding`.
    fn phases(&self, axis: usize, pixels: u64, taps: u64, features: u64) -> Vec<Phase> {
        let dilation = if taps == 1 { 1 } else { self.dilation[axis] };
        // With one feature any stride will do, and this one spends no work on zeros.
        let stride = if features == 1 { (taps - 1) * dilation + 1 } else { self.stride[axis] };
        let common = greatest_common_divisor(stride, dilation);
        let (period, gap) = (stride / common, dilation / common);
        let phase = |tap: u64| {
            let count = (taps - tap).div_ceil(period);
            let (reach, origin) = ((count - 1) * gap, (tap * dilation) as i64 - self.padding[axis] as i64);
            let strides_to = |pixel: u64| ((pixel as i64 - origin).max(0) as u64).div_ceil(stride);
            let (first, end) = (strides_to(0), strides_to(pixels).min(features + reach));
            (first < end).then(|| Phase {
                pixels: Run { first: (first * stride).wrapping_add_signed(origin), count: end - first, step: stride },
                taps: Run { first: taps - 1 - tap - (count - 1) * period, count, step: period },
                feature: first as i64 - reach as i64,
                gap,
            })
        };
        (0..period.min(taps)).filter_map(phase).collect()
    }

    /// Every window of the image, as `[groups, C / groups, taps..., N, features...]`.
    fn windows(&self, image: &Tensor, kernel: &Tensor, features: &Tensor) -> Result<Tensor> {
        let runs = (0..self.stride.len()).map(|axis| {
            let taps = Run { first: 0, count: kernel.shape[axis + 2], step: self.dilation[axis] };
            [taps, Run { first: 0, count: features.shape[axis + 2], step: self.stride[axis] }]
        });
        let margins = runs.clone().zip(&self.padding).zip(&image.shape[2..]).map(|((runs, &before), size)| {
            let reach = 1 + runs.iter().map(|run| (run.count - 1) * run.step).sum::<u64>();
            [before, reach.saturating_sub(before + size)]
        });
        Ok(windows(&self.by_channel(&padded(image, &Vec::from_iter(margins))?), runs))
    }

    /// With the first dimension split into groups.
    fn grouped(&self, tensor: &Tensor) -> Tensor {
        let size = tensor.shape[0] / self.groups;
        let shape = [&[self.groups, size], &tensor.shape[1..]].concat();
        tensor.as_strided(shape, [&[size * tensor.strides[0]], &tensor.strides[..]].concat(), tensor.offset)
    }

    /// An image or features as `[groups, channels, N, ...]`.
    fn by_channel(&self, tensor: &Tensor) -> Tensor {
        self.grouped(&tensor.transpose(0, 1))
    }
}

fn greatest_common_divisor(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}

/// With so many zeros before and after it along each axis of space.
fn padded(tensor: &Tensor, margins: &[[u64; 2]]) -> Result<Tensor> {
    if margins.iter().all(|margins| *margins == [0, 0]) {
        return Ok(tensor.clone());
    }
    let mut shape = tensor.shape.clone();
    shape[2..].iter_mut().zip(margins).for_each(|(size, [before, after])| *size += before + after);
    let canvas = tensor.scratch(&shape, tensor.dtype());
    let inner = (2..).zip(margins).fold(canvas.clone(), |view, (dim, it)| view.narrow(dim, it[0], tensor.shape[dim]));
    inner.copy_from(tensor).map(|()| canvas)
}

fn mirrored(kernel: &Tensor) -> Result<Tensor> {
    let copy = kernel.scratch(&kernel.shape, kernel.dtype());
    copy.generate(&[kernel], |at| {
        let index =
            |dim: usize| if dim < 2 { at.index[dim] } else { Expr::from(kernel.shape[dim] - 1) - at.index[dim] };
        at.read(0, &Vec::from_iter((0..kernel.rank()).map(index)))
    })?;
    Ok(copy)
}

/// Takes a run of each dimension after the third.
fn sliced(tensor: &Tensor, runs: impl Iterator<Item = Run>) -> Tensor {
    (3..).zip(runs).fold(tensor.clone(), |view, (dim, run)| view.slice(dim, run.first, run.count, run.step))
}

/// Views `[groups, C, N, ...]` as `[groups, C, taps..., N, places...]`, given the taps and the places of each axis.
fn windows(tensor: &Tensor, runs: impl Iterator<Item = [Run; 2]> + Clone) -> Tensor {
    let [taps, places] = [0, 1].map(|side| sliced(tensor, runs.clone().map(|runs| runs[side])));
    let joined = |taps: &[u64], places: &[u64]| [&taps[..2], &taps[3..], &places[2..]].concat();
    tensor.as_strided(joined(&taps.shape, &places.shape), joined(&taps.strides, &places.strides), places.offset)
}

/// `[groups, m, n...]` from `[groups, m, k...]` and `[groups, k..., n...]`.
fn multiply(output: &Tensor, a: &Tensor, b: &Tensor) -> Result<()> {
    let (shape, ranks) = ([&output.shape[..], &a.shape[2..]].concat(), [1, output.rank() - 2, a.rank() - 2]);
    let [output, a, b] = [output, a, b].map(|tensor| (tensor, tensor.strides.clone()));
    launch(&shape, &[a, b], &[output], false, || Work::MatMul { ranks, accumulate: false })
}
