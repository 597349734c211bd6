//! A worker that has found no task, and looks out for one for a short time before it sleeps.
//!
//! It counts as on its way, so a submission has nobody to wake, and can go through the
//! [`Inbox`](crate::Inbox). It must come back to [`Core::next`] unasked (P3). If another
//! worker goes idle meanwhile, it is put back on the idle stack first.

use crate::{Core, Inbox, WorkerId, WorkerState};

impl<T, W: Clone, H> Core<T, W, H> {
    /// Whether `worker` is the one that would be called next, none searches, no task awaits another
    /// that was called, and an inbox could open.
    #[inline]
    pub fn can_search(&self, worker: WorkerId) -> bool {
        self.workers.searcher().is_none()
            && self.startable() == 0
            && self.suits_inbox()
            && self.workers.newest_idle() == Some(worker)
    }

    /// Takes a worker that [can](Self::can_search) search off the idle stack. Has no effects.
    pub fn search(&mut self, worker: WorkerId) {
        debug_assert!(self.can_search(worker) && !self.inbox_open);
        self.workers.set(worker, WorkerState::Searching);
    }

    /// Gets ready for `worker` to call [`next`](Self::next), which it must do under the same lock.
    /// Has no effects.
    ///
    /// The inbox is closed, unless `worker` searches, a task is ready for it and every slot is held.
    /// Then nothing in the queue bears on the answer or its effects, and a feed can go on.
    #[inline]
    pub fn end_search(&mut self, worker: WorkerId, inbox: &mut Inbox<T>) {
        self.take_in(inbox);
        let takes_ready = self.workers.searcher() == Some(worker) && !self.ready.is_empty();
        if takes_ready && self.free_slots() == 0 {
            self.open_inbox(inbox);
        } else {
            self.shut(inbox);
        }
    }
}
