//! The commonest transitions, in the cases where they have no effects.
//!
//! A shortcut either declines and changes nothing, or leaves the very state that the general
//! transition would. It exists because building that transition's answer costs more than the rest.

use crate::{Admitted, Core, Inbox, Outcome, Priority, Stage, Ticket, WorkerId, WorkerState};

impl<T, W: Clone, H> Core<T, W, H> {
    /// Whether [`submit`](Self::submit) would accept any task that may queue, from anyone, with no
    /// effects. If so, [`submit_quietly`](Self::submit_quietly) does the same.
    #[inline]
    pub fn is_quiet(&self) -> bool {
        let needs_no_worker =
            self.workers.on_their_way() != 0 || (self.ready.is_empty() && self.free_slots() == 0);
        needs_no_worker && self.stage == Stage::Open && self.room() > self.submitters.woken
    }

    /// Accepts a task. Call it only while [`is_quiet`](Self::is_quiet).
    #[inline(always)]
    pub fn submit_quietly(&mut self, task: T, priority: Priority) -> (Ticket, Admitted) {
        debug_assert!(self.is_quiet() && !self.inbox_open);
        self.accept(task, priority)
    }

    /// [`finish`](Self::finish) as completed, if that gives the worker its next task with no
    /// effects. Taking a task in place of the last one makes no other task startable.
    #[inline(always)]
    pub fn finish_quietly(&mut self) -> Option<(Ticket, T)> {
        if !self.can_finish_quietly() {
            return None;
        }
        // Every ready task is older than a fed one, which only `finish_into_feed` takes.
        let next = self.take(self.can_keep_slot() && !self.queue.is_feed_next())?;
        self.counters.count(Outcome::Completed);
        Some(next)
    }

    /// [`finish`](Self::finish) as completed and then [`search`](Self::search), if no task waits and
    /// that has no effects. Call it only while the inbox is closed. Returns whether it did.
    #[inline(always)]
    pub fn finish_into_search(&mut self, worker: WorkerId) -> bool {
        debug_assert!(!self.inbox_open);
        let searches = self.ready.is_empty()
            && self.queue.len() == 0
            && self.workers.searcher().is_none()
            && self.workers.condemned() == 0
            && self.watchers.asleep.is_empty()
            && self.suits_inbox()
            && !self.is_unwanted();
        if searches {
            self.counters.count(Outcome::Completed);
            self.workers.set(worker, WorkerState::Searching);
        }
        searches
    }

    /// [`close_inbox`](Self::close_inbox) and then [`next`](Self::next), if `worker` searches and the
    /// only task that waits is in the inbox, with a slot. That has no effects.
    #[inline(always)]
    pub fn take_lone(&mut self, worker: WorkerId, inbox: &mut Inbox<T>) -> Option<(Ticket, T)> {
        let is_alone = self.ready.len() + self.queue.len() == 0 && inbox.len() == 1;
        if !is_alone || self.workers.searcher() != Some(worker) {
            return None;
        }
        let task = inbox.first.take()?;
        self.shut(inbox);
        self.workers.set(worker, WorkerState::Running);
        self.next_ticket += 1;
        Some((Ticket(self.next_ticket - 1), task))
    }

    #[inline(always)]
    pub(crate) fn can_finish_quietly(&self) -> bool {
        self.stage <= Stage::Draining
            && self.workers.condemned() == 0
            && self.submitters.asleep.is_empty()
            && !self.needs_inbox()
    }
}
