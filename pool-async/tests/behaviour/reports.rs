//! Task reports and counters add up.

use std::time::{Duration, Instant};

use crate::support::*;

/// A pool of one that logs something of each report.
fn reporting<T: Clone + Send + Sync + 'static>(
    builder: Builder,
    read: fn(&TaskReport) -> T,
) -> (Pool, Log<T>) {
    let reports = Log::new();
    let log = reports.clone();
    let pool = builder.on_task_end(move |report| log.push(read(report)));
    (pool.build().unwrap(), reports)
}

#[test]
fn each_accepted_task_is_reported_once_with_its_label_and_fate() {
    by_hand(|ex| {
        let builder = ex
            .builder(1)
            .queue_capacity(2)
            .when_full(WhenFull::DiscardOldest);
        let (pool, reports) = reporting(builder, |report| {
            format!("{}: {:?}", report.label().unwrap_or("-"), report.outcome())
        });
        let submit = |label, task| at_once(pool.task().label(label).spawn(task)).unwrap();
        pool.try_execute(ready(())).unwrap();
        submit("bad", panicking());
        ex.run();
        let labels = ["running", "oldest", "queued", "left"];
        let [running, _, queued, _] = labels.map(|label| submit(label, pending().boxed()));
        ex.run();
        assert_eq!(refusal(pool.try_execute(ready(()))), Reason::Full);
        queued.cancel();
        pool.pause();
        running.cancel();
        ex.run();
        drop(pool.shutdown_now());

        let stats = ex.finish(pool.shutdown());
        assert_eq!((fates(stats), stats.rejected), ([1, 1, 4], 1));
        let expected = [
            "-: Completed",
            "bad: Panicked",
            "oldest: Discarded",
            "queued: Cancelled",
            "running: Cancelled",
            "left: HandedBack",
        ];
        assert_eq!(reports.events(), expected);
    });
}

#[test]
fn running_an_unrun_task_does_not_report_it_again() {
    by_hand(|ex| {
        let (pool, reports) = reporting(ex.builder(1), |report| report.outcome());
        pool.try_spawn(ready(())).unwrap();
        at_once(pool.shutdown_now().remove(0).run());
        assert_eq!(reports.events(), [Outcome::HandedBack]);
        assert_eq!(fates(pool.stats()), [0, 0, 1]);
    });
}

#[test]
fn once_idle_the_reports_and_counters_sum_to_what_was_accepted() {
    everywhere(async |on| {
        let (pool, reports) = reporting(on.builder(3), |report| report.outcome());
        let mut group = pool.group();
        for _ in 0..50 {
            pool.execute(panicking()).await.unwrap();
            pool.spawn(pending::<()>()).await.unwrap().cancel();
            pool.execute_all([yield_now(), yield_now()]).await.unwrap();
            group.spawn(ready(())).await.unwrap();
            inside(&pool, |own| own.run(ready(()))).await.unwrap();
        }
        assert_eq!(pool.map(stream::iter(0..50), ready).count().await, 50);
        pool.wait_idle().await;

        let count = |outcome| reports.events().iter().filter(|&&o| o == outcome).count();
        let reported = [Outcome::Completed, Outcome::Panicked, Outcome::Cancelled].map(count);
        assert_eq!((reported, reports.events().len()), ([300, 50, 50], 400));
        assert_eq!(fates(pool.stats()), [300, 50, 50]);
    });
}

#[test]
fn waited_ends_at_the_first_poll_and_ran_spans_the_waits_between_polls() {
    /// Takes a measurable time, and says how long at least.
    fn pass_time() -> Duration {
        let time = Duration::from_millis(2);
        std::thread::sleep(time);
        time
    }
    by_hand(|ex| {
        let (pool, reports) = reporting(ex.builder(1), |report| (report.waited(), report.ran()));
        let (gate, start) = (Gate::new(), Instant::now());
        pool.try_execute(gate.wait()).unwrap();
        let never_ran = pool.try_spawn(ready(())).unwrap();
        let queued = pass_time();
        ex.run();
        let first_poll = start.elapsed();
        let suspended = pass_time();
        never_ran.cancel();
        gate.open();
        ex.run();

        let [unrun, (waited, ran)] = reports.events()[..] else {
            panic!("{:?}", reports.events());
        };
        assert!(unrun.0 >= queued + suspended && unrun.1.is_zero());
        assert!((queued..=first_poll).contains(&waited));
        assert!(ran >= suspended && waited + ran <= start.elapsed());
    });
}
