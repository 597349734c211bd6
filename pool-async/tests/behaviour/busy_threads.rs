//! On tokio, a thread that does not yield keeps nothing that the pool has spawned or woken from the others.

use std::sync::mpsc;

use crate::support::*;

/// Runs `submit` in a task, which then blocks its thread until two futures have run.
fn two_run_beside(submit: fn(&Pool, [BoxFuture<'static, ()>; 2])) {
    watched("tokio", move || {
        let runtime = tokio_multi_thread();
        let pool = Pool::new(4, runtime.handle().clone());
        let submitter = runtime.spawn(async move {
            let (ran, runs) = mpsc::channel();
            let task = |ran: mpsc::Sender<()>| async move { ran.send(()).unwrap() }.boxed();
            submit(&pool, [task(ran.clone()), task(ran)]);
            runs.iter().count()
        });
        assert_eq!(runtime.block_on(submitter).unwrap(), 2);
    });
}

#[test]
fn futures_submitted_one_by_one_start_before_their_submitter_yields() {
    two_run_beside(|pool, tasks| {
        for task in tasks {
            at_once(pool.execute(task)).unwrap();
        }
    });
    two_run_beside(|pool, tasks| {
        for task in tasks {
            pool.try_spawn(task).unwrap();
        }
    });
}

#[test]
fn futures_submitted_together_start_before_their_submitter_yields() {
    two_run_beside(|pool, tasks| at_once(pool.execute_all(tasks)).unwrap());
}

/// Runs `test` in a task, on a pool of `limit` with room for `capacity`.
fn in_a_task<F>(limit: usize, capacity: usize, test: fn(Pool) -> F)
where
    F: Future<Output = ()> + Send + 'static,
{
    watched("tokio", move || {
        let runtime = tokio_multi_thread();
        let builder = On::new(runtime.handle().clone());
        let test = test(builder.bounded(limit, capacity));
        runtime.block_on(runtime.spawn(test)).unwrap();
    });
}

/// A task that keeps its thread until the sender is dropped.
fn blocking() -> (mpsc::Sender<()>, BoxFuture<'static, ()>) {
    let (hold, held) = mpsc::channel();
    (hold, async move { held.recv().unwrap_or(()) }.boxed())
}

/// Opens `gate` once `future` has left its waker.
async fn opening<T>(gate: &Gate, future: impl Future<Output = T>) -> T {
    futures::join!(future, async { gate.open() }).0
}

#[test]
fn a_joiner_goes_on_while_the_next_task_blocks() {
    in_a_task(1, 2, |pool| async move {
        let (gate, (hold, next)) = (Gate::new(), blocking());
        let first = pool.spawn(gate.wait()).await.unwrap();
        let next = pool.spawn(next).await.unwrap();
        opening(&gate, first).await.unwrap();
        drop(hold);
        next.await.unwrap();
    });
}

#[test]
fn a_submitter_goes_on_while_the_task_that_made_room_blocks() {
    in_a_task(1, 1, |pool| async move {
        let (gate, (hold, next)) = (Gate::new(), blocking());
        pool.execute(gate.wait()).await.unwrap();
        pool.execute(next).await.unwrap();
        let last = opening(&gate, pool.spawn(async { 3 })).await.unwrap();
        drop(hold);
        assert_eq!(last.await.unwrap(), 3);
    });
}

#[test]
fn an_item_runs_while_its_consumer_blocks() {
    in_a_task(1, 2, |pool| async move {
        let (ran, runs) = mpsc::channel();
        let item = move |number| {
            let ran = ran.clone();
            async move { ran.send(number).unwrap() }
        };
        let mut map = pool.map(stream::iter(0..3), item).window(2);
        map.next().await;
        pool.wait_idle().await;
        map.next().await;
        assert!(runs.iter().take(3).eq(0..3));
    });
}

/// The second worker may be standing by, and nothing calls it.
#[test]
fn tasks_that_block_after_a_flood_all_get_a_worker() {
    in_a_task(2, 100_000, |pool| async move {
        for flood in (0..200).map(|round| round * 10) {
            let barrier = Arc::new(std::sync::Barrier::new(2));
            let meet = |barrier: Arc<std::sync::Barrier>| async move { _ = barrier.wait() };
            pool.execute_all((0..flood).map(|_| async {}))
                .await
                .unwrap();
            pool.execute(meet(barrier.clone())).await.unwrap();
            pool.run(meet(barrier)).await.unwrap();
        }
        assert_eq!(pool.shutdown().await.completed, 199_400);
    });
}
