//! Stock tasks, and checks that many tests end with.

use std::any::Any;

use super::*;

/// Panics with the message "boom", without calling the panic hook.
pub fn boom<T>() -> T {
    std::panic::resume_unwind(Box::new("boom"))
}

pub fn panicking() -> BoxFuture<'static, ()> {
    Box::pin(async { boom() })
}

/// A value whose destructor panics.
pub fn bomb() -> OnDrop {
    OnDrop::new(boom)
}

pub fn is_boom(payload: &(dyn Any + Send)) -> bool {
    payload.downcast_ref() == Some(&"boom")
}

/// `future`, with a capture that lives until it is dropped. An async block would drop its captures
/// in its last poll, which hides what the pool does with a finished future.
pub fn holding<T>(
    capture: OnDrop,
    future: impl Future<Output = T> + Send + 'static,
) -> BoxFuture<'static, T> {
    let mut future = Box::pin(future);
    Box::pin(poll_fn(move |cx| {
        let _held = &capture;
        future.as_mut().poll(cx)
    }))
}

/// A task that counts its start and never ends.
pub fn endless(started: &Count) -> BoxFuture<'static, ()> {
    started.task(()).then(|()| pending()).boxed()
}

/// Starts `count` tasks at once, which run until the gate is opened.
pub async fn occupy(pool: &Pool, count: usize) -> Gate {
    let (started, gate) = (Count::new(), Gate::new());
    for _ in 0..count {
        let task = started.task(()).then({
            let wait = gate.wait();
            |()| wait
        });
        pool.try_start(task).unwrap();
    }
    started.reached(count).await;
    gate
}

/// Queues a task for each event.
pub fn queue<T: Clone + Send + Sync + 'static>(
    pool: &Pool,
    log: &Log<T>,
    events: impl IntoIterator<Item = T>,
) {
    for event in events {
        pool.try_execute(log.task(event)).unwrap();
    }
}

/// Runs `parent` as one of the pool's own tasks.
pub async fn inside<T: Send + 'static, F: Future<Output = T> + Send + 'static>(
    pool: &Pool,
    parent: impl FnOnce(Handle) -> F,
) -> T {
    let parent = pool.try_spawn(parent(pool.handle()).boxed());
    parent.unwrap().await.unwrap()
}

/// Checks that an open pool becomes idle and still has every slot, and no more.
pub async fn assert_whole(pool: &Pool) {
    pool.wait_idle().await;
    let gate = occupy(pool, pool.stats().max_workers).await;
    assert_eq!(refusal(pool.try_start(ready(()))), Reason::Busy);
    gate.open();
    pool.wait_idle().await;
}

#[track_caller]
pub fn refusal<T, F>(submitted: Result<T, Rejected<F>>) -> Reason {
    submitted.err().expect("it was accepted").reason()
}

#[track_caller]
pub fn assert_cancelled<T>(joined: Result<T, JoinError>) {
    let error = joined.err().expect("it completed");
    assert!(error.is_cancelled() && !error.is_panic(), "{error:?}");
}

/// The output of a future that must not need to wait.
#[track_caller]
pub fn at_once<F: Future>(future: F) -> F::Output {
    future.now_or_never().expect("it had to wait")
}

/// A pool that discards its oldest queued task to make room.
pub fn shedding(on: &On, max_workers: usize, capacity: usize) -> Pool {
    let builder = on.builder(max_workers).queue_capacity(capacity);
    builder.when_full(WhenFull::DiscardOldest).build().unwrap()
}

/// The numbers of tasks that have completed, panicked and been cancelled.
pub fn fates(stats: Stats) -> [u64; 3] {
    [stats.completed, stats.panicked, stats.cancelled]
}

/// The payload of the panic that `future` must raise.
pub async fn caught(future: impl Future) -> Box<dyn Any + Send> {
    let outcome = std::panic::AssertUnwindSafe(future).catch_unwind().await;
    outcome.err().expect("it did not panic")
}

/// A task that yields a few times, depending on `n`, and returns it.
pub fn uneven(n: usize) -> BoxFuture<'static, usize> {
    let delay = stream::iter(0..n * 7 % 5).for_each(|_| yield_now());
    delay.map(move |()| n).boxed()
}
