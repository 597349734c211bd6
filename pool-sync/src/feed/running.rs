//! A worker's way through a map's items.

use super::buffers::Front;
use super::{Call, Input, Source};
use crate::common::{Details, Ending, Guarded, Locked, Place, Runs, Shared};
use crate::function::Function;
use crate::worker::Threads;
use crate::{current, task};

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
        let mut state = None;
        // The place keeps the first item's ticket, which matters only to a task with details.
        let goes_on = sink.shared().0.has_fed.get() != 0
            && details.is_none()
            && matches!(ending.place, Place::Worker(..));
        let result = sink.as_member(|| {
            task::attempt(&details, || {
                if goes_on {
                    run_on(&sink, item, &mut state, ending.pool)
                } else {
                    sink.shared().0.f.call(&mut state, item)
                }
            })
        });
        let index = current::member();
        ending.tasks += index - sink.index;
        sink.index = index;
        sink.shared().0.f.put_back(state);
        ending.conclude(sink, result, details);
    }
}

/// Runs an item and, for as long as the next task is of the same feed, ends one and starts the next
/// in one step. Returns the value of the last, which stays the thread's current member.
#[inline(never)]
fn run_on<Item: Send, F: Function<Item>, H: Send + Sync>(
    sink: &Call<Item, F, H>,
    mut item: Item,
    state: &mut Option<F::State>,
    pool: &Shared<Threads>,
) -> F::Output {
    let (Source { f, front, .. }, mailbox) = (&*sink.shared().0, sink.mailbox());
    loop {
        let value = f.call(state, item);
        let mut core = pool.locks.core().lock_again();
        let mut next = if core.tops_up() {
            None
        } else {
            take_next(front, &mut core)
        };
        if next.is_none() {
            core = catch_up(pool, front, core);
            next = take_next(front, &mut core);
        }
        let Some((next_index, next_item)) = next else {
            return value;
        };
        let consumer = mailbox.post(&mut core.key, current::member(), Ok(value));
        drop(core);
        item = next_item;
        current::set_member(next_index);
        pool.wake(consumer);
    }
}

/// Sees to the inbox, and to the front if that is spent.
#[cold]
fn catch_up<'a, Item>(
    pool: &'a Shared<Threads>,
    front: &Guarded<Front<Item>>,
    core: Locked<'a, Threads>,
) -> Locked<'a, Threads> {
    let mut core = pool.locks.catch_up(core);
    front.open(&mut core.key).turn();
    core
}

/// Ends the worker's task on the core's books, if the next is at hand in `front`.
#[inline(always)]
fn take_next<Item>(
    front: &Guarded<Front<Item>>,
    core: &mut Locked<'_, Threads>,
) -> Option<(u64, Item)> {
    let (rules, key) = core.split();
    let items = front.open(key);
    if items.is_spent() {
        return None;
    }
    rules.finish_into_feed()?;
    items.pop()
}
