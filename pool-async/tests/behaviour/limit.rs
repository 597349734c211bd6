//! The limit, changing it, and the workers behind it (P2, P3, P4, P14).

use crate::support::*;

#[test]
fn no_more_than_the_limit_are_in_flight() {
    everywhere(async |on| {
        for limit in [1, 2, 7] {
            let (pool, gauge) = (on.pool(limit), Gauge::default());
            let tasks = (0..500).map(|_| gauge.task());
            pool.execute_all(tasks).await.unwrap();
            assert_whole(&pool).await;
            assert!((1..=limit).contains(&gauge.peak()));
        }
    });
}

#[test]
fn tens_of_thousands_that_wait_for_each_other_all_start() {
    const N: usize = 30_000;
    everywhere(async |on| {
        let (pool, barrier) = (on.pool(N), Arc::new(tokio::sync::Barrier::new(N)));
        for _ in 0..N {
            let barrier = barrier.clone();
            pool.try_execute(async move { barrier.wait().await })
                .unwrap();
        }
        assert_eq!(pool.shutdown().await.completed, N as u64);
    });
}

#[test]
fn every_slot_is_usable_whatever_went_before() {
    everywhere(async |on| {
        let pool = on.pool(4);
        for round in 0..100 {
            for _ in 0..round % 7 {
                pool.try_execute(yield_now()).unwrap();
                pool.try_execute(panicking()).unwrap();
                pool.try_spawn(pending::<()>()).unwrap().cancel();
            }
            pool.set_max_workers(1 + round % 5).unwrap();
            assert_whole(&pool).await;
        }
    });
}

#[test]
fn a_submission_at_any_step_of_a_workers_exit_is_run() {
    by_hand(|ex| {
        for steps in 0..4 {
            let pool = ex.pool(1);
            pool.try_execute(yield_now()).unwrap();
            (0..steps).for_each(|_| _ = ex.step());
            ex.finish(pool.run(ready(()))).unwrap();
        }
    });
}

#[test]
fn a_task_that_blocks_its_thread_strands_nothing_while_a_slot_and_a_thread_are_free() {
    watched("Threads", || {
        let pool = Pool::new(2, Threads::new(2));
        for _ in 0..100 {
            let (send, receive) = std::sync::mpsc::channel();
            let blocked = pool.try_spawn(async move { receive.recv() }).unwrap();
            pool.try_execute(async move { send.send(()) }).unwrap();
            block_on(blocked).unwrap().unwrap();
        }
    });
}

#[test]
fn workers_start_on_demand_and_leave_when_nothing_waits() {
    by_hand(|ex| {
        let pool = ex.pool(100);
        assert_eq!(ex.offered(), 0);
        let gate = ex.finish(occupy(&pool, 3));
        ex.run();
        let stats = pool.stats();
        assert_eq!((ex.live(), stats.workers, stats.workers_started), (3, 3, 3));
        gate.open();
        ex.run();
        assert_eq!((ex.live(), pool.stats().workers), (0, 0));
    });
}

#[test]
fn a_waiting_future_is_not_polled_until_it_is_woken() {
    by_hand(|ex| {
        let (pool, polls) = (ex.pool(2), Count::new());
        let polled = polls.hook();
        let task = poll_fn(move |_| {
            polled();
            Poll::<()>::Pending
        });
        pool.try_execute(task).unwrap();
        ex.run();
        queue(&pool, &Count::new(), [(); 100]);
        ex.run();
        assert_eq!(polls.get(), 1);
    });
}

#[test]
fn raising_the_limit_starts_queued_tasks_at_once() {
    everywhere(async |on| {
        let (pool, started) = (on.pool(1), Count::new());
        pool.execute_all((0..6).map(|_| endless(&started)))
            .await
            .unwrap();
        pool.set_max_workers(4).unwrap();
        started.reached(4).await;
        let stats = pool.stats();
        assert_eq!((stats.max_workers, stats.running, stats.queued), (4, 4, 2));
        assert_eq!(pool.shutdown_now().len(), 2);
    });
}

