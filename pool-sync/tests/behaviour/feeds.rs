//! A map with many items out keeps them as a feed, and not as jobs. No promise changes by it.
//!
//! Almost any call on the pool ends a feed, so a test makes one, from the input or from an item.

use std::convert::identity;
use std::iter;
use std::sync::Barrier;
use std::thread;

use pool_sync::Priority::{High, Low, Normal};
use pool_sync::{AfterPanic, Pool, Reason, Stats, is_interrupted};

use crate::nesting::inside;
use crate::support::*;

/// All but the first 129 of these are fed.
pub const ITEMS: usize = 1000;
const MIDWAY: usize = 500;

/// A window in which a map also finds the end of its input.
pub const WIDE: usize = ITEMS + 1;

/// The last item that is not fed, the first two that are, one amid the feed, and its last.
const PLACES: [usize; 5] = [128, 129, 130, MIDWAY, ITEMS - 1];

/// `0..ITEMS`. It opens `gate` at its end, so that all are queued before the first starts.
fn items_behind(gate: Gate) -> impl Iterator<Item = usize> {
    (0..ITEMS).chain(iter::from_fn(move || (gate.open(), None).1))
}

pub fn backlog(pool: &Pool) -> impl Iterator<Item = usize> + use<> {
    items_behind(occupy(pool, pool.stats().max_workers))
}

/// One type for many maps, since each type of function is slow to compile with optimisation.
type Function<'a> = Box<dyn Fn(usize) -> usize + Send + Sync + 'a>;

/// Passes every number on, and first does `action` for `place`.
fn at<'a, T>(place: usize, action: impl Fn() -> T + Send + Sync + 'a) -> Function<'a> {
    Box::new(move |number| ((number == place).then(&action), number).1)
}

fn same() -> Function<'static> {
    Box::new(identity)
}

fn and_whether_on_a_worker(number: usize) -> (usize, bool) {
    (number, thread_name() == "pool-0")
}

fn counts(stats: Stats) -> [usize; 3] {
    [stats.completed as usize, stats.running, stats.queued]
}

#[test]
fn items_keep_their_order() {
    fn check<T: Send + PartialEq + 'static>(item: fn(usize) -> T) {
        for workers in [1, 3] {
            let pool = Pool::new(workers);
            let items = backlog(&pool).chain(ITEMS..3 * ITEMS).map(item);
            let map = pool.map(items, identity).window(WIDE);
            assert!(map.eq((0..3 * ITEMS).map(item)));
        }
        let pool = Pool::new(1);
        let map = pool.map_unordered(backlog(&pool).map(item), identity);
        assert!(map.window(WIDE).eq((0..ITEMS).map(item)));
    }
    let _watchdog = watchdog();
    check(|_| ());
    check(|number| number.to_string());
}

#[test]
fn the_figures_are_exact_for_the_input_and_for_an_item() {
    let _watchdog = watchdog();
    for place in PLACES {
        let pool = Pool::new(1);
        let look = || assert_eq!(counts(pool.stats()), [0, 1, place]);
        let map = pool.map(backlog(&pool).map(at(place, look)), same());
        assert!(map.window(WIDE).eq(0..ITEMS));
        assert_eq!(counts(pool.stats()), [1 + ITEMS, 0, 0]);

        let pool = Pool::new(1);
        let look = || assert_eq!(counts(pool.stats()), [1 + place, 1, ITEMS - 1 - place]);
        pool.scope(|scope| {
            let map = scope.map(backlog(&pool), at(place, look));
            assert!(map.window(WIDE).eq(0..ITEMS));
        });
        assert_eq!(counts(pool.stats()), [1 + ITEMS, 0, 0]);
    }
}

#[test]
fn every_item_is_reported() {
    let _watchdog = watchdog();
    let reports = Counter::default();
    let count = reports.bumper();
    let pool = sized(1).on_task_end(move |_| count()).build().unwrap();
    assert!(pool.map(backlog(&pool), same()).window(WIDE).eq(0..ITEMS));
    assert_eq!(reports.get(), 1 + ITEMS);
}

