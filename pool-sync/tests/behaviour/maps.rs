//! Streaming maps: lazy, bounded by their window, and never cut short in silence.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use pool_sync::Pool;

use crate::nesting::inside;
use crate::scopes::unwilling_pools;
use crate::support::*;

/// Endless input that is not `Send`, and the count of items pulled from it.
fn counted() -> (impl Iterator<Item = usize>, Rc<Cell<usize>>) {
    let pulled = Rc::new(Cell::new(0));
    let count = pulled.clone();
    ((0..).inspect(move |_| count.set(count.get() + 1)), pulled)
}

fn sorted(results: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut results = Vec::from_iter(results);
    results.sort_unstable();
    results
}

/// The next result of a map that has not ended, or `None` if its item panicked.
fn next_or_boom<T>(map: &mut impl Iterator<Item = T>) -> Option<T> {
    match catch_unwind(AssertUnwindSafe(|| map.next())) {
        Ok(result) => Some(result.expect("the map has ended")),
        Err(payload) => (assert_eq!(message(&*payload), Some(BOOM)), None).1,
    }
}

/// Items that panic: two in a row, and one on its own, in every 101.
fn fails(number: usize) -> bool {
    [40, 41, 43].contains(&(number % 101))
}

fn unless_it_fails(number: usize) -> Option<usize> {
    (!fails(number)).then_some(number)
}

#[test]
fn every_item_is_mapped_once_at_any_window() {
    let _watchdog = watchdog();
    let pools = [
        Pool::new(1),
        Pool::new(4),
        bounded(0),
        shedding(2).build().unwrap(),
    ];
    for (pool, window) in pools
        .iter()
        .flat_map(|pool| [1, 2, 7, 5000].map(|n| (pool, n)))
    {
        for length in [0, 1, 300] {
            let expected = Vec::from_iter((0..length).map(|n| n * 2));
            let ordered = pool.map(0..length, |n| n * 2).window(window);
            assert_eq!(Vec::from_iter(ordered), expected);
            let unordered = pool.map_unordered(0..length, |n| n * 2).window(window);
            assert_eq!(sorted(unordered), expected);
        }
    }
}

/// At these windows a map starts and ends feeds, and takes its results in runs, as the timing has it.
#[test]
fn a_long_map_accounts_for_every_item_at_a_middling_window() {
    const ITEMS: usize = 3000;
    let _watchdog = watchdog();
    for window in [23, 24, 25, 64, 127, 128, 129, 256] {
        for (workers, ordered) in [(1, true), (3, true), (3, false)] {
            let (pool, drops, pulled) = (Pool::new(workers), Counter::default(), Cell::new(0));
            let items = (0..ITEMS).map(|n| (pulled.set(n + 1), (n, drops.token())).1);
            let work = |item: (usize, _)| (fails(item.0).then(boom), item).1;
            let mut map = match ordered {
                true => pool.map(items, work).window(window),
                false => pool.map_unordered(items, work).window(window),
            };
            let mut results = Vec::from_iter((0..ITEMS).map(|taken| {
                assert_eq!(map.len(), ITEMS - taken);
                let result = next_or_boom(&mut map).map(|(number, _token)| number);
                let allowed = ITEMS.min(taken + 2)..=taken + window;
                assert!(allowed.contains(&pulled.get()), "{pulled:?}, {allowed:?}");
                result
            }));
            assert!(map.next().is_none());
            assert_eq!(drops.get(), ITEMS);

            let mut expected = Vec::from_iter((0..ITEMS).map(unless_it_fails));
            if !ordered {
                results.sort_unstable();
                expected.sort_unstable();
            }
            assert_eq!(results, expected);
            let (stats, values) = (pool.stats(), expected.iter().flatten().count());
            let ended = [stats.completed, stats.panicked].map(|count| count as usize);
            assert_eq!(ended, [values, ITEMS - values]);
        }
    }
}

