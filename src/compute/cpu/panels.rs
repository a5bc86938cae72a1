//! The product of `float32` matrices in WebAssembly. The tile of `matrixmultiply` takes all 16 vector registers of an
//! x86 processor and spills, while this one takes 8.
//!
//! The engine is built with little inlining, so the inner loops call no `array::map` or other sizeable helper.

use std::arch::wasm32::{f32x4, f32x4_add, f32x4_mul, f32x4_splat, i32x4_shuffle, v128, v128_load, v128_store};
use std::cell::RefCell;
use std::ptr::read_volatile;

/// A tile of the result.
const ROWS: usize = 4;
const COLUMNS: usize = 8;
/// How much of each factor is packed at once.
const DEPTH: usize = 256;
const MOST_ROWS: usize = 128;
const MOST_COLUMNS: usize = 512;

thread_local! {
    static PANELS: RefCell<[Vec<v128>; 2]> = const { RefCell::new([Vec::new(), Vec::new()]) };
}

/// The rows of A or the columns of B.
#[derive(Clone, Copy)]
struct Lines {
    start: *const f32,
    stride: isize,
    k_stride: isize,
}

impl Lines {
    fn at(self, line: usize, k: usize) -> *const f32 {
        self.start.wrapping_offset(line as isize * self.stride + k as isize * self.k_stride)
    }
}

/// As `matrixmultiply::sgemm`, where `alpha` is 1 and `beta` is 0 or 1.
///
/// # Safety
/// Each matrix lies in memory that may be read, and C's elements are distinct, writable and apart from the factors.
#[expect(clippy::too_many_arguments, reason = "it stands in for a function of this signature")]
pub unsafe fn sgemm(
    m: usize,
    k: usize,
    n: usize,
    _alpha: f32,
    a: *const f32,
    a_row: isize,
    a_column: isize,
    b: *const f32,
    b_row: isize,
    b_column: isize,
    beta: f32,
    c: *mut f32,
    c_row: isize,
    c_column: isize,
) {
    let (a, b) =
        (Lines { start: a, stride: a_row, k_stride: a_column }, Lines { start: b, stride: b_column, k_stride: b_row });
    // Tiles are stored by rows, so a column-major result is computed as its transpose.
    let (m, n, a, b, down, across) =
        if c_row == 1 && c_column > 1 { (n, m, b, a, c_column, c_row) } else { (m, n, a, b, c_row, c_column) };
    PANELS.with_borrow_mut(|[left, right]| {
        for column in (0..n).step_by(MOST_COLUMNS) {
            for first in (0..k.max(1)).step_by(DEPTH) {
                let (width, depth) = (MOST_COLUMNS.min(n - column), DEPTH.min(k - first));
                let adds = first > 0 || beta != 0.0;
                // SAFETY: these columns and this depth lie within B.
                unsafe { pack::<COLUMNS>(Lines { start: b.at(column, first), ..b }, width, depth, right) };
                for row in (0..m).step_by(MOST_ROWS) {
                    let height = MOST_ROWS.min(m - row);
                    // SAFETY: these rows and this depth lie within A.
                    unsafe { pack::<ROWS>(Lines { start: a.at(row, first), ..a }, height, depth, left) };
                    for j in (0..width).step_by(COLUMNS) {
                        for i in (0..height).step_by(ROWS) {
                            let sums = tile(&left[i / 4 * depth..][..depth], &right[j / 4 * depth..][..2 * depth]);
                            let corner = c.wrapping_offset((row + i) as isize * down + (column + j) as isize * across);
                            // SAFETY: so many rows and columns of C are left from this corner.
                            unsafe { store(sums, corner, [down, across], [height - i, width - j], adds) };
                        }
                    }
                }
            }
        }
    });
}

/// Lays lines out in panels of `WIDTH`, each with its numbers for one k side by side. Past the edge, the last line repeats.
unsafe fn pack<const WIDTH: usize>(lines: Lines, count: usize, depth: usize, panels: &mut Vec<v128>) {
    panels.resize(panels.len().max(count.next_multiple_of(WIDTH) / 4 * depth), f32x4_splat(0.0));
    for line in (0..count.next_multiple_of(WIDTH)).step_by(4) {
        let quad = panels.as_mut_ptr().wrapping_add((line / WIDTH * WIDTH * depth + line % WIDTH) / 4);
        let source = |at: usize| lines.at((line + at).min(count - 1), 0);
        let (a, b, c, d) = (source(0), source(1), source(2), source(3));
        let mut done = 0;
        // SAFETY: only the caller's lines are read, to their depth, and `panels` has room for each quad at every k.
        unsafe {
            let put = |k: usize, numbers: v128| quad.add(k * (WIDTH / 4)).write(numbers);
            while lines.stride == 1 && line + 4 <= count && done < depth {
                put(done, v128_load(a.offset(done as isize * lines.k_stride).cast()));
                done += 1;
            }
            while lines.k_stride == 1 && done + 4 <= depth {
                let load = |line: *const f32| v128_load(line.add(done).cast());
                // Interleaving four vectors twice transposes them.
                let transposed = interleaved(interleaved([load(a), load(b), load(c), load(d)]));
                for (at, &numbers) in transposed.iter().enumerate() {
                    put(done + at, numbers);
                }
                done += 4;
            }
            for k in done..depth {
                let at = k as isize * lines.k_stride;
                put(k, f32x4(*a.offset(at), *b.offset(at), *c.offset(at), *d.offset(at)));
            }
        }
    }
}

#[inline(always)]
fn interleaved([a, b, c, d]: [v128; 4]) -> [v128; 4] {
    let (low, high) = (i32x4_shuffle::<0, 4, 1, 5>, i32x4_shuffle::<2, 6, 3, 7>);
    [low(a, c), high(a, c), low(b, d), high(b, d)]
}

#[inline(always)]
fn tile(left: &[v128], right: &[v128]) -> [[v128; 2]; ROWS] {
    let mut sums = [[f32x4_splat(0.0); 2]; ROWS];
    for (xs, ys) in left.iter().zip(right.as_chunks::<2>().0) {
        // SAFETY: these read within `xs` and `ys`. Volatile loads keep their order, which V8 runs a little faster.
        unsafe {
            let (near, far) = (read_volatile(&ys[0]), read_volatile(&ys[1]));
            for (at, row) in sums.iter_mut().enumerate() {
                let x = f32x4_splat(read_volatile(std::ptr::from_ref(xs).cast::<f32>().add(at)));
                *row = [f32x4_add(row[0], f32x4_mul(x, near)), f32x4_add(row[1], f32x4_mul(x, far))];
            }
        }
    }
    sums
}

/// Stores or adds as much of a tile as lies within `height` and `width`.
#[inline(always)]
unsafe fn store(
    sums: [[v128; 2]; ROWS],
    corner: *mut f32,
    [down, across]: [isize; 2],
    [height, width]: [usize; 2],
    adds: bool,
) {
    for (i, row) in sums.iter().enumerate().take(height) {
        let start = corner.wrapping_offset(i as isize * down);
        // SAFETY: the caller vouches for these elements, and a row is `COLUMNS` floats.
        unsafe {
            if across == 1 && width >= COLUMNS {
                for (half, &sum) in row.iter().enumerate() {
                    let at = start.add(4 * half).cast();
                    v128_store(at, if adds { f32x4_add(v128_load(at), sum) } else { sum });
                }
                continue;
            }
            for j in 0..width.min(COLUMNS) {
                let (at, sum) = (start.offset(j as isize * across), *row.as_ptr().cast::<f32>().add(j));
                *at = if adds { *at + sum } else { sum };
            }
        }
    }
}
