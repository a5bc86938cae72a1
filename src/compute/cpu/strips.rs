//! Cuts a space into strips that fit the cache, and moves a strip between a buffer and a register.
//!
//! A strip is some whole trailing dimensions and a stretch of the one before them. Every strip has the same form,
//! so where a track's elements lie within one is worked out once, however short the rows are.

use std::any::TypeId;

use super::number::Number;
use crate::compute::space::{Dim, Space};

const STRIP: u64 = 512;
/// Below this, a table of addresses is faster than a loop for each run.
const SHORTEST_RUN: u64 = 8;

/// Where a track's elements lie, from the first of the strip.
pub enum Pattern {
    /// Runs of evenly spaced elements. The first starts at zero.
    Runs {
        length: usize,
        step: u64,
        later: Vec<u64>,
    },
    Table(Vec<u64>),
}

pub struct Strips {
    /// The dimensions that are stepped through between strips.
    outer: Vec<Dim>,
    offsets: Vec<u64>,
    /// The last of `outer` is a dimension cut into stretches; together they have so many elements.
    sweep: u64,
    pub width: usize,
    pub patterns: Vec<Pattern>,
}

impl Strips {
    pub fn new(space: Space) -> Strips {
        let Space { dims: mut outer, offsets } = space.coalesced();
        let (mut inner, mut width, mut sweep) = (Vec::new(), 1, 1);
        while let Some(dim) = outer.pop() {
            let taken = dim.size.min(STRIP / width);
            (sweep, width) = (width * dim.size, width * taken);
            if taken == 0 {
                return Strips { outer: Vec::new(), offsets, sweep: 0, width: 0, patterns: Vec::new() };
            }
            if taken < dim.size {
                let strides = dim.strides.iter().map(|stride| stride.wrapping_mul(taken)).collect();
                outer.push(Dim { size: dim.size.div_ceil(taken), strides });
                inner.push(Dim { size: taken, ..dim });
                break;
            }
            inner.push(dim);
        }
        let patterns = (0..offsets.len()).map(|track| Pattern::new(&inner, track)).collect();
        Strips { outer, offsets, sweep, width: width as usize, patterns }
    }

    /// Whether the track differs from one strip to another.
    pub fn moves(&self, track: usize) -> bool {
        self.outer.iter().any(|dim| dim.strides[track] != 0)
    }

    pub fn is_single(&self) -> bool {
        self.outer.is_empty()
    }

    /// Visits each strip in order, with each track's first address and the length. None is longer than the first.
    pub fn each(&self, visit: &mut dyn FnMut(&[u64], usize)) {
        if self.outer.is_empty() && self.width > 0 {
            return visit(&self.offsets, self.width);
        }
        if self.width == 0 || self.outer.iter().any(|dim| dim.size == 0) {
            return;
        }
        let (mut bases, mut index) = (self.offsets.clone(), vec![0; self.outer.len()]);
        'strips: loop {
            let done = index[index.len() - 1] * self.width as u64;
            visit(&bases, (self.sweep - done).min(self.width as u64) as usize);
            for (dim, at) in self.outer.iter().zip(&mut index).rev() {
                let next = if *at + 1 == dim.size { 0 } else { *at + 1 };
                for (base, stride) in bases.iter_mut().zip(&dim.strides) {
                    *base = base.wrapping_add(stride.wrapping_mul(next.wrapping_sub(*at)));
                }
                *at = next;
                if next != 0 {
                    continue 'strips;
                }
            }
            return;
        }
    }
}

impl Pattern {
    /// `dims` has the innermost first.
    fn new(dims: &[Dim], track: usize) -> Pattern {
        let step = dims.first().map_or(1, |dim| dim.strides[track]);
        let (mut length, mut rest) = (1, dims);
        while let [dim, others @ ..] = rest
            && (dim.size == 1 || dim.strides[track] == step.wrapping_mul(length))
        {
            (length, rest) = (length * dim.size, others);
        }
        let table = |dims: &[Dim]| {
            let mut table = Vec::with_capacity(dims.iter().map(|dim| dim.size as usize).product());
            table.push(0u64);
            for dim in dims {
                let block = table.len();
                for at in 0..block * (dim.size as usize - 1) {
                    table.push(table[at].wrapping_add(dim.strides[track]));
                }
            }
            table
        };
        match rest {
            [] => Pattern::Runs { length: length as usize, step, later: Vec::new() },
            _ if length < SHORTEST_RUN => Pattern::Table(table(dims)),
            _ => Pattern::Runs { length: length as usize, step, later: table(rest).split_off(1) },
        }
    }

    pub fn is_contiguous(&self) -> bool {
        matches!(self, Pattern::Runs { step: 1, later, .. } if later.is_empty())
    }

    /// Pairs each item with its address.
    #[inline(always)]
    pub fn zip<I: Iterator>(&self, base: u64, mut items: I, mut visit: impl FnMut(u64, I::Item)) {
        match self {
            Pattern::Table(table) => table.iter().zip(items).for_each(|(at, item)| visit(base.wrapping_add(*at), item)),
            Pattern::Runs { length, step, later } => {
                for mut address in starts(base, later) {
                    for item in items.by_ref().take(*length) {
                        visit(address, item);
                        address = address.wrapping_add(*step);
                    }
                }
            }
        }
    }

    pub fn load<S: Number, T: Number>(&self, base: u64, source: &[S], strip: &mut [T]) {
        match self {
            Pattern::Runs { length, step: step @ (0 | 1), later } => {
                for (run, start) in strip.chunks_mut(*length).zip(starts(base, later)) {
                    let source = &source[start as usize..];
                    if *step == 0 { run.fill(source[0].to()) } else { convert(source, run) }
                }
            }
            _ => self.zip(base, strip.iter_mut(), |address, value| *value = source[address as usize].to()),
        }
    }

    pub fn store<S: Number, T: Number>(&self, base: u64, strip: &[S], target: &mut [T]) {
        match self {
            Pattern::Runs { length, step: 1, later } => {
                for (run, start) in strip.chunks(*length).zip(starts(base, later)) {
                    convert(run, &mut target[start as usize..]);
                }
            }
            _ => self.zip(base, strip.iter(), |address, value| target[address as usize] = value.to()),
        }
    }
}

#[inline(always)]
pub fn starts(base: u64, later: &[u64]) -> impl Iterator<Item = u64> {
    std::iter::once(base).chain(later.iter().map(move |start| base.wrapping_add(*start)))
}

/// Copies as many elements as the shorter slice has.
#[inline]
pub fn convert<S: Number, T: Number>(source: &[S], target: &mut [T]) {
    let len = source.len().min(target.len());
    if TypeId::of::<S>() == TypeId::of::<T>() {
        target[..len].copy_from_slice(bytemuck::cast_slice(&source[..len]));
    } else {
        target.iter_mut().zip(source).for_each(|(target, source)| *target = source.to());
    }
}
