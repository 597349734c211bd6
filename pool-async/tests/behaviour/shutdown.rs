//! The four ways to end a pool (P1, P6).

use std::cell::RefCell;
use std::sync::Barrier;
use std::thread;

use crate::support::*;

#[test]
fn a_pool_that_never_ran_a_task_ends_at_once() {
    everywhere(async |on| {
        drop(on.pool(4));
        let pool = on.pool(4);
        assert_eq!(at_once(pool.shutdown()).workers_started, 0);
        assert!(pool.is_closed() && pool.shutdown_now().is_empty());
    });
}

#[test]
fn shutdown_runs_what_was_accepted_and_what_that_submits() {
    everywhere(async |on| {
        let (pool, ran, gate) = (on.bounded(2, 10), Count::new(), Gate::new());
        for _ in 0..10 {
            let (own, [child, late]) = (pool.handle(), [(); 2].map(|()| ran.task(())));
            let parent = gate.then(async move {
                own.run(child).await.unwrap();
                own.execute(late).await.unwrap();
            });
            pool.try_execute(parent).unwrap();
        }
        let mut shutdown = Box::pin(pool.shutdown());
        assert!(poll_once(&mut shutdown).await.is_none() && pool.is_closed());
        assert_eq!(refusal(pool.try_execute(ready(()))), Reason::Closed);
        gate.open();
        let stats = shutdown.await;
        assert_eq!(
            (fates(stats), stats.workers, ran.get()),
            ([30, 0, 0], 0, 20)
        );
    });
}

#[test]
fn every_shutdown_returns_only_after_the_workers_have_ended() {
    by_hand(|ex| {
        let pool = ex.pool(2);
        let gate = ex.finish(occupy(&pool, 2));
        let mut callers = [(); 3].map(|()| Probe::waiting(pool.shutdown()));
        gate.open();
        while ex.live() != 0 {
            assert!(callers[0].poll().is_none());
            ex.step();
        }
        assert_eq!(callers.map(|caller| caller.output().completed), [2; 3]);
        assert_eq!(at_once(pool.shutdown()).completed, 2);
    });
}

#[test]
fn close_refuses_the_pools_own_tasks_and_runs_what_was_accepted() {
    everywhere(async |on| {
        let (pool, ran, gate) = (on.pool(1), Count::new(), Gate::new());
        let own = pool.handle();
        let parent = gate.then(async move { refusal(own.execute(ready(())).await) });
        let parent = pool.try_spawn(parent).unwrap();
        queue(&pool, &ran, [(); 5]);
        pool.close();
        let mut shutdown = Box::pin(pool.shutdown());
        assert!(poll_once(&mut shutdown).await.is_none());
        gate.open();
        assert_eq!(parent.await.unwrap(), Reason::Closed);
        assert_eq!((shutdown.await.completed, ran.get()), (6, 5));
    });
}

#[test]
fn waiting_submitters_get_their_tasks_back_however_the_pool_ends() {
    by_hand(|ex| {
        let endings: [fn(Pool) -> Option<Pool>; 4] = [
            |pool| Some(pool).inspect(Pool::close),
            |pool| Some(pool).inspect(|pool| _ = pool.shutdown_now()),
            |pool| Some(pool).inspect(|pool| _ = Probe::waiting(pool.shutdown())),
            |_| None,
        ];
        for end in endings {
            let pool = ex.bounded(1, 0);
            let (handle, _gate) = (pool.handle(), ex.finish(occupy(&pool, 1)));
            let waiters = [1, 2].map(|n| Probe::waiting(handle.spawn(ready(n))));
            let _pool = end(pool);
            let refused = waiters.map(|waiter| waiter.output().unwrap_err());
            assert_eq!(
                refused.each_ref().map(Rejected::reason),
                [Reason::Closed; 2]
            );
            assert_eq!(refused.map(|refused| at_once(refused.into_task())), [1, 2]);
        }
    });
}

#[test]
fn shutdown_now_drops_what_runs_and_hands_back_what_is_queued() {
    everywhere(async |on| {
        let (pool, started, drops, log) = (on.pool(2), Count::new(), Count::new(), Log::new());
        let task = || holding(drops.guard(), endless(&started));
        let running = pool.try_spawn(task()).unwrap();
        pool.try_execute(task()).unwrap();
        started.reached(2).await;
        let [kept, dropped] = [0, 1].map(|n| pool.try_spawn(log.task(n)).unwrap());
        queue(&pool, &log, [2]);

        let [first, second, third] = pool.shutdown_now().try_into().unwrap();
        assert_cancelled(running.await);
        assert_eq!(fates(pool.shutdown().await), [0, 0, 5]);
        assert_eq!(drops.get(), 2);
        assert!(!kept.is_finished() && !dropped.is_finished());

        first.run().await;
        drop(second);
        third.run().await;
        assert_eq!(at_once(kept).unwrap(), 0);
        assert_cancelled(at_once(dropped));
        assert_eq!(log.events(), [0, 2]);
    });
}

#[test]
fn an_unrun_task_dropped_at_any_point_of_its_run_resolves_as_cancelled() {
    by_hand(|ex| {
        for polls in 0..2 {
            let (pool, drops) = (ex.pool(1), Count::new());
            let task = holding(drops.guard(), pending::<()>());
            let handle = Probe::waiting(pool.try_spawn(task).unwrap());
            let mut run = Probe::new(pool.shutdown_now().remove(0).run());
            assert!((0..polls).all(|_| run.poll().is_none()));
            drop(run);
            assert_eq!(drops.get(), 1);
            assert_cancelled(handle.output());
        }
    });
}

