//! A map's items as tasks. A long run of them waits as the pool's *feed*: bare, in buffers of the
//! map's own, from which a worker takes one after another without making jobs of them.

mod buffers;
mod running;

use std::sync::Arc;

use pool_core::Ticket;

use crate::admit::admit_or_keep;
use crate::common::platform::{Hint, threshold};
use crate::common::{Batch, Details, Feed, Guarded, Job, Key, Member, Members, Shared};
use crate::function::Function;
use crate::worker::Threads;
use buffers::{Back, Front};

/// A map feeds once this many of its items have been accepted with no other task between them. Any
/// other submission ends a feed, at the cost of making the jobs after all.
const STREAK: u32 = 128;

/// With fewer items out than this, a feed ends too soon to pay for its start.
const WIDE: u32 = 24;

/// Larger items are not fed. They would gain little, and be copied from buffer to buffer.
const LARGEST: usize = 64;

/// An item as a task. Its sink has the function, so that one counted reference serves for both.
pub(crate) struct Input<Item>(Item);

/// The sink of an [`Input`], with its source and its [`Home`].
pub(crate) type Call<Item, F, H> = Member<Threads, Output<Item, F>, (Arc<Source<Item, F>>, H)>;

type Calls<Item, F, H> = Members<Threads, Output<Item, F>, (Arc<Source<Item, F>>, H)>;
type Output<Item, F> = <F as Function<Item>>::Output;

/// What a map's tasks live in: the pool alone, or a scope that lets them borrow for `'a`.
pub(crate) trait Home<'a>: Clone + Send + Sync + 'a {
    fn job<Item: Send + 'a, F: Function<Item> + 'a>(
        item: Input<Item>,
        sink: Call<Item, F, Self>,
        details: Option<Details>,
    ) -> Job<Threads>;

    fn feed(&self, feed: Box<dyn Feed<Threads> + 'a>) -> Box<dyn Feed<Threads>>;

    /// The pool has accepted a task.
    fn accepted(&self, _ticket: Ticket) {}
}

impl Home<'static> for () {
    #[inline(always)]
    fn job<Item: Send + 'static, F: Function<Item> + 'static>(
        item: Input<Item>,
        sink: Call<Item, F, Self>,
        details: Option<Details>,
    ) -> Job<Threads> {
        Shared::job(item, sink, details)
    }

    fn feed(&self, feed: Box<dyn Feed<Threads>>) -> Box<dyn Feed<Threads>> {
        feed
    }
}

/// A map's function, and its fed items.
pub(crate) struct Source<Item, F> {
    f: F,
    /// Not 0 once the map has had a feed. Until then, a worker need not look for one.
    has_fed: Hint,
    /// Under the core's lock.
    front: Guarded<Front<Item>>,
    /// Under the inbox's lock.
    back: Guarded<Back<Item>>,
}

/// The consumer's way of submitting items.
pub(crate) struct Feeder<Item, F: Function<Item>, H> {
    pool: Arc<Shared<Threads>>,
    home: H,
    source: Arc<Source<Item, F>>,
    sinks: Calls<Item, F, H>,
}

impl<'a, Item: Send + 'a, F: Function<Item> + 'a, H: Home<'a>> Feeder<Item, F, H> {
    pub fn new(batch: &Batch<Threads, F::Output>, f: F, home: H) -> Self {
        let front = batch.pool.locks.guard(Front::new());
        let back = batch.pool.locks.guard_in_inbox(Back::new());
        let source = Arc::new(Source {
            f,
            has_fed: Hint::default(),
            front,
            back,
        });
        Self {
            pool: batch.pool.clone(),
            sinks: batch.members_sharing((source.clone(), home.clone())),
            home,
            source,
        }
    }

