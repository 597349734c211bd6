//! A full queue: waiting for room, giving up, and discarding (P2, P3, P12).

use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use pool_sync::{Admitted, Pool, Priority, Reason};

use crate::support::*;

/// Submits `task` from a new thread, and returns once that thread waits for room.
pub fn waiting_submitter(
    pool: &Pool,
    task: impl FnOnce() + Send + 'static,
) -> JoinHandle<Option<Reason>> {
    let (handle, before) = (pool.handle(), pool.stats().waiting_submitters);
    let submitter = thread::spawn(move || refusal(handle.execute(task)));
    until(|| pool.stats().waiting_submitters > before);
    submitter
}

#[test]
fn waiting_submitters_are_served_in_order() {
    let _watchdog = watchdog();
    let pool = bounded(1);
    pool.pause();
    let log = Log::new();
    // The queue has room for one at a time, since each task is cancelled to make it.
    let mut queued = pool.spawn(|| ()).unwrap();
    let submitters: Vec<_> = (0..5)
        .map(|number| {
            let (handle, log) = (pool.handle(), log.clone());
            let submitter = thread::spawn(move || {
                let task = handle.spawn(|| ()).unwrap();
                log.push(number);
                task
            });
            until(|| pool.stats().waiting_submitters == number + 1);
            submitter
        })
        .collect();
    for (number, submitter) in submitters.into_iter().enumerate() {
        queued.cancel();
        assert_eq!(log.wait_for(number + 1)[number..], [number]);
        queued = submitter.join().unwrap();
    }
}

#[test]
fn a_capacity_of_zero_hands_tasks_straight_to_workers() {
    let _watchdog = watchdog();
    let pool = bounded(0);
    for _ in 0..200 {
        assert_eq!(pool.execute(|| ()).unwrap(), Admitted::Started);
        assert_eq!(pool.stats().queued, 0);
    }
    assert_eq!(pool.shutdown().completed, 200);
}

#[test]
fn many_producers_get_through_a_narrow_queue() {
    let _watchdog = watchdog();
    for capacity in [0, 1, 7] {
        let pool = sized(2).queue_capacity(capacity).build().unwrap();
        thread::scope(|threads| {
            for _ in 0..6 {
                threads.spawn(|| {
                    for _ in 0..100 {
                        pool.execute(|| ()).unwrap();
                        assert!(pool.stats().queued <= capacity);
                    }
                });
            }
        });
        assert_eq!(pool.shutdown().completed, 600);
    }
}

#[test]
fn a_submitter_waits_its_whole_time_and_leaves_no_trace() {
    let _watchdog = watchdog();
    let pool = bounded(0);
    let _gate = occupy(&pool, 1);
    for limit in [Duration::ZERO, BRIEFLY] {
        let start = Instant::now();
        let refused = refusal(pool.task().wait_at_most(limit).execute(|| ()));
        assert_eq!(refused, Some(Reason::TimedOut));
        assert!(start.elapsed() >= limit);
        assert_eq!(pool.stats().waiting_submitters, 0);
    }
}

#[test]
fn a_time_limit_of_zero_still_takes_free_room() {
    let _watchdog = watchdog();
    let pool = bounded(0);
    let admitted = pool.task().wait_at_most(Duration::ZERO).execute(|| ());
    assert_eq!(admitted.unwrap(), Admitted::Started);
}

#[test]
fn submitters_that_time_out_never_strand_a_patient_one() {
    let _watchdog = watchdog();
    let pool = bounded(1);
    let runs = Counter::default();
    thread::scope(|threads| {
        for micros in [1, 20, 100] {
            let pool = &pool;
            threads.spawn(move || {
                for _ in 0..200 {
                    let limit = Duration::from_micros(micros);
                    let refused = refusal(pool.task().wait_at_most(limit).execute(|| ()));
                    assert!(matches!(refused, None | Some(Reason::TimedOut)));
                }
            });
        }
        (0..200).for_each(|_| _ = pool.execute(runs.bumper()).unwrap());
    });
    let stats = pool.shutdown();
    assert_eq!((runs.get(), stats.completed + stats.rejected), (200, 800));
}

