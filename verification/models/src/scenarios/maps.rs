//! Maps: in order, and never cut short.

use checker::{Fault, Plain, allow, coin, reach, sometimes, switch_after_unlocks, times_reached};
use futures_lite::future::poll_once;
use pool_sync::WhenFull;

use crate::kit::{Gate, Join, Map, OnDrop, Pool, Probe, Setup, Tally, Task, pool, thread};

scenarios! {
    a_map_keeps_its_order_behind_a_slow_item [P3 P5] Sync: 3, Async: 3;
    a_map_far_ahead_yields_a_result_that_no_other_joins [P3] Sync: 2;
    a_map_waits_for_room [P2 P3] Sync: 5, Async: 4;
    a_shutdown_does_not_shorten_a_map [P1 P6] Sync: 3, Async: 3;
    a_discard_does_not_shorten_a_map [P1] Sync: 4, Async: 5;
    a_failed_start_does_not_shorten_a_map [P1 P11] Sync: 5, Async: unbounded;
    a_dropped_worker_does_not_shorten_a_map [P1 P11] Async: 3;
    a_map_dropped_during_shutdown_now_drops_every_item [P1 P12] Sync: 3, Async: 3;
    map_init_lends_a_state_to_one_call_at_a_time [P1 P8] Sync: 3, Async: 3;
    a_map_that_is_not_polled_keeps_no_room_from_others [P3 P12] Async: 3;
    a_map_dropped_while_it_waits_for_room_leaves_the_line [P1 P12] Async: 4;
    a_spent_map_drops_its_function [P8 P13] Sync: 3;
    a_map_dropped_as_an_item_delivers_drops_its_function_unlocked [P8 P12] Sync: 3;
}

/// `tasks` are the scenario's first.
async fn yields_all(pool: &Pool, tasks: Vec<Task>, window: usize) {
    let expected = Vec::from_iter(1..=tasks.len());
    let outputs = pool.map(tasks, window).collect().await;
    assert_eq!(
        outputs, expected,
        "P1, P5: the map must yield every output, in order"
    );
}

async fn a_map_keeps_its_order_behind_a_slow_item(s: Setup) {
    let count = s.size(2, 4);
    let (pool, rest_done) = (s.pool(2), Gate::after(count - 1));
    let mut tasks = vec![s.task().doing(rest_done.opened())];
    tasks.extend((1..count).map(|_| {
        let gate = rest_done.clone();
        s.task().doing(async move { gate.signal() })
    }));
    yields_all(&pool, tasks, count).await;
    pool.finish().await;
}

/// After waiting for two results in turn, a consumer with eight items out lets results gather.
async fn a_map_far_ahead_yields_a_result_that_no_other_joins(s: Setup) {
    let pool = s.pool(1);
    let seen = [(); 3].map(|()| Gate::after(1));
    let mut tasks = vec![s.task()];
    tasks.extend(seen.iter().map(|gate| s.task().doing(gate.opened())));
    tasks.extend(s.tasks(s.size(6, 10)));
    let count = tasks.len();
    let mut map = pool.map(tasks, count);
    for (output, gate) in (1..).zip(&seen) {
        assert_eq!(map.next().await, Some(output), "P5: an early output");
        gate.signal();
    }
    let rest = Vec::from_iter(4..=count);
    assert_eq!(map.collect().await, rest, "P1: the other outputs");
    pool.finish().await;
}

async fn a_map_waits_for_room(s: Setup) {
    let pool = s.bounded_pool(s.size(1, 2), 0);
    yields_all(&pool, s.tasks(s.size(2, 4)), 3).await;
    let refused = pool.finish().await.rejected;
    assert_eq!(refused, 0, "P2: an item was refused instead of waiting");
}

async fn a_shutdown_does_not_shorten_a_map(s: Setup) {
    let pool = s.pool(s.size(1, 2));
    let control = pool.clone();
    let stopping = thread("stopper", async move { control.shutdown_now().len() });
    yields_all(&pool, s.tasks(s.size(2, 4)), 2).await;
    assert_eq!(stopping.join(), 0, "P1: an item of a map was handed back");
    let stats = pool.finish().await;
    sometimes("an item is shed", stats.cancelled != 0);
    sometimes("an item is refused", stats.rejected != 0);
}

async fn a_discard_does_not_shorten_a_map(s: Setup) {
    let pool = pool!(s, |builder| builder
        .max_workers(1)
        .queue_capacity(1)
        .when_full(WhenFull::DiscardOldest));
    yields_all(&pool, s.tasks(s.size(3, 5)), 4).await;
    sometimes("an item is discarded", pool.finish().await.cancelled != 0);
}

async fn a_failed_start_does_not_shorten_a_map(s: Setup) {
    allow(Fault::FailedStart, s.size(2, 3));
    let pool = s.pool(s.size(1, 2));
    yields_all(&pool, s.tasks(s.size(2, 4)), 2).await;
    sometimes("an item is refused", pool.finish().await.rejected != 0);
}