#[test]
fn items_fill_the_queue_exactly() {
    let _watchdog = watchdog();
    let (pool, pulled) = (bounded(MIDWAY), Log::new());
    thread::scope(|threads| {
        let gate = occupy(&pool, 1);
        let consumer = threads.spawn(|| {
            let items = (0..ITEMS).inspect(|_| pulled.push(()));
            pool.map(items, same()).window(WIDE).eq(0..ITEMS)
        });
        pulled.wait_for(MIDWAY + 1);
        until(|| pool.stats().waiting_submitters == 1);
        assert_eq!(pool.stats().queued, MIDWAY);
        assert_eq!(pulled.entries().len(), MIDWAY + 1);
        gate.open();
        assert!(consumer.join().unwrap());
    });
}

#[test]
fn items_that_have_started_leave_all_their_room() {
    let _watchdog = watchdog();
    let pool = bounded(ITEMS);
    let fill = || {
        (0..=MIDWAY).for_each(|_| _ = pool.try_execute(|| ()).unwrap());
        assert_eq!(refusal(pool.try_execute(|| ())), Some(Reason::Full));
    };
    pool.scope(|scope| {
        let map = scope.map(backlog(&pool), at(MIDWAY, fill));
        assert!(map.window(WIDE).eq(0..ITEMS));
    });
}

#[test]
fn the_consumer_runs_the_items_that_are_shed() {
    let _watchdog = watchdog();
    let pool = shedding(300).build().unwrap();
    let map = pool.map(backlog(&pool), and_whether_on_a_worker);
    let expected = (0..ITEMS).map(|n| (n, n >= ITEMS - 300));
    assert!(map.window(WIDE).eq(expected));
}

#[test]
fn a_pause_holds_the_next_item_back() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    pool.scope(|scope| {
        let map = scope.map(backlog(&pool), at(MIDWAY, || pool.pause()));
        let mut map = map.window(WIDE);
        assert!(map.by_ref().take(MIDWAY + 1).eq(0..=MIDWAY));
        assert_eq!(counts(pool.stats()), [2 + MIDWAY, 0, ITEMS - 1 - MIDWAY]);
        pool.resume();
        assert!(map.eq(MIDWAY + 1..ITEMS));
    });
}

#[test]
fn a_later_task_goes_before_or_after_the_items_by_its_priority() {
    let _watchdog = watchdog();
    for (priority, place) in [(High, MIDWAY + 1), (Normal, ITEMS), (Low, ITEMS)] {
        let (pool, log) = (Pool::new(1), Log::new());
        let task = || pool.task().priority(priority).execute(log.pusher(None));
        let submit = at(MIDWAY, task);
        pool.scope(|scope| {
            let map = scope.map(backlog(&pool), |n| log.push(Some(submit(n))));
            assert_eq!(map.window(WIDE).count(), ITEMS);
        });
        let mut expected = Vec::from_iter((0..ITEMS).map(Some));
        expected.insert(place, None);
        assert_eq!(log.wait_for(ITEMS + 1), expected);
    }
}

#[test]
fn a_task_submitted_between_two_items_runs_between_them() {
    let _watchdog = watchdog();
    for place in PLACES {
        let (pool, log) = (Pool::new(1), Log::new());
        let items = backlog(&pool).map(at(place, || pool.execute(log.pusher(None))));
        let map = pool.map(items.map(Some), log.recorder());
        assert_eq!(map.window(WIDE).count(), ITEMS);
        let mut expected = Vec::from_iter((0..ITEMS).map(Some));
        expected.insert(place, None);
        assert_eq!(log.entries(), expected);
    }
}

#[test]
fn the_items_of_two_maps_run_in_order_of_submission() {
    let _watchdog = watchdog();
    let (pool, log, submitted) = (Pool::new(1), Log::new(), Log::new());
    let run = |items: &mut dyn Iterator<Item = usize>| {
        pool.map(items, log.recorder()).window(WIDE).count()
    };
    thread::scope(|threads| {
        let interpose = || {
            let end = iter::from_fn(|| (submitted.push(()), None).1);
            threads.spawn(|| assert_eq!(run(&mut (ITEMS..2 * ITEMS).chain(end)), ITEMS));
            submitted.wait_for(1);
        };
        assert_eq!(run(&mut backlog(&pool).map(at(MIDWAY, interpose))), ITEMS);
    });
    let expected = (0..MIDWAY).chain(ITEMS..2 * ITEMS).chain(MIDWAY..ITEMS);
    assert!(log.entries().into_iter().eq(expected));
}

