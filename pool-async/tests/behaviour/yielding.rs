//! The pool shares its executor's threads, and its queue, fairly.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use crate::support::*;

/// Keeps `pool` supplied with ready futures, each submitting the next, until it is closed.
fn flood(pool: Handle) -> BoxFuture<'static, ()> {
    Box::pin(async move { _ = pool.execute(flood(pool.clone())).await })
}

#[test]
fn a_timer_fires_on_one_thread_under_an_endless_supply() {
    watched("tokio", || {
        let runtime = tokio_current_thread();
        let pool = Pool::new(4, runtime.handle().clone());
        for _ in 0..8 {
            pool.try_execute(flood(pool.handle())).unwrap();
        }
        let timer = runtime.spawn(async { tokio::time::sleep(Duration::from_millis(5)).await });
        runtime.block_on(timer).unwrap();
        assert!(pool.stats().completed > 0 && pool.stats().running > 0);
    });
}

#[test]
fn another_pool_on_the_executor_runs_under_an_endless_supply() {
    everywhere(async |on| {
        let (flooded, other) = (on.pool(4), on.pool(1));
        for _ in 0..8 {
            flooded.try_execute(flood(flooded.handle())).unwrap();
        }
        for _ in 0..10 {
            other.run(yield_now()).await.unwrap();
        }
        assert!(flooded.stats().running > 0);
        flooded.close();
    });
}

#[test]
fn an_older_task_runs_among_tasks_that_resubmit_themselves() {
    everywhere(async |on| {
        let pool = on.pool(1);
        pool.try_execute(flood(pool.handle())).unwrap();
        assert_eq!(pool.run(ready(7)).await.unwrap(), 7);
        pool.close();
    });
}

/// More tasks than this in one poll of a worker would hold up its thread noticeably.
const BATCH_AT_MOST: u64 = 1024;

#[test]
fn one_poll_of_a_worker_runs_a_bounded_batch() {
    by_hand(|ex| {
        let pool = ex.pool(1);
        queue(&pool, &Count::new(), [(); 10_000]);
        ex.step();
        assert!((2..=BATCH_AT_MOST).contains(&pool.stats().completed));
    });
}

#[test]
fn guests_count_towards_the_batch() {
    by_hand(|ex| {
        let pool = ex.pool(1);
        let own = pool.handle();
        let parent = async move { join_all((0..10_000).map(|_| own.run(ready(())))).await };
        pool.try_execute(parent).unwrap();
        let mut before = 0;
        while ex.step() {
            let completed = pool.stats().completed;
            assert!(completed - before <= BATCH_AT_MOST);
            before = completed;
        }
        assert_eq!(before, 10_001);
    });
}

#[test]
fn a_future_that_yields_gives_the_thread_to_others() {
    everywhere(async |on| {
        let (pool, other) = (on.pool(4), on.pool(1));
        let (started, stop) = (Count::new(), Arc::new(AtomicBool::new(false)));
        for _ in 0..4 {
            let (started, stop) = (started.task(()), stop.clone());
            let spinner = async move {
                started.await;
                while !stop.load(SeqCst) {
                    yield_now().await;
                }
            };
            pool.try_execute(spinner).unwrap();
        }
        started.reached(4).await;
        other
            .run(async move { stop.store(true, SeqCst) })
            .await
            .unwrap();
        assert_eq!(pool.shutdown().await.completed, 4);
    });
}

#[test]
fn futures_that_spend_tokios_budget_all_finish() {
    everywhere(async |on| {
        let pool = on.pool(1);
        let spend = || stream::iter(0..300).for_each(|_| tokio::task::coop::consume_budget());
        pool.execute_all((0..20).map(|_| spend())).await.unwrap();
        inside(&pool, |own| own.run(spend())).await.unwrap();
        assert_eq!(pool.shutdown().await.completed, 22);
    });
}

#[test]
fn a_chain_of_a_hundred_thousand_tasks_does_not_recurse() {
    fn link(pool: Handle, left: u32) -> BoxFuture<'static, ()> {
        Box::pin(async move {
            if left > 1 {
                pool.execute(link(pool.clone(), left - 1)).await.unwrap();
            }
        })
    }
    everywhere(async |on| {
        let pool = on.pool(1);
        pool.try_execute(link(pool.handle(), 100_000)).unwrap();
        assert_eq!(fates(pool.shutdown().await), [100_000, 0, 0]);
    });
}
