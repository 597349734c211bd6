//! A full queue: refusal, waiting in order, and discarding (P2, P3, P12).

use crate::support::*;

#[test]
fn the_queue_is_full_at_exactly_its_capacity() {
    everywhere(async |on| {
        for capacity in [0, 1, 5] {
            let (pool, ran) = (on.bounded(2, capacity), Count::new());
            let gate = occupy(&pool, 2).await;
            queue(&pool, &ran, vec![(); capacity]);
            assert_eq!(refusal(pool.try_execute(ran.task(()))), Reason::Full);
            assert_eq!(pool.stats().queued, capacity);
            gate.open();
            pool.wait_idle().await;
            assert_eq!(ran.get(), capacity);
        }
    });
}

#[test]
fn many_waiting_submitters_all_get_through_within_both_limits() {
    everywhere(async |on| {
        for capacity in [0, 2] {
            let (pool, submitters) = (on.bounded(3, capacity), on.pool(8));
            let gauge = Gauge::default();
            let submitters = (0..8).map(|_| {
                let (pool, gauge) = (pool.handle(), gauge.clone());
                submitters.run(async move {
                    for _ in 0..100 {
                        pool.execute(gauge.task()).await.unwrap();
                        assert!(pool.stats().queued <= capacity);
                    }
                })
            });
            let results = join_all(submitters).await;
            results.into_iter().for_each(Result::unwrap);
            let stats = pool.shutdown().await;
            assert_eq!((stats.completed, stats.waiting_submitters), (800, 0));
            assert!(gauge.peak() <= 3);
        }
    });
}

#[test]
fn waiting_submitters_are_served_in_order() {
    everywhere(async |on| {
        let (pool, log) = (on.bounded(1, 0), Log::new());
        let gate = occupy(&pool, 1).await;
        let mut waiters = Vec::new();
        for n in 0..20 {
            let mut waiter = Box::pin(pool.execute(log.task(n)));
            assert!(poll_once(&mut waiter).await.is_none());
            waiters.push(waiter);
        }
        assert_eq!(pool.stats().waiting_submitters, 20);
        gate.open();
        let results = join_all(waiters.into_iter().rev()).await;
        assert!(results.iter().all(Result::is_ok));
        pool.wait_idle().await;
        assert!(log.events().into_iter().eq(0..20));
    });
}

