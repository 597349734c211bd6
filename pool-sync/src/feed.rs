//! A map's items as tasks. A long run of them waits as the pool's *feed*: bare, in buffers of the
//! map's own, from which a worker takes one after another without making jobs of them.

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;

use pool_core::{Ticket, warmed};

use crate::common::platform::threshold;
use crate::common::{
    Batch, Details, Ending, Feed, Guarded, Job, Key, Member, Members, Place, Runs, Shared,
};
use crate::function::Function;
use crate::task;
use crate::worker::Threads;

/// A map feeds once this many of its items have been accepted with no other task between them.
/// Any other submission ends a feed, at the cost of making the jobs after all.
const STREAK: u32 = 128;

/// Larger items are not fed. They would gain little, and be copied from buffer to buffer.
const LARGEST: usize = 64;

/// An empty buffer keeps room for this many items.
const KEPT: usize = 1024;

/// The most bytes of a buffer to get ready at once.
const WARM: usize = 4096;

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
    /// Those that the core has taken in, under its lock.
    front: Guarded<Items<Item>>,
    /// Those that follow, under the inbox's lock.
    back: Guarded<Items<Item>>,
}

/// Items with consecutive indices.
struct Items<Item> {
    items: VecDeque<Item>,
    /// The index after the last.
    end: u64,
}

impl<Item> Items<Item> {
    fn new() -> Self {
        let items = VecDeque::new();
        Self { items, end: 0 }
    }

    /// See [`warmed`].
    #[cold]
    fn warm(&mut self) {
        let count = self.items.capacity().min(WARM / size_of::<Item>().max(1));
        self.items = warmed(mem::take(&mut self.items), count);
    }

    #[inline(always)]
    fn pop(&mut self) -> (u64, Item) {
        let index = self.end - self.items.len() as u64;
        let item = self.items.pop_front();
        if self.items.is_empty() {
            self.items.shrink_to(KEPT);
        }
        (index, item.expect("the core counts fed items"))
    }
}

/// The consumer's way of submitting items.
pub(crate) struct Feeder<Item, F: Function<Item>, H> {
    pool: Arc<Shared<Threads>>,
    home: H,
    source: Arc<Source<Item, F>>,
    sinks: Calls<Item, F, H>,
    last: Option<Ticket>,
    streak: usize,
}

impl<'a, Item: Send + 'a, F: Function<Item> + 'a, H: Home<'a>> Feeder<Item, F, H> {
    pub fn new(batch: &Batch<Threads, F::Output>, f: F, home: H) -> Self {
        let front = batch.pool.locks.guard(Items::new());
        let back = batch.pool.locks.guard_in_inbox(Items::new());
        let source = Arc::new(Source { f, front, back });
        Self {
            pool: batch.pool.clone(),
            sinks: batch.members_sharing((source.clone(), home.clone())),
            home,
            source,
            last: None,
            streak: 0,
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
        for _ in 0..count {
            let Some(item) = input.next() else {
                return false;
            };
            batch.add(self.submit(item, batch.next_index(), batch.len()));
        }
        true
    }

    /// Returns the item's ticket if the pool accepted it.
    #[inline(always)]
    fn submit(&mut self, item: Item, index: u64, out: usize) -> Option<Ticket> {
        let details = self.pool.details(None, false);
        let ticket = if size_of::<Item>() <= LARGEST
            && details.is_none()
            && self.streak.min(out) >= threshold(STREAK) as usize
            && let Some((ticket, mut door)) = self.pool.locks.feed(self.name(), || self.feed())
        {
            let back = self.source.back.open(&mut door.key);
            if back.items.is_empty() {
                back.warm();
            }
            back.items.push_back(item);
            back.end = index + 1;
            ticket
        } else {
            self.submit_job(item, index, details)?
        };
        let follows = self
            .last
            .replace(ticket)
            .is_some_and(|last| ticket.follows(last));
        self.streak = self.streak.saturating_add(1) * usize::from(follows);
        self.home.accepted(ticket);
        Some(ticket)
    }

    #[inline(never)]
    fn submit_job(&mut self, item: Item, index: u64, details: Option<Details>) -> Option<Ticket> {
        let job = H::job(Input(item), self.sinks.sink(index), details);
        crate::admit::admit_or_keep(&self.pool, job)
    }

    fn name(&self) -> usize {
        Arc::as_ptr(&self.source).addr()
    }

    #[cold]
    fn feed(&self) -> Box<dyn Feed<Threads>> {
        self.home.feed(Box::new(Fed(self.sinks.another())))
    }
}

/// What the pool has of a map while that feeds it.
struct Fed<Item, F: Function<Item>, H>(Calls<Item, F, H>);

impl<'a, Item: Send + 'a, F: Function<Item> + 'a, H: Home<'a>> Feed<Threads> for Fed<Item, F, H> {
    fn advance(&self, core: &mut Key, inbox: &mut Key) {
        let Source { front, back, .. } = &*self.0.shared().0;
        let (front, back) = (front.open(core), back.open(inbox));
        front.end = back.end;
        front.items.append(&mut back.items);
        back.items.shrink_to(KEPT);
    }

    fn oldest(&mut self, core: &mut Key) -> Job<Threads> {
        let (index, item) = self.0.shared().0.front.open(core).pop();
        H::job(Input(item), self.0.sink(index), None)
    }
}

impl<Item: Send, F: Function<Item>, H: Send + Sync> Runs<Input<Item>, Call<Item, F, H>>
    for Threads
{
    #[inline(always)]
    fn start(
        Input(mut item): Input<Item>,
        mut sink: Call<Item, F, H>,
        mut details: Option<Details>,
        ending: &mut Ending<'_, Self>,
    ) {
        ending.held.before_task();
        Details::start(&mut details);
        let mut state = None;
        let result = loop {
            let call = || sink.shared().0.f.call(&mut state, item);
            match sink.as_member(|| task::attempt(&details, call)) {
                Ok(value) if details.is_none() => match go_on(&sink, value, ending) {
                    Ok(next) => (sink.index, item) = next,
                    Err(value) => break Ok(value),
                },
                result => break result,
            }
        };
        sink.shared().0.f.put_back(state);
        ending.conclude(sink, result, details);
    }
}

/// Ends an item and starts the next in one step, if that is of the same feed.
#[inline(always)]
fn go_on<Item: Send, F: Function<Item>, H: Send + Sync>(
    sink: &Call<Item, F, H>,
    value: F::Output,
    ending: &mut Ending<'_, Threads>,
) -> Result<(u64, Item), F::Output> {
    let Place::Worker(_, ticket) = &mut ending.place else {
        return Err(value);
    };
    let front = &sink.shared().0.front;
    let mut core = ending.pool.locks.lock_to_finish();
    if front.open(&mut core.key).items.is_empty() {
        return Err(value);
    }
    let Some(next_ticket) = core.finish_into_feed() else {
        return Err(value);
    };
    *ticket = next_ticket;
    let next = front.open(&mut core.key).pop();
    let consumer = sink.post(&mut core.key, Ok(value));
    drop(core);
    ending.tasks += 1;
    ending.pool.wake(consumer);
    Ok(next)
}
