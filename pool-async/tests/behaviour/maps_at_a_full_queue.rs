//! Maps whose items must wait for room, or are shed.

use crate::support::*;

#[test]
fn a_map_keeps_the_pools_limit_when_its_window_exceeds_the_queue() {
    everywhere(async |on| {
        let (pool, gauge) = (on.bounded(2, 1), Gauge::default());
        let map = pool.map(stream::iter(0..200), |_| gauge.task()).window(16);
        assert_eq!(map.count().await, 200);
        assert!(gauge.peak() <= 2);
    });
}

#[test]
fn the_stream_drives_the_items_that_the_pool_sheds() {
    by_hand(|ex| {
        let pool = shedding(ex, 1, 2);
        let _gate = ex.finish(occupy(&pool, 1));
        let mut map = pool.map(stream::iter([1, 2]), uneven);
        let next = Probe::waiting(map.next());
        at_once(pool.execute_all([ready(()), ready(())])).unwrap();
        assert!(next.is_woken());
        drop(next);
        assert_eq!(ex.finish(map.collect::<Vec<_>>()), [1, 2]);
        assert_eq!(fates(pool.stats()), [0, 0, 2]);
    });
}

#[test]
fn a_map_whose_consumer_is_busy_does_not_keep_room_from_other_submitters() {
    by_hand(|ex| {
        let pool = ex.bounded(1, 0);
        let mut map = pool.map(stream::iter(0..10), ready);
        assert_eq!(ex.finish(map.next()), Some(0));
        ex.finish(pool.run(ready(()))).unwrap();
        assert_eq!(ex.finish(map.count()), 9);
    });
}

#[test]
fn a_map_whose_next_is_dropped_does_not_keep_room_from_other_submitters() {
    by_hand(|ex| {
        let pool = ex.bounded(1, 0);
        let mut map = pool.map(stream::iter(0..10), ready);
        drop(Probe::waiting(map.next()));
        ex.finish(pool.run(ready(()))).unwrap();
        assert_eq!(ex.finish(map.count()), 10);
    });
}

#[test]
fn stages_of_a_pipeline_share_a_bounded_pool() {
    by_hand(|ex| {
        for (limit, capacity) in [(1, 0), (1, 1), (2, 2), (4, 4)] {
            let pool = ex.bounded(limit, capacity);
            let first = pool.map(stream::iter(0..100), uneven);
            let third = pool.map(first, uneven).then(|n| pool.run(uneven(n)));
            assert_eq!(ex.finish(third.count()), 100);
        }
    });
}

#[test]
fn a_map_that_waits_for_room_can_be_moved_into_one_of_the_pools_tasks() {
    by_hand(|ex| {
        let (pool, (send, receive)) = (ex.bounded(1, 0), futures::channel::oneshot::channel());
        let host = pool
            .try_spawn(receive.then(|map| StreamExt::count(map.unwrap())))
            .unwrap();
        let mut map = pool.map(stream::iter(0..10), uneven);
        drop(Probe::waiting(map.next()));
        send.send(map).unwrap();
        assert_eq!(ex.finish(host).unwrap(), 10);
    });
}

#[test]
fn thousands_of_waiting_maps_end_without_recursion_when_the_executor_does() {
    by_hand(|ex| {
        let pool = ex.bounded(1, 0);
        let _gate = ex.finish(occupy(&pool, 1));
        let waiting = |_| Probe::waiting(pool.map(stream::iter([()]), ready).count());
        let consumers: Vec<_> = (0..5000).map(waiting).collect();
        ex.shut_down();
        assert_eq!(
            consumers.into_iter().map(Probe::output).sum::<usize>(),
            5000
        );
    });
}

#[test]
fn maps_dropped_while_room_appears_leave_nothing_behind() {
    everywhere(async |on| {
        let (pool, made, drops) = (on.bounded(2, 1), Count::new(), Count::new());
        for taken in (0..5).cycle().take(500) {
            let map = pool.map_unordered(stream::iter(0..), |n| {
                made.push(());
                holding(drops.guard(), uneven(n))
            });
            assert_eq!(map.take(taken).count().await, taken);
        }
        drops.reached(made.get()).await;
        assert_whole(&pool).await;
        assert_eq!(
            (drops.get(), pool.stats().waiting_submitters),
            (made.get(), 0)
        );
    });
}
