//! Executors that fail or go away (P11), and the embedded one.

use std::collections::HashSet;
use std::thread;

use crate::support::*;

#[test]
fn a_task_comes_back_if_the_executor_refuses_the_only_worker() {
    by_hand(|ex| {
        for fault in [Spawning::Drop, Spawning::Panic] {
            let (pool, offered) = (ex.pool(2), ex.offered());
            ex.set_spawning(fault);
            let refused = [
                pool.try_execute(ready(0)).unwrap_err(),
                pool.try_start(ready(1)).unwrap_err(),
                at_once(pool.spawn(ready(2))).unwrap_err(),
            ];
            assert_eq!(
                refused.each_ref().map(Rejected::reason),
                [Reason::NoWorker; 3]
            );
            assert_eq!(
                refused.map(|refused| at_once(refused.into_task())),
                [0, 1, 2]
            );
            assert!(ex.offered() - offered <= 6, "it retried in a loop");
            assert_eq!((fates(pool.stats()), pool.stats().rejected), ([0; 3], 3));

            ex.set_spawning(Spawning::Keep);
            ex.finish(assert_whole(&pool));
        }
    });
}

#[test]
fn every_composed_form_ends_if_the_executor_refuses_workers() {
    by_hand(|ex| {
        let pool = ex.pool(2);
        ex.shut_down();
        let error = ex.finish(pool.run(ready(()))).unwrap_err();
        assert_eq!(error.rejected(), Some(Reason::NoWorker));

        let mut group = pool.group();
        assert_eq!(refusal(group.try_spawn(ready(()))), Reason::NoWorker);
        assert!(at_once(group.join_next()).is_none());

        let map = pool.map(stream::iter(0..20), ready).collect::<Vec<_>>();
        assert!(ex.finish(map).into_iter().eq(0..20));

        let batch = at_once(pool.execute_all((0..5).map(ready))).unwrap_err();
        assert_eq!(batch.reason(), Reason::NoWorker);
        assert!(batch.into_task().into_iter().map(at_once).eq(0..5));
        at_once(pool.shutdown());
    });
}

#[test]
fn a_live_worker_takes_the_tasks_of_one_that_was_refused() {
    by_hand(|ex| {
        let (pool, log) = (ex.pool(4), Log::new());
        let gate = ex.finish(occupy(&pool, 1));
        ex.set_spawning(Spawning::Drop);
        assert_eq!(refusal(pool.try_start(ready(()))), Reason::NoWorker);
        queue(&pool, &log, 0..10);
        gate.open();
        ex.run();
        assert!(log.events().into_iter().eq(0..10));
    });
}

#[test]
fn a_worker_dropped_before_its_first_poll_is_replaced() {
    by_hand(|ex| {
        let pool = ex.pool(1);
        let handle = pool.try_spawn(ready(7)).unwrap();
        assert!(ex.drop_worker());
        assert_eq!(ex.finish(handle).unwrap(), 7);
        ex.finish(assert_whole(&pool));
    });
}

/// The second worker's first poll only lets its caller go first.
#[test]
fn a_worker_dropped_after_it_has_given_way_loses_no_task() {
    by_hand(|ex| {
        let (pool, gate) = (ex.pool(2), Gate::new());
        let first = pool.try_spawn(gate.wait()).unwrap();
        let second = pool.try_spawn(ready(7)).unwrap();
        (0..3).for_each(|_| assert!(ex.step()));
        assert!(ex.drop_worker());
        gate.open();
        ex.finish(first).unwrap();
        assert_eq!(ex.finish(second).unwrap(), 7);
        ex.finish(assert_whole(&pool));
    });
}

#[test]
fn if_the_replacement_is_dropped_too_the_queue_resolves_with_the_cause() {
    by_hand(|ex| {
        let outcomes = Log::new();
        let log = outcomes.clone();
        let builder = ex
            .builder(2)
            .on_task_end(move |report| log.push(report.outcome()));
        let pool = builder.build().unwrap();
        let handles = [(); 3].map(|()| Probe::waiting(pool.try_spawn(ready(())).unwrap()));
        assert_eq!([(); 3].map(|()| ex.drop_worker()), [true, true, false]);
        for error in handles.map(|handle| handle.output().unwrap_err()) {
            assert!(error.is_cancelled() && error.to_string().contains("worker"));
        }
        assert_eq!(outcomes.events(), [Outcome::NoWorker; 3]);
        ex.finish(assert_whole(&pool));
    });
}

#[test]
fn a_worker_dropped_midway_loses_only_its_own_task() {
    by_hand(|ex| {
        let (pool, drops) = (ex.pool(1), Count::new());
        let lost = pool.try_spawn(holding(drops.guard(), pending::<()>()));
        let next = pool.try_spawn(ready(7)).unwrap();
        ex.run();
        assert!(ex.drop_worker());
        assert_eq!(drops.get(), 1);
        assert_cancelled(at_once(lost.unwrap()));
        assert_eq!(ex.finish(next).unwrap(), 7);
        ex.finish(assert_whole(&pool));
    });
}

