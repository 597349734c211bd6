//! Each way in, and what comes back from a refusal (P1, P2).

use std::cell::Cell;
use std::error::Error;
use std::sync::Arc;
use std::thread;

use pool_sync::{Admitted, Handle, JoinError, JoinHandle, Pool, Reason, Task, Unrun};

use crate::support::*;

/// A task that is not a closure, and neither `Debug` nor `Sync`.
struct Request(Cell<u32>);

impl Task for Request {
    type Output = u32;

    fn run(self) -> u32 {
        self.0.get() + 1
    }
}

fn request(number: u32) -> Request {
    Request(Cell::new(number))
}

/// The public types cross threads as a server needs them to.
const _: () = {
    const fn shared<T: Send + Sync + 'static>() {}
    const fn sent<T: Send + 'static>() {}
    shared::<Pool>();
    shared::<Handle>();
    shared::<JoinError>();
    shared::<JoinHandle<u32>>();
    sent::<JoinHandle<Cell<u32>>>();
    sent::<Unrun>();
};

#[test]
fn every_form_runs_its_task_on_a_worker() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    let handle = pool.handle();
    let threads = Log::new();
    let task = || {
        let threads = threads.clone();
        move || threads.push(thread_name())
    };
    macro_rules! every_form {
        ($via:expr) => {
            $via.execute(task()).unwrap();
            $via.try_execute(task()).unwrap();
            $via.spawn(task()).unwrap().join().unwrap();
            $via.try_spawn(task()).unwrap().join().unwrap();
            $via.try_start(task()).unwrap().join().unwrap();
            futures_lite::future::block_on($via.run(task())).unwrap();
        };
    }
    every_form!(pool);
    every_form!(handle);
    every_form!(pool.task().label("labelled"));
    every_form!(handle.task().on_interrupt(|| unreachable!()));
    assert_eq!(threads.entries(), ["pool-0"; 24]);
}

#[test]
fn a_task_says_whether_it_started_or_queued() {
    let _watchdog = watchdog();
    let pool = Pool::new(2);
    let gate = Gate::new();
    assert_eq!(pool.execute(gate.waiter()).unwrap(), Admitted::Started);
    assert_eq!(pool.try_execute(gate.waiter()).unwrap(), Admitted::Started);
    assert_eq!(pool.execute(gate.waiter()).unwrap(), Admitted::Queued);
    assert_eq!(pool.try_execute(gate.waiter()).unwrap(), Admitted::Queued);
    assert_eq!((pool.stats().running, pool.stats().queued), (2, 2));
}

#[test]
fn execute_drops_the_output_before_the_pool_is_idle() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    let drops = Counter::default();
    let output = drops.token();
    pool.execute(move || output).unwrap();
    pool.wait_idle();
    assert_eq!(drops.get(), 1);
}

#[test]
fn a_struct_can_be_a_task() {
    let _watchdog = watchdog();
    assert_eq!(Pool::new(1).spawn(request(1)).unwrap().join().unwrap(), 2);
}

#[test]
fn every_refusal_hands_the_task_back_whole() {
    let _watchdog = watchdog();
    let pool = bounded(0);
    let _gate = occupy(&pool, 1);
    let impatient = || pool.task().wait_at_most(BRIEFLY);
    let threadless = threadless().build().unwrap();
    let mut refusals = vec![
        (Reason::Full, pool.try_execute(request(7)).err()),
        (Reason::Full, pool.try_spawn(request(7)).err()),
        (Reason::Busy, pool.try_start(request(7)).err()),
        (Reason::TimedOut, impatient().execute(request(7)).err()),
        (Reason::TimedOut, impatient().spawn(request(7)).err()),
    ];
    pool.close();
    for (reason, pool) in [(Reason::Closed, &pool), (Reason::NoWorker, &threadless)] {
        refusals.extend([
            (reason, pool.execute(request(7)).err()),
            (reason, pool.spawn(request(7)).err()),
            (reason, pool.try_execute(request(7)).err()),
            (reason, pool.try_spawn(request(7)).err()),
            (reason, pool.try_start(request(7)).err()),
        ]);
    }
    for (reason, rejected) in refusals {
        let rejected = rejected.unwrap();
        assert_eq!(rejected.reason(), reason);
        assert_eq!(rejected.source().is_some(), reason == Reason::NoWorker);
        assert!(rejected.to_string().contains(&reason.to_string()));
        assert_eq!(rejected.into_task().0.get(), 7);
    }
    assert_eq!(
        (pool.stats().rejected, threadless.stats().rejected),
        (10, 5)
    );
}

#[test]
fn errors_pass_through_the_question_mark() {
    fn with_anyhow(pool: &Pool) -> anyhow::Result<u32> {
        Ok(pool.spawn(request(1))?.join()?)
    }
    fn with_box(pool: &Pool) -> Result<u32, Box<dyn Error + Send + Sync>> {
        Ok(pool.spawn(request(1))?.join()?)
    }
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    assert_eq!(
        (with_anyhow(&pool).unwrap(), with_box(&pool).unwrap()),
        (2, 2)
    );
    pool.close();
    assert!(
        with_anyhow(&pool)
            .unwrap_err()
            .to_string()
            .contains("closed")
    );
    assert!(with_box(&pool).unwrap_err().to_string().contains("closed"));
}

#[test]
fn try_start_never_queues() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    let _gate = occupy(&pool, 1);
    assert_eq!(refusal(pool.try_start(|| ())), Some(Reason::Busy));
    assert_eq!(pool.stats().queued, 0);
}

#[test]
fn the_default_queue_has_no_bound() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    let _gate = occupy(&pool, 1);
    for _ in 0..100_000 {
        pool.try_execute(|| ()).unwrap();
    }
    assert_eq!(pool.stats().queued, 100_000);
}

#[test]
fn racing_submitters_never_exceed_the_limit() {
    let _watchdog = watchdog();
    let pool = Pool::new(3);
    let peak = Arc::new(Peak::default());
    thread::scope(|threads| {
        for _ in 0..8 {
            threads.spawn(|| {
                for _ in 0..100 {
                    let peak = peak.clone();
                    pool.execute(move || peak.visit()).unwrap();
                }
            });
        }
    });
    let stats = pool.shutdown();
    assert_eq!(stats.completed, 800);
    assert!(peak.get() <= 3 && stats.workers_started <= 3);
}

#[test]
fn racing_submitters_fill_the_queue_exactly() {
    let _watchdog = watchdog();
    let pool = bounded(500);
    let _gate = occupy(&pool, 1);
    thread::scope(|threads| {
        for _ in 0..4 {
            threads.spawn(|| {
                while pool.try_execute(|| ()).is_ok() {}
                assert_eq!(pool.stats().queued, 500);
            });
        }
    });
    assert_eq!(pool.stats().rejected, 4);
}
