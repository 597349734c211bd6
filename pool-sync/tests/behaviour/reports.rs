//! `stats`, `wait_idle` and `on_task_end`: every accepted task is counted and reported once.

use std::thread;
use std::time::{Duration, Instant};

use pool_sync::{Builder, Outcome, Pool};

use crate::nesting::inside;
use crate::support::*;

#[derive(Clone, Debug)]
struct Report {
    label: Option<String>,
    outcome: Outcome,
    waited: Duration,
    ran: Duration,
}

fn reporting(builder: Builder) -> (Pool, Log<Report>) {
    let reports = Log::new();
    let record = reports.recorder();
    let builder = builder.on_task_end(move |report| {
        record(Report {
            label: report.label().map(str::to_owned),
            outcome: report.outcome(),
            waited: report.waited(),
            ran: report.ran(),
        });
    });
    (builder.build().unwrap(), reports)
}

#[test]
fn stats_show_every_place_a_task_can_be() {
    let _watchdog = watchdog();
    let pool = sized(2).queue_capacity(3).build().unwrap();
    let gate = occupy(&pool, 2);
    (0..3).for_each(|_| _ = pool.execute(|| ()).unwrap());
    let submitter = crate::back_pressure::waiting_submitter(&pool, || ());
    let stats = pool.handle().stats();
    assert_eq!((stats.workers, stats.running, stats.max_workers), (2, 2, 2));
    assert_eq!(
        (stats.queued, stats.waiting_submitters, stats.completed),
        (3, 1, 0)
    );
    gate.open();
    submitter.join().unwrap();
    let stats = pool.shutdown();
    assert_eq!(
        (stats.workers, stats.running, stats.workers_started),
        (0, 0, 2)
    );
    assert_eq!(
        (stats.queued, stats.waiting_submitters, stats.completed),
        (0, 0, 6)
    );
}

#[test]
fn stats_come_from_one_instant() {
    let _watchdog = watchdog();
    let pool = Pool::new(3);
    pool.pause();
    pool.execute_all(vec![|| (); 20_000]).unwrap();
    pool.resume();
    until(|| {
        let stats = pool.stats();
        assert_eq!(
            stats.completed as usize + stats.running + stats.queued,
            20_000
        );
        stats.completed == 20_000
    });
}

#[test]
fn every_idle_waiter_waits_for_follow_up_tasks_and_the_pool_stays_open() {
    let _watchdog = watchdog();
    let pool = Pool::new(2);
    let runs = Counter::default();
    for round in 1..=50 {
        let (handle, child) = (pool.handle(), runs.bumper());
        pool.execute(move || handle.execute(child).unwrap())
            .unwrap();
        thread::scope(|threads| {
            for _ in 0..3 {
                threads.spawn(|| {
                    pool.wait_idle();
                    assert_eq!(runs.get(), round);
                });
            }
        });
    }
}

#[test]
fn wait_idle_waits_for_a_cancelled_tasks_destructor() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    let log = Log::new();
    pool.pause();
    let (begin, end) = (log.pusher("begun"), log.pusher("ended"));
    let slow = on_drop(|| (begin(), thread::sleep(BRIEFLY), end()).0);
    let task = pool.spawn(owning(slow)).unwrap();
    thread::scope(|threads| {
        threads.spawn(|| task.cancel());
        log.wait_for(1);
        pool.wait_idle();
        assert!(task.is_finished());
        assert_eq!(log.entries(), ["begun", "ended"]);
    });
}

