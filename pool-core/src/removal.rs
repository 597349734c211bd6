//! Tasks that leave by another way than a worker: cancelled, discarded, or taken as a guest.

use alloc::vec::Vec;

use crate::{Condition, Core, Effects, Priority, Ticket};

/// A task that will not run in the pool. It is already counted as cancelled; call
/// [`Core::settle`] once its captures are dropped or handed on.
#[derive(Clone, Debug)]
#[must_use]
pub struct Removed<T, H> {
    /// Its name.
    pub ticket: Ticket,
    /// The task.
    pub task: T,
    /// Its interrupt hook, which must not fire.
    pub hook: Option<H>,
}

/// What cancelling a task comes to.
#[derive(Clone, Debug)]
#[must_use]
pub enum Cancelled<T, H> {
    /// No worker had picked it up.
    Removed(Removed<T, H>),
    /// It has started: fire this hook.
    Interrupt(H),
    /// It has ended, has no hook, or was interrupted before.
    Nothing,
}

impl<T, W: Clone, H> Core<T, W, H> {
    /// Gives a task its interrupt hook. Call it in the same step as the submission.
    pub fn arm(&mut self, ticket: Ticket, hook: H) {
        self.hooks.insert(ticket, hook);
    }

    /// Takes back a task's hook if it has not fired. Call it before finishing an armed task.
    pub fn disarm(&mut self, ticket: Ticket) -> Option<H> {
        self.hooks.remove(&ticket)
    }

    /// Cancels a task, wherever it is.
    pub fn cancel(&mut self, ticket: Ticket) -> (Cancelled<T, H>, Effects<W>) {
        let cancelled = match self.withdraw(ticket) {
            Some(task) => Cancelled::Removed(self.removed((ticket.0, task))),
            None => self
                .disarm(ticket)
                .map_or(Cancelled::Nothing, Cancelled::Interrupt),
        };
        (cancelled, self.effects())
    }

    /// Gives a task that no worker has picked up to the worker that waits for it, ahead of order
    /// and pause (P10). The guest ends with [`finish_guest`](Self::finish_guest).
    pub fn take_guest(&mut self, ticket: Ticket) -> (Option<T>, Effects<W>) {
        let guest = self.withdraw(ticket);
        self.loose += usize::from(guest.is_some());
        (guest, self.effects())
    }

    /// Whether a task is ready or queued, so that it could still be taken as a guest.
    pub fn is_unstarted(&self, ticket: Ticket) -> bool {
        self.is_queued(ticket) || self.ready.contains(ticket.0)
    }

    /// Whether a host that has a choice should try to take a task as its guest. One that has a slot
    /// is left to its own worker, where it runs beside the host, unless that may never come.
    pub fn wants_host(&self, ticket: Ticket) -> bool {
        self.is_queued(ticket) || self.holds(Condition::Stalled)
    }

    /// Whether a task waits for a slot.
    pub fn is_queued(&self, ticket: Ticket) -> bool {
        self.queue
            .lanes()
            .iter()
            .any(|lane| lane.contains(ticket.0))
    }

    /// One [`Removed`] task has been dealt with.
    pub fn settle(&mut self) -> Effects<W> {
        self.loose -= 1;
        self.effects()
    }

    pub(crate) fn withdraw(&mut self, ticket: Ticket) -> Option<T> {
        let ready = self.ready.remove(ticket.0);
        ready.or_else(|| self.queue.remove(ticket.0))
    }

    pub(crate) fn discard_oldest(&mut self, newcomer: Priority) -> Option<Removed<T, H>> {
        let victim = self.queue.pop_victim(newcomer)?;
        Some(self.removed(victim))
    }

    /// Removes every ready task, then every queued one in the order it would have been taken.
    pub(crate) fn remove_all(&mut self) -> Vec<Removed<T, H>> {
        core::iter::from_fn(|| {
            let ready = self.ready.pop_oldest();
            let entry = ready.or_else(|| self.queue.pop(self.rules.order, None))?;
            Some(self.removed(entry))
        })
        .collect()
    }

    fn removed(&mut self, (key, task): (u64, T)) -> Removed<T, H> {
        self.counters.cancelled += 1;
        self.loose += 1;
        Removed {
            ticket: Ticket(key),
            task,
            hook: self.disarm(Ticket(key)),
        }
    }
}
