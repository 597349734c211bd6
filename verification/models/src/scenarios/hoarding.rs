//! A task that the pool spawns or wakes does not wait for whatever that thread does next.

use checker::sometimes;

use crate::kit::{Backlink, Gate, Held, Hoarding, KEEPS, OnDrop, Pool, Setup, Task, block_on};

scenarios! {
    a_task_starts_while_its_submitter_blocks [P3] Async: unbounded;
    an_item_runs_while_its_consumer_blocks [P3] Async: 4;
    a_cancelled_task_ends_while_its_canceller_blocks [P3 P7] Async: 4;
    a_joiner_goes_on_while_the_next_task_blocks [P3 P13] Async: unbounded;
    a_joiner_of_a_host_goes_on_while_its_guest_blocks [P3 P10] Async: 4;
    a_submitter_goes_on_while_the_task_that_made_room_blocks [P3 P12] Async: unbounded;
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

async fn a_task_starts_while_its_submitter_blocks(s: Setup) {
    let (pool, ran) = (hoarding(1, 1), Gate::after(1));
    Hoarding::task(async {
        pool.admit(signalling(&s, &ran)).await;
        block_on(ran.opened());
    })
    .await;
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

async fn a_cancelled_task_ends_while_its_canceller_blocks(s: Setup) {
    let (pool, ended) = (hoarding(1, 1), Gate::after(1));
    let end = ended.clone();
    let capture = OnDrop::new(move || end.signal());
    let held = Held::spawn(&s, &pool, async { drop(capture) }).await;
    let held = held.running().await;
    Hoarding::task(async {
        held.handle.cancel();
        block_on(ended.opened());
    })
    .await;
    pool.finish().await;
}

async fn a_joiner_goes_on_while_the_next_task_blocks(s: Setup) {
    let (pool, joined) = (hoarding(1, 2), Gate::after(1));
    let first = pool.spawn(s.task()).await.unwrap();
    pool.admit(blocking(&s, joined.opened())).await;
    Hoarding::task(first.completes()).await;
    joined.signal();
    pool.finish().await;
}

/// The host ends as a guest would, since the slot stays taken, but its joiner is not the worker.
async fn a_joiner_of_a_host_goes_on_while_its_guest_blocks(s: Setup) {
    let (pool, link) = (hoarding(1, 1), Backlink::default());
    link.point_at(&pool);
    let (started, joined) = (Gate::after(1), Gate::after(1));
    let (start, until) = (started.clone(), joined.opened());
    let end = Gate::after(1);
    let host_gone = end.opened();
    let guest = s.task().doing(async move {
        start.signal();
        host_gone.await;
        block_on(until);
    });
    let host = s.task().doing(async move {
        link.pool().spawn(guest).await.unwrap().completes().await;
    });
    let host = host.holding(OnDrop::new(move || end.signal()));
    let host = pool.spawn(host).await.unwrap();
    started.opened().await;
    host.cancel();
    assert!(Hoarding::task(host.join()).await.is_err());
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
