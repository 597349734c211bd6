//! Streaming maps.

use std::cell::Cell;

use std::rc::Rc;

use futures::{Stream, TryStreamExt};

use crate::support::*;

/// Endless input that is not `Send`, and the number of items pulled from it.
fn counted() -> (impl Stream<Item = usize> + Unpin, Rc<Cell<usize>>) {
    let pulled = Rc::new(Cell::new(0));
    let count = pulled.clone();
    (
        stream::repeat_with(move || count.replace(count.get() + 1)),
        pulled,
    )
}

#[test]
fn every_item_comes_out_once_at_any_window_and_capacity() {
    everywhere(async |on| {
        for pool in [
            on.pool(3),
            on.bounded(2, 0),
            on.bounded(1, 2),
            shedding(&on, 1, 1),
        ] {
            for (window, length) in [(1, 20), (8, 0), (8, 100), (500, 100)] {
                let items = || stream::iter(0..length);
                let ordered: Vec<_> = pool.map(items(), uneven).window(window).collect().await;
                let unordered = pool.map_unordered(items(), uneven).window(window);
                let mut unordered: Vec<_> = unordered.collect().await;
                unordered.sort_unstable();
                assert!(ordered == unordered && ordered.into_iter().eq(0..length));
            }
        }
    });
}

#[test]
fn a_map_is_lazy_and_pulls_no_more_than_its_window_ahead() {
    by_hand(|ex| {
        let (pool, (items, pulled)) = (ex.pool(2), counted());
        let mut map = pool.map(items, ready).window(5);
        ex.run();
        assert_eq!(pulled.get(), 0);
        for taken in 1..100 {
            assert_eq!(ex.finish(map.next()), Some(taken - 1));
            ex.run();
            assert!(pulled.get() <= taken + 5);
        }
    });
}

#[test]
fn the_default_window_is_four_per_worker_up_to_1024() {
    by_hand(|ex| {
        for (limit, window) in [(1, 4), (3, 12), (300, 1024), (usize::MAX, 1024)] {
            let (pool, (items, pulled)) = (ex.pool(limit), counted());
            let mut map = pool.map(items, |_| pending::<()>());
            let mut next = Probe::new(map.next());
            while next.is_woken() {
                assert!(next.poll().is_none());
            }
            assert_eq!(pulled.get(), window);
        }
    });
}

#[test]
fn the_rest_of_the_window_works_while_the_first_item_is_slow() {
    everywhere(async |on| {
        let (pool, done) = (on.pool(2), Log::new());
        let map = pool.map(stream::iter(0..8), |n| match n {
            0 => done.reached(7).map(|()| 0).boxed(),
            _ => done.task(n),
        });
        assert!(map.window(8).collect::<Vec<_>>().await.into_iter().eq(0..8));
    });
}

#[test]
fn results_that_are_early_by_long_runs_wait_for_their_turn_or_are_dropped_with_the_map() {
    const WINDOW: usize = 200;
    by_hand(|ex| {
        for count in [1, 120, 600] {
            let (pool, gate, drops) = (ex.pool(3), Gate::new(), Count::new());
            let (items, pulled) = counted();
            let fails = |n| [40, 41, 43].contains(&(n % 101));
            let map = pool.map(items.take(600), |n| {
                let guard = drops.guard();
                let task = async move { if fails(n) { boom() } else { (n, guard) } };
                match n {
                    0 | 150 => gate.then(task),
                    _ => task.boxed(),
                }
            });
            let mut map = map.window(WINDOW);
            drop(Probe::waiting(map.next()));
            ex.run();
            gate.open();
            for n in 0..count {
                match fails(n) {
                    true => assert!(is_boom(&*ex.finish(caught(map.next())))),
                    false => assert_eq!(ex.finish(map.next()).unwrap().0, n),
                }
                ex.run();
                assert_eq!(map.size_hint(), (599 - n, Some(599 - n)));
                assert!((600.min(n + WINDOW / 2)..=n + WINDOW).contains(&pulled.get()));
            }
            drop(map);
            assert_eq!(drops.get(), pulled.get());
        }
    });
}

#[test]
fn an_unordered_map_streams_past_a_slow_item() {
    everywhere(async |on| {
        let pool = on.pool(2);
        let map = pool.map_unordered(stream::iter(0..), |n| match n {
            0 => pending().boxed(),
            _ => ready(n).boxed(),
        });
        let results: Vec<_> = map.window(4).take(100).collect().await;
        assert!(results.into_iter().eq(1..=100));
    });
}

#[test]
fn admitted_futures_go_on_while_the_consumer_is_busy() {
    everywhere(async |on| {
        let (pool, gate, done) = (on.pool(2), Gate::new(), Log::new());
        let map = pool.map(stream::iter(0..6), |n| match n {
            0 => ready(0).boxed(),
            _ => gate.then(done.task(n)),
        });
        let mut map = map.window(6);
        assert_eq!(map.next().await, Some(0));
        gate.open();
        done.reached(5).await;
        assert_eq!(map.collect::<Vec<_>>().await, [1, 2, 3, 4, 5]);
    });
}

#[test]
fn results_come_out_while_the_input_is_pending() {
    by_hand(|ex| {
        let (pool, (send, items)) = (ex.pool(2), futures::channel::mpsc::unbounded());
        let mut map = pool.map(items, uneven);
        for n in 0..10 {
            let next = Probe::waiting(map.next());
            send.unbounded_send(n).unwrap();
            assert!(next.is_woken());
            drop(next);
            assert_eq!(ex.finish(map.next()), Some(n));
        }
        drop(send);
        assert_eq!(ex.finish(map.next()), None);
    });
}

