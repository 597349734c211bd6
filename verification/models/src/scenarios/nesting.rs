//! Tasks that submit to, and wait for, their own pool.

use checker::{Fault, allow, coin, sometimes};
use futures_lite::future::{poll_once, yield_now};

use crate::kit::{Gate, Gauge, Join, Pool, Setup, Task};

scenarios! {
    a_task_joins_its_children_in_a_pool_of_one [P2 P10] Sync: 4, Async: unbounded;
    a_child_goes_to_its_parent_or_to_a_worker_but_not_both [P1 P10] Sync: 3, Async: 4;
    a_guest_goes_ahead_of_pause_and_unrelated_work_does_not [P5 P10] Sync: unbounded, Async: unbounded;
    a_task_never_waits_for_room_in_its_own_pool [P10] Sync: 4, Async: 5;
    a_guest_has_an_interrupt_flag_of_its_own [P7 P10] Sync: unbounded;
    a_guest_outlives_a_host_that_is_cancelled [P1 P10] Async: 4;
    a_guest_whose_handle_is_dropped_still_ends [P1 P10] Async: unbounded;
    a_task_consumes_a_map_and_a_group_of_its_own_pool [P10] Sync: unbounded, Async: unbounded;
    a_task_waiting_for_any_member_is_not_caught_in_a_slow_one [P3 P10] Sync: 3, Async: 3;
    a_task_hosts_a_member_whose_worker_fails_to_start [P10 P11] Sync: 2, Async: 2;
    a_task_whose_child_is_handed_back_still_ends [P6 P10] Sync: 4;
}

/// A task that spawns `children`, and waits for each.
fn parent_of(s: &Setup, pool: &Pool, children: Vec<Task>) -> Task {
    let pool = pool.clone();
    let body = async move { Join::all_complete(pool.spawn_each(children).await).await };
    s.task().doing(body)
}

async fn a_task_joins_its_children_in_a_pool_of_one(s: Setup) {
    let (pool, gauge) = (s.pool(1), Gauge::up_to(1));
    let children = (0..s.size(1, 3)).map(|_| s.task().doing(gauge.pass()));
    let mut family = parent_of(&s, &pool, children.collect());
    for _ in 1..s.size(1, 2) {
        family = parent_of(&s, &pool, vec![family]);
    }
    let outsider = s.task().doing(gauge.pass());
    Join::all_complete(pool.spawn_each(vec![family, outsider]).await).await;
    pool.finish().await;
}

async fn a_child_goes_to_its_parent_or_to_a_worker_but_not_both(s: Setup) {
    let pool = s.pool(s.size(2, 3));
    let parent = parent_of(&s, &pool, s.tasks(s.size(1, 3)));
    pool.spawn(parent).await.unwrap().completes().await;
    pool.finish().await;
}

async fn a_guest_goes_ahead_of_pause_and_unrelated_work_does_not(s: Setup) {
    let (pool, children) = (s.pool(1), s.tasks(s.size(1, 3)));
    let (unrelated, inside) = (s.task(), pool.clone());
    let number = unrelated.probe().number;
    let parent = s.task().doing(async move {
        inside.pause();
        inside.execute(unrelated).await.unwrap();
        Join::all_complete(inside.spawn_each(children).await).await;
    });
    pool.spawn(parent).await.unwrap().completes().await;
    assert!(
        !s.started().contains(&number),
        "P10: a waiting task ran unrelated work"
    );
    pool.finish().await;
}

async fn a_task_never_waits_for_room_in_its_own_pool(s: Setup) {
    let (pool, children) = (s.bounded_pool(1, 0), s.tasks(s.size(1, 3)));
    let (inside, setup) = (pool.clone(), s.clone());
    let parent = s.task().doing(async move {
        for child in children {
            inside.execute(child).await.unwrap();
        }
        assert_eq!(setup.started().len(), 1, "P10: a submission was run inline");
    });
    pool.execute(parent).await.unwrap();
    pool.spawn(s.task()).await.unwrap().completes().await;
    pool.finish().await;
}

async fn a_guest_has_an_interrupt_flag_of_its_own(s: Setup) {
    let pool = s.pool(1);
    let guests = (0..s.size(1, 2)).map(|_| {
        s.task().doing(async {
            assert!(
                !pool_sync::is_interrupted(),
                "P10: a guest saw its host's flag"
            );
        })
    });
    let (guests, inside, cancelled) = (guests.collect(), pool.clone(), Gate::after(1));
    let opened = cancelled.opened();
    let host = s.task().doing(async move {
        Join::all_complete(inside.spawn_each(guests).await).await;
        opened.await;
        assert!(
            pool_sync::is_interrupted(),
            "P10: a guest cleared its host's flag"
        );
    });
    let host = pool.spawn(host).await.unwrap();
    host.cancel();
    cancelled.signal();
    sometimes("the host runs", host.join().await.is_ok());
    pool.finish().await;
}

