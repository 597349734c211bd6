//! Groups, whose results come through a mailbox, and `execute_all`.

use std::future::pending;

use checker::{coin, sometimes};

use crate::kit::{Gate, Probe, Runtime, Setup, Task, thread};

scenarios! {
    a_group_yields_each_result_once [P1 P3 P13] Sync: unbounded, Async: unbounded;
    a_group_yields_a_result_while_another_member_runs [P3] Sync: 5, Async: 4;
    a_cancelled_group_ends [P1 P7 P12] Sync: unbounded, Async: 5;
    a_group_ends_despite_shutdown_now [P1 P6] Sync: 3, Async: 3;
    dropping_a_group_cancels_its_members [P1 P12] Sync: 5, Async: 5;
    execute_all_keeps_order_and_capacity [P2 P3 P5] Sync: 4, Async: 5;
    execute_all_hands_back_all_that_a_close_refuses [P1 P6] Sync: 3, Async: 4;
}

fn probes(tasks: &[Task]) -> Vec<Probe> {
    tasks.iter().map(Task::probe).collect()
}

async fn a_group_yields_each_result_once(s: Setup) {
    let (pool, tasks) = (s.pool(s.size(1, 3)), s.tasks(s.size(2, 4)));
    let probes = probes(&tasks);
    let (mut group, mut numbers) = (pool.group_of(tasks).await, Vec::new());
    while let Some(result) = group.join_next().await {
        let number = result.unwrap();
        probes[number - 1].assert_ran();
        numbers.push(number);
    }
    numbers.sort_unstable();
    assert_eq!(
        numbers,
        Vec::from_iter(1..=probes.len()),
        "P1: a result was lost or repeated"
    );
    assert_eq!(
        pool.stats().running,
        0,
        "P13: a member still holds its slot"
    );
    pool.finish().await;
}

async fn a_group_yields_a_result_while_another_member_runs(s: Setup) {
    let (slow, gate) = (s.size(1, 2), Gate::after(1));
    let pool = s.pool(slow + 1);
    let mut tasks: Vec<_> = (0..slow).map(|_| s.task().doing(gate.opened())).collect();
    tasks.push(s.task());
    let mut group = pool.group_of(tasks).await;
    let first = group.join_next().await.unwrap();
    assert_eq!(
        first.ok(),
        Some(slow + 1),
        "P1: a result came before its task ended"
    );
    checker::settle();
    gate.signal();
    group.join_all().await;
    pool.finish().await;
}

/// A member that ends only by being cancelled, which `cancelled` is signalled after.
fn until_cancelled(s: &Setup, cancelled: &Gate) -> Task {
    let (runtime, opened) = (s.runtime, cancelled.opened());
    s.task().doing(async move {
        if runtime == Runtime::Async {
            pending::<()>().await;
        }
        opened.await;
        assert!(
            pool_sync::is_interrupted(),
            "P7: a member was not told of the cancel"
        );
    })
}

async fn a_cancelled_group_ends(s: Setup) {
    let (pool, cancelled) = (s.pool(s.size(1, 2)), Gate::after(1));
    let tasks: Vec<_> = (0..s.size(2, 3))
        .map(|_| until_cancelled(&s, &cancelled))
        .collect();
    let probes = probes(&tasks);
    let mut group = pool.group_of(tasks).await;
    group.cancel();
    cancelled.signal();
    assert_eq!(
        group.join_all().await.len(),
        probes.len(),
        "P1: a member has no result"
    );
    assert!(
        !probes[probes.len() - 1].ran(),
        "P12: a queued member ran after the cancel"
    );
    sometimes("a member was running", probes[0].ran());
    pool.finish().await;
}

async fn a_group_ends_despite_shutdown_now(s: Setup) {
    let (pool, count) = (s.pool(s.size(1, 2)), s.size(2, 4));
    let group = pool.group_of(s.tasks(count)).await;
    let control = pool.clone();
    let stopping = thread("stopper", async move { control.shutdown_now().len() });
    assert_eq!(
        group.join_all().await.len(),
        count,
        "P1: a member has no result"
    );
    sometimes("a member is handed back", stopping.join() != 0);
    pool.finish().await;
}

async fn dropping_a_group_cancels_its_members(s: Setup) {
    let (pool, dropped) = (s.pool(s.size(1, 2)), Gate::after(1));
    let mut tasks = s.tasks(s.size(1, 2));
    tasks.push(until_cancelled(&s, &dropped));
    let probes = probes(&tasks);
    drop(pool.group_of(tasks).await);
    dropped.signal();
    pool.wait_idle().await;
    let ran = probes.iter().filter(|probe| probe.ran()).count();
    sometimes("every member had started", ran == probes.len());
    sometimes("no member had started", ran == 0);
    pool.finish().await;
}

async fn execute_all_keeps_order_and_capacity(s: Setup) {
    let (capacity, count) = (usize::from(coin()), s.size(3, 5));
    let pool = s.bounded_pool(1, capacity);
    let tasks = s.tasks(count).into_iter().map(|task| pool.offer(task));
    pool.execute_all(tasks).await.unwrap();
    assert!(
        pool.stats().queued <= capacity,
        "P2: a batch overfilled the queue"
    );
    pool.finish().await;
    assert_eq!(
        s.started(),
        Vec::from_iter(1..=count),
        "P5: tasks started out of order"
    );
}

async fn execute_all_hands_back_all_that_a_close_refuses(s: Setup) {
    let (pool, count) = (s.bounded_pool(1, s.size(0, 1)), s.size(2, 5));
    let control = pool.clone();
    let closing = thread("closer", async move { control.close() });
    let refused = pool.execute_all(s.tasks(count)).await.err();
    let refused = refused.map_or(Vec::new(), |refusal| probes(&refusal.into_task()));
    sometimes(
        "the close splits the batch",
        (1..count).contains(&refused.len()),
    );
    closing.join();
    checker::settle();
    pool.shutdown().await;
    let fates = s
        .started()
        .into_iter()
        .chain(refused.iter().map(|probe| probe.number));
    assert_eq!(
        Vec::from_iter(fates),
        Vec::from_iter(1..=count),
        "P1: each task must run or come back"
    );
}
