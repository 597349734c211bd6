//! A waker that shows its every use. One made from `std::task::Wake` hides its clones and drops.

#![allow(unsafe_code)]

use std::sync::Arc;
use std::task::{RawWaker, RawWakerVTable, Waker};

struct Observed {
    on_use: Box<dyn Fn() + Send + Sync>,
    inner: Waker,
}

/// Wraps `inner`, and calls `on_use` whenever the result is cloned, woken or dropped.
pub fn observed_waker(inner: Waker, on_use: impl Fn() + Send + Sync + 'static) -> Waker {
    let on_use = Box::new(on_use);
    let data = Arc::into_raw(Arc::new(Observed { on_use, inner }));
    // SAFETY: the data is one count of an `Arc<Observed>`, which is `Send` and `Sync`.
    unsafe { Waker::new(data.cast(), &VTABLE) }
}

static VTABLE: RawWakerVTable = RawWakerVTable::new(
    |data| {
        // SAFETY: the waker that is cloned holds a count.
        unsafe {
            used(data);
            Arc::increment_strong_count(data.cast::<Observed>());
        }
        RawWaker::new(data, &VTABLE)
    },
    // SAFETY: the waker holds a count, and gives it up.
    |data| unsafe {
        used(data).inner.wake_by_ref();
        Arc::decrement_strong_count(data.cast::<Observed>());
    },
    // SAFETY: the waker holds a count.
    |data| unsafe { used(data) }.inner.wake_by_ref(),
    // SAFETY: the waker holds a count, and gives it up.
    |data| unsafe {
        used(data);
        Arc::decrement_strong_count(data.cast::<Observed>());
    },
);

/// # Safety
///
/// The caller must hold a count of the `Arc<Observed>` at `data` for as long as it uses the result.
unsafe fn used<'a>(data: *const ()) -> &'a Observed {
    // SAFETY: the caller's count keeps it alive.
    let observed = unsafe { &*data.cast::<Observed>() };
    (observed.on_use)();
    observed
}