/// Checks that the first `count` results of a map with a window of 300 come in order, and that
/// dropping it disposes of the rest, whose destructors call the pool and panic.
///
/// The callbacks come `before` an item's work, while it is being pulled, and `after` its result.
fn take_and_drop(
    pool: &Pool,
    ordered: bool,
    before: Box<dyn Fn(usize) + Send + Sync>,
    pulling: &dyn Fn(usize),
    count: usize,
    after: &dyn Fn(usize),
) {
    let (made, drops, handle) = (Counter::default(), Counter::default(), pool.handle());
    let (make, dropped) = (made.bumper(), drops.bumper());
    let work = move |n| {
        before(n);
        fails(n).then(boom);
        make();
        let (handle, dropped) = (handle.clone(), dropped.clone());
        (n, on_drop(move || (handle.stats(), dropped(), boom()).2))
    };
    let items = (0..).inspect(|&n| pulling(n));
    let mut map = match ordered {
        true => pool.map(items, work).window(300),
        false => pool.map_unordered(items, work).window(300),
    };
    for number in 0..count {
        let result = next_or_boom(&mut map).map(|(n, bomb)| (assert_booms(|| drop(bomb)), n).1);
        assert_eq!(result, unless_it_fails(number));
        after(number);
    }
    pool.wait_idle();
    drop(map);
    assert_eq!(drops.get(), made.get());
}

#[test]
fn results_that_are_early_by_long_runs_wait_for_their_turn_or_are_dropped_with_the_map() {
    let _watchdog = watchdog();
    for slow in [[0, 150], [10, 12], [42, 298]] {
        for count in [slow[0] + 1, 200, 700] {
            let (pool, gate) = (Pool::new(3), Gate::new());
            let wait = gate.waiter();
            let before = Box::new(move |n| _ = slow.contains(&n).then(&wait));
            let rest_have_ended = || {
                let stats = pool.stats();
                stats.completed + stats.panicked == 297
            };
            let pulling = |n| _ = (n == 299).then(|| (until(rest_have_ended), gate.open()));
            take_and_drop(&pool, true, before, &pulling, count, &|_| ());
        }
    }
}

/// The map has asked for a run of results in advance, which a worker puts out apart from later ones.
#[test]
fn results_that_come_while_the_consumer_is_away_keep_their_order_or_are_dropped_with_the_map() {
    let _watchdog = watchdog();
    for (count, ordered) in [(150, true), (201, true), (700, true), (700, false)] {
        let (pool, gate) = (Pool::new(1), Gate::new());
        let wait = gate.waiter();
        let before = Box::new(move |n| _ = (n == 200).then(&wait));
        let pulling = |n| _ = (n == 299).then(|| gate.await_arrivals(1));
        let after = |n| _ = (n == 149).then(|| (gate.open(), pool.wait_idle()));
        take_and_drop(&pool, ordered, before, &pulling, count, &after);
    }
}

#[test]
fn items_run_on_workers() {
    let _watchdog = watchdog();
    assert!(
        Pool::new(1)
            .map(0..200, |_| thread_name())
            .all(|name| name == "pool-0")
    );
}

#[test]
fn nothing_is_pulled_before_the_first_result_is_asked_for() {
    let _watchdog = watchdog();
    let pool = Pool::new(2);
    let (items, pulled) = counted();
    drop(pool.map(items, |n| n).window(3));
    assert_eq!((pulled.get(), pool.stats().workers_started), (0, 0));
}

#[test]
fn endless_input_is_pulled_at_most_a_window_ahead() {
    let _watchdog = watchdog();
    for (workers, window, ahead) in [(2, Some(3), 3), (2, None, 8), (usize::MAX, None, 1024)] {
        let pool = Pool::new(workers);
        let (items, pulled) = counted();
        let mut map = pool.map(items, |n| n);
        if let Some(window) = window {
            map = map.window(window);
        }
        for (number, result) in map.take(500).enumerate() {
            assert_eq!(result, number);
            assert!(pulled.get() <= number + 1 + ahead);
            assert!(pulled.get() >= ahead, "the window is not used");
        }
    }
}

/// So a consumer may wait for what the next item does. The smallest items come closest to failing.
#[test]
fn a_map_stays_ahead_of_the_result_that_it_gives_out() {
    let _watchdog = watchdog();
    for window in [2, 4, 100].repeat(10) {
        let pool = Pool::new(1);
        let (items, pulled) = counted();
        for number in pool.map(items, |n| n).window(window).take(300) {
            assert!(pulled.get() > number + 1);
        }
    }
}