/// A pool of one without a queue. Room for one task has just appeared, after `N` began to wait.
fn after_one_slot_is_freed<const N: usize>(
    ex: &Stepper,
) -> (Pool, [Probe<BoxFuture<'static, Admitted>>; N]) {
    let pool = ex.bounded(1, 0);
    let gate = ex.finish(occupy(&pool, 1));
    let waiters = [(); N].map(|()| {
        let pool = pool.handle();
        Probe::waiting(async move { pool.execute(ready(())).await.unwrap() }.boxed())
    });
    gate.open();
    ex.run();
    (pool, waiters)
}

#[test]
fn room_for_one_wakes_only_the_first_waiter() {
    by_hand(|ex| {
        let (_pool, waiters) = after_one_slot_is_freed::<3>(ex);
        let woken = waiters.each_ref().map(Probe::is_woken);
        assert_eq!(woken, [true, false, false]);
    });
}

#[test]
fn neither_a_newcomer_nor_a_later_waiter_takes_a_woken_waiters_room() {
    by_hand(|ex| {
        let (pool, [first, mut second]) = after_one_slot_is_freed(ex);
        assert!(second.poll().is_none());
        let newcomer = Probe::waiting(pool.execute(ready(())));
        first.output();
        ex.run();
        assert!(!newcomer.is_woken());
        second.output();
        ex.run();
        newcomer.output().unwrap();
    });
}

#[test]
fn a_woken_waiter_that_is_dropped_passes_its_turn_on() {
    by_hand(|ex| {
        let (pool, [first, second, third]) = after_one_slot_is_freed(ex);
        drop(first);
        assert!(second.is_woken() && !third.is_woken());
        drop(second);
        assert_eq!(third.output(), Admitted::Started);
        assert_eq!(pool.stats().waiting_submitters, 0);
    });
}

#[test]
fn a_sleeping_waiter_that_is_dropped_leaves_the_line() {
    by_hand(|ex| {
        let (pool, [first, second, third]) = after_one_slot_is_freed(ex);
        drop(second);
        assert!(!third.is_woken());
        assert_eq!(pool.stats().waiting_submitters, 2);
        first.output();
        ex.run();
        third.output();
    });
}

#[test]
fn a_waiter_overtaken_by_a_try_form_keeps_its_place() {
    by_hand(|ex| {
        let (pool, [mut first, second]) = after_one_slot_is_freed(ex);
        pool.try_execute(ready(())).unwrap();
        assert!(first.poll().is_none());
        ex.run();
        assert!(!second.is_woken());
        first.output();
    });
}

#[test]
fn whatever_makes_room_wakes_a_waiter() {
    by_hand(|ex| {
        let causes: [fn(&Pool, &JoinHandle<()>); 2] = [
            |_, queued| queued.cancel(),
            |pool, _| pool.set_max_workers(2).unwrap(),
        ];
        for make_room in causes {
            let pool = ex.bounded(1, 1);
            let _gate = ex.finish(occupy(&pool, 1));
            let queued = pool.try_spawn(pending()).unwrap();
            let waiter = Probe::waiting(pool.execute(ready(())));
            make_room(&pool, &queued);
            ex.run();
            waiter.output().unwrap();
        }
    });
}

#[test]
fn run_waits_for_room_and_then_for_the_result() {
    by_hand(|ex| {
        let pool = ex.bounded(1, 0);
        let gate = ex.finish(occupy(&pool, 1));
        let mut run = Probe::waiting(pool.run(ready(7)));
        assert_eq!(pool.stats().waiting_submitters, 1);
        gate.open();
        ex.run();
        assert!(run.is_woken() && run.poll().is_none());
        ex.run();
        assert_eq!(run.output().unwrap(), 7);
    });
}

#[test]
fn a_discarded_task_is_dropped_and_its_joiner_is_told_why() {
    by_hand(|ex| {
        let (pool, log, drops) = (shedding(ex, 1, 2), Log::new(), Count::new());
        queue(&pool, &log, [0]);
        let victim = pool.try_spawn(holding(drops.guard(), log.task(1)));
        let joiner = Probe::waiting(victim.unwrap());
        queue(&pool, &log, [2]);
        at_once(pool.execute(log.task(3))).unwrap();
        assert_eq!(drops.get(), 1);
        let error = joiner.output().unwrap_err();
        assert!(error.is_cancelled() && error.to_string().contains("discard"));
        ex.run();
        assert_eq!(log.events(), [0, 2, 3]);
        assert_eq!(fates(pool.stats()), [3, 0, 1]);
    });
}

#[test]
fn the_victim_is_the_oldest_of_the_lowest_priority_not_above_the_newcomers() {
    use Priority::{High, Low, Normal};
    by_hand(|ex| {
        let (pool, log) = (shedding(ex, 1, 3), Log::new());
        queue(&pool, &log, [0]);
        let submit = |priority, n| at_once(pool.task().priority(priority).execute(log.task(n)));
        for (priority, n) in [(High, 1), (Normal, 2), (Low, 3), (Normal, 4), (High, 5)] {
            submit(priority, n).unwrap();
        }
        assert_eq!(refusal(submit(Low, 6)), Reason::Full);
        ex.run();
        assert_eq!(log.events(), [0, 1, 5, 4]);
    });
}

#[test]
fn nothing_is_discarded_for_a_try_form_or_without_a_queue() {
    by_hand(|ex| {
        let (pool, ran) = (shedding(ex, 1, 1), Count::new());
        queue(&pool, &ran, [(); 2]);
        assert_eq!(refusal(pool.try_execute(ran.task(()))), Reason::Full);

        let pool = shedding(ex, 1, 0);
        queue(&pool, &ran, [()]);
        assert_eq!(refusal(at_once(pool.execute(ran.task(())))), Reason::Full);
        ex.run();
        assert_eq!(ran.get(), 3);
    });
}

#[test]
fn execute_all_discards_like_single_submissions() {
    by_hand(|ex| {
        let (pool, log) = (shedding(ex, 1, 2), Log::new());
        at_once(pool.execute_all((0..10).map(|n| log.task(n)))).unwrap();
        ex.finish(pool.wait_idle());
        assert_eq!(log.events(), [0, 8, 9]);
        assert_eq!(fates(pool.stats()), [3, 0, 7]);
    });
}
