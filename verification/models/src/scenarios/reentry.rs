//! User code that calls back into the pool, from each place where the pool runs any.
//!
//! Every scenario asserts that its user code runs under no lock. These also make the call, and fail
//! if one of the places is never reached.

use std::sync::Arc;
use std::task::Waker;

use checker::{coin, observed_waker, sometimes};
use pool_sync::WhenFull;

use crate::kit::{Backlink, Gate, OnDrop, Pool, Setup, block_on, pool};

scenarios! {
    an_interrupt_hook_may_wait_for_a_task_that_calls_the_pool [P7 P8] Sync: 4, Async: 3;
    reports_may_call_the_pool [P8 P9] Sync: unbounded, Async: unbounded;
    worker_hooks_may_call_the_pool [P6 P8] Sync: 4;
    a_destructor_may_call_the_pool_whatever_its_tasks_fate [P1 P8] Sync: 5, Async: unbounded;
    a_destructor_may_shut_the_pool_down [P6 P8] Sync: unbounded, Async: unbounded;
    a_result_may_call_the_pool_as_it_is_dropped [P8] Sync: unbounded, Async: unbounded;
    wakers_may_call_the_pool [P8] Sync: 4, Async: 4;
    iterators_may_call_the_pool [P8] Sync: 5, Async: unbounded;
}

/// A call into the pool from `place`, which some execution must make.
#[track_caller]
fn calling(link: &Backlink, place: &'static str) -> impl Fn() + Send + Sync + use<> {
    sometimes(place, false);
    let link = link.clone();
    move || link.call(place)
}

fn link_to(pool: &Pool) -> Backlink {
    let link = Backlink::default();
    link.point_at(pool);
    link
}

async fn an_interrupt_hook_may_wait_for_a_task_that_calls_the_pool(s: Setup) {
    let pool = s.pool(1);
    let [started, firing, called] = [(); 3].map(|()| Gate::after(1));
    let call = calling(&link_to(&pool), "an interrupted task calls the pool");
    let (running, interrupted, done) = (started.clone(), firing.opened(), called.opened());
    // An interrupted future is not polled again, so the call is made as the task is dropped.
    let last_words = OnDrop::new(move || {
        call();
        called.signal();
    });
    let task = s.task().holding(last_words).doing(async move {
        running.signal();
        interrupted.await;
    });
    let hook = move || {
        firing.signal();
        block_on(done);
    };
    let (handle, _) = pool.spawn_armed(task, hook).await;
    pool.spawn_each(s.tasks(s.size(0, 2))).await;
    started.opened().await;
    match coin() {
        true => handle.cancel(),
        false => drop(pool.shutdown_now()),
    }
    let _ = handle.join().await;
    pool.finish().await;
}

async fn reports_may_call_the_pool(s: Setup) {
    let link = Backlink::default();
    let on_panic = calling(&link, "on_panic calls the pool");
    let on_end = calling(&link, "on_task_end calls the pool");
    let pool = pool!(s, |builder| builder
        .max_workers(s.size(1, 2))
        .on_panic(move |_| on_panic())
        .on_task_end(move |_| on_end()));
    link.point_at(&pool);
    for _ in 0..s.size(1, 2) {
        let handle = pool.spawn(s.task().panicking()).await.unwrap();
        match coin() {
            true => handle.cancel(),
            false => pool.wait_idle().await,
        }
    }
    drop(pool.shutdown_now());
    pool.finish().await;
}

async fn worker_hooks_may_call_the_pool(s: Setup) {
    let link = Backlink::default();
    let (on_start, on_stop) = (
        calling(&link, "on_worker_start calls the pool"),
        link.clone(),
    );
    let pool = Pool::of_threads(|builder| {
        builder
            .max_workers(s.size(1, 2))
            .on_worker_start(move |_| on_start())
            .on_worker_stop(move |_| _ = on_stop.pool().threads().shutdown())
    });
    link.point_at(&pool);
    pool.spawn_each(s.tasks(s.size(1, 3))).await;
    pool.shutdown().await;
    pool.finish().await;
}

/// The task runs, or is cancelled, discarded or handed back, and its unfired hook goes with it.
async fn a_destructor_may_call_the_pool_whatever_its_tasks_fate(s: Setup) {
    let pool = pool!(s, |builder| builder
        .max_workers(1)
        .queue_capacity(1)
        .when_full(WhenFull::DiscardOldest));
    let link = link_to(&pool);
    let task = s.task().holding(OnDrop::new(calling(
        &link,
        "a task's destructor calls the pool",
    )));
    let in_hook = OnDrop::new(calling(&link, "a hook's destructor calls the pool"));
    pool.pause();
    let (handle, _) = pool.spawn_armed(task, move || drop(in_hook)).await;
    if coin() {
        pool.resume();
    }
    match (coin(), coin()) {
        (false, false) => handle.cancel(),
        (false, true) => drop(pool.spawn_each(s.tasks(s.size(1, 2))).await),
        (true, false) => drop(pool.shutdown_now()),
        (true, true) => pool.close(),
    }
    let _ = handle.join().await;
    pool.finish().await;
}

/// It runs on the worker or on the canceller, and the pool cannot end before it has returned.
async fn a_destructor_may_shut_the_pool_down(s: Setup) {
    let pool = s.pool(s.size(1, 2));
    pool.spawn_each(s.tasks(s.size(0, 2))).await;
    let link = link_to(&pool);
    let capture = OnDrop::new(move || _ = block_on(link.pool().shutdown()));
    let handle = pool.spawn(s.task().holding(capture)).await.unwrap();
    handle.cancel();
    sometimes("it runs on the canceller", handle.join().await.is_err());
    pool.finish().await;
}

async fn a_result_may_call_the_pool_as_it_is_dropped(s: Setup) {
    let pool = s.pool(s.size(1, 2));
    let link = link_to(&pool);
    for _ in 0..s.size(1, 3) {
        pool.spawn_and_detach(OnDrop::new(calling(&link, "a result calls the pool")));
    }
    pool.wait_idle().await;
    pool.finish().await;
}

/// A waiter for room and then for a result, whose waker makes a call on every clone, wake and drop.
async fn wakers_may_call_the_pool(s: Setup) {
    let pool = s.bounded_pool(1, 0);
    let call = Arc::new(calling(&link_to(&pool), "a waker calls the pool"));
    pool.execute(s.task()).await.unwrap();
    let mut waiter = pool.run(pool.offer(s.task()));
    let outcome = std::future::poll_fn(|cx| {
        let call = call.clone();
        let waker: Waker = observed_waker(cx.waker().clone(), move || call());
        waiter
            .as_mut()
            .poll(&mut std::task::Context::from_waker(&waker))
    });
    outcome.await.unwrap();
    drop(waiter);
    pool.finish().await;
}

async fn iterators_may_call_the_pool(s: Setup) {
    let pool = s.pool(1);
    let call = calling(&link_to(&pool), "an iterator calls the pool");
    let tasks = s.tasks(s.size(2, 4)).into_iter().inspect(move |_| call());
    if coin() {
        pool.map(tasks, 2).collect().await;
    } else {
        let tasks = tasks.map(|task| pool.offer(task));
        pool.execute_all(tasks).await.unwrap();
    }
    pool.finish().await;
}
