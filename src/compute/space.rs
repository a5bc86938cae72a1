//! The indices that a kernel visits, in as few dimensions as will do.

use super::View;

/// A number that is linear in the index: an address in a buffer, a coordinate, a position in a fold.
/// Its arithmetic wraps, since a view that is only read at a distance may lie outside its buffer.
#[derive(Clone, Copy)]
pub struct Track<'a> {
    pub offset: u64,
    /// Missing strides are zero.
    pub strides: &'a [u64],
}

impl<'a> From<&'a View> for Track<'a> {
    fn from(view: &'a View) -> Track<'a> {
        Track { offset: view.offset, strides: &view.strides }
    }
}

#[derive(Clone)]
pub struct Dim {
    pub size: u64,
    /// One for each track.
    pub strides: Vec<u64>,
}

/// Dimensions of size one are left out, so a single element has none.
pub struct Space {
    /// Outermost first.
    pub dims: Vec<Dim>,
    pub offsets: Vec<u64>,
}

impl Space {
    pub fn new<'a>(shape: &[u64], tracks: impl Iterator<Item = Track<'a>> + Clone) -> Space {
        let strides = |dim: usize| tracks.clone().map(|track| track.strides.get(dim).copied().unwrap_or(0)).collect();
        let sized = shape.iter().enumerate().filter(|&(_, &size)| size != 1);
        Space {
            dims: sized.map(|(dim, &size)| Dim { size, strides: strides(dim) }).collect(),
            offsets: tracks.map(|track| track.offset).collect(),
        }
    }

    /// Reorders the dimensions so that a track goes through memory in order.
    pub fn following(mut self, track: usize) -> Space {
        self.dims.sort_by_key(|dim| std::cmp::Reverse(dim.strides[track].wrapping_sub(1)));
        self
    }

    /// Joins neighbouring dimensions that every track crosses as if they were one.
    pub fn coalesced(mut self) -> Space {
        self.dims.dedup_by(|inner, outer| {
            let joins = inner.strides.iter().zip(&outer.strides).all(|(i, o)| i.wrapping_mul(inner.size) == *o);
            if joins {
                outer.size = outer.size.saturating_mul(inner.size);
                std::mem::swap(&mut outer.strides, &mut inner.strides);
            }
            joins
        });
        self
    }
}

/// The number of indices, saturating.
pub fn count(shape: &[u64]) -> u64 {
    shape.iter().fold(1, |count, &size| count.saturating_mul(size))
}

pub fn row_major(shape: &[u64]) -> Vec<u64> {
    (1..=shape.len()).map(|dim| count(&shape[dim..])).collect()
}

impl View {
    /// The addresses from the first element to the last, saturating.
    pub(super) fn span(&self, shape: &[u64]) -> std::ops::Range<u64> {
        if shape.contains(&0) {
            return 0..0;
        }
        let reach = shape.iter().zip(&self.strides).map(|(size, stride)| (size - 1).saturating_mul(*stride));
        self.offset..reach.fold(self.offset, u64::saturating_add).saturating_add(1)
    }

    pub(super) fn matches(&self, other: &View, shape: &[u64]) -> bool {
        let strides = self.strides.iter().zip(&other.strides);
        self.offset == other.offset && shape.iter().zip(strides).all(|(&size, (a, b))| size == 1 || a == b)
    }
}

/// True only if no two indices share an address: each stride steps past all that the smaller ones reach.
pub fn is_injective(shape: &[u64], strides: &[u64]) -> bool {
    let dims = || shape.iter().zip(strides).enumerate().filter(|(_, (size, _))| **size > 1);
    dims().all(|(dim, (_, stride))| {
        let smaller = dims().filter(|&(other, (_, step))| other != dim && step <= stride);
        *stride > smaller.map(|(_, (size, step))| (size - 1).saturating_mul(*step)).fold(0, u64::saturating_add)
    })
}
