//! The consumer's side of a group or a map: which tasks are out, and their results as they come.

use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;
use std::task::Waker;
use std::{fmt, mem};

use pool_core::{Condition, Outcome, Ticket, Waiter};

use super::arrivals::Lookout;
use super::mailbox::Mailbox;
use super::results::Results;
use super::roster::{Following, Roster};
use super::{Job, JoinError, Member, Members, Returns, Runtime, Shared};

/// No more members than this end too soon for their results to be worth letting pile up.
const FEW: usize = 16;

/// Dropping it cancels the tasks that are still out.
pub struct Batch<R: Runtime, T> {
    pub pool: Arc<Shared<R>>,
    mailbox: Arc<Mailbox<R, T>>,
    sinks: Members<R, T>,
    members: Roster,
    collected: Results<T>,
    /// How many results have been collected in all.
    taken: u64,
    pub(super) lookout: Lookout,
    /// Half of the members beyond this many may end before the consumer is woken. A consumer that
    /// sets it must also set itself a time limit.
    pub(crate) gather_above: Option<usize>,
    /// The host to which members were last offered as guests, and the first index not offered.
    offered: (Option<Ticket>, u64),
    /// The batch's [`Returns`] is its own, and not a scope's.
    owns_returns: bool,
    /// Some member was not offered because a worker was on its way for it.
    passed_over: bool,
    /// Waits to hear that such a worker may never come.
    stall: Waiter<Waker>,
}

// Results are moved about, and never pinned.
impl<R: Runtime, T> Unpin for Batch<R, T> {}
impl<R: Runtime, T> UnwindSafe for Batch<R, T> {}
impl<R: Runtime, T> RefUnwindSafe for Batch<R, T> {}

impl<R: Runtime, T> Batch<R, T> {
    /// A batch whose tasks the pool may discard like any others.
    pub fn group(pool: &Arc<Shared<R>>) -> Self {
        Self::new(pool, None, false)
    }

    /// A batch that takes back what the pool will not run, through a scope's list or its own.
    pub(super) fn map(pool: &Arc<Shared<R>>, scope: Option<Arc<Returns<R>>>) -> Self {
        let owns_returns = scope.is_none();
        Self::new(pool, Some(scope.unwrap_or_else(Returns::new)), owns_returns)
    }

    fn new(pool: &Arc<Shared<R>>, returns: Option<Arc<Returns<R>>>, owns_returns: bool) -> Self {
        let mailbox = Mailbox::new(pool, returns);
        Self {
            pool: pool.clone(),
            sinks: Members::new(&mailbox, ()),
            mailbox,
            members: Roster::default(),
            collected: Results::default(),
            taken: 0,
            lookout: Lookout::default(),
            gather_above: None,
            offered: (None, 0),
            owns_returns,
            passed_over: false,
            stall: Waiter::new(),
        }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.members.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The sink for the next task, which counts only once it is [added](Self::add).
    #[inline]
    pub fn member(&mut self) -> Member<R, T> {
        self.sinks.sink(self.next_index())
    }

    /// Makes sinks for tasks that also share `shared`. It must outlive the batch.
    pub(crate) fn members_sharing<X: Clone>(&self, shared: X) -> Members<R, T, X> {
        Members::new(&self.mailbox, shared)
    }

    #[inline]
    pub(crate) fn next_index(&self) -> u64 {
        self.members.next_index()
    }

    /// How many of the latest members were accepted with no other task between them.
    #[inline]
    pub(crate) fn streak(&self) -> u64 {
        self.members.streak()
    }

    #[inline(always)]
    pub fn add(&mut self, ticket: Option<Ticket>) {
        self.members.add(ticket);
    }

    /// For adding members that are accepted straight after the last, which has this `ticket`.
    #[inline]
    pub(crate) fn run_after(&mut self, ticket: Ticket) -> Following<'_> {
        self.members.following(ticket)
    }

    /// Gives the last member, which was added before the pool had answered, its ticket.
    pub fn set_last(&mut self, ticket: Option<Ticket>) {
        self.members.set_last(ticket);
        self.offered.1 = self.offered.1.min(self.next_index() - 1);
    }

    /// Takes the earliest result to arrive, with its index. With none, `waker` is woken by one.
    /// Without a waker, it may overlook a few.
    #[inline(always)]
    pub fn take(&mut self, waker: Option<&Waker>) -> Option<(u64, Result<T, JoinError>)> {
        loop {
            if self.collected.is_empty() {
                self.collect(waker);
            }
            let (index, result) = self.collected.pop()?;
            if self.members.remove(index..index + 1) {
                if self.is_empty() {
                    self.trim();
                }
                return Some((index, result));
            }
            // The member was given up on.
            self.pool.dispose(result);
        }
    }

    /// Counts a run of a map's values as taken, and returns its length. See [`Results::claim`].
    #[inline]
    pub(super) fn claim(&mut self, wanted: Option<u64>) -> usize {
        let indices = self.collected.claim(wanted);
        self.members.remove(indices.clone());
        indices.count()
    }