#[test]
fn shutdown_now_cuts_a_graceful_shutdown_short() {
    by_hand(|ex| {
        let pool = ex.pool(1);
        at_once(pool.execute_all([pending::<()>(), pending()])).unwrap();
        ex.run();
        let shutdown = Probe::waiting(pool.shutdown());
        assert_eq!(pool.shutdown_now().len(), 1);
        ex.run();
        assert_eq!(fates(shutdown.output()), [0, 0, 2]);
    });
}

#[test]
fn a_task_that_calls_shutdown_now_is_dropped_at_its_next_wait() {
    everywhere(async |on| {
        let pool = Arc::new(on.pool(1));
        let own = pool.clone();
        let task = pool.run(async move {
            own.shutdown_now();
            pending::<()>().await;
        });
        assert_cancelled(task.await);
    });
}

#[test]
fn dropping_the_pool_begins_shutdown_whatever_handles_remain() {
    everywhere(async |on| {
        let (pool, gate) = (on.pool(1), Gate::new());
        let (handle, own) = (pool.handle(), pool.handle());
        let parent = gate.then(async move { own.run(ready(7)).await.unwrap() });
        let parent = pool.try_spawn(parent).unwrap();
        drop(pool);
        assert!(handle.is_closed());
        assert_eq!(refusal(handle.try_execute(ready(()))), Reason::Closed);
        gate.open();
        assert_eq!(parent.await.unwrap(), 7);
    });
}

#[test]
fn two_of_its_own_tasks_can_call_shutdown_together() {
    everywhere(async |on| {
        let (pool, gate) = (Arc::new(on.pool(2)), Gate::new());
        let callers = [pool.clone(), pool.clone()].map(|own| {
            let task = gate.then(async move { own.shutdown().await });
            pool.try_spawn(task).unwrap()
        });
        gate.open();
        assert!(join_all(callers).await.iter().all(Result::is_ok));
        assert_eq!(pool.shutdown().await.completed, 2);
    });
}

#[test]
fn the_pool_can_be_dropped_by_its_own_task_output_or_hook() {
    everywhere(async |on| {
        for place in ["task", "capture", "output", "hook"] {
            let owner = Arc::new(Mutex::new(None::<Pool>));
            let release = {
                let owner = owner.clone();
                move |here| {
                    let pool = (here == place).then(|| owner.lock().unwrap().take());
                    drop(pool);
                }
            };
            let [task, capture, output, hook] = [(); 4].map(|()| release.clone());
            let pool = on.builder(1).on_task_end(move |_| hook("hook"));
            let (pool, ran, gate) = (pool.build().unwrap(), Count::new(), Gate::new());
            let task = gate.then(async move {
                task("task");
                OnDrop::new(move || output("output"))
            });
            let capture = OnDrop::new(move || capture("capture"));
            pool.try_execute(holding(capture, task)).unwrap();
            queue(&pool, &ran, [(); 3]);

            let handle = pool.handle();
            *owner.lock().unwrap() = Some(pool);
            gate.open();
            handle.wait_idle().await;
            assert!(handle.is_closed(), "{place}");
            assert_eq!(fates(handle.stats()), [4, 0, 0], "{place}");
        }
    });
}

#[test]
fn the_pool_can_be_used_and_dropped_in_a_thread_locals_destructor() {
    thread_local!(static LAST: RefCell<Option<OnDrop>> = const { RefCell::new(None) });
    everywhere(async |on| {
        let (pool, ran) = (on.pool(1), Count::new());
        let (handle, late) = (pool.handle(), ran.clone());
        let thread = thread::spawn(move || {
            LAST.set(Some(OnDrop::new(move || queue(&pool, &late, [()]))));
            handle.try_spawn(ready(())).unwrap();
            handle
        });
        let handle = thread.join().unwrap();
        handle.wait_idle().await;
        assert!(handle.is_closed() && ran.get() == 1);
    });
}

#[test]
fn any_mix_of_endings_racing_with_submitters_accounts_for_every_task() {
    everywhere(async |on| {
        for round in 0..20 {
            let (pool, drops, start) = (on.pool(2), Count::new(), Barrier::new(4));
            let submit = || {
                start.wait();
                let submit = |_| pool.try_spawn(holding(drops.guard(), yield_now())).ok();
                (0..50).filter_map(submit).collect::<Vec<_>>()
            };
            let handles = thread::scope(|scope| {
                let submitters = [scope.spawn(submit), scope.spawn(submit)];
                scope.spawn(|| {
                    start.wait();
                    pool.close();
                });
                start.wait();
                match round % 2 {
                    0 => drop(pool.shutdown_now()),
                    _ => drop(pool.shutdown().now_or_never()),
                }
                submitters.map(|submitter| submitter.join().unwrap())
            });
            let results = join_all(handles.into_iter().flatten()).await;
            let accepted = results.len() as u64;
            let completed = results.into_iter().flatten().count() as u64;
            let stats = pool.shutdown().await;
            assert_eq!(fates(stats), [completed, 0, accepted - completed]);
            assert_eq!((stats.rejected, drops.get()), (100 - accepted, 100));
        }
    });
}
