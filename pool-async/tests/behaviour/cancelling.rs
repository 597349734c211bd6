//! Cancelling, and interrupt hooks (P7, P12).

use std::sync::{Barrier, mpsc};
use std::thread;

use crate::support::*;

#[test]
fn a_queued_task_is_dropped_and_its_room_freed_before_cancel_returns() {
    everywhere(async |on| {
        let (pool, ran, drops) = (on.bounded(1, 1), Count::new(), Count::new());
        let gate = occupy(&pool, 1).await;
        for round in 1..=3 {
            let task = holding(drops.guard(), ran.task(()));
            let handle = pool.try_spawn(task).unwrap();
            handle.cancel();
            assert_eq!((drops.get(), pool.stats().queued), (round, 0));
            assert!(handle.is_finished());
            assert_cancelled(at_once(handle));
        }
        gate.open();
        assert_eq!(fates(pool.shutdown().await), [1, 0, 3]);
        assert_eq!(ran.get(), 0);
    });
}

#[test]
fn a_task_that_holds_a_slot_is_taken_back_until_a_worker_picks_it_up() {
    by_hand(|ex| {
        let (pool, log) = (ex.pool(1), Log::new());
        pool.try_start(log.task(0)).unwrap().cancel();
        pool.try_start(log.task(1)).unwrap();
        ex.run();
        assert_eq!(log.events(), [1]);
    });
}

#[test]
fn cancelling_in_the_middle_keeps_the_order_of_the_rest() {
    by_hand(|ex| {
        let (pool, log) = (ex.pool(1), Log::new());
        let handles = (0..3000).map(|n| pool.try_spawn(log.task(n)).unwrap());
        for (n, handle) in handles.collect::<Vec<_>>().iter().enumerate() {
            if n % 3 != 0 {
                handle.cancel();
            }
        }
        ex.run();
        assert!(log.events().into_iter().eq((0..3000).step_by(3)));
    });
}

#[test]
fn a_running_future_is_dropped_before_its_handle_resolves() {
    everywhere(async |on| {
        let (pool, started, drops) = (on.pool(1), Count::new(), Count::new());
        for round in 1..=100 {
            let task = holding(drops.guard(), endless(&started));
            let handle = pool.try_start(task).unwrap();
            started.reached(round).await;
            handle.cancel();
            handle.cancel();
            assert_cancelled(handle.await);
            assert_eq!(drops.get(), round);
        }
        assert_eq!(fates(pool.stats()), [0, 0, 100]);
    });
}

#[test]
fn a_future_cancelled_during_a_poll_is_dropped_when_that_poll_ends() {
    watched("Threads", || {
        for last_poll in [Poll::Pending, Poll::Ready(7)] {
            let (pool, drops) = (Pool::new(1, Threads::new(1)), Count::new());
            let (polls, (release, released)) = (Count::new(), mpsc::channel::<()>());
            let entered = polls.hook();
            let task = poll_fn(move |cx| {
                entered();
                released.recv().unwrap_err();
                cx.waker().wake_by_ref();
                last_poll
            });
            let handle = pool.try_spawn(holding(drops.guard(), task)).unwrap();
            block_on(polls.reached(1));
            handle.cancel();
            assert!(!handle.is_finished() && drops.get() == 0);
            drop(release);
            assert_eq!(
                block_on(handle).map_or(Poll::Pending, Poll::Ready),
                last_poll
            );
            assert_eq!((polls.get(), drops.get()), (1, 1));
        }
    });
}

#[test]
fn a_task_can_cancel_itself() {
    everywhere(async |on| {
        let (pool, drops) = (on.pool(1), Count::new());
        let (send, own) = futures::channel::oneshot::channel::<JoinHandle<()>>();
        let task = holding(drops.guard(), async {
            own.await.unwrap().cancel();
            pending().await
        });
        send.send(pool.try_spawn(task).unwrap()).unwrap();
        pool.wait_idle().await;
        assert_eq!((drops.get(), fates(pool.stats())), (1, [0, 0, 1]));
    });
}

#[test]
fn cancelling_a_finished_task_touches_neither_its_result_nor_its_successor() {
    by_hand(|ex| {
        let (pool, gate, fired) = (ex.pool(1), Gate::new(), Count::new());
        let first = pool.task().on_interrupt(fired.hook());
        let first = first.try_spawn(ready(1)).unwrap();
        let second = pool.try_spawn(gate.then(ready(2))).unwrap();
        ex.run();
        first.cancel();
        ex.run();
        gate.open();
        assert_eq!((at_once(first).unwrap(), fired.get()), (1, 0));
        assert_eq!(ex.finish(second).unwrap(), 2);
    });
}

#[test]
fn the_next_task_on_a_worker_is_unaffected_by_a_cancelled_one() {
    by_hand(|ex| {
        let pool = ex.pool(1);
        let first = pool.try_spawn(pending::<()>()).unwrap();
        let second = pool.try_spawn(yield_now()).unwrap();
        ex.run();
        first.cancel();
        ex.finish(second).unwrap();
        assert_eq!(ex.offered(), 1);
    });
}