#[test]
fn a_worker_dropped_between_batches_loses_at_most_one_task() {
    by_hand(|ex| {
        let (pool, ran) = (ex.pool(1), Count::new());
        queue(&pool, &ran, [(); 5000]);
        assert!(ex.step() && ex.drop_worker());
        ex.finish(pool.wait_idle());
        let [completed, _, cancelled] = fates(pool.stats());
        assert_eq!((completed + cancelled, ran.get() as u64), (5000, completed));
        assert!(cancelled <= 1);
    });
}

#[test]
fn an_executor_that_shuts_down_at_any_step_leaves_nobody_waiting() {
    by_hand(|_| {
        for steps in 0..8 {
            let (ex, drops) = (Stepper::new(), Count::new());
            let pool = ex.bounded(2, 2);
            let task = || holding(drops.guard(), yield_now().then(|()| pending::<()>()));
            let (own, guest) = (pool.handle(), pool.task().run(task()));
            let host = pool.try_spawn(async move { (guest.await, own) }).unwrap();
            let host = Probe::waiting(host);
            let handles = [(); 3].map(|()| Probe::waiting(pool.try_spawn(task()).unwrap()));
            let submitter = Probe::waiting(pool.execute(task()));
            let watcher = Probe::waiting(pool.wait_idle());
            (0..steps).for_each(|_| _ = ex.step());

            ex.shut_down();
            assert_cancelled(host.output());
            handles
                .map(Probe::output)
                .into_iter()
                .for_each(assert_cancelled);
            watcher.output();
            assert_eq!(refusal(submitter.output()), Reason::NoWorker);
            assert_eq!((drops.get(), at_once(pool.shutdown()).workers), (5, 0));
        }
    });
}

/// Fills a pool with futures that never end, lets `start` of them begin, and ends the executor.
fn abandon(pool: &Pool, end_executor: impl FnOnce(BoxFuture<'static, ()>), start: usize) {
    let (started, drops) = (Count::new(), Count::new());
    let task = || holding(drops.guard(), endless(&started));
    let handles = [(); 10].map(|()| pool.try_spawn(task()).unwrap());
    end_executor(started.reached(start));
    block_on(join_all(handles))
        .into_iter()
        .for_each(assert_cancelled);
    assert_eq!(drops.get(), 10);
    assert_eq!(refusal(pool.try_execute(ready(()))), Reason::NoWorker);
    assert_eq!(fates(block_on(pool.shutdown())), [0, 0, 10]);
}

#[test]
fn dropping_a_tokio_runtime_resolves_every_handle() {
    watched("tokio", || {
        for make in [tokio_current_thread, tokio_multi_thread] {
            for start in [0, 3] {
                let runtime = make();
                let pool = Pool::new(3, runtime.handle().clone());
                abandon(&pool, move |started| runtime.block_on(started), start);
            }
        }
    });
}

#[test]
fn dropping_a_smol_executor_resolves_every_handle() {
    watched("smol", || {
        for start in [0, 3] {
            let executor = Arc::new(async_executor::Executor::new());
            let pool = Pool::new(3, executor.clone());
            abandon(&pool, move |started| block_on(executor.run(started)), start);
        }
    });
}

#[test]
fn an_executor_may_poll_a_worker_inside_spawn() {
    struct Inline;
    impl Executor for Inline {
        fn spawn(&self, worker: Worker) {
            block_on(worker);
        }
    }
    watched("an inline executor", || {
        let pool = Pool::new(2, Inline);
        assert_eq!(at_once(pool.run(ready(7))).unwrap(), 7);
        at_once(pool.execute_all((0..1000).map(ready))).unwrap();
        assert_eq!(at_once(pool.shutdown()).completed, 1001);
    });
}

#[test]
fn tasks_run_inside_their_tokio_runtime() {
    watched("tokio", || {
        let runtime = tokio_multi_thread();
        let pool = Pool::new(1, runtime.handle().clone());
        let task = pool.run(async { tokio::spawn(ready(7)).await.unwrap() });
        assert_eq!(block_on(task).unwrap(), 7);
    });
}

#[test]
fn threads_runs_many_workers_on_no_more_threads_than_asked() {
    watched("Threads", || {
        let pool = Pool::new(50, Threads::new(3));
        block_on(assert_whole(&pool));
        let here = |_| yield_now().map(|()| thread::current().id());
        let threads: HashSet<_> = block_on(pool.map(stream::iter(0..500), here).collect());
        assert!(threads.len() <= 3 && !threads.contains(&thread::current().id()));
    });
}

#[test]
fn threads_lives_until_its_tasks_have_finished_and_no_longer() {
    thread_local!(static EXIT: OnceLock<OnDrop> = const { OnceLock::new() });
    watched("Threads", || {
        let (pool, exits) = (Pool::new(1, Threads::new(1)), Count::new());
        let (gate, guard) = (block_on(occupy(&pool, 1)), exits.guard());
        let last = async { EXIT.with(|exit| exit.set(guard).is_ok()) };
        let last = pool.try_spawn(last).unwrap();
        drop(pool);
        gate.open();
        assert!(block_on(last).unwrap());
        block_on(exits.reached(1));
    });
}

#[test]
fn a_task_whose_waker_is_lost_can_still_be_cancelled() {
    everywhere(async |on| {
        let (pool, started) = (on.pool(1), Count::new());
        let handle = pool.try_spawn(endless(&started)).unwrap();
        started.reached(1).await;
        drop((pool, on));
        handle.cancel();
        assert_cancelled(handle.await);
    });
}