#[test]
fn a_worker_that_ends_another_task_takes_the_next_item_before_an_older_low_task() {
    let _watchdog = watchdog();
    let (pool, log) = (Pool::new(2), Log::new());
    let (first, second) = (occupy(&pool, 1), occupy(&pool, 1));
    pool.task()
        .priority(Low)
        .execute(log.pusher(ITEMS))
        .unwrap();
    let await_the_rest = at(MIDWAY, || (second.open(), log.wait_for(ITEMS + 1)));
    pool.scope(|scope| {
        let map = scope.map(items_behind(first), |n| (log.push(n), await_the_rest(n)).1);
        assert!(map.window(WIDE).eq(0..ITEMS));
    });
    assert!(log.entries().into_iter().eq(0..=ITEMS));
}

#[test]
fn items_that_wait_for_each_other_all_start() {
    let _watchdog = watchdog();
    for workers in [2, 5] {
        let (pool, barrier) = (Pool::new(workers), Barrier::new(workers));
        let meet = move |n| n >= MIDWAY && barrier.wait().is_leader();
        let map = pool.map(backlog(&pool), meet).window(WIDE);
        assert_eq!(map.filter(|&leads| leads).count(), MIDWAY / workers);
    }
}

#[test]
fn the_input_may_wait_for_what_an_earlier_item_does() {
    let _watchdog = watchdog();
    for workers in [1, 2] {
        let (pool, done) = (Pool::new(workers), Log::new());
        let later = (ITEMS..ITEMS + 300).inspect(|&n| _ = done.wait_for(n));
        let finish = done.recorder();
        let map = pool.map(backlog(&pool).chain(later), move |n| (finish(()), n).1);
        assert!(map.window(2 * ITEMS).eq(0..ITEMS + 300));
    }
}

/// The last few, for which a consumer sleeps without a time limit.
#[test]
fn an_item_may_wait_until_the_consumer_has_the_result_before_it() {
    let _watchdog = watchdog();
    for _ in 0..5 {
        let (pool, taken) = (Pool::new(1), Log::new());
        let record = taken.recorder();
        let item = move |n| ((n >= ITEMS - 10).then(|| taken.wait_for(n)), n).1;
        let map = pool.map(backlog(&pool), item).window(WIDE);
        assert!(map.inspect(|_| record(())).eq(0..ITEMS));
    }
}

#[test]
fn items_and_their_consumer_nest_in_a_pool_of_one() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    let own = pool.handle();
    let host = at(MIDWAY, move || {
        assert!(own.map(0..ITEMS, same()).window(WIDE).eq(0..ITEMS));
    });
    assert!(pool.map(backlog(&pool), host).window(WIDE).eq(0..ITEMS));
    inside(&pool, |pool| {
        pool.scope(|scope| assert!(scope.map(0..ITEMS, same()).window(WIDE).eq(0..ITEMS)));
    });
    assert_eq!(counts(pool.stats()), [2 + 3 * ITEMS, 0, 0]);
}

#[test]
fn dropping_the_map_interrupts_the_running_item_and_cancels_exactly_the_rest() {
    let _watchdog = watchdog();
    for place in PLACES {
        let (pool, drops, seen) = (Pool::new(1), Counter::default(), Log::new());
        let gate = Gate::new();
        let (stop, record) = (at(place, gate.waiter()), seen.recorder());
        let items = backlog(&pool).map(|n| (n, drops.token()));
        let map = pool.map(items, move |(n, _token)| {
            (stop(n), record(is_interrupted()))
        });
        let mut map = map.window(WIDE);
        map.next().unwrap();
        gate.await_arrivals(1);
        drop(map);
        assert_eq!(drops.get(), ITEMS - 1);
        assert_eq!(pool.stats().cancelled as usize, ITEMS - 1 - place);
        let successor = pool.spawn(is_interrupted).unwrap();
        gate.open();
        assert!(!successor.join().unwrap());
        let expected = (0..=place).map(|n| n == place);
        assert!(seen.entries().into_iter().eq(expected));
        assert_eq!(drops.get(), ITEMS);
    }
}