    /// Submits `count` items, each before it pulls the next, which may wait for what that one does.
    /// Returns false if the input ends first.
    pub fn pull(
        &mut self,
        input: &mut dyn Iterator<Item = Item>,
        batch: &mut Batch<Threads, F::Output>,
        count: usize,
    ) -> bool {
        let end = batch.next_index() + count as u64;
        let mut unfed = None;
        let is_wide = batch.len() + count >= threshold(WIDE) as usize;
        if count > 1 {
            self.pool.locks.announce(count);
        }
        while batch.next_index() < end
            && let Some(item) = unfed.take().or_else(|| input.next())
        {
            let Some(ticket) = self.submit(item, batch, is_wide) else {
                continue;
            };
            match self.feed_on(input, batch, ticket, end) {
                Some(item) => unfed = Some(item),
                None => break,
            }
        }
        if count > 1 {
            self.pool.locks.announce(0);
        }
        batch.next_index() == end
    }

    /// Returns the item's ticket if it was fed.
    #[inline(always)]
    fn submit(
        &mut self,
        item: Item,
        batch: &mut Batch<Threads, F::Output>,
        is_wide: bool,
    ) -> Option<Ticket> {
        let (index, details) = (batch.next_index(), self.pool.details(None, false));
        let feeds = size_of::<Item>() <= LARGEST
            && is_wide
            && details.is_none()
            && batch.streak() >= threshold(STREAK).into()
            && self.pool.locks.may_be_open();
        let fed = match feeds {
            true => self.try_feed(index, item, || Some(self.feed())),
            false => Err(item),
        };
        let ticket = fed.as_ref().ok().copied();
        batch.add(fed.map_or_else(|item| self.submit_job(item, index, details), Some));
        ticket
    }

    /// Feeds the items after that with the `last` ticket, until index `end`, the input's end or an
    /// item that cannot be fed, which it returns. It never starts a feed, so the tickets have no gap.
    #[inline(never)]
    fn feed_on(
        &self,
        input: &mut dyn Iterator<Item = Item>,
        batch: &mut Batch<Threads, F::Output>,
        last: Ticket,
        end: u64,
    ) -> Option<Item> {
        let first = batch.next_index();
        let mut run = batch.run_after(last);
        for index in first..end {
            let item = input.next()?;
            if self.pool.details(None, false).is_some() {
                return Some(item);
            }
            match self.try_feed(index, item, || None) {
                Ok(ticket) => run.add(ticket),
                Err(item) => return Some(item),
            }
        }
        None
    }

    #[inline(always)]
    fn try_feed(
        &self,
        index: u64,
        item: Item,
        feed: impl FnOnce() -> Option<Box<dyn Feed<Threads>>>,
    ) -> Result<Ticket, Item> {
        let Some((ticket, mut door)) = self.pool.locks.feed(self.name(), feed) else {
            return Err(item);
        };
        self.source.back.open(&mut door.key).push(index, item);
        drop(door);
        self.home.accepted(ticket);
        Ok(ticket)
    }

    #[inline(never)]
    fn submit_job(&mut self, item: Item, index: u64, details: Option<Details>) -> Option<Ticket> {
        let job = H::job(Input(item), self.sinks.sink(index), details);
        admit_or_keep(&self.pool, job).inspect(|&ticket| self.home.accepted(ticket))
    }

    fn name(&self) -> usize {
        Arc::as_ptr(&self.source).addr()
    }

    #[cold]
    fn feed(&self) -> Box<dyn Feed<Threads>> {
        self.source.has_fed.set(1);
        self.home.feed(Box::new(Fed(self.sinks.another())))
    }
}

/// What the pool has of a map while that feeds it.
struct Fed<Item, F: Function<Item>, H>(Calls<Item, F, H>);

impl<'a, Item: Send + 'a, F: Function<Item> + 'a, H: Home<'a>> Feed<Threads> for Fed<Item, F, H> {
    fn advance(&self, core: &mut Key, inbox: &mut Key) {
        let Source { front, back, .. } = &*self.0.shared().0;
        front.open(core).fetch(back.open(inbox));
    }

    fn oldest(&mut self, core: &mut Key) -> Job<Threads> {
        let items = self.0.shared().0.front.open(core);
        items.turn();
        let (index, item) = items.pop().expect("the core counts fed items");
        // After the last, this frees a large buffer.
        items.turn();
        H::job(Input(item), self.0.sink(index), None)
    }
}
