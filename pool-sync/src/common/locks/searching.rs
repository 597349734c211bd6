//! A worker that searches keeps the inbox open and watches its lock. A task then reaches it in one
//! cache line, and the core's state stays where it is.

use pool_core::{Ticket, WorkerId};

use super::{Core, Locks, State};
use crate::common::{Job, Runtime};

/// What a searching worker looks out for: a later turn of the inbox's lock. Whole words, which are
/// moved without a stall.
#[derive(Clone, Copy)]
pub struct Search {
    since: u64,
    /// The longest run worth waiting for.
    most: u64,
}

impl<R: Runtime> Locks<R> {
    /// Lets `worker`, which has just gone idle, search if it can.
    pub fn begin_search(&self, state: &mut State<R>, worker: WorkerId) -> Option<Search> {
        state.can_search(worker).then(|| {
            state.search(worker);
            self.open_for_search(state)
        })
    }

    /// Lets `worker` go from its completed task to searching, if there is nothing else to do.
    #[inline(always)]
    pub fn finish_into_search(&self, state: &mut State<R>, worker: WorkerId) -> Option<Search> {
        state
            .finish_into_search(worker)
            .then(|| self.open_for_search(state))
    }

    #[inline]
    fn open_for_search(&self, state: &mut State<R>) -> Search {
        self.visit_inbox(state, Core::open_inbox);
        Search {
            since: state.visited_at.into(),
            most: state.most.into(),
        }
    }

    /// Whether the searching worker has a reason to ask again. While tasks come in a run, it first
    /// waits for as many as it `expects`.
    #[inline]
    pub fn has_news(&self, Search { since, most }: Search, expects: u64) -> bool {
        let (since, most) = (since as u32, most as u32);
        let has_news = self.door.turns() != since;
        if has_news && expects > 1 {
            let count = expects.min((most / 2).into()) as u32;
            self.door.await_run(since, count, most);
        }
        has_news
    }

    /// Readies the state for `worker` to ask for a task, unless that gives it one at once.
    #[inline(always)]
    pub fn end_search(&self, state: &mut State<R>, worker: WorkerId) -> Option<(Ticket, Job<R>)> {
        let mut lone = None;
        state.streak = 0;
        if state.is_inbox_open() {
            self.visit_inbox(state, |core, inbox| {
                lone = core.take_lone(worker, inbox);
                if lone.is_none() {
                    core.end_search(worker, inbox);
                }
            });
        }
        lone
    }
}
