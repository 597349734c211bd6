//! What the current thread is doing for a pool, during one call.

use std::cell::{Cell, RefCell};

use pool_core::{Start, Ticket};
use pool_sync::common::Shared;
use pool_sync::common::platform::per_thread;

use crate::executor::Futures;
use crate::wishes::{Wish, Wishes};

/// A task that is being polled.
#[derive(Clone, Copy)]
struct Host {
    pool: usize,
    ticket: Ticket,
    /// How many of `WISHES` are this task's: the last ones.
    wishes: usize,
}

per_thread! {
    static HOST: Cell<Option<Host>> = const { Cell::new(None) };
    /// The wishes of the hosts on this thread's stack, from their present polls.
    static WISHES: RefCell<Vec<Wish>> = const { RefCell::new(Vec::new()) };
    /// The pool and the number of the worker that this thread is handing to an executor.
    static SPAWNING: Cell<Option<(usize, u64)>> = const { Cell::new(None) };
    /// The pool whose worker has last yielded on this thread, because it had spawned another. A hint.
    static YIELDED: Cell<usize> = const { Cell::new(0) };
}

/// Runs `poll` as the task `ticket`, and notes in `wishes` the tasks that it waits for. It must not
/// unwind.
#[inline]
pub(crate) fn polling<T>(
    pool: &Shared<Futures>,
    ticket: Ticket,
    wishes: &mut Wishes,
    poll: impl FnOnce() -> T,
) -> T {
    let outer = HOST.with(|host| {
        host.replace(Some(Host {
            pool: pool.id,
            ticket,
            wishes: 0,
        }))
    });
    let value = poll();
    if let Some(Host {
        wishes: count @ 1..,
        ..
    }) = HOST.with(|host| host.replace(outer))
    {
        note_wishes(count, wishes);
        wishes.prune(pool);
    }
    value
}

fn note_wishes(count: usize, wishes: &mut Wishes) {
    WISHES.with(|all| {
        let mut all = all.borrow_mut();
        let first = all.len() - count;
        all.drain(first..).for_each(|wish| wishes.note(wish));
        all.shrink_to(64);
    });
}

/// The task of `pool` that this thread is polling.
#[inline]
pub(crate) fn host_in(pool: &Shared<Futures>) -> Option<Ticket> {
    HOST.with(Cell::get)
        .filter(|host| host.pool == pool.id)
        .map(|host| host.ticket)
}

/// Records a wish of the task that this thread is polling, about a task of the same pool.
pub(crate) fn wish(wish: Wish) {
    if WISHES.try_with(|all| all.borrow_mut().push(wish)).is_ok() {
        HOST.with(|host| {
            host.set(host.get().map(|host| Host {
                wishes: host.wishes + 1,
                ..host
            }))
        });
    }
}

/// Runs `spawn`, which must not unwind. Returns false if it dropped the worker of `start`.
pub(crate) fn spawning(pool: &Shared<Futures>, start: Start, spawn: impl FnOnce()) -> bool {
    let outer = SPAWNING.with(|spawning| spawning.replace(Some((pool.id, start.number))));
    spawn();
    SPAWNING.with(|spawning| spawning.replace(outer)).is_some()
}

/// A worker of `pool` has spawned another, and is about to yield.
pub(crate) fn note_yield(pool: &Shared<Futures>) {
    YIELDED.with(|yielded| yielded.set(pool.id));
}

/// Whether that has happened on this thread since the last call.
pub(crate) fn forget_yield(pool: &Shared<Futures>) -> bool {
    YIELDED.with(Cell::take) == pool.id
}

/// A worker is dropped before it has begun. Returns true if that is inside its own [`spawning`], whose caller
/// then deals with it, and can still give the submitter its task back.
pub(crate) fn tell_spawner(pool: &Shared<Futures>, start: Start) -> bool {
    SPAWNING.with(|spawning| {
        spawning.get() == Some((pool.id, start.number)) && spawning.take().is_some()
    })
}