#[test]
fn lowering_the_limit_holds_back_the_backlog_at_once() {
    everywhere(async |on| {
        let (pool, gauge) = (on.pool(6), Gauge::default());
        let gate = occupy(&pool, 6).await;
        pool.execute_all((0..200).map(|_| gauge.task()))
            .await
            .unwrap();
        pool.set_max_workers(1).unwrap();
        gate.open();
        assert_whole(&pool).await;
        assert_eq!(gauge.peak(), 1);
    });
}

#[test]
fn nothing_starts_until_the_running_are_below_a_lowered_limit() {
    by_hand(|ex| {
        let (pool, ran) = (ex.pool(3), Count::new());
        let gates = [(); 3].map(|()| ex.finish(occupy(&pool, 1)));
        queue(&pool, &ran, [()]);
        pool.set_max_workers(2).unwrap();
        for (gate, expected) in gates.iter().zip([0, 1]) {
            gate.open();
            ex.run();
            assert_eq!(ran.get(), expected);
        }
    });
}

#[test]
fn a_limit_of_zero_is_refused_and_changes_nothing() {
    by_hand(|ex| {
        let pool = ex.pool(2);
        let error = pool.set_max_workers(0).unwrap_err();
        assert!(error.to_string().contains("max_workers"));
        assert_eq!(pool.stats().max_workers, 2);
    });
}

/// Each poll of a worker waits its turn behind all else on the executor, so a ramp that takes a
/// round for each slot is slow under load, and quadratic if the futures yield while they wait.
#[test]
fn filling_many_slots_takes_few_rounds_of_the_executor() {
    const N: usize = 1000;
    by_hand(|ex| {
        // Tasks that only yield may come first, and the waits may be busy ones.
        for (yielders, is_busy) in [(0, false), (0, true), (100, false)] {
            let (pool, started) = (ex.pool(N), Count::new());
            let wait = move |()| {
                poll_fn(move |cx| {
                    is_busy.then(|| cx.waker().wake_by_ref());
                    Poll::<()>::Pending
                })
            };
            at_once(pool.execute_all((0..yielders).map(|_| yield_now()))).unwrap();
            at_once(pool.execute_all((0..N).map(|_| started.task(()).then(wait)))).unwrap();
            let mut rounds = 0;
            while started.get() < N {
                (0..ex.woken()).for_each(|_| _ = ex.step());
                rounds += u32::from(started.get() != 0);
            }
            assert!(rounds <= 50, "{rounds} rounds");
            pool.shutdown_now();
            ex.run();
            assert_eq!(ex.live(), 0);
        }
    });
}

/// One more worker comes in every other round, and each ends a task in every round.
#[test]
fn futures_that_yield_once_do_not_get_a_worker_each() {
    const N: usize = 2500;
    by_hand(|ex| {
        let pool = ex.pool(N);
        at_once(pool.execute_all((0..N).map(|_| yield_now()))).unwrap();
        ex.run();
        assert_eq!(fates(pool.stats()), [N as u64, 0, 0]);
        assert!(ex.offered() <= 60, "{} workers", ex.offered());
    });
}

#[test]
fn a_few_ready_futures_call_no_third_worker() {
    by_hand(|ex| {
        let (pool, ran) = (ex.pool(100), Count::new());
        queue(&pool, &ran, [(); 20]);
        ex.run();
        assert_eq!((ran.get(), ex.offered(), ex.live()), (20, 2, 0));
    });
}

#[test]
fn filling_many_slots_polls_a_waiting_future_at_most_twice() {
    by_hand(|ex| {
        let (pool, polls) = (ex.pool(50), Count::new());
        for _ in 0..50 {
            let polled = polls.hook();
            let task = poll_fn(move |_| (polled(), Poll::<()>::Pending).1);
            pool.try_execute(task).unwrap();
        }
        (0..1000).for_each(|_| _ = ex.step());
        assert_eq!((ex.live(), ex.woken()), (50, 0));
        assert!(polls.get() <= 2 * 50, "{} polls", polls.get());
    });
}