#[test]
fn the_input_may_be_pinned_and_is_not_polled_after_its_end() {
    everywhere(async |on| {
        // `unfold` is not `Unpin`, and panics if it is polled again.
        let items = stream::unfold(0, async |n| (n < 20).then_some((n, n + 1)));
        let pool = on.pool(2);
        let mut map = Box::pin(pool.map(items, uneven));
        assert_eq!(map.by_ref().count().await, 20);
        assert_eq!(map.next().await, None);
    });
}

#[test]
fn the_size_hint_is_exact() {
    by_hand(|ex| {
        let pool = ex.bounded(2, 1);
        let mut ordered = pool.map(stream::iter(0..20), uneven);
        for left in (0..=20).rev() {
            assert_eq!(ordered.size_hint(), (left, Some(left)));
            assert_eq!(ex.finish(ordered.next()).is_some(), left != 0);
        }
        let mut endless = pool.map_unordered(stream::repeat(1), uneven);
        ex.finish(endless.next());
        assert_eq!(endless.size_hint(), (usize::MAX, None));
    });
}

#[test]
fn dropping_next_loses_no_item() {
    by_hand(|ex| {
        let pool = ex.bounded(2, 1);
        let mut map = pool.map(stream::iter(0..50), uneven);
        let mut results = Vec::new();
        while results.len() < 50 {
            results.extend(map.next().now_or_never().flatten());
            ex.step();
        }
        assert!(results.into_iter().eq(0..50));
    });
}

#[test]
fn dropping_a_map_cancels_the_rest() {
    by_hand(|ex| {
        let (pool, started, drops) = (ex.pool(2), Count::new(), Count::new());
        let map = pool.map(stream::iter(0..), |_| {
            holding(drops.guard(), endless(&started))
        });
        let consumer = Probe::waiting(map.window(6).count());
        ex.run();
        drop(consumer);
        assert_eq!((drops.get(), pool.stats().queued), (4, 0));
        ex.finish(pool.wait_idle());
        assert_eq!((started.get(), drops.get()), (2, 6));
    });
}

#[test]
fn collecting_into_a_result_stops_at_the_first_error() {
    everywhere(async |on| {
        let (pool, (items, pulled)) = (on.pool(2), counted());
        let map = pool.map(items, |n| ready(if n < 10 { Ok(n) } else { Err(n) }));
        assert_eq!(map.window(4).try_collect::<Vec<_>>().await, Err(10));
        assert!(pulled.get() <= 15);
        assert_whole(&pool).await;
    });
}

#[test]
fn a_tasks_panic_resumes_in_the_consumer_at_its_place() {
    everywhere(async |on| {
        let pool = on.pool(2);
        let task = async |n| if n == 3 { boom() } else { uneven(n).await };
        let mut map = pool.map(stream::iter(0..10), task);
        assert_eq!(map.by_ref().take(3).collect::<Vec<_>>().await, [0, 1, 2]);
        assert!(is_boom(&*caught(map.next()).await));
        drop(map);
        assert_whole(&pool).await;
    });
}

#[test]
fn ending_the_pool_at_any_step_never_shortens_the_output() {
    by_hand(|_| {
        let endings: [fn(&Pool); 3] = [
            |pool| pool.close(),
            |pool| assert!(pool.shutdown_now().is_empty()),
            |pool| _ = pool.shutdown().now_or_never(),
        ];
        for (end, steps) in endings
            .iter()
            .flat_map(|end| (0..12).map(move |steps| (end, steps)))
        {
            let ex = Stepper::new();
            let pool = ex.bounded(2, 3);
            let mut map = pool.map(stream::iter(0..30), uneven);
            let mut results = Vec::new();
            for _ in 0..steps {
                results.extend(map.next().now_or_never().flatten());
                ex.step();
            }
            end(&pool);
            results.extend(ex.finish(map.collect::<Vec<_>>()));
            assert!(results.into_iter().eq(0..30));
            ex.finish(pool.shutdown());
        }
    });
}

#[test]
fn the_stream_resumes_the_items_whose_workers_the_executor_drops() {
    by_hand(|ex| {
        let (pool, gate) = (ex.pool(2), Gate::new());
        let mut map = pool.map(stream::iter(0..10), |n| gate.then(ready(n)));
        drop(Probe::waiting(map.next()));
        ex.run();
        ex.shut_down();
        gate.open();
        assert!(ex.finish(map.collect::<Vec<_>>()).into_iter().eq(0..10));
    });
}

#[test]
fn maps_nest_in_a_pool_of_one() {
    everywhere(async |on| {
        let pool = on.bounded(1, 0);
        let own = pool.handle();
        let rows = pool.map(stream::iter(0..10), move |row| {
            let own = own.clone();
            async move {
                let ordered = own.map(stream::iter(0..row), uneven).count().await;
                ordered
                    + own
                        .map_unordered(stream::iter(0..row), uneven)
                        .count()
                        .await
            }
        });
        assert!(
            rows.collect::<Vec<_>>()
                .await
                .into_iter()
                .eq((0..20).step_by(2))
        );
    });
}

#[test]
fn map_init_makes_one_state_per_concurrent_call() {
    everywhere(async |on| {
        let (pool, made, drops) = (on.pool(3), Count::new(), Count::new());
        let init = {
            let (made, drops) = (made.clone(), drops.clone());
            move || {
                made.push(());
                (0, drops.guard())
            }
        };
        let map = pool.map_init(stream::iter(0..300), init, |(state, _), n| {
            Box::pin(async move {
                *state = n;
                uneven(n).await;
                *state
            })
        });
        assert!(map.collect::<Vec<_>>().await.into_iter().eq(0..300));
        pool.wait_idle().await;
        assert!((1..=3).contains(&made.get()), "{} states", made.get());
        assert_eq!(drops.get(), made.get());
    });
}
