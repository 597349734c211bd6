//! A task that the pool spawns or wakes does not wait for whatever that thread does next.

use checker::sometimes;

use crate::kit::{Backlink, Gate, Hoarding, KEEPS, OnDrop, Pool, Setup, Task, block_on};

scenarios! {
    a_joiner_goes_on_while_the_next_task_blocks [P3 P13] Async: unbounded;
    a_submitter_goes_on_while_the_task_that_made_room_blocks [P3 P12] Async: unbounded;
    a_worker_that_a_task_has_started_comes_while_the_next_blocks [P3] Async: 4;
    a_task_that_another_has_cancelled_ends_while_the_next_blocks [P3 P7] Async: 4;
    an_item_runs_while_its_consumer_blocks [P3] Async: 4;
    an_item_runs_while_the_input_blocks [P3] Async: 4;
}

fn hoarding(limit: usize, capacity: usize) -> Pool {
    sometimes(KEEPS, false);
    Pool::on(Hoarding::default(), |builder| {
        builder.max_workers(limit).queue_capacity(capacity)
    })
}

/// A task that keeps its thread until `until` is ready.
fn blocking(s: &Setup, until: impl Future<Output = ()> + Send + 'static) -> Task {
    s.task().doing(async move { block_on(until) })
}

fn signalling(s: &Setup, gate: &Gate) -> Task {
    let gate = gate.clone();
    s.task().doing(async move { gate.signal() })
}

async fn a_joiner_goes_on_while_the_next_task_blocks(s: Setup) {
    let (pool, joined) = (hoarding(1, 2), Gate::after(1));
    let first = pool.spawn(s.task()).await.unwrap();
    pool.admit(blocking(&s, joined.opened())).await;
    Hoarding::task(first.completes()).await;
    joined.signal();
    pool.finish().await;
}

async fn a_submitter_goes_on_while_the_task_that_made_room_blocks(s: Setup) {
    let (pool, admitted) = (hoarding(1, 1), Gate::after(1));
    pool.admit(s.task()).await;
    pool.admit(blocking(&s, admitted.opened())).await;
    Hoarding::task(pool.admit(s.task())).await;
    admitted.signal();
    pool.finish().await;
}

/// The second submission finds a worker on its way, and starts none.
async fn a_worker_that_a_task_has_started_comes_while_the_next_blocks(s: Setup) {
    let (pool, link, gate) = (hoarding(2, 2), Backlink::default(), Gate::after(2));
    link.point_at(&pool);
    let child = blocking(&s, gate.meet());
    let parent = s.task().doing(async move {
        link.pool().admit(child).await;
    });
    pool.admit(parent).await;
    let other = pool.spawn(blocking(&s, gate.meet())).await.unwrap();
    other.completes().await;
    pool.finish().await;
}

async fn a_task_that_another_has_cancelled_ends_while_the_next_blocks(s: Setup) {
    let (pool, ended) = (hoarding(2, 2), Gate::after(1));
    let (started, end) = (Gate::after(1), ended.clone());
    let start = started.clone();
    let victim = s.task().doing(async move {
        start.signal();
        std::future::pending().await
    });
    let victim = victim.holding(OnDrop::new(move || end.signal()));
    let victim = pool.spawn(victim).await.unwrap();
    started.opened().await;
    let canceller = s.task().doing(async move { victim.cancel() });
    pool.admit(canceller).await;
    let next = pool.spawn(blocking(&s, ended.opened())).await.unwrap();
    next.completes().await;
    pool.finish().await;
}

/// Taking the second result pulls the third item, which may need a new worker.
async fn an_item_runs_while_its_consumer_blocks(s: Setup) {
    let (pool, ran) = (hoarding(1, 2), Gate::after(1));
    let mut map = pool.map([s.task(), s.task(), signalling(&s, &ran)], 2);
    Hoarding::task(async {
        assert_eq!((map.next().await, map.next().await), (Some(1), Some(2)));
        block_on(ran.opened());
        assert_eq!(map.collect().await, [3]);
    })
    .await;
    pool.finish().await;
}

/// The worker that the first item starts is let go when a second follows.
async fn an_item_runs_while_the_input_blocks(s: Setup) {
    let (pool, ran) = (hoarding(1, 3), Gate::after(1));
    let items = [signalling(&s, &ran), s.task(), s.task()].into_iter();
    let input = items.inspect(move |item| {
        if item.probe().number == 3 {
            block_on(ran.opened());
        }
    });
    let results = Hoarding::task(pool.map(input, 3).collect()).await;
    assert_eq!(results, [1, 2, 3]);
    pool.finish().await;
}
