//! A plain view of the state, for checkers.

use alloc::vec::Vec;

use crate::waiters::Waiters;
use crate::{Core, Lane, Rules, Stage, Supply, Ticket, WorkerId, WorkerState};

/// Everything that can influence a later decision of a [`Core`], and nothing else.
///
/// Tickets and places matter only by their order, and worker ids only by identity.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Snapshot {
    /// The settings in force.
    pub rules: Rules,
    /// How far shutdown has come.
    pub stage: Stage,
    /// Whether the pool is paused.
    pub paused: bool,
    /// Whether starts have been failing.
    pub supply: Supply,
    /// Whether the queue goes on in an [`Inbox`](crate::Inbox), whose tasks are not shown here.
    pub inbox_open: bool,
    /// Tasks that hold a slot and have not been picked up, oldest first.
    pub ready: Vec<Ticket>,
    /// Queued tasks for each priority, lowest priority first and oldest task first.
    pub queued: [Vec<Ticket>; 3],
    /// How many tasks are guests or unsettled.
    pub loose: usize,
    /// Every worker.
    pub workers: Vec<WorkerSnapshot>,
    /// The idle stack, longest idle first.
    pub idle: Vec<WorkerId>,
    /// The worker that stands by.
    pub standby: Option<WorkerId>,
    /// The worker that searches.
    pub searcher: Option<WorkerId>,
    /// The places of the sleeping submitters, and the number of woken ones.
    pub submitters: (Vec<u64>, usize),
    /// The places of the sleeping watchers, and the number of woken ones.
    pub watchers: (Vec<u64>, usize),
    /// Tasks whose hook has not been taken.
    pub armed: Vec<Ticket>,
}

/// One worker in a [`Snapshot`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct WorkerSnapshot {
    /// Its name.
    pub id: WorkerId,
    /// Where it is in its life.
    pub state: WorkerState,
    /// Whether it leaves when its task ends.
    pub condemned: bool,
    /// Whether the core holds its waker.
    pub has_waker: bool,
}

impl<T, W, H> Core<T, W, H> {
    /// The state as plain data.
    pub fn snapshot(&self) -> Snapshot {
        // No `..`: a new field does not compile until it is shown here or left out on purpose.
        let Self {
            rules,
            stage,
            paused,
            supply,
            inbox_open,
            next_ticket: _,
            ready,
            queue,
            loose,
            workers,
            submitters,
            watchers,
            hooks,
            counters: _,
        } = self;
        let tickets = |lane: &Lane<T>| lane.iter().map(|(key, _)| Ticket(key)).collect();
        let places = |list: &Waiters<W>| (list.asleep.keys().copied().collect(), list.woken);
        let all = workers.iter().map(|(id, worker)| WorkerSnapshot {
            id,
            state: worker.state,
            condemned: worker.condemned,
            has_waker: worker.waker.is_some(),
        });
        Snapshot {
            rules: *rules,
            stage: *stage,
            paused: *paused,
            supply: *supply,
            inbox_open: *inbox_open,
            ready: tickets(ready),
            queued: queue.lanes().each_ref().map(tickets),
            loose: *loose,
            workers: all.collect(),
            idle: workers.idle().collect(),
            standby: workers.standby(),
            searcher: workers.searcher(),
            submitters: places(submitters),
            watchers: places(watchers),
            armed: hooks.keys().copied().collect(),
        }
    }
}