#[test]
fn a_panic_resumes_at_its_item_and_spares_the_rest() {
    let _watchdog = watchdog();
    for (after_panic, workers) in [(AfterPanic::default(), 1), (AfterPanic::DiscardWorker, 2)] {
        for place in [129, MIDWAY] {
            let pool = sized(1).after_panic(after_panic).build().unwrap();
            let mut map = pool.map(backlog(&pool), at(place, boom)).window(WIDE);
            assert!(map.by_ref().take(place).eq(0..place));
            assert_booms(|| map.next());
            assert!(map.eq(place + 1..ITEMS));
            let stats = pool.stats();
            assert_eq!(counts(stats), [ITEMS, 0, 0]);
            assert_eq!((stats.panicked, stats.workers_started), (1, workers));
        }
    }
}

#[test]
fn a_panic_in_the_input_loses_no_item() {
    let _watchdog = watchdog();
    for place in PLACES {
        let pool = Pool::new(1);
        let items = backlog(&pool).map(at(place, boom));
        let mut map = pool.map(items, same()).window(WIDE);
        assert_booms(|| map.next());
        assert_eq!(map.size_hint().0, ITEMS - 1);
        assert!(map.eq((0..ITEMS).filter(|&n| n != place)));
    }
}

#[test]
fn a_panic_in_the_input_that_drops_the_map_cancels_exactly_its_items() {
    let _watchdog = watchdog();
    for place in PLACES {
        let (pool, drops) = (Pool::new(1), Counter::default());
        let gate = occupy(&pool, 1);
        let earlier = pool.spawn(|| ()).unwrap();
        let items = (0..ITEMS).map(at(place, boom)).map(|_| drops.token());
        assert_booms(|| pool.map(items, drop).window(WIDE).count());
        assert_eq!(drops.get(), place);
        assert_eq!(counts(pool.stats()), [0, 1, 1]);
        gate.open();
        earlier.join().unwrap();
    }
}

#[test]
fn shutdown_now_interrupts_the_running_item_and_leaves_the_rest_to_the_consumer() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    let abort = at(MIDWAY, || assert!(pool.shutdown_now().is_empty()));
    pool.scope(|scope| {
        let item = |n| (abort(n), is_interrupted(), thread_name() == "pool-0");
        let expected = (0..ITEMS).map(|n| (n, n >= MIDWAY, n <= MIDWAY));
        assert!(scope.map(backlog(&pool), item).window(WIDE).eq(expected));
    });
    assert_eq!(pool.stats().cancelled as usize, ITEMS - 1 - MIDWAY);
}

#[test]
fn a_close_refuses_the_very_next_item() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    let items = backlog(&pool).map(at(MIDWAY, || pool.close()));
    let map = pool.map(items, and_whether_on_a_worker);
    assert!(map.window(WIDE).eq((0..ITEMS).map(|n| (n, n < MIDWAY))));
}

#[test]
fn a_state_outlasts_another_task_but_not_a_panic() {
    let _watchdog = watchdog();
    let (pool, drops) = (Pool::new(1), Counter::default());
    let interpose = at(300, || pool.execute(|| ()).unwrap());
    let fail = at(700, boom);
    pool.scope(|scope| {
        let init = || (0, drops.token());
        let count = |(calls, _): &mut (usize, _), n| (fail(n), *calls += 1, *calls).2;
        let map = scope.map_init(backlog(&pool).map(interpose), init, count);
        let mut map = map.window(WIDE);
        assert!(map.by_ref().take(700).eq(1..=700));
        assert_booms(|| map.next());
        assert!(map.by_ref().eq(1..ITEMS - 700));
        assert_eq!(drops.get(), 1);
        drop(map);
        assert_eq!(drops.get(), 2);
    });
}

/// Each destructor takes the pool's lock, and so would hang under it.
#[test]
fn what_a_dropped_map_owned_is_dropped_once_and_may_call_the_pool() {
    let _watchdog = watchdog();
    for taken in [1, MIDWAY, ITEMS] {
        let (pool, made, drops) = (Pool::new(1), Counter::default(), Counter::default());
        let token = || (made.bump(), on_drop(|| _ = (pool.stats(), drops.bump())));
        pool.scope(|scope| {
            let in_function = token();
            let work = move |_: &mut _, item| (_ = &in_function, item).1;
            let items = backlog(&pool).map(|_| token());
            let mut map = scope.map_init(items, token, work).window(WIDE);
            let results = Vec::from_iter(map.by_ref().take(taken));
            drop((map, results));
        });
        assert_eq!((made.get(), drops.get()), (ITEMS + 2, ITEMS + 2));
    }
}
