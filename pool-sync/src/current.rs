//! What the current thread is doing for a pool.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use pool_core::WorkerId;

use crate::common::platform::per_thread;
use crate::common::{Flag, Shared};
use crate::worker::Threads;

type TaskFlag = Option<(Arc<dyn Flag>, u64)>;

per_thread! {
    /// The id of this thread's pool, and its name as a worker until it is discarded. This has no
    /// destructor, so it still answers inside the destructors of other thread-locals.
    static ROLE: Cell<(usize, Option<WorkerId>)> = const { Cell::new((0, None)) };
    static POOL: RefCell<Option<Arc<Shared<Threads>>>> = const { RefCell::new(None) };
    static FLAG: RefCell<TaskFlag> = const { RefCell::new(None) };
}

/// Whether the task that calls this has been asked to stop, by [`JoinHandle::cancel`], by the
/// cancelling of its group or map, or by [`Pool::shutdown_now`]. False outside a task.
///
/// Nothing stops a running closure by force. A long task checks this from time to time, and one
/// that blocks uses [`TaskBuilder::on_interrupt`].
///
/// [`JoinHandle::cancel`]: crate::JoinHandle::cancel
/// [`Pool::shutdown_now`]: crate::Pool::shutdown_now
/// [`TaskBuilder::on_interrupt`]: crate::TaskBuilder::on_interrupt
#[must_use]
pub fn is_interrupted() -> bool {
    let cancelled = FLAG.try_with(|flag| {
        let flag = flag.borrow();
        flag.as_ref()
            .is_some_and(|(flag, index)| flag.is_raised(*index))
    });
    let aborted =
        POOL.try_with(|pool| pool.borrow().as_ref().is_some_and(|pool| pool.is_aborted()));
    cancelled.unwrap_or(false) || aborted.unwrap_or(false)
}

#[inline(always)]
pub(crate) fn replace_flag(flag: TaskFlag) -> TaskFlag {
    FLAG.try_with(|current| current.replace(flag))
        .ok()
        .flatten()
}

/// Sets the pool whose `shutdown_now` interrupts what this thread runs.
pub(crate) fn replace_pool(pool: Option<Arc<Shared<Threads>>>) -> Option<Arc<Shared<Threads>>> {
    POOL.try_with(|current| current.replace(pool))
        .ok()
        .flatten()
}

/// This thread belongs to `pool` for the rest of its life, and is `worker` in it, if any.
pub(crate) fn set_role(pool: &Arc<Shared<Threads>>, worker: Option<WorkerId>) {
    ROLE.with(|role| role.set((pool.id, worker)));
    replace_pool(worker.map(|_| pool.clone()));
}

#[inline]
pub(crate) fn worker_of(pool: &Shared<Threads>) -> Option<WorkerId> {
    let (id, worker) = ROLE.with(Cell::get);
    worker.filter(|_| id == pool.id)
}

pub(crate) fn is_thread_of(pool: &Shared<Threads>) -> bool {
    ROLE.with(Cell::get).0 == pool.id
}