    #[inline(always)]
    pub(super) fn take_claimed(&mut self) -> Option<T> {
        self.collected.pop_claimed()
    }

    /// Collecting breaks into a worker's run. So a consumer that is not yet ready to wait, and has
    /// many members out, lets a run deliver a good many first, and does not come for one or two.
    #[inline(never)]
    fn collect(&mut self, waker: Option<&Waker>) {
        self.trim();
        let mut quorum = self.quorum();
        if waker.is_none() && quorum == 1 {
            self.lookout
                .await_results::<R>(&self.mailbox.arrivals, self.taken as u32, self.len());
            quorum = if self.len() > FEW { FEW / 4 } else { 1 };
        }
        self.mailbox
            .collect(&self.pool, &mut self.collected, self.taken, waker, quorum);
        if !self.collected.is_empty() {
            self.taken += self.collected.turn() as u64;
        }
    }

    /// See [`Results::trim`].
    pub fn trim(&mut self) {
        self.collected.trim();
    }

    /// The next `count` results will soon be wanted.
    #[inline]
    pub(super) fn order_results(&mut self, count: usize) {
        self.lookout
            .order::<R>(&self.mailbox.arrivals, self.taken as u32, count);
    }

    /// How many results the consumer waits for.
    pub(crate) fn quorum(&self) -> usize {
        self.gather_above
            .map_or(0, |reserve| self.len().saturating_sub(reserve) / 2)
            .max(1)
    }

    /// Takes the oldest job that the pool will not run. With none, `waker` is woken by one.
    pub fn take_returned(&self, waker: Option<&Waker>) -> Option<Job<R>> {
        self.mailbox
            .returns
            .as_ref()?
            .take(self.mailbox.owner(), waker)
    }

    /// The oldest member that has not yet been offered to `host` as a guest (P10).
    pub fn next_guest(&mut self, host: Option<Ticket>) -> Option<Ticket> {
        let from = if self.offered.0 == host {
            self.offered.1
        } else {
            0
        };
        let mut members = self.members.iter_from(from);
        let guest = members.find_map(|(index, ticket)| Some((index, ticket?)));
        self.offered = (
            host,
            guest.map_or(self.next_index(), |(index, _)| index + 1),
        );
        guest.map(|(_, ticket)| ticket)
    }

    /// Like [`next_guest`](Self::next_guest), for a host that a guest blocks, and to which another
    /// member's result may be enough. If a member that it passes over comes to want a host, `waker`
    /// is woken.
    pub(crate) fn next_blocking_guest(&mut self, waker: &Waker) -> Option<Ticket> {
        let pool = self.pool.clone();
        self.stall.waker = Some(waker.clone());
        let mut core = pool.lock();
        let stalled = core.watch(Condition::Stalled, &mut self.stall);
        if stalled && mem::take(&mut self.passed_over) {
            self.offered.1 = 0;
        }
        loop {
            let ticket = self.next_guest(None)?;
            if core.wants_host(ticket) {
                return Some(ticket);
            }
            self.passed_over = true;
        }
    }

    /// Gives the member last offered `error` as its result, if it is a group's.
    pub(crate) fn give_up_on_guest(&mut self, error: JoinError) {
        if self.mailbox.returns.is_none() {
            self.collected.push(self.offered.1 - 1, Err(error));
        }
    }

    /// Cancels every member. Each still gets a result.
    pub fn cancel(&mut self) {
        if !self.is_empty() {
            let tickets = self.members.iter_from(0).filter_map(|(_, ticket)| ticket);
            self.pool
                .cancel(tickets, || self.mailbox.cancel_below(self.next_index()));
        }
    }

    /// Puts results that were taken as they arrived into the order of their tasks.
    pub fn in_order(mut results: Vec<(u64, Result<T, JoinError>)>) -> Vec<Result<T, JoinError>> {
        results.sort_by_key(|(index, _)| *index);
        results.into_iter().map(|(_, result)| result).collect()
    }
}

impl<R: Runtime, T> Drop for Batch<R, T> {
    fn drop(&mut self) {
        let (mut late, consumer) = self.mailbox.close(&self.pool);
        self.cancel();
        self.pool.unwatch(&mut self.stall);
        if self.owns_returns
            && let Some(returns) = &self.mailbox.returns
        {
            returns.close();
        }
        while let Some(job) = self.take_returned(None) {
            self.pool.abandon_outside(job, Outcome::Cancelled);
        }
        self.pool.dispose(consumer);
        for result in self
            .collected
            .drain()
            .chain(late.iter_mut().flat_map(Results::drain))
        {
            self.pool.dispose(result);
        }
    }
}

impl<R: Runtime, T> fmt::Debug for Batch<R, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Group")
            .field("len", &self.len())
            .finish_non_exhaustive()
    }
}
