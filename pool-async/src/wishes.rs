//! The tasks that a host awaits, and which of them becomes its guest (P10).

use std::sync::Arc;
use std::task::Waker;

use pool_core::{Condition, Ticket, Waiter};
use pool_sync::common::{Job, Shared, Wanted};

use crate::executor::Futures;

/// A change in what a host waits for.
pub(crate) enum Wish {
    For(Ticket),
    NoLongerFor(Ticket),
}

#[derive(Default)]
pub(crate) struct Wishes {
    new: Wanted,
    /// These had slots, and are left to their own workers, where they run beside the host.
    passed_over: Wanted,
}

impl Wishes {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.new.tickets.is_empty() && self.passed_over.tickets.is_empty()
    }

    #[inline]
    pub fn clear(&mut self) {
        if !self.is_empty() {
            *self = Self::default();
        }
    }

    pub fn note(&mut self, wish: Wish) {
        match wish {
            Wish::For(ticket) => self.new.tickets.insert(ticket),
            Wish::NoLongerFor(ticket) => {
                self.new.tickets.remove(&ticket) | self.passed_over.tickets.remove(&ticket)
            }
        };
    }

    pub fn prune(&mut self, pool: &Shared<Futures>) {
        self.new.prune(pool);
        self.passed_over.prune(pool);
    }

    /// Takes the oldest awaited task that is queued, or whose own worker may never come. If that
    /// becomes true of one later, `waker` is woken through `stall`.
    pub fn take_guest(
        &mut self,
        pool: &Arc<Shared<Futures>>,
        stall: &mut Waiter<Waker>,
        waker: &Waker,
    ) -> Option<(Ticket, Job<Futures>)> {
        pool.contain(&None, || stall.waker = Some(waker.clone()));
        loop {
            let mut core = pool.lock();
            let stalled = core.watch(Condition::Stalled, stall);
            let ticket = loop {
                match self.new.tickets.pop_first() {
                    Some(ticket) if core.wants_host(ticket) => break ticket,
                    Some(ticket) => self
                        .passed_over
                        .tickets
                        .extend(core.is_unstarted(ticket).then_some(ticket)),
                    None if stalled => break self.passed_over.tickets.pop_first()?,
                    None => return None,
                }
            };
            let (job, effects) = core.take_guest(ticket);
            drop(core);
            pool.act(effects);
            if let Some(job) = job {
                return Some((ticket, job));
            }
        }
    }
}