#[test]
fn the_rest_of_the_window_works_behind_a_slow_item() {
    let _watchdog = watchdog();
    let pool = Pool::new(2);
    for slow in [0, 5, 100] {
        let done = Log::new();
        let map = pool.map(0..200, move |n| {
            if n == slow {
                done.wait_for(slow + 15);
            }
            done.push(n);
            n
        });
        assert!(map.window(16).eq(0..200));
    }
}

#[test]
fn items_that_wait_for_each_other_all_start() {
    let _watchdog = watchdog();
    let barrier = std::sync::Barrier::new(4);
    let pool = Pool::new(4);
    let map = pool.map(0..40, move |_| barrier.wait().is_leader());
    assert_eq!(map.filter(|&leads| leads).count(), 10);
}

#[test]
fn an_unordered_map_passes_a_slow_item() {
    let _watchdog = watchdog();
    let pool = Pool::new(2);
    let gate = Gate::new();
    let wait = gate.waiter();
    let map = pool.map_unordered(0..100, move |n| ((n == 0).then(&wait), n).1);
    let mut map = map.window(4);
    assert!(map.by_ref().take(99).eq(1..100));
    gate.open();
    assert_eq!((map.next(), map.next(), map.next()), (Some(0), None, None));
}

#[test]
fn the_size_hint_is_exact() {
    let _watchdog = watchdog();
    let pool = Pool::new(2);
    let maps: [Box<dyn ExactSizeIterator<Item = u32>>; 3] = [
        Box::new(pool.map(0..50, |n| n)),
        Box::new(pool.map_unordered(0..50, |n| n)),
        Box::new(pool.map_init(0..50, || (), |(), n| n)),
    ];
    for mut map in maps {
        for left in (0..=50).rev() {
            assert_eq!(map.size_hint(), (left, Some(left)));
            assert_eq!(map.next().is_some(), left != 0);
        }
    }
    let mut endless = pool.map(std::iter::repeat(1), |n| n);
    endless.next();
    assert_eq!(endless.size_hint(), (usize::MAX, None));
}

#[test]
fn input_is_not_pulled_again_after_its_end() {
    let _watchdog = watchdog();
    let mut items = [Some(1), None, Some(2)].into_iter();
    let pool = Pool::new(2);
    let map = pool.map(std::iter::from_fn(|| items.next().unwrap()), |n| n);
    assert_eq!(Vec::from_iter(map), [1]);
}

#[test]
fn dropping_a_map_cancels_the_rest_without_waiting() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    let (gate, drops) = (Gate::new(), Counter::default());
    let wait = gate.waiter();
    let items = (0..10).map(|number| (number, drops.token()));
    let map = pool.map(items, move |(number, _token)| (number != 0).then(&wait));
    let mut map = map.window(10);
    map.next().unwrap();
    gate.await_arrivals(1);
    drop(map);
    assert_eq!((drops.get(), pool.stats().queued), (9, 0));
    gate.open();
    pool.wait_idle();
    assert_eq!((drops.get(), gate.arrivals()), (10, 1));
}

#[test]
fn collecting_results_stops_at_the_first_error() {
    let _watchdog = watchdog();
    let pool = Pool::new(3);
    let map = pool.map(0.., |n: u32| if n < 40 { Ok(n) } else { Err(n) });
    assert_eq!(map.collect::<Result<Vec<_>, _>>(), Err(40));
}

#[test]
fn a_panic_resumes_in_the_consumer_at_its_item() {
    let _watchdog = watchdog();
    let fail_at_five = |n| (assert!(n != 5, "{BOOM}"), n).1;
    for pool in unwilling_pools().into_iter().chain([Pool::new(3)]) {
        let mut map = pool.map(0..100, fail_at_five);
        assert!(map.by_ref().take(5).eq(0..5));
        assert_booms(|| map.next());
        assert_booms(|| pool.map_unordered(0..100, fail_at_five).count());
        assert_booms(|| pool.scope(|scope| scope.map(0..100, fail_at_five).count()));
        assert_booms(|| pool.map_init(0..100, boom, |(), n| n).count());
    }
}

