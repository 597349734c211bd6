//! Combinations that no other scenario names: any use of a pool against any control of it.
//!
//! Loom tries every pair on a pool of one. At the larger size, shuttle also draws the settings,
//! injects every kind of fault, and nests the uses inside tasks.

use checker::{Fault, allow, coin};
use futures_lite::future::{poll_once, yield_now};
use pool_sync::{AfterPanic, Order, WhenFull};

use crate::kit::{Boxed, Pool, Runtime, Setup, Tally, pool, race, thread};

scenarios! {
    any_mix_ends_with_the_books_balanced [P1 P3 P6 P10 P11] Sync: 2, Async: 2;
}

fn one_of_four() -> usize {
    2 * usize::from(coin()) + usize::from(coin())
}

fn any_pool(s: &Setup, reports: Tally) -> Pool {
    let draw = || s.size(0, 1) == 1 && coin();
    let limit = if draw() { 2 } else { 1 };
    let capacity = if draw() { 0 } else { 1 };
    let order = if draw() { Order::Lifo } else { Order::Fifo };
    let when_full = [WhenFull::Wait, WhenFull::DiscardOldest][usize::from(draw())];
    let after_panic = [AfterPanic::KeepWorker, AfterPanic::DiscardWorker][usize::from(draw())];
    if draw() {
        allow(Fault::FailedStart, 2);
        match s.runtime {
            Runtime::Sync => allow(Fault::Timeout, 2),
            Runtime::Async => allow(Fault::DroppedWorker, 2),
        }
    }
    pool!(s, |builder| builder
        .max_workers(limit)
        .queue_capacity(capacity)
        .order(order)
        .when_full(when_full)
        .after_panic(after_panic)
        .on_task_end(move |_| _ = reports.bump()))
}

/// One use of the pool, which is either seen through or given up.
fn any_use(s: &Setup, pool: &Pool, may_nest: bool) -> Boxed<()> {
    let (s, pool) = (s.clone(), pool.clone());
    Box::pin(async move {
        let first = match may_nest.then(one_of_four) {
            Some(0) => s.task().doing(any_use(&s, &pool, false)),
            Some(1) => s.task().doing(yield_now()),
            _ => s.task(),
        };
        let gives_up = coin();
        match one_of_four() {
            0 => {
                if let Ok(handle) = pool.spawn(first).await {
                    if gives_up {
                        handle.cancel();
                    }
                    let _ = handle.result().await;
                }
            }
            1 => {
                let _ = pool.execute(s.task().panicking()).await;
                match gives_up {
                    true => drop(poll_once(pool.run(first)).await),
                    false => drop(pool.execute_all([first]).await),
                }
            }
            2 => {
                let (mut group, mut members) = (pool.group(), 0);
                for task in [first, s.task()] {
                    members += usize::from(group.spawn(task).await.is_ok());
                }
                if !gives_up {
                    let results = group.join_all().await.len();
                    assert_eq!(results, members, "P1: a member has no result");
                }
            }
            _ => {
                let tasks = [first, s.task()];
                let numbers = tasks.each_ref().map(|task| task.probe().number);
                let mut map = pool.map(tasks, 2);
                match gives_up {
                    true => drop(poll_once(map.next()).await),
                    false => assert_eq!(map.collect().await, numbers, "P1: a map was cut short"),
                }
            }
        }
    })
}

async fn any_control(pool: Pool) {
    match one_of_four() {
        0 => {
            pool.pause();
            pool.resume();
        }
        1 => pool.set_max_workers(1 + usize::from(coin())),
        2 => drop(pool.shutdown().await),
        _ => drop(pool.shutdown_now()),
    }
}

async fn any_mix_ends_with_the_books_balanced(s: Setup) {
    let reports = Tally::default();
    let pool = any_pool(&s, reports.clone());
    let control = thread("control", any_control(pool.clone()));
    race(s.size(1, 3), || any_use(&s, &pool, s.size(0, 1) == 1)).await;
    control.join();
    checker::settle();
    let stats = pool.shutdown().await;
    let left = stats.workers + stats.running + stats.queued + stats.waiting_submitters;
    assert!(left == 0, "P6: shutdown returned with {stats:?}");
    let accepted = stats.completed + stats.panicked + stats.cancelled;
    assert_eq!(
        reports.get() as u64,
        accepted,
        "P1: the reports do not match the figures"
    );
}
