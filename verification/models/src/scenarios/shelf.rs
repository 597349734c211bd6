//! The shelf: results that a worker puts out for a consumer that spins come once, and in order.
//!
//! A pool of one ends its tasks in order, so any other order is the mailbox's. Where a hint is lost, a
//! worker shelves for a consumer that has stopped spinning, as it does for one that orders in advance.

use checker::{
    Fault, allow, lower_thresholds, prepare, reach, show_hints, sometimes, times_any_reached,
    times_reached,
};

use crate::kit::{Gate, Held, OnDrop, Pool, Setup};

scenarios! {
    a_map_takes_results_from_the_shelf_with_or_without_the_lock [P1 P3 P5] Sync: 3, Async: 3;
    a_map_that_has_left_a_waker_misses_no_result [P1 P3] Sync: 3, Async: 3;
    shelved_results_come_before_later_ones [P1 P3 P13] Sync: 2;
    a_group_cancelled_beside_its_shelf_ends [P1 P12] Sync: 2;
    a_dropped_map_drops_what_is_on_its_shelf [P8 P12] Sync: 2, Async: 2;
}

const ALONE: &str = "the shelf is used without the pool's lock";
const LOCKED: &str = "the shelf is used under the pool's lock";

/// How often workers have shelved results, as seen from the consumer's thread.
fn shelved() -> usize {
    times_any_reached(LOCKED) - times_reached(LOCKED)
}

/// A pool of one, whose worker is busy until it is released.
async fn busy(s: &Setup) -> (Pool, Held) {
    show_hints();
    let pool = s.pool(1);
    let held = prepare(async { Held::spawn(s, &pool, async {}).await.running().await }).await;
    (pool, held)
}

/// Consumes a map whose second item ends only after the first result has been taken. The map is well
/// ahead by then, and so spins on either runtime. Returns how often it has used the shelf, alone and
/// under the lock.
async fn consume(s: &Setup, lost_hints: usize) -> (Pool, usize, usize) {
    show_hints();
    let (pool, count, taken) = (s.pool(1), s.size(3, 6), Gate::after(1));
    // No later result may make up for a wake-up that the second has lost.
    let second_taken = Gate::after(lost_hints.min(1));
    let mut tasks = vec![s.task(), s.task().doing(taken.opened())];
    tasks.extend((2..count).map(|_| s.task().doing(second_taken.opened())));
    let mut map = pool.map(tasks, count);
    let mut outputs = Vec::from_iter(prepare(map.next()).await);
    if lost_hints != 0 {
        allow(Fault::LostHint, lost_hints);
    }
    taken.signal();
    outputs.extend(map.next().await);
    second_taken.signal();
    for _ in 2..count {
        outputs.extend(map.next().await);
    }
    checker::settle();
    let uses = (pool, times_reached(ALONE), times_reached(LOCKED));
    outputs.extend(map.collect().await);
    assert_eq!(
        outputs,
        Vec::from_iter(1..=count),
        "P1, P5: the map must yield every output, in order"
    );
    uses
}

async fn a_map_takes_results_from_the_shelf_with_or_without_the_lock(s: Setup) {
    let (pool, alone, locked) = consume(&s, 0).await;
    sometimes(
        "the spin is answered by the shelf",
        shelved() != 0 && alone != 0,
    );
    sometimes(
        "a worker shelves as the spin ends",
        shelved() != 0 && locked != 0,
    );
    pool.finish().await;
}

async fn a_map_that_has_left_a_waker_misses_no_result(s: Setup) {
    let (pool, ..) = consume(&s, s.size(1, 3)).await;
    sometimes("a worker shelves", shelved() != 0);
    pool.finish().await;
}

/// The consumer asks for a third result while the second is still on the shelf.
async fn shelved_results_come_before_later_ones(s: Setup) {
    let ((pool, held), count) = (busy(&s).await, s.size(3, 5));
    let taken = Gate::after(1);
    let tasks = vec![s.task(), s.task().doing(taken.opened())];
    let mut group = prepare(pool.group_of(tasks)).await;
    allow(Fault::LostHint, s.size(1, 3));
    held.release();
    let mut results = Vec::from_iter(group.join_next().await);
    taken.signal();
    let fetched = || times_reached(ALONE) + times_reached(LOCKED);
    for task in s.tasks(count - 2) {
        group.spawn(task).await.unwrap();
    }
    sometimes("results are left on the shelf", shelved() > fetched());
    while let Some(result) = group.join_next().await {
        results.push(result);
    }
    let numbers = Vec::from_iter(results.into_iter().map(Result::unwrap));
    assert_eq!(
        numbers,
        Vec::from_iter(2..=count + 1),
        "P1: results must come once, as they arrived"
    );
    pool.finish().await;
}

/// A cancelled member's error is delivered on the consumer's own thread, which may so shelve it.
async fn a_group_cancelled_beside_its_shelf_ends(s: Setup) {
    let ((pool, held), count) = (busy(&s).await, s.size(4, 6));
    let tasks = s.tasks(count);
    let probes = Vec::from_iter(tasks.iter().map(|task| task.probe()));
    let mut group = prepare(pool.group_of(tasks)).await;
    // The consumer spins for half of those that are out.
    lower_thresholds();
    allow(Fault::LostHint, s.size(1, 3));
    held.release();
    let mut results = Vec::from_iter(group.join_next().await);
    let before = times_reached(LOCKED);
    group.cancel();
    checker::settle();
    sometimes("an error is shelved", times_reached(LOCKED) != before);
    results.extend(group.join_all().await);
    let ran = probes
        .iter()
        .map(|probe| probe.ran().then_some(probe.number));
    let results = Vec::from_iter(results.into_iter().map(Result::ok));
    assert_eq!(
        results,
        Vec::from_iter(ran),
        "P1: each member must have its own result"
    );
    pool.finish().await;
}

/// The last item keeps the mailbox alive, so only the map's drop can have dropped the outputs.
async fn a_dropped_map_drops_what_is_on_its_shelf(s: Setup) {
    const DROPPED: &str = "an output is dropped";
    show_hints();
    let (pool, count) = (s.pool(1), s.size(5, 7));
    let (taken, dropped) = (Gate::after(1), Gate::after(1));
    let mut tasks = vec![s.task(), s.task().doing(taken.opened())];
    tasks.extend(s.tasks(count - 4));
    tasks.extend([s.task().doing(dropped.opened()), s.task()]);
    let mut map = pool.map_to(tasks, count, |_| OnDrop::new(|| reach(DROPPED)));
    prepare(map.next()).await;
    // The consumer spins for half of those that are out.
    lower_thresholds();
    allow(Fault::LostHint, s.size(1, 3));
    taken.signal();
    map.next().await;
    let delivered = pool.stats().completed as usize;
    let fetched = times_reached(ALONE) + times_reached(LOCKED);
    sometimes("results are left on the shelf", shelved() > fetched);
    drop(map);
    assert!(
        times_reached(DROPPED) >= delivered,
        "P12: an output outlived its map"
    );
    checker::settle();
    dropped.signal();
    let completed = pool.finish().await.completed as usize;
    assert_eq!(
        times_any_reached(DROPPED),
        completed,
        "P1: each output is dropped once"
    );
}