#[test]
fn a_panic_in_the_input_loses_no_item_already_pulled() {
    let _watchdog = watchdog();
    let pool = Pool::new(2);
    let drops = Counter::default();
    let items = (0..).map(|n| (assert!(n != 5, "{BOOM}"), drops.token()).1);
    assert_booms(|| pool.map(items, |token| token).count());
    pool.shutdown();
    assert_eq!(drops.get(), 5);
}

#[test]
fn an_unwilling_pool_never_shortens_the_output() {
    let _watchdog = watchdog();
    for pool in unwilling_pools() {
        assert!(pool.map(0..30, |n| n).eq(0..30));
        assert_eq!(
            sorted(pool.map_unordered(0..30, |n| n)),
            Vec::from_iter(0..30)
        );
    }
}

#[test]
fn a_shutdown_midway_never_shortens_the_output() {
    let _watchdog = watchdog();
    for way in crate::shutdown::WAYS {
        let pool = Pool::new(2);
        let map = pool.map(0..300, |n| n).window(64);
        assert!(
            map.inspect(|&n| _ = (n == 20).then(|| way(&pool)))
                .eq(0..300)
        );
    }
}

#[test]
fn shutdown_now_hands_back_no_item() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    pool.pause();
    std::thread::scope(|threads| {
        let consumer = threads.spawn(|| pool.map(0..30, |n| n).eq(0..30));
        until(|| pool.stats().queued != 0);
        assert!(pool.shutdown_now().is_empty());
        assert!(consumer.join().unwrap());
    });
}

#[test]
fn maps_chain_and_nest_in_a_pool_of_one() {
    let _watchdog = watchdog();
    for pool in [Pool::new(1), bounded(0)] {
        assert!(pool.map(pool.map(0..50, |n| n + 1), |n| n + 1).eq(2..52));
        let total = inside(&pool, |pool| {
            let own = pool.clone();
            let row = move |n| own.map_unordered(0..n, |_| 1).sum::<u32>();
            pool.map(0..20, row).sum::<u32>()
        });
        assert_eq!(total, 190);
    }
}

#[test]
fn state_is_made_once_for_each_concurrent_call_and_dropped() {
    let _watchdog = watchdog();
    let pool = Pool::new(3);
    let (made, drops) = (Counter::default(), Counter::default());
    let (make, tokens) = (made.clone(), drops.clone());
    let init = move || (make.bump(), tokens.token());
    let map = pool.map_init(0..1000, init, |_state, n| n);
    assert!(map.window(64).eq(0..1000));
    pool.wait_idle();
    assert!((1..=3).contains(&made.get()), "{}", made.get());
    assert_eq!(drops.get(), made.get());
}

#[test]
fn state_carries_over_from_item_to_item() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    let totals = pool.map_init(1..=4, || 0, |total, n| (*total += n, *total).1);
    assert_eq!(Vec::from_iter(totals), [1, 3, 6, 10]);
}

#[test]
fn a_scopes_maps_borrow() {
    let _watchdog = watchdog();
    let pool = Pool::new(2);
    let (text, mut numbers) = (String::from(" a , b "), [1, 2, 3]);
    let calls = AtomicUsize::new(0);
    let trimmed = pool.scope(|scope| {
        assert_eq!(scope.map_unordered(&mut numbers, |n| *n *= 2).count(), 3);
        let counting = scope.map_init(0..5, || &calls, |calls, _| calls.fetch_add(1, SeqCst));
        assert_eq!(counting.sum::<usize>(), 10);
        Vec::from_iter(scope.map(text.split(','), str::trim))
    });
    assert_eq!((trimmed, numbers), (vec!["a", "b"], [2, 4, 6]));
}

/// The test is that this compiles: each map is dropped only at the end of its block.
#[test]
fn what_the_input_borrows_is_free_again_before_the_map_is_dropped() {
    let _watchdog = watchdog();
    let (pool, mut numbers) = (Pool::new(1), vec![1]);
    let mut map = pool.map(numbers.iter().copied(), |n| n + 1);
    let next = map.next();
    numbers.extend(next);
    pool.scope(|scope| {
        let mut map = scope.map_init(numbers.iter().copied(), || 2, |step, n| n + *step);
        let next = map.next();
        numbers.extend(next);
    });
    assert_eq!(numbers, [1, 2, 3]);
}

