//! A worker that searches keeps the inbox open and watches its lock. A task then reaches it in one
//! cache line, and the core's state stays where it is.

use pool_core::WorkerId;

use super::{Core, HAUL, Locks, State};
use crate::common::Runtime;

/// What a searching worker looks out for: a later turn of the inbox's lock.
#[derive(Clone, Copy)]
pub struct Search {
    since: u32,
    /// The longest run worth waiting for.
    most: u32,
}

impl<R: Runtime> Locks<R> {
    /// Lets `worker`, which has just gone idle, search if it can.
    pub fn begin_search(&self, state: &mut State<R>, worker: WorkerId) -> Option<Search> {
        state.can_search(worker).then(|| {
            state.search(worker);
            let room = self.visit_inbox(state, Core::open_inbox);
            Search {
                since: state.visited_at,
                most: HAUL.min(room / 2) as u32,
            }
        })
    }

    /// Whether the searching worker has a reason to ask again. While tasks come in a run, it first
    /// waits for as many as it `expects`.
    #[inline]
    pub fn has_news(&self, Search { since, most }: Search, expects: u64) -> bool {
        let has_news = self.door.0.turns() != since;
        if has_news {
            self.door
                .0
                .await_run(since, expects.min(most.into()) as u32);
        }
        has_news
    }

    /// Lets the submitters whom a search has served go on using the inbox, if they can.
    pub fn end_search(&self, state: &mut State<R>) {
        if state.can_open_inbox() {
            self.visit_inbox(state, Core::open_inbox);
        }
    }
}
