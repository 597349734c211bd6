//! Starting, reusing, expiring and resizing workers (P2, P3, P4, P14).

use std::sync::{Arc, Barrier};
use std::thread;
use std::time::Duration;

use pool_sync::{AfterPanic, Pool};

use crate::support::*;

/// Returns only if `count` tasks can all run at once.
pub fn assert_capacity(pool: &Pool, count: usize) {
    let barrier = Arc::new(Barrier::new(count));
    let meet = |barrier: Arc<Barrier>| pool.spawn(move || barrier.wait().is_leader()).unwrap();
    let tasks: Vec<_> = vec![barrier; count].into_iter().map(meet).collect();
    let leaders = tasks.into_iter().map(|task| task.join().unwrap());
    assert_eq!(leaders.filter(|&leads| leads).count(), 1);
}

#[test]
fn workers_start_on_demand_and_never_ahead_of_it() {
    let _watchdog = watchdog();
    let pool = Pool::new(8);
    (0..100).for_each(|_| pool.spawn(|| ()).unwrap().join().unwrap());
    assert_eq!(pool.stats().workers_started, 1);
    let _gate = occupy(&pool, 3);
    assert_eq!((pool.stats().workers, pool.stats().workers_started), (3, 3));
}

#[test]
fn tasks_that_wait_for_each_other_all_start_whatever_came_before() {
    let _watchdog = watchdog();
    for micros in [0, 50, 10_000_000] {
        let builder = sized(6).keep_alive(Duration::from_micros(micros));
        let pool = builder
            .after_panic(AfterPanic::DiscardWorker)
            .build()
            .unwrap();
        for round in 0..30 {
            match round % 4 {
                0 => (0..100).for_each(|_| _ = pool.execute(|| ()).unwrap()),
                1 => (0..3).for_each(|_| _ = pool.execute(boom).unwrap()),
                2 => (0..9).for_each(|_| pool.spawn(|| ()).unwrap().cancel()),
                _ => (1..=6).for_each(|limit| pool.set_max_workers(limit).unwrap()),
            }
            assert_capacity(&pool, 6);
        }
    }
}

#[test]
fn the_most_recently_idle_worker_is_reused_first() {
    let _watchdog = watchdog();
    let pool = sized(3).keep_alive(Duration::MAX).build().unwrap();
    let gates = [(); 3].map(|()| Gate::new());
    let mut tasks = gates
        .each_ref()
        .map(|gate| pool.spawn(gate.then(thread_name)).ok());
    gates.iter().for_each(|gate| gate.await_arrivals(1));
    let [.., last] = [2, 0, 1].map(|index| {
        gates[index].open();
        tasks[index].take().unwrap().join().unwrap()
    });
    for _ in 0..20 {
        assert_eq!(pool.spawn(thread_name).unwrap().join().unwrap(), last);
    }
}

#[test]
fn the_surplus_expires_under_a_trickle() {
    let _watchdog = watchdog();
    let pool = sized(8).keep_alive(BRIEFLY * 5).build().unwrap();
    assert_capacity(&pool, 8);
    until(|| {
        pool.spawn(|| ()).unwrap().join().unwrap();
        pool.stats().workers <= 1
    });
}

#[test]
fn an_idle_pool_shrinks_to_its_minimum_and_grows_again() {
    let _watchdog = watchdog();
    for keep_alive in [Duration::ZERO, BRIEFLY] {
        let stopped = Log::new();
        let builder = sized(6).min_workers(2).keep_alive(keep_alive);
        let pool = builder.on_worker_stop(stopped.recorder()).build().unwrap();
        assert_eq!(pool.stats().workers, 2);
        assert_capacity(&pool, 6);
        stopped.wait_for(4);
        assert_eq!(pool.stats().workers, 2);
        assert_capacity(&pool, 6);
        assert_eq!(pool.shutdown().workers_started, 10);
    }
}

#[test]
fn hooks_run_on_the_worker_with_its_number() {
    let _watchdog = watchdog();
    let log = Log::new();
    let hook = |event: &'static str| {
        let log = log.clone();
        move |number| log.push(format!("{event} {number} on {}", thread_name()))
    };
    let builder = sized(1).name("rpc").keep_alive(Duration::ZERO);
    let builder = builder.on_worker_start(hook("start"));
    let pool = builder.on_worker_stop(hook("stop")).build().unwrap();
    for number in 0..2 {
        let task = hook("task");
        pool.execute(move || task(number)).unwrap();
        let expected =
            ["start", "task", "stop"].map(|event| format!("{event} {number} on rpc-{number}"));
        assert_eq!(log.wait_for(3 * number + 3)[3 * number..], expected);
    }
}

