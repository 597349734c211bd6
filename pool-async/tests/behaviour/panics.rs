//! A panic in any user code that the pool runs is contained, and costs no slot (P9).

use std::panic::resume_unwind;

use crate::support::*;

/// A pool of one that logs the message of each panic.
fn reporting(on: &On) -> (Pool, Log<String>) {
    let messages = Log::new();
    let log = messages.clone();
    let builder = on
        .builder(1)
        .on_panic(move |report| log.push(report.message().to_owned()));
    (builder.build().unwrap(), messages)
}

#[test]
fn a_panic_in_any_poll_reaches_the_handle_and_the_queue_moves_on() {
    everywhere(async |on| {
        for policy in [AfterPanic::KeepWorker, AfterPanic::DiscardWorker] {
            let (pool, drops) = (
                on.builder(1).after_panic(policy).build().unwrap(),
                Count::new(),
            );
            let tasks = [panicking(), yield_now().then(|()| panicking()).boxed()];
            let handles = tasks.map(|task| pool.try_spawn(holding(drops.guard(), task)).unwrap());
            pool.try_execute(panicking()).unwrap();
            pool.run(ready(())).await.unwrap();
            assert_eq!((drops.get(), fates(pool.stats())), (2, [1, 3, 0]));
            for error in handles.map(|handle| at_once(handle).unwrap_err()) {
                assert!(error.is_panic() && !error.is_cancelled() && error.rejected().is_none());
                assert!(error.to_string().contains("boom"));
                assert!(is_boom(&*error.into_panic()));
            }
            assert_whole(&pool).await;
        }
    });
}

#[test]
fn the_policy_decides_whether_the_worker_is_replaced() {
    by_hand(|ex| {
        for (policy, started) in [(AfterPanic::KeepWorker, 1), (AfterPanic::DiscardWorker, 3)] {
            let pool = ex.builder(1).after_panic(policy).build().unwrap();
            at_once(pool.execute_all([(); 3].map(|()| panicking()))).unwrap();
            ex.run();
            assert_eq!(
                (pool.stats().panicked, pool.stats().workers_started),
                (3, started)
            );
        }
    });
}

