//! What the current thread is doing for a pool.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::sync::Arc;

use pool_core::WorkerId;

use crate::common::platform::per_thread;
use crate::common::{Cutoff, Shared};
use crate::worker::Threads;

pub(crate) trait Cancellable: Any + Send + Sync {
    fn is_cancelled(&self) -> bool;
}

/// What a running task has to look at, to know whether it is cancelled.
struct Flags {
    own: Option<Arc<dyn Cancellable>>,
    /// The task is a member of a group or a map, with `INDEX` in `cutoff`.
    is_member: bool,
    /// It stays after the task, as the next one is likely to have the same.
    cutoff: Option<Arc<Cutoff>>,
}

const NO_FLAGS: Flags = Flags {
    own: None,
    is_member: false,
    cutoff: None,
};

per_thread! {
    /// The id of this thread's pool, and its name as a worker until it is discarded. This has no
    /// destructor, so it still answers inside the destructors of other thread-locals.
    static ROLE: Cell<(usize, Option<WorkerId>)> = const { Cell::new((0, None)) };
    static POOL: RefCell<Option<Arc<Shared<Threads>>>> = const { RefCell::new(None) };
    static INDEX: Cell<u64> = const { Cell::new(0) };
    static FLAGS: RefCell<Flags> = const { RefCell::new(NO_FLAGS) };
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
    let cancelled = FLAGS.try_with(|flags| {
        let Flags {
            own,
            is_member,
            cutoff,
        } = &*flags.borrow();
        let cutoff = cutoff.as_ref().filter(|_| *is_member);
        own.as_ref().is_some_and(|own| own.is_cancelled())
            || cutoff.is_some_and(|cutoff| cutoff.is_raised(member()))
    });
    let aborted =
        POOL.try_with(|pool| pool.borrow().as_ref().is_some_and(|pool| pool.is_aborted()));
    cancelled.unwrap_or(false) || aborted.unwrap_or(false)
}

#[inline(always)]
fn change_flags<T>(change: impl FnOnce(&mut Flags) -> T) -> Option<T> {
    FLAGS.try_with(|flags| change(&mut flags.borrow_mut())).ok()
}

/// Runs a task, which must not unwind, with `own` as what [`is_interrupted`] looks at.
///
/// The flag is lent, since cloning it would take its cache line from a joiner that spins on it.
#[inline(always)]
pub(crate) fn with_own_flag<C: Cancellable, T>(
    own: Arc<C>,
    task: impl FnOnce() -> T,
) -> (Arc<C>, T) {
    let mut kept = Some(own);
    change_flags(|flags| flags.own = kept.take().map(|own| own as _));
    let value = task();
    let own = kept.or_else(|| {
        let lent: Arc<dyn Any + Send + Sync> = change_flags(|flags| flags.own.take())??;
        lent.downcast().ok()
    });
    (own.expect("a task's flag outlasts it"), value)
}

/// Like [`with_own_flag`], for the member of a group or a map that has `index`.
#[inline(always)]
pub(crate) fn with_member_flag<T>(cutoff: &Arc<Cutoff>, index: u64, task: impl FnOnce() -> T) -> T {
    set_member(index);
    change_flags(|flags| {
        flags.is_member = true;
        let last = flags.cutoff.as_ref();
        if !last.is_some_and(|last| Arc::ptr_eq(last, cutoff)) {
            flags.cutoff = Some(cutoff.clone());
        }
    });
    let value = task();
    change_flags(|flags| flags.is_member = false);
    value
}

/// Within [`with_member_flag`], goes on to another member.
#[inline(always)]
pub(crate) fn set_member(index: u64) {
    INDEX.with(|current| current.set(index));
}

/// The index of the member that this thread runs, or has just run.
#[inline(always)]
pub(crate) fn member() -> u64 {
    INDEX.with(Cell::get)
}

/// Runs one task in the midst of another, whose flag it must neither see nor disturb.
pub(crate) fn with_flags_aside(task: impl FnOnce()) {
    let outer = FLAGS.try_with(|flags| flags.replace(NO_FLAGS));
    let index = member();
    task();
    set_member(index);
    let _ = outer.map(|outer| FLAGS.try_with(|flags| flags.replace(outer)));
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
