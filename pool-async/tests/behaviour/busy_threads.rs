//! On tokio, a thread that does not yield keeps nothing that the pool has spawned or woken from the others.

use std::sync::mpsc;

use crate::support::*;

/// Runs `test` in a task, on a pool of `limit` with room for `capacity`.
fn in_a_task<F>(limit: usize, capacity: usize, test: impl FnOnce(Pool) -> F + Send + 'static)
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

/// A task, and a call that keeps its thread until that task has run.
fn awaited() -> (BoxFuture<'static, ()>, impl FnOnce() + Send) {
    let (ran, runs) = mpsc::channel();
    let task = async move { ran.send(()).unwrap() };
    (task.boxed(), move || runs.recv().unwrap())
}

#[test]
fn a_future_starts_before_its_submitter_yields() {
    let ways: [fn(&Pool, BoxFuture<'static, ()>); 3] = [
        |pool, task| _ = at_once(pool.execute(task)).unwrap(),
        |pool, task| _ = pool.try_spawn(task).unwrap(),
        |pool, task| at_once(pool.execute_all([task])).unwrap(),
    ];
    for submit in ways {
        in_a_task(4, 4, move |pool| async move {
            let (task, wait) = awaited();
            submit(&pool, task);
            wait();
        });
    }
}

#[test]
fn a_future_sent_to_another_pool_starts_while_the_next_task_blocks() {
    in_a_task(1, 2, |pool| async move {
        let other = Pool::new(1, tokio::runtime::Handle::current());
        let (to_other, (task, wait)) = (other.handle(), awaited());
        pool.pause();
        let send = async move { to_other.execute(task).await.unwrap() };
        pool.execute(send).await.unwrap();
        let next = pool.spawn(async { wait() }).await.unwrap();
        pool.resume();
        next.await.unwrap();
    });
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
fn a_submitter_goes_on_while_its_waker_blocks_on_another_executor_than_the_pools() {
    in_a_task(1, 1, |_| async move {
        let pool = On::new(pool_async::Threads::new(1)).bounded(1, 1);
        pool.pause();
        let queued = pool.try_spawn(async {}).unwrap();
        let (gate, (admitted, wait)) = (Gate::new(), awaited());
        let (in_line, to_pool) = (gate.wait(), pool.handle());
        tokio::spawn(async move {
            opening(&gate, to_pool.execute(async {})).await.unwrap();
            admitted.await;
        });
        in_line.await;
        queued.cancel();
        wait();
    });
}

/// Blocking code keeps no task back, and what it spawns goes to a queue that a busy runtime neglects.
#[test]
fn wakes_from_blocking_code_leave_no_tasks_behind() {
    watched("tokio", || {
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        let runtime = builder.worker_threads(1).build().unwrap();
        let (pool, metrics) = (Pool::new(1, runtime.handle().clone()), runtime.metrics());
        let (hold, busy) = blocking();
        runtime.spawn(busy);
        pool.pause();
        let alive = runtime.spawn_blocking(move || {
            for _ in 0..100 {
                let mut handle = pool.try_spawn(async {}).unwrap();
                assert!((&mut handle).now_or_never().is_none());
                handle.cancel();
            }
            metrics.num_alive_tasks()
        });
        assert_eq!(runtime.block_on(alive).unwrap(), 1);
        drop(hold);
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
