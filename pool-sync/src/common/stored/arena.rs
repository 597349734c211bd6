//! Recycled memory for tasks too large to sit in the queue's own entries.
//!
//! A box made on one thread and freed on another is the largest cost of a small task. Instead each
//! submitting thread cuts leases from a chunk of its own. When it reaches the end it starts over if
//! every lease has ended, and otherwise leaves the chunk to be freed by the last of them.
//!
//! So a queued task keeps its whole chunk allocated, and a thread keeps one chunk until it ends.

use std::alloc::{self, Layout};
use std::cell::RefCell;
use std::ptr::NonNull;

use crate::common::platform::{AtomicUsize, Ordering, per_thread};

/// A chunk holds about this many bytes, or `LEASES` leases if that is more.
const BYTES: usize = 8 * 1024;
const LEASES: usize = 8;

/// The first lease starts this far in, off the cache line on which leases are counted.
const OFFSET: usize = 64;
const _: () = assert!(size_of::<Header>() <= OFFSET);

/// What the owner adds to the count until it knows how many leases it has cut. Cutting one then
/// needs no atomic operation.
const OWNED: usize = usize::MAX / 2;

struct Header {
    /// `OWNED` less the leases that have ended; once the owner has let go, the live leases.
    count: AtomicUsize,
    layout: Layout,
}

/// Exclusive use of uninitialised memory, which any thread may end by dropping it.
pub(super) struct Lease {
    chunk: NonNull<Header>,
    address: *mut u8,
}

/// The owner's side of a chunk.
struct Chunk {
    header: NonNull<Header>,
    size: usize,
    used: usize,
    leases: usize,
}

per_thread! {
    static CHUNK: RefCell<Option<Chunk>> = const { RefCell::new(None) };
}

impl Lease {
    #[inline]
    pub fn new(layout: Layout) -> Self {
        // A thread keeps its chunk, so a huge value gets one of its own. So does a value submitted
        // from a thread-local's destructor.
        let shared = (layout.size() <= BYTES).then(|| {
            CHUNK.try_with(|chunk| {
                let mut chunk = chunk.borrow_mut();
                let lease = chunk.as_mut().and_then(|chunk| chunk.cut(layout));
                lease.unwrap_or_else(|| Self::from_next_chunk(&mut chunk, layout))
            })
        });
        match shared {
            Some(Ok(lease)) => lease,
            _ => Chunk::with_first(layout, 1).1,
        }
    }

    pub fn address(&self) -> *mut u8 {
        self.address
    }

    #[cold]
    fn from_next_chunk(current: &mut Option<Chunk>, layout: Layout) -> Self {
        let lease = current.as_mut().and_then(|chunk| chunk.start_over(layout));
        let lease = lease.unwrap_or_else(|| {
            let (chunk, lease) =
                Chunk::with_first(layout, LEASES.max(BYTES / layout.size().max(1)));
            *current = Some(chunk);
            lease
        });
        current.iter().for_each(Chunk::warm);
        lease
    }
}

impl Drop for Lease {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: a lease is one of the count.
        unsafe { release(self.chunk, 1) }
    }
}

impl Chunk {
    /// A chunk with room for `leases` of `lease`, and the first of them.
    fn with_first(lease: Layout, leases: usize) -> (Self, Lease) {
        let size = OFFSET + lease.align() + lease.size() * leases;
        let layout = Layout::from_size_align(size, align_of::<Header>()).expect("task too large");
        // SAFETY: the size is not zero.
        let Some(header) = NonNull::new(unsafe { alloc::alloc(layout) }.cast::<Header>()) else {
            alloc::handle_alloc_error(layout)
        };
        let count = AtomicUsize::new(OWNED);
        // SAFETY: the allocation is aligned for a header, and is larger than `OFFSET`.
        unsafe { header.write(Header { count, layout }) };
        let mut chunk = Self {
            header,
            size,
            used: OFFSET,
            leases: 0,
        };
        let first = chunk.cut(lease).expect("a new chunk has room");
        (chunk, first)
    }

    /// The bytes from `used` on belong to no live lease, so the result overlaps none.
    #[inline]
    fn cut(&mut self, layout: Layout) -> Option<Lease> {
        let base = self.header.as_ptr().cast::<u8>();
        let padding = (base.addr() + self.used).wrapping_neg() & (layout.align() - 1);
        let start = self.used + padding;
        // Even an empty lease takes a byte, so that `leases` stays far below `OWNED`.
        let end = start + layout.size().max(1);
        if end > self.size {
            return None;
        }
        self.used = end;
        self.leases += 1;
        Some(Lease {
            chunk: self.header,
            address: base.wrapping_add(start),
        })
    }

    /// Another core read this memory last. See [`pool_core::warm`].
    fn warm(&self) {
        let unused = self.header.as_ptr().cast::<u8>().wrapping_add(self.used);
        // SAFETY: the bytes from `used` to `size` are in the chunk, and belong to no live lease.
        unsafe { unused.write_bytes(0, BYTES.min(self.size - self.used)) }
    }

    fn start_over(&mut self, layout: Layout) -> Option<Lease> {
        // SAFETY: the owner's part of the count keeps the chunk allocated.
        let count = unsafe { &self.header.as_ref().count };
        // Acquire: the reads by every ended lease come before the writes of the new ones.
        count
            .compare_exchange(
                OWNED - self.leases,
                OWNED,
                Ordering::Acquire,
                Ordering::Relaxed,
            )
            .ok()?;
        (self.used, self.leases) = (OFFSET, 0);
        self.cut(layout)
    }
}

impl Drop for Chunk {
    fn drop(&mut self) {
        // SAFETY: this is the owner's part of the count. One for each live lease remains.
        unsafe { release(self.header, OWNED - self.leases) }
    }
}

/// # Safety
///
/// The caller must hold `part` of the chunk's count, and must not use the chunk afterwards.
#[inline]
unsafe fn release(header: NonNull<Header>, part: usize) {
    // SAFETY: the caller's part keeps the chunk allocated until the subtraction.
    let count = unsafe { &(*header.as_ptr()).count };
    // AcqRel: every use of the chunk comes before its reuse or deallocation.
    if count.fetch_sub(part, Ordering::AcqRel) == part {
        // SAFETY: the count is zero, so nobody else can reach the chunk, which has this layout.
        unsafe { alloc::dealloc(header.as_ptr().cast(), header.read().layout) }
    }
}
