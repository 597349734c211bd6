//! Threads that the OS refuses, and start hooks that panic (P11).

use std::error::Error;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use pool_sync::{AfterPanic, Builder, Outcome, Pool, Reason};

use crate::support::*;
use crate::workers::assert_capacity;

/// The settings of a pool whose start hook panics while the flag is set.
fn breakable(workers: usize) -> (Builder, Arc<AtomicBool>) {
    let broken = Arc::new(AtomicBool::new(false));
    let flag = broken.clone();
    let builder = sized(workers).on_worker_start(move |_| assert!(!flag.load(SeqCst), "{BOOM}"));
    (builder, broken)
}

#[track_caller]
fn assert_refused_by_the_os(pool: &Pool) {
    let rejected = pool.spawn(|| 4).unwrap_err();
    assert_eq!(rejected.reason(), Reason::NoWorker);
    let cause = rejected.source().unwrap().downcast_ref::<io::Error>();
    assert!(cause.unwrap().raw_os_error().is_some());
    assert_eq!(rejected.into_task()(), 4);
}

#[test]
fn an_impossible_stack_gives_the_task_back_with_the_os_error() {
    let _watchdog = watchdog();
    for size in [usize::MAX / 16 * 15, usize::MAX] {
        let pool = sized(1).stack_size(size).build().unwrap();
        (0..3).for_each(|_| assert_refused_by_the_os(&pool));
        let error = futures_lite::future::block_on(pool.run(|| ())).unwrap_err();
        assert_eq!(error.rejected(), Some(Reason::NoWorker));
        pool.wait_idle();
        let stats = pool.shutdown();
        assert_eq!((stats.rejected, stats.cancelled), (4, 0));
        assert_eq!(
            (stats.running, stats.workers, stats.workers_started),
            (0, 0, 0)
        );
    }
}

#[test]
fn a_backlog_with_no_worker_left_resolves_with_the_cause_and_is_reported() {
    let _watchdog = watchdog();
    for builder in [threadless(), stillborn()] {
        let outcomes = Log::new();
        let record = outcomes.recorder();
        let builder = builder.on_task_end(move |report| record(report.outcome()));
        let pool = builder.build().unwrap();
        pool.pause();
        let tasks = [(); 5].map(|()| pool.spawn(|| ()).unwrap());
        pool.resume();
        for error in tasks.map(|task| task.join().unwrap_err()) {
            assert!(error.is_cancelled());
            assert!(error.to_string().contains("worker"), "{error}");
            assert!(error.source().is_some(), "{error:?}");
        }
        assert_eq!(pool.shutdown().cancelled, 5);
        assert_eq!(outcomes.entries(), [Outcome::NoWorker; 5]);
    }
}

#[test]
fn a_start_hook_that_always_panics_is_reported_and_not_retried_in_a_loop() {
    let _watchdog = watchdog();
    let reports = Counter::default();
    let report = reports.bumper();
    let pool = stillborn().on_panic(move |_| report()).build().unwrap();
    for _ in 0..5 {
        assert!(
            pool.spawn(|| ())
                .unwrap()
                .join()
                .unwrap_err()
                .is_cancelled()
        );
    }
    assert_eq!(pool.shutdown().workers_started, 0);
    assert!((5..=10).contains(&reports.get()), "{}", reports.get());
}

#[test]
fn a_minimum_whose_start_hooks_panic_is_not_restarted_in_a_loop() {
    let _watchdog = watchdog();
    let reports = Log::new();
    let record = reports.recorder();
    let built = stillborn()
        .min_workers(2)
        .on_panic(move |_| record(()))
        .build();
    reports.wait_for(1);
    if let Ok(pool) = built {
        until(|| pool.stats().workers == 0);
    }
    assert!(reports.entries().len() <= 2);
}

#[test]
fn live_workers_take_the_tasks_of_those_that_failed() {
    let _watchdog = watchdog();
    let (builder, broken) = breakable(4);
    let pool = builder.build().unwrap();
    let gate = occupy(&pool, 1);
    broken.store(true, SeqCst);
    let tasks = [(); 10].map(|()| pool.spawn(thread_name).unwrap());
    until(|| pool.stats().workers == 1);
    gate.open();
    assert_eq!(tasks.map(|task| task.join().unwrap()), ["pool-0"; 10]);
    broken.store(false, SeqCst);
    assert_capacity(&pool, 4);
}

#[test]
fn one_failed_start_costs_no_task() {
    let _watchdog = watchdog();
    let builder = sized(1).on_worker_start(|number| assert!(number != 0, "{BOOM}"));
    let pool = builder.build().unwrap();
    assert_eq!(pool.spawn(thread_name).unwrap().join().unwrap(), "pool-1");
}

#[test]
fn a_failed_replacement_resolves_the_queue_frees_submitters_and_recovers() {
    let _watchdog = watchdog();
    let (builder, broken) = breakable(1);
    let builder = builder.after_panic(AfterPanic::DiscardWorker);
    let pool = builder.queue_capacity(1).build().unwrap();
    let gate = Gate::new();
    pool.execute(gate.then(boom)).unwrap();
    gate.await_arrivals(1);
    let queued = pool.spawn(|| ()).unwrap();
    let submitter = crate::back_pressure::waiting_submitter(&pool, || ());
    broken.store(true, SeqCst);
    gate.open();
    assert!(queued.join().unwrap_err().is_cancelled());
    assert_eq!(submitter.join().unwrap(), None);
    pool.wait_idle();
    broken.store(false, SeqCst);
    assert_eq!(pool.try_start(|| 1).unwrap().join().unwrap(), 1);
}

#[cfg(target_os = "linux")]
#[test]
fn the_pool_outlasts_a_real_resource_limit() {
    use rlimit::Resource;
    // Six of these must fit in the address space.
    const STACK: u64 = if usize::BITS == 32 { 1 << 28 } else { 1 << 30 };

    in_own_process(|| {
        let build = || sized(3).stack_size(STACK as usize).build().unwrap();
        let (live, empty) = (build(), build());
        let gate = occupy(&live, 1);

        // Leaves address space for the allocator, and none for another stack.
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        let mut words = status
            .split_whitespace()
            .skip_while(|word| *word != "VmSize:");
        let used = words.nth(1).unwrap().parse::<u64>().unwrap() * 1024;
        let (soft, hard) = Resource::AS.get().unwrap();
        Resource::AS.set(used + STACK / 2, hard).unwrap();

        assert_refused_by_the_os(&empty);
        assert_eq!(refusal(live.try_start(|| ())), Some(Reason::NoWorker));
        let tasks = [(); 10].map(|()| live.spawn(thread_name).unwrap());
        gate.open();
        assert_eq!(tasks.map(|task| task.join().unwrap()), ["pool-0"; 10]);

        Resource::AS.set(soft, hard).unwrap();
        assert_capacity(&live, 3);
        assert_capacity(&empty, 3);
    });
}

#[test]
fn a_task_runs_the_children_whose_workers_never_come() {
    let _watchdog = watchdog();
    let (builder, broken) = breakable(4);
    let pool = builder.queue_capacity(0).build().unwrap();
    let total = crate::nesting::inside(&pool, move |pool| {
        broken.store(true, SeqCst);
        let mut group = pool.group();
        (0..6).for_each(|_| _ = group.spawn(|| 1).unwrap());
        let members: u32 = group.join_all().into_iter().map(Result::unwrap).sum();
        members + pool.map(0..6, |_| 1).sum::<u32>()
    });
    assert_eq!(total, 12);
}
