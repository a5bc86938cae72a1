//! The real allocator of the command and the page's engine. The interpreter makes and drops millions of small objects, and
//! the systems' allocators take a fifth of its time over them.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr::null_mut;

/// The step between sizes, and the alignment of every block.
const GRAIN: usize = 16;
const SIZES: usize = 32;
const SLAB: Layout = Layout::new::<[u128; 4096]>();

/// Each free block starts with the address of the next of its size.
struct Pool {
    free: [Cell<*mut u8>; SIZES],
    /// What is left of the newest slab.
    rest: Cell<(*mut u8, usize)>,
}

thread_local! {
    static POOL: Pool = const { Pool { free: [const { Cell::new(null_mut()) }; SIZES], rest: Cell::new((null_mut(), 0)) } };
}

/// Keeps a list of free blocks for each small size and thread. Their memory never goes back to the system.
pub struct Pooled;

#[inline]
fn class(size: usize, align: usize) -> Option<usize> {
    (size <= SIZES * GRAIN && align <= GRAIN).then(|| (size - 1) / GRAIN)
}

impl Pool {
    #[cold]
    fn carve(&self, size: usize) -> *mut u8 {
        // SAFETY: a slab's size is not zero.
        let new = || (unsafe { System.alloc(SLAB) }, SLAB.size());
        let (start, left) = Some(self.rest.get()).filter(|(_, left)| *left >= size).unwrap_or_else(new);
        if !start.is_null() {
            self.rest.set((start.wrapping_add(size), left - size));
        }
        start
    }
}

// SAFETY: a layout has the same class when it is freed as when it was allocated, and a block is at least as large and as
// aligned as any layout of its class. Slabs are never freed, so a block may join the list of whichever thread frees it.
unsafe impl GlobalAlloc for Pooled {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let Some(class) = class(layout.size(), layout.align()) else { return unsafe { System.alloc(layout) } };
        POOL.with(|pool| match pool.free[class].get() {
            block if block.is_null() => pool.carve((class + 1) * GRAIN),
            block => pool.free[class].replace(unsafe { block.cast::<*mut u8>().read() }),
        })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        let Some(class) = class(layout.size(), layout.align()) else { return unsafe { System.dealloc(block, layout) } };
        POOL.with(|pool| unsafe { block.cast::<*mut u8>().write(pool.free[class].replace(block)) });
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        if class(layout.size(), layout.align()).is_none() {
            return unsafe { System.alloc_zeroed(layout) };
        }
        let block = unsafe { self.alloc(layout) };
        if !block.is_null() {
            unsafe { block.write_bytes(0, layout.size()) };
        }
        block
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        match (class(layout.size(), layout.align()), class(size, layout.align())) {
            (None, None) => unsafe { System.realloc(block, layout, size) },
            (old, new) if old == new => block,
            _ => unsafe {
                let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
                if !moved.is_null() {
                    moved.copy_from_nonoverlapping(block, layout.size().min(size));
                    self.dealloc(block, layout);
                }
                moved
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn blocks_are_aligned_and_keep_their_bytes(
            requests in proptest::collection::vec((1..700usize, 0..6u32, 1..700usize), 1..200),
        ) {
            let mut live = Vec::new();
            let bytes = |block: *mut u8, size| unsafe { std::slice::from_raw_parts_mut(block, size) };
            for (mark, (size, shift, resized)) in (1..=u8::MAX).zip(requests) {
                let layout = Layout::from_size_align(size, 1 << shift).unwrap();
                let block = unsafe { Pooled.alloc_zeroed(layout) };
                assert!(bytes(block, size).iter().all(|&byte| byte == 0));
                bytes(block, size).fill(mark);
                let block = unsafe { Pooled.realloc(block, layout, resized) };
                assert!(block.addr().is_multiple_of(layout.align()));
                assert!(bytes(block, size.min(resized)).iter().all(|&byte| byte == mark));
                bytes(block, resized).fill(mark);
                live.push((block, Layout::from_size_align(resized, layout.align()).unwrap(), mark));
            }
            for (block, layout, mark) in live {
                assert!(bytes(block, layout.size()).iter().all(|&byte| byte == mark));
                unsafe { Pooled.dealloc(block, layout) };
            }
        }
    }
}
