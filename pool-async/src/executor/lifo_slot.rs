//! A thread of tokio's keeps the task that it spawned or woke last in a slot, where no other thread can
//! take it, until it yields or puts another there.

// Like the executors, this is outside the models, which bring a slot of their own.
#![allow(clippy::disallowed_types)]

use std::cell::Cell;
use std::pin::pin;
use std::sync::{Arc, LazyLock};
use std::task::{Context, Wake, Waker};

use tokio::runtime::{Handle, RuntimeFlavor};

/// Displaces what this thread's slot holds. It is the caller's runtime that counts, and not the pool's.
pub(super) fn release() {
    if tokio::task::try_id().is_some()
        && let Ok(runtime) = Handle::try_current()
        && runtime.runtime_flavor() != RuntimeFlavor::CurrentThread
        && has_slot()
    {
        runtime.spawn(async {});
    }
}

/// Blocking code has none, and its empty tasks would pile up in a busy runtime's shared queue. Tokio
/// tells the two apart only by a yield, whose wake it puts off on just the threads that have a slot.
fn has_slot() -> bool {
    thread_local!(static WOKEN: Cell<bool> = const { Cell::new(false) });
    static PROBE: LazyLock<Waker> = LazyLock::new(|| Arc::new(Probe).into());

    struct Probe;

    impl Wake for Probe {
        fn wake(self: Arc<Self>) {
            WOKEN.set(true);
        }
    }

    WOKEN.set(false);
    _ = pin!(tokio::task::yield_now()).poll(&mut Context::from_waker(&PROBE));
    !WOKEN.get()
}