async fn a_guest_outlives_a_host_that_is_cancelled(s: Setup) {
    let (pool, hosted, released) = (s.pool(1), Gate::after(1), Gate::after(1));
    let (running, opened) = (hosted.clone(), released.opened());
    let guest = s.task().doing(async move {
        running.signal();
        opened.await;
    });
    let host = pool.spawn(parent_of(&s, &pool, vec![guest])).await.unwrap();
    let later = pool.spawn_each(s.tasks(s.size(0, 2))).await;
    hosted.opened().await;
    host.cancel();
    assert!(
        host.join().await.is_err(),
        "P1: the host ended before its guest"
    );
    assert_eq!(pool.stats().running, 1, "P2: the guest runs without a slot");
    released.signal();
    Join::all_complete(later).await;
    pool.wait_idle().await;
    let cancelled = pool.finish().await.cancelled;
    assert_eq!(cancelled, 1, "P10: the guest was lost with its host");
}

/// The host gives up on its child before the child is taken as a guest, or after.
async fn a_guest_whose_handle_is_dropped_still_ends(s: Setup) {
    let (pool, gate, hosts_it) = (s.pool(s.size(1, 2)), Gate::after(1), coin());
    let (child, inside) = (s.task().doing(gate.opened()), pool.clone());
    let probe = child.probe();
    let host = s.task().doing(async move {
        let mut handle = inside.spawn(child).await.unwrap();
        if poll_once(handle.as_future()).await.is_none() && hosts_it {
            yield_now().await;
        }
    });
    pool.execute(host).await.unwrap();
    gate.signal();
    pool.wait_idle().await;
    probe.assert_ran();
    pool.finish().await;
}

async fn a_task_consumes_a_map_and_a_group_of_its_own_pool(s: Setup) {
    let (pool, tasks, as_map) = (s.pool(s.size(1, 2)), s.tasks(s.size(2, 3)), coin());
    let (inside, expected) = (pool.clone(), Vec::from_iter(1..=tasks.len()));
    let consumer = s.task().doing(async move {
        let outputs = if as_map {
            inside.map(tasks, 2).collect().await
        } else {
            let results = inside.group_of(tasks).await.join_all().await;
            results.into_iter().flatten().collect()
        };
        assert_eq!(outputs, expected, "P10: an output is missing");
    });
    pool.spawn(consumer).await.unwrap().completes().await;
    pool.finish().await;
}

async fn a_task_waiting_for_any_member_is_not_caught_in_a_slow_one(s: Setup) {
    let (pool, gate) = (s.pool(3), Gate::after(1));
    let (members, inside) = (vec![s.task().doing(gate.opened()), s.task()], pool.clone());
    let consumer = s.task().doing(async move {
        let mut group = inside.group_of(members).await;
        let first = group.join_next().await.unwrap();
        assert_eq!(
            first.ok(),
            Some(2),
            "P1: a result came before its task ended"
        );
        checker::settle();
        gate.signal();
        group.join_all().await;
    });
    pool.spawn(consumer).await.unwrap().completes().await;
    pool.finish().await;
}

/// The members need each other. The host may go to sleep while the second one's worker is on its
/// way, and must hear that it has failed.
async fn a_task_hosts_a_member_whose_worker_fails_to_start(s: Setup) {
    let (pool, gate) = (s.pool(3), Gate::after(2));
    let members = (0..2).map(|_| s.task().doing(gate.meet())).collect();
    let inside = pool.clone();
    let consumer = s.task().doing(async move {
        allow(Fault::FailedStart, 1);
        let results = inside.group_of(members).await.join_all().await;
        assert!(results.iter().all(Result::is_ok), "P11: a member was lost");
    });
    pool.spawn(consumer).await.unwrap().completes().await;
    pool.finish().await;
}

/// The caller keeps what was handed back until the pool has ended.
async fn a_task_whose_child_is_handed_back_still_ends(s: Setup) {
    let (pool, spawned, in_group) = (s.pool(s.size(1, 2)), Gate::after(1), coin());
    let (child, inside, signal) = (pool.offer(s.task()), pool.clone(), spawned.clone());
    let parent = s.task().doing(async move {
        let result = if in_group {
            let mut group = inside.threads().group();
            group.spawn(child).unwrap();
            signal.signal();
            group.join_next().unwrap()
        } else {
            let handle = inside.threads().spawn(child).unwrap();
            signal.signal();
            handle.join()
        };
        sometimes("the child is handed back", result.is_err());
    });
    let parent = pool.spawn(parent).await.unwrap();
    spawned.opened().await;
    let unrun = pool.shutdown_now();
    parent.completes().await;
    pool.finish().await;
    drop(unrun);
}
