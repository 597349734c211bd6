//! The two transitions of a busy pool, in the cases where they have no effects.
//!
//! A shortcut either declines and changes nothing, or leaves the very state that the general
//! transition would. It exists because building that transition's answer costs more than the rest.

use crate::{Admitted, Core, Outcome, Priority, Stage, Ticket};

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
        if !self.can_finish_quietly() || self.queue.is_feed_next() {
            return None;
        }
        let next = self.take(self.can_keep_slot())?;
        self.counters.count(Outcome::Completed);
        Some(next)
    }

    #[inline(always)]
    pub(crate) fn can_finish_quietly(&self) -> bool {
        self.stage <= Stage::Draining
            && self.workers.condemned() == 0
            && self.submitters.asleep.is_empty()
            && !self.needs_inbox()
    }
}