#[test]
fn the_handler_gets_the_pool_the_label_and_the_message() {
    by_hand(|ex| {
        let reports = Log::new();
        let log = reports.clone();
        let builder = ex.builder(1).name("rpc").on_panic(move |report| {
            let (pool, label, message) = (report.pool_name(), report.label(), report.message());
            log.push(format!("{pool} {label:?} {message}"));
        });
        let pool = builder.build().unwrap();
        pool.task().label("fetch").try_spawn(panicking()).unwrap();
        let formatted = async { resume_unwind(Box::new(String::from("code 7"))) };
        pool.try_execute::<BoxFuture<()>>(Box::pin(formatted))
            .unwrap();
        ex.run();
        assert_eq!(
            reports.events(),
            [r#"rpc Some("fetch") boom"#, "rpc None code 7"]
        );
    });
}

#[test]
fn a_panic_in_the_destructor_of_a_finished_future_or_an_unwanted_output_is_reported() {
    everywhere(async |on| {
        let (pool, messages) = reporting(&on);
        let gate = occupy(&pool, 1).await;
        let joined = pool.try_spawn(holding(bomb(), ready(()))).unwrap();
        pool.try_execute(holding(bomb(), ready(()))).unwrap();
        pool.try_execute(ready(bomb())).unwrap();
        drop(pool.try_spawn(ready(bomb())).unwrap());
        gate.open();
        assert!(joined.await.unwrap_err().is_panic());
        assert_whole(&pool).await;
        pool.shutdown().await;
        assert_eq!(messages.events(), ["boom"; 4]);
    });
}

#[test]
fn a_future_that_panics_in_both_its_poll_and_its_destructor_does_not_abort() {
    everywhere(async |on| {
        let pool = on.pool(1);
        pool.try_execute(holding(bomb(), panicking())).unwrap();
        let error = pool.run(holding(bomb(), panicking())).await.unwrap_err();
        assert!(error.is_panic());
        assert_eq!(fates(pool.stats()), [0, 2, 0]);
        assert_whole(&pool).await;
    });
}

#[test]
fn a_panic_in_the_destructor_of_a_cancelled_or_discarded_future_is_contained() {
    by_hand(|ex| {
        let reported = Count::new();
        let report = reported.hook();
        let builder = ex
            .builder(1)
            .queue_capacity(2)
            .when_full(WhenFull::DiscardOldest);
        let pool = builder.on_panic(move |_| report()).build().unwrap();
        let handles = [(); 3].map(|()| pool.try_spawn(holding(bomb(), pending::<()>())).unwrap());
        ex.run();
        at_once(pool.execute(ready(()))).unwrap();
        handles[2].cancel();
        handles[0].cancel();
        ex.run();
        assert!(handles.into_iter().all(|handle| at_once(handle).is_err()));
        assert_eq!(reported.get(), 3);
        ex.finish(assert_whole(&pool));
    });
}

#[test]
fn a_panic_in_a_destructor_does_not_stop_shutdown_now() {
    everywhere(async |on| {
        let (pool, started) = (on.pool(2), Count::new());
        let handles = [(); 4].map(|()| pool.try_spawn(holding(bomb(), endless(&started))).unwrap());
        started.reached(2).await;
        drop(pool.shutdown_now());
        assert!(join_all(handles).await.iter().all(Result::is_err));
        assert_eq!(pool.shutdown().await.running, 0);
    });
}

#[test]
fn a_panic_in_an_unrun_task_goes_to_its_handle() {
    by_hand(|ex| {
        let pool = ex.pool(1);
        let handle = pool.try_spawn(panicking()).unwrap();
        at_once(pool.shutdown_now().remove(0).run());
        assert!(at_once(handle).unwrap_err().is_panic());
    });
}

#[test]
fn a_panic_in_a_payloads_destructor_is_contained() {
    everywhere(async |on| {
        let pool = on.pool(1);
        let gate = occupy(&pool, 1).await;
        let task = || -> BoxFuture<()> { Box::pin(async { resume_unwind(Box::new(bomb())) }) };
        pool.try_execute(task()).unwrap();
        drop(pool.try_spawn(task()).unwrap());
        gate.open();
        pool.wait_idle().await;
        assert_eq!(fates(pool.stats()), [1, 2, 0]);
        assert_whole(&pool).await;
    });
}

#[test]
fn panics_in_the_handlers_are_contained() {
    everywhere(async |on| {
        let builder = on.builder(1).on_panic(|_| boom()).on_task_end(|_| boom());
        let pool = builder.build().unwrap();
        assert!(pool.run(panicking()).await.unwrap_err().is_panic());
        assert_eq!(pool.run(ready(7)).await.unwrap(), 7);
        pool.pause();
        pool.try_spawn(ready(())).unwrap().cancel();
        pool.resume();
        assert_whole(&pool).await;
    });
}

#[test]
fn a_panic_in_an_interrupt_hook_is_reported_and_stops_no_other_hook() {
    everywhere(async |on| {
        let ((pool, messages), started) = (reporting(&on), Count::new());
        pool.set_max_workers(3).unwrap();
        let handles = [(); 3].map(|()| {
            let task = pool.task().on_interrupt(boom::<()>);
            task.try_spawn(endless(&started)).unwrap()
        });
        started.reached(3).await;
        handles[0].cancel();
        pool.shutdown_now();
        assert_eq!(messages.events(), ["boom"; 3]);
        join_all(handles)
            .await
            .into_iter()
            .for_each(assert_cancelled);
    });
}

#[test]
fn a_panic_in_any_waker_costs_no_slot_and_no_other_wake_up() {
    by_hand(|ex| {
        let (pool, gate, bad) = (ex.bounded(1, 1), Gate::new(), waker(boom));
        let mut group = pool.group();
        group.try_spawn(gate.wait()).unwrap();
        let mut member = Probe::new(group.join_next());
        let mut joiner = Probe::new(pool.try_spawn(ready(7)).unwrap());
        let mut submitter = Probe::new(pool.execute(ready(())));
        let mut watcher = Probe::new(pool.wait_idle());
        assert!(member.poll_with(&bad).is_none() && joiner.poll_with(&bad).is_none());
        assert!(submitter.poll_with(&bad).is_none() && watcher.poll_with(&bad).is_none());
        let next_submitter = Probe::waiting(pool.execute(ready(())));
        let next_watcher = Probe::waiting(pool.wait_idle());

        gate.open();
        ex.run();
        next_watcher.output();
        next_submitter.output().unwrap();
        member.output().unwrap().unwrap();
        assert_eq!(joiner.output().unwrap(), 7);
        submitter.output().unwrap();
        ex.finish(assert_whole(&pool));
    });
}

#[test]
fn a_panic_in_a_wakers_destructor_costs_no_slot() {
    by_hand(|ex| {
        let bad = || {
            let bomb = bomb();
            waker(move || _ = &bomb)
        };
        let pool = ex.bounded(1, 0);
        let mut joiner = Probe::new(pool.try_spawn(ready(7)).unwrap());
        let mut submitter = Probe::new(pool.execute(ready(())));
        assert!(joiner.poll_with(&bad()).is_none() && submitter.poll_with(&bad()).is_none());
        ex.run();
        assert_eq!(joiner.output().unwrap(), 7);
        submitter.output().unwrap();
        ex.finish(assert_whole(&pool));
    });
}

#[test]
fn a_panic_in_execute_alls_iterator_reaches_the_caller_and_loses_no_task() {
    by_hand(|ex| {
        let (pool, drops) = (ex.pool(1), Count::new());
        let tasks = (0..10).map(|n| match n {
            5 => boom(),
            _ => holding(drops.guard(), ready(())),
        });
        assert!(is_boom(
            &*ex.finish(caught(async { pool.execute_all(tasks).await }))
        ));
        ex.finish(assert_whole(&pool));
        assert_eq!(drops.get(), 5);
    });
}
