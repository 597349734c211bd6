//! The process's threads and memory.

use std::alloc::System;
use std::thread;
use std::time::{Duration, Instant};

use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};

#[global_allocator]
static HEAP: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

/// `parking_lot` keeps a table sized for the most threads that ever lived at once.
const HEAP_ALLOWANCE: usize = 256 << 10;

pub struct Footprint {
    heap: usize,
    threads: Option<u64>,
    resident_kib: Option<u64>,
}

impl Footprint {
    pub fn now() -> Self {
        let heap = HEAP.stats();
        Self {
            heap: heap.bytes_allocated.saturating_sub(heap.bytes_deallocated),
            threads: status("Threads:"),
            resident_kib: status("VmRSS:"),
        }
    }

    /// Prints this footprint beside the present one, and checks that nothing was left behind.
    pub fn assert_restored(&self) {
        // A thread that has been told to end is listed until the OS has reaped it.
        let start = Instant::now();
        while Self::now().threads > self.threads && start.elapsed() < crate::PATIENCE / 2 {
            thread::sleep(Duration::from_millis(10));
        }
        let after = Self::now();
        println!("heap bytes: {} before, {} after", self.heap, after.heap);
        for (name, before, after) in [
            ("threads", self.threads, after.threads),
            ("resident KiB", self.resident_kib, after.resident_kib),
        ] {
            match before.zip(after) {
                Some((before, after)) => println!("{name}: {before} before, {after} after"),
                None => println!("{name}: not measured on this system"),
            }
        }
        assert!(after.threads <= self.threads, "threads were left behind");
        assert!(
            after.heap <= self.heap + HEAP_ALLOWANCE,
            "memory was left behind"
        );
    }
}

fn status(field: &str) -> Option<u64> {
    if !cfg!(target_os = "linux") {
        return None;
    }
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let mut words = status.split_whitespace();
    words.find(|word| *word == field)?;
    words.next()?.parse().ok()
}