#[test]
fn dropping_run_or_a_cancel_on_drop_handle_cancels_queued_and_running_tasks() {
    by_hand(|ex| {
        let (pool, drops) = (ex.pool(2), Count::new());
        let task = || holding(drops.guard(), pending::<()>());
        let [running, queued] = [(); 2].map(|()| {
            let handle = pool.try_spawn(task()).unwrap().cancel_on_drop();
            (handle, Probe::waiting(pool.run(task())))
        });
        ex.run();
        drop(queued);
        assert_eq!(drops.get(), 2);
        drop(running);
        ex.run();
        assert_eq!((drops.get(), fates(pool.stats())), (4, [0, 0, 4]));
    });
}

#[test]
fn cancel_racing_with_completion_gives_each_task_one_fate() {
    everywhere(async |on| {
        let (pool, ran, drops) = (on.pool(2), Count::new(), Count::new());
        let mut completed = 0;
        for round in 0..1000 {
            let handle = pool
                .try_spawn(holding(drops.guard(), ran.task(())))
                .unwrap();
            for _ in 0..round % 20 {
                yield_now().await;
            }
            handle.cancel();
            completed += usize::from(handle.await.is_ok());
            assert_eq!((ran.get(), drops.get()), (completed, round + 1));
        }
        let completed = completed as u64;
        assert_eq!(fates(pool.stats()), [completed, 0, 1000 - completed]);
    });
}

#[test]
fn a_hook_fires_on_the_cancelling_thread_before_cancel_returns() {
    everywhere(async |on| {
        let (pool, started, fired) = (on.pool(1), Count::new(), Log::new());
        let log = fired.clone();
        let task = pool
            .task()
            .on_interrupt(move || log.push(thread::current().id()));
        let handle = task.try_spawn(endless(&started)).unwrap();
        started.reached(1).await;
        handle.cancel();
        assert_eq!(fired.events(), [thread::current().id()]);
    });
}

#[test]
fn a_hook_fires_once_under_racing_interrupters() {
    everywhere(async |on| {
        for _ in 0..20 {
            let (pool, started, fired) = (on.pool(1), Count::new(), Count::new());
            let task = pool.task().on_interrupt(fired.hook());
            let handle = task.try_spawn(endless(&started)).unwrap();
            started.reached(1).await;
            let start = Barrier::new(3);
            thread::scope(|scope| {
                for _ in 0..2 {
                    scope.spawn(|| {
                        start.wait();
                        assert!(pool.shutdown_now().is_empty());
                    });
                }
                start.wait();
                handle.cancel();
            });
            assert_cancelled(handle.await);
            assert_eq!(fired.get(), 1);
        }
    });
}

#[test]
fn the_hook_of_a_task_that_never_started_is_dropped_unfired() {
    by_hand(|ex| {
        let (pool, fired, drops) = (ex.pool(1), Count::new(), Count::new());
        let [cancelled, _handed_back] = [(); 2].map(|()| {
            let (guard, fire) = (drops.guard(), fired.hook());
            let task = pool.task().on_interrupt(move || {
                fire();
                drop(guard);
            });
            task.try_spawn(ready(())).unwrap()
        });
        cancelled.cancel();
        pool.shutdown_now();
        assert_eq!((fired.get(), drops.get()), (0, 2));
    });
}

#[test]
fn neither_the_handle_nor_the_slot_waits_for_a_slow_hook() {
    watched("Threads", || {
        let (pool, started) = (Arc::new(Pool::new(1, Threads::new(1))), Count::new());
        let (entered, release) = (Gate::new(), Gate::new());
        let hook = {
            let (entered, release) = (entered.clone(), release.wait());
            move || {
                entered.open();
                block_on(release);
            }
        };
        let task = started.task(()).then(move |()| entered.wait());
        let handle = pool.task().on_interrupt(hook).try_spawn(task).unwrap();
        block_on(started.reached(1));
        thread::scope(|scope| {
            scope.spawn(|| handle.cancel());
            block_on(assert_whole(&pool));
            assert!(handle.is_finished());
            handle.cancel();
            release.open();
        });
    });
}

#[test]
fn a_busy_task_that_is_ended_by_cancel_has_its_hook_fired() {
    everywhere(async |on| {
        let (pool, started, fired) = (on.pool(1), Count::new(), Count::new());
        for round in 1..=2000 {
            let busy = started
                .task(())
                .then(|()| stream::repeat(()).for_each(|()| yield_now()));
            let handle = pool
                .task()
                .on_interrupt(fired.hook())
                .try_spawn(busy)
                .unwrap();
            started.reached(round).await;
            handle.cancel();
            assert_cancelled(handle.await);
            assert_eq!(fired.get(), round);
        }
    });
}

#[test]
fn a_host_with_a_hook_and_an_endless_supply_of_guests_can_be_cancelled() {
    by_hand(|ex| {
        let pool = ex.pool(1);
        let own = pool.handle();
        let host = own.map(stream::repeat(()), ready).window(1000).count();
        let host = pool.task().on_interrupt(|| ()).try_spawn(host).unwrap();
        ex.step();
        host.cancel();
        ex.step();
        assert_cancelled(at_once(host));
    });
}
