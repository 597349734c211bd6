//! A map's items as tasks. A long run of them waits as the pool's *feed*: bare, in buffers of the
//! map's own, from which a worker takes one after another without making jobs of them.

mod buffers;

use std::sync::Arc;

use pool_core::Ticket;

use crate::admit::admit_or_keep;
use crate::common::platform::threshold;
use crate::common::{
    Batch, Details, Ending, Feed, Guarded, Job, Key, Member, Members, Place, Runs, Shared,
};
use crate::function::Function;
use crate::worker::Threads;
use crate::{current, task};
use buffers::{Back, Front};

/// A map feeds once this many of its items have been accepted with no other task between them, and as
/// many are out. Any other submission ends a feed, at the cost of making the jobs after all.
const STREAK: u32 = 128;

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
        let source = Arc::new(Source { f, front, back });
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
        for _ in 0..count {
            let Some(item) = input.next() else {
                return false;
            };
            batch.add(self.submit(item, batch.next_index(), batch.streak()));
        }
        true
    }

    /// Returns the item's ticket if the pool accepted it.
    #[inline(always)]
    fn submit(&mut self, item: Item, index: u64, streak: u64) -> Option<Ticket> {
        let details = self.pool.details(None, false);
        let ticket = if size_of::<Item>() <= LARGEST
            && details.is_none()
            && streak >= threshold(STREAK).into()
            && let Some((ticket, mut door)) = self.pool.locks.feed(self.name(), || self.feed())
        {
            self.source.back.open(&mut door.key).push(index, item);
            ticket
        } else {
            self.submit_job(item, index, details)?
        };
        self.home.accepted(ticket);
        Some(ticket)
    }

    #[inline(never)]
    fn submit_job(&mut self, item: Item, index: u64, details: Option<Details>) -> Option<Ticket> {
        let job = H::job(Input(item), self.sinks.sink(index), details);
        admit_or_keep(&self.pool, job)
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
        front.open(core).fetch(back.open(inbox));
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
        Input(item): Input<Item>,
        mut sink: Call<Item, F, H>,
        mut details: Option<Details>,
        ending: &mut Ending<'_, Self>,
    ) {
        ending.held.before_task();
        Details::start(&mut details);
        let (mut state, mut index) = (None, sink.index);
        // The place keeps the first item's ticket, which matters only to a task with details.
        let goes_on = details.is_none() && matches!(ending.place, Place::Worker(..));
        let result = sink.as_member(|| {
            task::attempt(&details, || {
                if goes_on {
                    run_on(&sink, item, &mut index, &mut state, ending.pool)
                } else {
                    sink.shared().0.f.call(&mut state, item)
                }
            })
        });
        ending.tasks += index - sink.index;
        sink.index = index;
        sink.shared().0.f.put_back(state);
        ending.conclude(sink, result, details);
    }
}

/// Runs an item and, for as long as the next task is of the same feed, ends one and starts the next
/// in one step. Returns the value of the last, and leaves its `index`.
#[inline(always)]
fn run_on<Item: Send, F: Function<Item>, H: Send + Sync>(
    sink: &Call<Item, F, H>,
    mut item: Item,
    index: &mut u64,
    state: &mut Option<F::State>,
    pool: &Shared<Threads>,
) -> F::Output {
    let (Source { f, front, .. }, mailbox) = (&*sink.shared().0, sink.mailbox());
    loop {
        let value = f.call(state, item);
        let mut core = pool.locks.lock_to_finish();
        let (core_only, key) = core.split();
        let items = front.open(key);
        if items.is_empty() || core_only.finish_into_feed().is_none() {
            return value;
        }
        let ended = *index;
        (*index, item) = items.pop();
        let consumer = mailbox.post(key, ended, Ok(value));
        drop(core);
        pool.wake(consumer);
        current::set_member(*index);
    }
}
