//! Ends the command when a script takes too long or too much real memory. In the page, its worker is ended instead.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::time::Duration;

use memgrad::compute::live_bytes;

use super::TROUBLE;

thread_local! {
    static LIMIT_MIB: Cell<Option<u32>> = const { Cell::new(None) };
    /// What this thread may still take, besides tensor values, which have a budget of their own.
    static ROOM: Cell<i64> = const { Cell::new(i64::MAX / 2) };
}

/// Limits the calling thread's memory, and the whole command's time.
pub fn impose(seconds: u32, mib: u32) {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    keep_arrays_apart();
    LIMIT_MIB.set(Some(mib));
    ROOM.set(i64::from(mib) << 20);
    std::thread::spawn(move || {
        std::thread::sleep(Duration::from_secs(seconds.into()));
        give_up(format_args!("the script was still running after {seconds} s. --time-limit gives it longer"));
    });
}

/// Left alone, glibc soon puts large arrays among small objects, where a leaking graph strands the freed ones.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn keep_arrays_apart() {
    const M_MMAP_THRESHOLD: i32 = -3;
    unsafe extern "C" {
        safe fn mallopt(option: i32, value: i32) -> i32;
    }
    mallopt(M_MMAP_THRESHOLD, 128 << 10);
}

fn give_up(reason: std::fmt::Arguments) -> ! {
    eprintln!("memgrad: {reason}.");
    std::process::exit(TROUBLE.into())
}

#[inline]
fn charge(bytes: i64) {
    ROOM.set(ROOM.get().saturating_sub(bytes));
    if ROOM.get() < 0
        && ROOM.get().unsigned_abs() > live_bytes()
        && let Some(mib) = LIMIT_MIB.take()
    {
        give_up(format_args!("the script needs more than {mib} MiB of real memory. --memory-limit gives it more"));
    }
}

struct Metered;

#[global_allocator]
static ALLOCATOR: Metered = Metered;

// SAFETY: every call goes to the system's allocator unchanged, and `charge` never unwinds.
unsafe impl GlobalAlloc for Metered {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        charge(layout.size() as i64);
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        charge(layout.size() as i64);
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        charge(size as i64 - layout.size() as i64);
        unsafe { System.realloc(pointer, layout, size) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        ROOM.set(ROOM.get().saturating_add(layout.size() as i64));
        unsafe { System.dealloc(pointer, layout) }
    }
}
