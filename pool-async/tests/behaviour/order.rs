//! Order, priority and pause (P5).

use crate::support::Priority::{High, Low, Normal};
use crate::support::*;

#[test]
fn priority_is_strict_and_order_holds_within_it() {
    everywhere(async |on| {
        let orders = [
            (Order::Fifo, [2, 5, 1, 4, 0, 3]),
            (Order::Lifo, [5, 2, 4, 1, 3, 0]),
        ];
        for (order, expected) in orders {
            let (pool, log) = (on.builder(1).order(order).build().unwrap(), Log::new());
            let gate = occupy(&pool, 1).await;
            for (n, priority) in (0..6).zip([Low, Normal, High].into_iter().cycle()) {
                let task = pool.task().priority(priority);
                task.execute(log.task(n)).await.unwrap();
            }
            gate.open();
            pool.wait_idle().await;
            assert_eq!(log.events(), expected);
        }
    });
}

/// Queues the tasks 0 to 99 in a pool of one, and waits until the worker is inside task 10.
async fn midway(pool: &Pool, log: &Log<i32>) -> Gate {
    let gate = Gate::new();
    queue(pool, log, 0..10);
    let wait = gate.wait();
    pool.try_execute(log.task(10).then(|_| wait)).unwrap();
    queue(pool, log, 11..100);
    log.reached(11).await;
    gate
}

#[test]
fn priority_bites_on_a_backlog_that_is_being_drained() {
    everywhere(async |on| {
        let (pool, log) = (on.pool(1), Log::new());
        let gate = midway(&pool, &log).await;
        pool.task()
            .priority(High)
            .try_execute(log.task(-1))
            .unwrap();
        gate.open();
        pool.wait_idle().await;
        assert_eq!(log.events()[10..13], [10, -1, 11]);
    });
}

#[test]
fn pause_bites_on_a_backlog_that_is_being_drained() {
    by_hand(|ex| {
        let (pool, log) = (ex.pool(1), Log::new());
        let gate = ex.finish(midway(&pool, &log));
        pool.pause();
        gate.open();
        ex.run();
        assert_eq!((pool.stats().completed, pool.stats().queued), (11, 89));
        assert_eq!(ex.live(), 0);
        pool.resume();
        ex.run();
        assert!(log.events().into_iter().eq(0..100));
    });
}

#[test]
fn a_pause_from_a_task_stops_the_very_next_one() {
    everywhere(async |on| {
        let (pool, ran) = (Arc::new(on.pool(1)), Count::new());
        let (own, gate) = (pool.clone(), Gate::new());
        let pauser = pool.try_spawn(gate.then(async move { own.pause() }));
        queue(&pool, &ran, [(); 50]);
        gate.open();
        pauser.unwrap().await.unwrap();
        assert_eq!((ran.get(), pool.stats().queued), (0, 50));
        pool.resume();
        ran.reached(50).await;
    });
}

#[test]
fn a_paused_pool_queues_and_resumes_at_full_width() {
    everywhere(async |on| {
        let (pool, started) = (on.pool(3), Count::new());
        pool.pause();
        pool.pause();
        assert_eq!(refusal(pool.try_start(ready(()))), Reason::Busy);
        for _ in 0..3 {
            let admitted = pool.execute(endless(&started)).await;
            assert_eq!(admitted.unwrap(), Admitted::Queued);
        }
        assert_eq!(pool.stats().workers_started, 0);
        pool.resume();
        started.reached(3).await;
        pool.shutdown_now();
    });
}

#[test]
fn pause_does_not_hold_back_a_task_that_has_its_slot() {
    by_hand(|ex| {
        let (pool, log) = (ex.pool(1), Log::new());
        queue(&pool, &log, [0, 1]);
        pool.pause();
        ex.run();
        assert_eq!(log.events(), [0]);
    });
}

#[test]
fn waiters_for_a_hand_off_or_for_idleness_go_on_after_resume() {
    by_hand(|ex| {
        let (direct, queued) = (ex.bounded(1, 0), ex.pool(1));
        direct.pause();
        queued.pause();
        queued.try_execute(ready(())).unwrap();
        let submitter = Probe::waiting(direct.execute(ready(())));
        let watcher = Probe::waiting(queued.wait_idle());
        direct.resume();
        queued.resume();
        ex.run();
        submitter.output().unwrap();
        watcher.output();
    });
}

#[test]
fn closing_resumes_for_good() {
    by_hand(|ex| {
        let endings: [fn(&Pool); 2] = [
            |pool| pool.close(),
            |pool| _ = Probe::waiting(pool.shutdown()),
        ];
        for end in endings {
            let (pool, ran) = (ex.pool(1), Count::new());
            pool.pause();
            queue(&pool, &ran, [(); 5]);
            end(&pool);
            pool.pause();
            ex.run();
            assert_eq!(ran.get(), 5);
        }
    });
}

#[test]
fn dropping_a_paused_pool_drains_it() {
    everywhere(async |on| {
        let (pool, ran) = (on.pool(2), Count::new());
        pool.pause();
        queue(&pool, &ran, [(); 5]);
        drop(pool);
        ran.reached(5).await;
    });
}