async fn a_dropped_worker_does_not_shorten_a_map(s: Setup) {
    allow(Fault::DroppedWorker, s.size(1, 3));
    let pool = s.pool(s.size(1, 2));
    let tasks = (0..s.size(2, 3)).map(|_| s.task().doing(futures_lite::future::yield_now()));
    yields_all(&pool, tasks.collect(), 2).await;
    sometimes(
        "an item loses its worker",
        pool.finish().await.cancelled != 0,
    );
}

/// Items come back to a map that is going away. The leak check finds any that nobody drops.
async fn a_map_dropped_during_shutdown_now_drops_every_item(s: Setup) {
    let pool = s.pool(s.size(1, 2));
    let mut map = pool.map(s.tasks(s.size(2, 4)), 3);
    assert_eq!(
        map.next().await,
        Some(1),
        "P5: the first output is not the first item's"
    );
    let (control, at_once) = (pool.clone(), coin());
    let stopping = thread("stopper", async move {
        match at_once {
            true => drop(control.shutdown_now()),
            false => control.close(),
        }
    });
    drop(map);
    stopping.join();
    sometimes("an item never runs", pool.finish().await.cancelled != 0);
}

/// A state is ordinary memory, so passing it between workers without order is a data race.
async fn map_init_lends_a_state_to_one_call_at_a_time(s: Setup) {
    let (pool, count, made) = (s.pool(2), s.size(2, 4), Tally::default());
    let states = made.clone();
    let init = move || {
        checker::assert_unlocked("the `init` of a map");
        assert!(states.bump() <= 2, "P2: more states than concurrent calls");
        Plain::new()
    };
    let map = pool.map_init(s.tasks(count), init, |state| _ = state.bump());
    assert_eq!(
        map.collect().await,
        Vec::from_iter(1..=count),
        "P5: outputs out of order"
    );
    sometimes("a state is reused", made.get() == 1);
    sometimes("two states are in use", made.get() == 2);
    pool.finish().await;
}

/// A paused pool without a queue, and a map whose only item waits for room in it.
async fn waiting_map(s: &Setup) -> (Pool, Map, Probe) {
    let (pool, task) = (s.bounded_pool(1, 0), s.task());
    pool.pause();
    let probe = task.probe();
    let mut map = pool.map([task], 1);
    assert!(
        poll_once(map.next()).await.is_none(),
        "P2: there was no room"
    );
    (pool, map, probe)
}

async fn a_map_that_is_not_polled_keeps_no_room_from_others(s: Setup) {
    let (pool, map, _) = waiting_map(&s).await;
    let control = pool.clone();
    let resuming = thread("resumer", async move { control.resume() });
    Join::all_complete(pool.spawn_each(s.tasks(s.size(1, 3))).await).await;
    assert_eq!(map.collect().await, [1], "P1: the map lost its item");
    resuming.join();
    pool.finish().await;
}

async fn a_map_dropped_while_it_waits_for_room_leaves_the_line(s: Setup) {
    let (pool, map, item) = waiting_map(&s).await;
    let control = pool.clone();
    let resuming = thread("resumer", async move { control.resume() });
    drop(map);
    resuming.join();
    Join::all_complete(pool.spawn_each(s.tasks(s.size(1, 3))).await).await;
    sometimes("the item runs", item.ran());
    sometimes("the item is dropped unrun", !item.ran());
    checker::settle();
    pool.shutdown().await;
}

const FUNCTION_DROPPED: &str = "a map's function is dropped";

/// Takes `wanted` outputs of a map over `count` items, and drops it. Returns whether that dropped
/// its function. The function and the outputs have destructors, which check that no lock is held.
fn drops_its_function(pool: &Pool, count: usize, wanted: usize) -> bool {
    switch_after_unlocks();
    let capture = OnDrop::new(|| reach(FUNCTION_DROPPED));
    let function = move |_| {
        let _held = &capture;
        OnDrop::new(|| ())
    };
    let items = (0..count).map(|item| pool.offer(item));
    let outputs = pool.threads().map(items, function).take(wanted);
    assert_eq!(outputs.count(), wanted, "P1: the map was cut short");
    times_reached(FUNCTION_DROPPED) == 1
}

async fn a_spent_map_drops_its_function(s: Setup) {
    let (pool, count) = (s.pool(s.size(1, 2)), s.size(2, 5));
    let dropped = drops_its_function(&pool, count, count);
    assert!(
        dropped,
        "P13: an item that has delivered still holds the function"
    );
    pool.finish().await;
}

async fn a_map_dropped_as_an_item_delivers_drops_its_function_unlocked(s: Setup) {
    let pool = s.pool(s.size(1, 2));
    let dropped = drops_its_function(&pool, s.size(2, 5), 1);
    sometimes("the consumer drops the function", dropped);
    sometimes("a worker drops the function", !dropped);
    pool.finish().await;
}