#[test]
fn raising_the_limit_admits_waiting_submitters() {
    let _watchdog = watchdog();
    let pool = bounded(0);
    let gate = occupy(&pool, 1);
    let submitters = [(); 3].map(|()| waiting_submitter(&pool, gate.waiter()));
    pool.set_max_workers(4).unwrap();
    gate.await_arrivals(4);
    assert_eq!(submitters.map(|thread| thread.join().unwrap()), [None; 3]);
}

#[test]
fn resuming_admits_waiting_submitters() {
    let _watchdog = watchdog();
    let pool = bounded(0);
    pool.pause();
    let submitter = waiting_submitter(&pool, || ());
    pool.resume();
    assert_eq!(submitter.join().unwrap(), None);
}

#[test]
fn the_oldest_task_is_discarded_and_dropped_at_once() {
    let _watchdog = watchdog();
    let pool = shedding(2).build().unwrap();
    let gate = occupy(&pool, 1);
    let (log, drops) = (Log::new(), Counter::default());
    pool.execute(owning(drops.token())).unwrap();
    pool.execute(log.pusher(1)).unwrap();
    assert_eq!(pool.execute(log.pusher(2)).unwrap(), Admitted::Queued);
    assert_eq!((drops.get(), pool.stats().cancelled), (1, 1));
    gate.open();
    assert_eq!(log.wait_for(2), [1, 2]);
}

#[test]
fn a_stack_also_discards_its_oldest() {
    let _watchdog = watchdog();
    let pool = shedding(2).order(pool_sync::Order::Lifo).build().unwrap();
    let log = Log::new();
    pool.pause();
    (0..4).for_each(|number| _ = pool.execute(log.pusher(number)).unwrap());
    pool.shutdown();
    assert_eq!(log.entries(), [3, 2]);
}

#[test]
fn the_victim_has_the_lowest_priority_not_above_the_newcomers() {
    use Priority::{High, Low, Normal};
    let _watchdog = watchdog();
    let pool = shedding(3).build().unwrap();
    let dropped = Log::new();
    pool.pause();
    let submit = |priority, name| {
        let task = owning(on_drop(dropped.pusher(name)));
        pool.task().priority(priority).execute(task)
    };
    submit(High, "high").unwrap();
    submit(Normal, "normal").unwrap();
    submit(Low, "low").unwrap();
    submit(Normal, "second normal").unwrap();
    assert_eq!(dropped.entries(), ["low"]);
    assert_eq!(refusal(submit(Low, "refused")), Some(Reason::Full));
    (0..3).for_each(|_| _ = submit(High, "later").unwrap());
    let expected = ["low", "refused", "normal", "second normal", "high"];
    assert_eq!(dropped.entries(), expected);
}

#[test]
fn nothing_is_discarded_for_a_try_or_from_an_empty_queue() {
    let _watchdog = watchdog();
    let pool = shedding(1).build().unwrap();
    pool.pause();
    pool.execute(|| ()).unwrap();
    assert_eq!(refusal(pool.try_execute(|| ())), Some(Reason::Full));
    assert_eq!(refusal(pool.try_spawn(|| ())), Some(Reason::Full));
    assert_eq!(pool.shutdown().cancelled, 0);

    let pool = shedding(0).build().unwrap();
    let _gate = occupy(&pool, 1);
    assert_eq!(refusal(pool.execute(|| ())), Some(Reason::Full));
}

#[test]
fn the_joiner_of_a_discarded_task_is_told_why() {
    let _watchdog = watchdog();
    let pool = shedding(1).build().unwrap();
    let _gate = occupy(&pool, 1);
    let victim = pool.spawn(|| ()).unwrap();
    let (joining, joins) = std::sync::mpsc::channel();
    let joiner = thread::spawn(move || {
        joining.send(()).unwrap();
        victim.join()
    });
    joins.recv().unwrap();
    pool.execute(|| ()).unwrap();
    let error = joiner.join().unwrap().unwrap_err();
    assert!(error.is_cancelled() && !error.is_panic());
    assert!(error.to_string().contains("discarded"), "{error}");
}
