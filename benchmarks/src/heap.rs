//! The system allocator, with counters that are off except inside [`Meter`].
//!
//! While they are off an allocation pays one load of a flag that nobody writes, so timed rows see
//! the allocator that users have.

#![allow(unsafe_code, reason = "`GlobalAlloc` is an unsafe trait")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicBool, AtomicIsize, AtomicU64, Ordering::Relaxed};

#[repr(align(128))]
struct Heap {
    metered: AtomicBool,
    allocations: AtomicU64,
    bytes: AtomicIsize,
}

#[global_allocator]
static HEAP: Heap = Heap {
    metered: AtomicBool::new(false),
    allocations: AtomicU64::new(0),
    bytes: AtomicIsize::new(0),
};

impl Heap {
    #[inline]
    fn record(&self, old_size: usize, new_size: usize) {
        if self.metered.load(Relaxed) {
            self.allocations.fetch_add((new_size > 0).into(), Relaxed);
            let growth = new_size as isize - old_size as isize;
            self.bytes.fetch_add(growth, Relaxed);
        }
    }
}

// SAFETY: every call goes unchanged to `System`, and `record` neither allocates nor unwinds.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        self.record(0, layout.size());
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        self.record(0, layout.size());
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        self.record(layout.size(), new_size);
        // SAFETY: the caller keeps the same contract, and `block` came from `System`.
        unsafe { System.realloc(block, layout, new_size) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        self.record(layout.size(), 0);
        // SAFETY: the caller keeps the same contract, and `block` came from `System`.
        unsafe { System.dealloc(block, layout) }
    }
}

/// Counts what all threads allocate for as long as it lives.
pub struct Meter(());

impl Meter {
    pub fn start() -> Self {
        HEAP.allocations.store(0, Relaxed);
        HEAP.bytes.store(0, Relaxed);
        assert!(!HEAP.metered.swap(true, Relaxed), "one meter at a time");
        Self(())
    }

    /// Allocations and reallocations so far.
    pub fn allocations(&self) -> f64 {
        HEAP.allocations.load(Relaxed) as f64
    }

    /// Bytes allocated less bytes freed, without the allocator's own overhead.
    pub fn bytes_gained(&self) -> f64 {
        HEAP.bytes.load(Relaxed).max(0) as f64
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        HEAP.metered.store(false, Relaxed);
    }
}
