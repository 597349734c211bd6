//! Apache XML-RPC's `ThreadPool` and ByteDance's `gopool`, each as settings of this pool.

use std::sync::Barrier;
use std::thread;
use std::time::Duration;

use pool_sync::{Admitted, AfterPanic, Builder, Order, Pool, Reason};

use crate::support::*;

fn xml_rpc() -> Builder {
    Pool::builder()
        .name("XML-RPC")
        .order(Order::Lifo)
        .keep_alive(Duration::MAX)
        .after_panic(AfterPanic::DiscardWorker)
}

fn gopool(cap: usize) -> Builder {
    sized(cap).name("gopool").keep_alive(Duration::ZERO)
}

#[test]
fn xml_rpc_starts_queues_or_refuses_and_takes_the_newest_first() {
    let _watchdog = watchdog();
    let pool = xml_rpc().max_workers(1).build().unwrap();
    let (gate, log) = (Gate::new(), Log::new());
    assert_eq!(pool.execute(gate.waiter()).unwrap(), Admitted::Started);
    for number in 0..4 {
        assert_eq!(pool.execute(log.pusher(number)).unwrap(), Admitted::Queued);
    }
    assert_eq!(refusal(pool.try_start(log.pusher(9))), Some(Reason::Busy));
    gate.open();
    assert_eq!(log.wait_for(4), [3, 2, 1, 0]);
}

#[test]
fn xml_rpc_without_a_limit_gives_each_task_a_named_thread() {
    let _watchdog = watchdog();
    let pool = xml_rpc().unlimited_workers().build().unwrap();
    let gate = Gate::new();
    let tasks = [(); 100].map(|()| pool.try_start(gate.then(thread_name)).unwrap());
    gate.await_arrivals(100);
    gate.open();
    let names = tasks.map(|task| task.join().unwrap());
    assert!((0..100).all(|number| names.contains(&format!("XML-RPC-{number}"))));
}

#[test]
fn xml_rpc_repools_a_worker_unless_its_task_panicked() {
    let _watchdog = watchdog();
    let pool = xml_rpc().max_workers(1).build().unwrap();
    let name = || pool.spawn(thread_name).unwrap().join().unwrap();
    assert_eq!([name(), name()], ["XML-RPC-0"; 2]);
    pool.execute(boom).unwrap();
    assert_eq!([name(), name()], ["XML-RPC-1"; 2]);
}

#[test]
fn xml_rpc_fires_each_hook_once_under_racing_shutdowns() {
    let _watchdog = watchdog();
    for _ in 0..50 {
        let pool = xml_rpc().max_workers(2).build().unwrap();
        let (gate, fired, start) = (Gate::new(), Counter::default(), Barrier::new(3));
        let builder = || pool.task().on_interrupt(fired.bumper());
        let tasks = [(); 2].map(|()| builder().spawn(gate.waiter()).unwrap());
        gate.await_arrivals(2);
        thread::scope(|threads| {
            for _ in 0..2 {
                threads.spawn(|| (start.wait(), pool.shutdown_now()));
            }
            start.wait();
            tasks[0].cancel();
        });
        assert_eq!(fired.get(), 2);
    }
}

#[test]
fn gopool_starts_workers_up_to_its_cap_and_they_leave_with_the_queue_empty() {
    let _watchdog = watchdog();
    let pool = gopool(3).build().unwrap();
    for round in 1..=3 {
        let gate = Gate::new();
        (0..10).for_each(|_| _ = pool.execute(gate.waiter()).unwrap());
        gate.await_arrivals(3);
        assert_eq!((pool.stats().workers, pool.stats().queued), (3, 7));
        gate.open();
        pool.wait_idle();
        assert_eq!(
            (pool.stats().workers, pool.stats().workers_started),
            (0, 3 * round)
        );
    }
}

#[test]
fn gopool_runs_in_order_and_reports_a_panic_with_its_context() {
    let _watchdog = watchdog();
    let log = Log::new();
    let record = log.recorder();
    let builder = gopool(1).on_panic(move |report| record(report.label().unwrap().to_owned()));
    let pool = builder.build().unwrap();
    let gate = occupy(&pool, 1);
    pool.execute(log.pusher("first".into())).unwrap();
    pool.task().label("second").execute(boom).unwrap();
    pool.execute(log.pusher("third".into())).unwrap();
    gate.open();
    assert_eq!(log.wait_for(3), ["first", "second", "third"]);
    assert_eq!(pool.stats().workers_started, 1);
}

#[test]
fn gopool_loses_no_task_to_a_worker_that_is_just_leaving() {
    let _watchdog = watchdog();
    let pool = gopool(1).build().unwrap();
    let (send, receive) = std::sync::mpsc::channel();
    for (number, send) in vec![send; 500].into_iter().enumerate() {
        pool.execute(move || send.send(number).unwrap()).unwrap();
        assert_eq!(receive.recv(), Ok(number));
    }
}