#[test]
fn what_a_dropped_map_borrowed_is_let_go_before_its_scope_ends() {
    let _watchdog = watchdog();
    let pool = Pool::new(2);
    let alive = AtomicUsize::new(0);
    let borrow = || {
        alive.fetch_add(1, SeqCst);
        on_drop(|| {
            std::thread::sleep(BRIEFLY / 5);
            alive.fetch_sub(1, SeqCst);
        })
    };
    pool.scope(|scope| {
        let in_function = borrow();
        let work = move |_: &mut _, item| (drop(item), _ = &in_function, borrow()).2;
        scope
            .map_init(std::iter::repeat_with(borrow), borrow, work)
            .next();
    });
    assert_eq!(alive.load(SeqCst), 0);
}

#[test]
fn an_unbounded_window_over_endless_input_yields_when_only_the_consumer_can_run_it() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    let own = pool.handle();
    let first = |pool: &pool_sync::Handle| pool.map(0_u64.., |n| n).window(usize::MAX).next();
    let nested = pool.spawn(move || first(&own)).unwrap();
    assert_eq!(nested.join().unwrap(), Some(0));
    pool.close();
    assert_eq!(first(&pool), Some(0));
}

/// A map's function that owns `capture`.
fn identity_owning<T>(capture: impl Send + Sync) -> impl Fn(T) -> T + Send + Sync {
    move |item| {
        let _held = &capture;
        item
    }
}

#[test]
fn a_finished_map_drops_its_function_with_itself() {
    let _watchdog = watchdog();
    let pool = Pool::new(2);
    for count in (0..300).chain([5000]) {
        let drops = Counter::default();
        let mut map = pool.map(0..count, identity_owning(drops.token()));
        assert!(map.by_ref().eq(0..count));
        drop(map);
        assert_eq!(drops.get(), 1, "after {count} items");
    }
}

#[test]
fn a_finished_maps_function_panics_in_whoever_drops_the_map() {
    let _watchdog = watchdog();
    let pool = Pool::new(2);
    let mut map = pool.map(0..200, identity_owning(on_drop(boom)));
    assert!(map.by_ref().eq(0..200));
    assert_booms(|| drop(map));
    assert!(pool.map(0..200, |n| n).eq(0..200));
}

#[test]
fn the_last_item_of_a_dropped_map_drops_its_function_which_may_call_the_pool_and_panic() {
    let _watchdog = watchdog();
    let (pool, running) = (Pool::new(1), Log::new());
    let (gate, handle, seen) = (Gate::new(), pool.handle(), running.clone());
    let wait = gate.waiter();
    let identity = identity_owning(on_drop(move || {
        seen.push(handle.stats().running);
        boom();
    }));
    let mut map = pool.map(0..3, move |n| {
        (n == 1).then(&wait);
        identity(n)
    });
    assert_eq!(map.next(), Some(0));
    gate.await_arrivals(1);
    drop(map);
    gate.open();
    pool.wait_idle();
    assert_eq!(running.entries(), [1]);
    pool.spawn(|| ()).unwrap().join().unwrap();
    assert_eq!(pool.stats().workers_started, 1);
}

/// Results gather only while the consumer sleeps. One that runs the items has no time limit.
#[test]
fn a_consumer_that_runs_the_items_itself_runs_none_ahead_of_a_ready_result() {
    fn calls_for_ten_results(pool: &pool_sync::Handle) -> usize {
        let calls = Counter::default();
        let count = calls.clone();
        let map = pool.map(0..200, move |_| count.bump()).window(200);
        assert!(map.take(10).eq(0..10));
        calls.get()
    }
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    let handle = pool.handle();
    let as_host = pool.spawn(move || calls_for_ten_results(&handle));
    assert_eq!(as_host.unwrap().join().unwrap(), 10);
    pool.close();
    assert_eq!(calls_for_ten_results(&pool), 10);
}