#[test]
fn each_fate_is_reported_once_under_its_label() {
    let _watchdog = watchdog();
    let (pool, reports) = reporting(shedding(1));
    let labelled = |label: &'static str| pool.task().label(label);
    labelled("Completed").spawn(|| ()).unwrap().join().unwrap();
    labelled("Panicked")
        .spawn(boom)
        .unwrap()
        .join()
        .unwrap_err();
    pool.pause();
    labelled("Cancelled").spawn(|| ()).unwrap().cancel();
    labelled("Discarded").execute(|| ()).unwrap();
    labelled("HandedBack").execute(|| ()).unwrap();
    labelled("refused").try_execute(|| ()).unwrap_err();
    pool.shutdown_now().remove(0).run();

    let stats = pool.shutdown();
    assert_eq!(
        (
            stats.completed,
            stats.panicked,
            stats.cancelled,
            stats.rejected
        ),
        (1, 1, 3, 1)
    );
    assert_eq!(reports.entries().len(), 5);
    for report in reports.entries() {
        assert_eq!(report.label, Some(format!("{:?}", report.outcome)));
        let ran = matches!(report.outcome, Outcome::Completed | Outcome::Panicked);
        assert!(ran || report.ran.is_zero(), "{report:?}");
    }
}

#[test]
fn a_report_tells_the_wait_from_the_run() {
    let _watchdog = watchdog();
    let (pool, reports) = reporting(sized(1));
    pool.pause();
    let start = Instant::now();
    pool.execute(|| thread::sleep(BRIEFLY)).unwrap();
    let cancelled = pool.spawn(|| ()).unwrap();
    thread::sleep(BRIEFLY * 2);
    cancelled.cancel();
    pool.shutdown();
    let [cancelled, ran] = <[_; 2]>::try_from(reports.entries()).unwrap();
    assert!(cancelled.waited >= BRIEFLY * 2 && cancelled.label.is_none());
    assert!(ran.waited >= BRIEFLY * 2 && ran.ran >= BRIEFLY);
    assert!(ran.waited + ran.ran <= start.elapsed());
}

#[test]
fn composed_tasks_are_counted_and_reported_one_by_one() {
    fn compose(pool: pool_sync::Handle) {
        pool.execute_all(vec![|| (); 10]).unwrap();
        pool.scope(|scope| (0..10).for_each(|_| scope.execute(|| ())));
        pool.map(0..10, drop).for_each(drop);
        pool.map_unordered(0..10, drop).for_each(drop);
        let mut group = pool.group();
        (0..10).for_each(|_| _ = group.spawn(|| ()).unwrap());
        assert!(group.join_all().iter().all(Result::is_ok));
    }
    let _watchdog = watchdog();
    let (pool, reports) = reporting(sized(1));
    compose(pool.handle());
    inside(&pool, compose);
    pool.wait_idle();
    assert_eq!(
        (pool.stats().completed, reports.entries().len()),
        (101, 101)
    );
}

#[test]
fn a_shed_scope_task_is_reported_once_although_it_runs() {
    let _watchdog = watchdog();
    let (pool, reports) = reporting(shedding(1));
    pool.pause();
    pool.scope(|scope| {
        (0..2).for_each(|_| scope.execute(|| ()));
        pool.shutdown_now();
        scope.execute(|| ());
    });
    let outcomes = reports.entries().into_iter().map(|report| report.outcome);
    assert_eq!(
        Vec::from_iter(outcomes),
        [Outcome::Discarded, Outcome::HandedBack]
    );
    assert_eq!((pool.stats().completed, pool.stats().cancelled), (0, 2));
}

#[test]
fn reports_and_counters_add_up_under_contention() {
    let _watchdog = watchdog();
    let (pool, reports) = reporting(shedding(4).max_workers(3));
    thread::scope(|threads| {
        for _ in 0..4 {
            threads.spawn(|| {
                for number in 0..1000 {
                    let task = pool.spawn(move || assert!(number % 9 != 0, "{BOOM}"));
                    let task = task.unwrap();
                    match number % 4 {
                        0 => task.cancel(),
                        1 => _ = task.join(),
                        _ => {}
                    }
                }
            });
        }
    });
    pool.wait_idle();
    let (stats, reports) = (pool.stats(), reports.entries());
    let count = |outcome| {
        reports
            .iter()
            .filter(|report| report.outcome == outcome)
            .count() as u64
    };
    assert_eq!(reports.len(), 4000);
    assert_eq!(stats.completed, count(Outcome::Completed));
    assert_eq!(stats.panicked, count(Outcome::Panicked));
    assert_eq!(
        stats.cancelled,
        count(Outcome::Cancelled) + count(Outcome::Discarded)
    );
}