#[test]
fn slow_start_hooks_overlap() {
    let _watchdog = watchdog();
    let barrier = Barrier::new(4);
    let builder = sized(4).on_worker_start(move |_| _ = barrier.wait());
    assert_capacity(&builder.build().unwrap(), 4);
}

#[test]
fn a_worker_stuck_in_its_stop_hook_holds_no_slot() {
    let _watchdog = watchdog();
    let gate = Gate::new();
    let wait = gate.waiter();
    let builder = sized(1).keep_alive(Duration::ZERO);
    let pool = builder.on_worker_stop(move |_| wait()).build().unwrap();
    let gate = gate;
    for round in 1..=3 {
        pool.try_start(|| ()).unwrap().join().unwrap();
        gate.await_arrivals(round);
        assert_eq!(pool.stats().workers, 0);
    }
}

#[test]
fn raising_the_limit_starts_queued_tasks_at_once() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    let gate = Gate::new();
    (0..6).for_each(|_| _ = pool.execute(gate.waiter()).unwrap());
    pool.set_max_workers(4).unwrap();
    gate.await_arrivals(4);
    let stats = pool.stats();
    assert_eq!((stats.max_workers, stats.running, stats.queued), (4, 4, 2));
}

#[test]
fn lowering_the_limit_retires_idle_workers_at_once() {
    let _watchdog = watchdog();
    let stopped = Log::new();
    let builder = sized(5).keep_alive(Duration::MAX);
    let pool = builder.on_worker_stop(stopped.recorder()).build().unwrap();
    assert_capacity(&pool, 5);
    pool.set_max_workers(2).unwrap();
    assert_eq!(pool.stats().workers, 2);
    assert_eq!(stopped.wait_for(3).len(), 3);
}

#[test]
fn no_task_starts_until_the_running_are_below_a_lowered_limit() {
    let _watchdog = watchdog();
    let pool = Pool::new(4);
    let (three, last) = (occupy(&pool, 3), occupy(&pool, 1));
    let peak = Arc::new(Peak::default());
    for peak in vec![peak.clone(); 100] {
        pool.execute(move || peak.visit()).unwrap();
    }
    pool.set_max_workers(1).unwrap();
    three.open();
    until(|| pool.stats().completed >= 3);
    assert_eq!((pool.stats().running, pool.stats().queued), (1, 100));
    last.open();
    assert_eq!((pool.shutdown().completed, peak.get()), (104, 1));
}

#[test]
fn resizing_under_load_loses_no_task() {
    let _watchdog = watchdog();
    let pool = sized(2).queue_capacity(4).build().unwrap();
    thread::scope(|threads| {
        let producer = threads.spawn(|| (0..2000).for_each(|_| _ = pool.execute(|| ()).unwrap()));
        let mut limits = [1, 5, 2, 8].into_iter().cycle();
        until(|| {
            pool.set_max_workers(limits.next().unwrap()).unwrap();
            producer.is_finished()
        });
    });
    assert_eq!(pool.shutdown().completed, 2000);
}

#[cfg(target_os = "linux")]
#[test]
fn an_idle_worker_is_never_scheduled() {
    let _watchdog = watchdog();
    let pool = sized(1)
        .min_workers(1)
        .keep_alive(BRIEFLY / 10)
        .build()
        .unwrap();
    let find = pool.spawn(|| std::fs::canonicalize("/proc/thread-self").unwrap());
    let status = find.unwrap().join().unwrap().join("status");
    let activity = || {
        let status = std::fs::read_to_string(&status).unwrap();
        let wanted = |line: &&str| line.starts_with("State") || line.contains("ctxt_switches");
        String::from_iter(status.lines().filter(wanted))
    };
    // A worker that spins or polls never passes such a stretch asleep.
    until(|| {
        let before = activity();
        thread::sleep(BRIEFLY * 30);
        before.contains("sleeping") && activity() == before
    });
}

#[test]
fn a_slow_thread_local_destructor_holds_no_other_thread_back() {
    let _watchdog = watchdog();
    let pool = sized(1).keep_alive(Duration::ZERO).build().unwrap();
    let gate = Gate::new();
    for round in 1..=3 {
        let wait = gate.waiter();
        pool.execute(|| at_thread_exit(wait)).unwrap();
        gate.await_arrivals(round);
    }
}
