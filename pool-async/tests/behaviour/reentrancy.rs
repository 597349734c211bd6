//! No user code runs under a lock of the pool, so any of it may call back in (P8).

use std::sync::Weak;

use crate::support::*;

/// Code that takes the pool's locks in several ways, and counts how often it got through.
#[derive(Clone)]
struct Reenter {
    /// Weak, since the pool owns the hooks that own this.
    pool: Arc<OnceLock<Weak<Handle>>>,
    /// Keeps `pool` alive. Only the test's own copy has it.
    _handle: Option<Arc<Handle>>,
    calls: Count,
}

impl Reenter {
    fn build(configure: impl FnOnce(&Self) -> Builder) -> (Pool, Self) {
        let reenter = Self {
            pool: Arc::default(),
            _handle: None,
            calls: Count::new(),
        };
        let pool = configure(&reenter).build().unwrap();
        let handle = Arc::new(pool.handle());
        reenter.pool.set(Arc::downgrade(&handle)).unwrap();
        let _handle = Some(handle);
        (pool, Self { _handle, ..reenter })
    }

    fn call(&self) {
        let pool = self.pool.get().and_then(Weak::upgrade).unwrap();
        _ = pool.stats();
        if let Ok(handle) = pool.task().label("nested").try_spawn(ready(())) {
            handle.cancel();
        }
        self.calls.push(());
    }

    fn hook(&self) -> impl Fn() + Send + Sync + use<> {
        let reenter = self.clone();
        move || reenter.call()
    }

    fn guard(&self) -> OnDrop {
        OnDrop::new(self.hook())
    }

    /// A waker that calls in when it is woken and when it is dropped.
    fn waker(&self) -> Waker {
        let (hook, guard) = (self.hook(), self.guard());
        waker(move || {
            let _held = &guard;
            hook();
        })
    }
}

#[test]
fn destructors_may_call_the_pool_whatever_the_tasks_fate() {
    by_hand(|ex| {
        let (pool, reenter) = Reenter::build(|_| {
            ex.builder(1)
                .queue_capacity(2)
                .when_full(WhenFull::DiscardOldest)
        });
        let task = || holding(reenter.guard(), pending::<()>());
        pool.try_execute(holding(reenter.guard(), ready(reenter.guard())))
            .unwrap();
        ex.run();
        assert_eq!(reenter.calls.get(), 2);

        let [running, _discarded, queued] = [(); 3].map(|()| pool.try_spawn(task()).unwrap());
        ex.run();
        at_once(pool.execute(task())).unwrap();
        queued.cancel();
        running.cancel();
        ex.run();
        assert_eq!(reenter.calls.get(), 5);

        pool.try_execute(task()).unwrap();
        pool.shutdown_now();
        ex.finish(pool.shutdown());
        assert_eq!(reenter.calls.get(), 7);
    });
}

#[test]
fn destructors_may_call_the_pool_while_the_executor_shuts_down() {
    watched("tokio", || {
        for runtime in [tokio_current_thread(), tokio_multi_thread()] {
            let (pool, reenter) =
                Reenter::build(|_| Pool::builder(runtime.handle().clone()).max_workers(2));
            let started = Count::new();
            for _ in 0..5 {
                pool.try_execute(holding(reenter.guard(), endless(&started)))
                    .unwrap();
            }
            runtime.block_on(started.reached(2));
            drop(runtime);
            block_on(pool.wait_idle());
            assert_eq!(reenter.calls.get(), 5);
        }
    });
}

#[test]
fn hooks_may_call_the_pool() {
    by_hand(|ex| {
        let (pool, reenter) = Reenter::build(|reenter| {
            let (panicked, ended) = (reenter.hook(), reenter.hook());
            let builder = ex.builder(1).on_panic(move |_| panicked());
            builder.on_task_end(move |report| {
                if report.label().is_none() {
                    ended();
                }
            })
        });
        pool.try_execute(panicking()).unwrap();
        ex.run();
        assert_eq!(reenter.calls.get(), 2);

        let task = pool.task().on_interrupt(reenter.hook());
        let interrupted = task.try_spawn(pending::<()>()).unwrap();
        let guard = reenter.guard();
        let unfired = pool.task().on_interrupt(move || drop(guard));
        unfired.try_execute(ready(())).unwrap();
        ex.run();
        interrupted.cancel();
        ex.run();
        assert_eq!(reenter.calls.get(), 6);
    });
}

/// Leaves a calling waker with `future`, and replaces it with another.
fn waiting<F: Future>(reenter: &Reenter, future: F) -> Probe<F> {
    let mut probe = Probe::new(future);
    for _ in 0..2 {
        assert!(probe.poll_with(&reenter.waker()).is_none());
    }
    probe
}

#[test]
fn wakers_may_call_the_pool_when_woken_replaced_or_dropped() {
    by_hand(|ex| {
        let (pool, reenter) = Reenter::build(|_| ex.builder(1).queue_capacity(1));
        let mut group = pool.group();
        group.try_spawn(ready(())).unwrap();
        let member = waiting(&reenter, group.join_next());
        let joiner = waiting(&reenter, pool.try_spawn(ready(())).unwrap());
        let submitter = waiting(&reenter, pool.execute(ready(())));
        let watcher = waiting(&reenter, pool.wait_idle());
        drop(waiting(&reenter, pool.execute(ready(()))));
        drop(waiting(&reenter, pool.wait_idle()));

        ex.run();
        drop((member, joiner, submitter, watcher));
        // Twelve wakers were dropped, and four of them woken first.
        assert_eq!(reenter.calls.get(), 16);
        ex.finish(assert_whole(&pool));
    });
}

#[test]
fn a_waker_may_poll_the_handle_that_woke_it() {
    by_hand(|ex| {
        let (pool, results) = (ex.pool(1), Log::new());
        let handle = Arc::new(Mutex::new(Probe::new(pool.try_spawn(ready(7)).unwrap())));
        let (own, log) = (handle.clone(), results.clone());
        let inline = waker(move || log.push(own.lock().unwrap().poll().map(Result::unwrap)));
        assert!(handle.lock().unwrap().poll_with(&inline).is_none());
        ex.run();
        assert_eq!(results.events(), [Some(7)]);
    });
}

#[test]
fn iterators_streams_and_map_functions_may_call_the_pool() {
    everywhere(async |on| {
        let (pool, reenter) = Reenter::build(|_| on.builder(2));
        let items = || (0..100).inspect(|_| reenter.call());
        pool.execute_all(items().map(ready)).await.unwrap();
        let own = reenter.clone();
        let map = pool.map(stream::iter(items()), move |_| {
            own.call();
            ready(own.guard())
        });
        assert_eq!(map.count().await, 100);
        assert_eq!(reenter.calls.get(), 400);
    });
}

#[test]
fn the_executor_may_call_the_pool_from_spawn() {
    struct Curious(Box<dyn Executor>, Arc<OnceLock<Weak<Handle>>>, Log<usize>);
    impl Executor for Curious {
        fn spawn(&self, worker: Worker) {
            let pool = self.1.get().and_then(Weak::upgrade).unwrap();
            self.2.push(pool.stats().workers);
            self.0.spawn(worker);
        }
    }
    by_hand(|ex| {
        let seen = Log::new();
        let (pool, _reenter) = Reenter::build(|reenter| {
            Pool::builder(Curious(
                Box::new(ex.executor()),
                reenter.pool.clone(),
                seen.clone(),
            ))
            .max_workers(3)
        });
        ex.finish(assert_whole(&pool));
        assert_eq!(seen.events(), [1, 2, 3]);
    });
}
