//! Tasks that submit to, and wait for, their own pool (P10).

use futures::channel::oneshot;
use futures::stream::FuturesUnordered;

use crate::support::*;

#[test]
fn a_parent_awaits_a_thousand_children_in_a_pool_of_one_with_one_in_flight() {
    everywhere(async |on| {
        for way in ["in turn", "in reverse", "together"] {
            let (pool, gauge) = (on.bounded(1, 0), Gauge::default());
            let children: Vec<_> = (0..1000).map(|_| gauge.task()).collect();
            let joined = inside(&pool, async move |own| {
                let mut handles = Vec::new();
                for child in children {
                    handles.push(own.spawn(child).await.unwrap().boxed());
                }
                if way == "in reverse" {
                    handles.reverse();
                }
                let results: Vec<_> = match way {
                    "together" => FuturesUnordered::from_iter(handles).collect().await,
                    _ => join_in_turn(handles).await,
                };
                results.into_iter().flatten().count()
            });
            assert_eq!((joined.await, gauge.peak()), (1000, 1), "{way}");
            assert_eq!(fates(pool.stats()), [1001, 0, 0]);
        }
    });
}

async fn join_in_turn<T>(futures: Vec<BoxFuture<'static, T>>) -> Vec<T> {
    let mut outputs = Vec::new();
    for future in futures {
        outputs.push(future.await);
    }
    outputs
}

/// Counts the tasks in a tree in which each awaits all of its children at once.
fn tree(pool: Handle, width: usize, depth: usize) -> BoxFuture<'static, usize> {
    Box::pin(async move {
        let width = if depth == 0 { 0 } else { width };
        let children = (0..width).map(|_| pool.run(tree(pool.clone(), width, depth - 1)));
        let sizes = join_all(children).await;
        1 + sizes.into_iter().map(Result::unwrap).sum::<usize>()
    })
}

#[test]
fn a_tree_of_tasks_finishes_in_a_pool_of_any_size() {
    everywhere(async |on| {
        for limit in [1, 2, 5] {
            let pool = on.bounded(limit, 1);
            assert_eq!(inside(&pool, |own| tree(own, 3, 5)).await, 364);
            assert_whole(&pool).await;
        }
    });
}

#[test]
fn guests_nest_ten_thousand_deep_without_recursion() {
    everywhere(async |on| {
        let pool = on.pool(1);
        assert_eq!(inside(&pool, |own| tree(own, 1, 10_000)).await, 10_001);
    });
}

#[test]
fn a_guest_goes_ahead_of_order_and_pause_and_brings_no_other_work() {
    by_hand(|ex| {
        let (pool, log, gate) = (ex.pool(1), Log::new(), Gate::new());
        let guest = pool.task().priority(Priority::Low);
        let guest = guest.run(yield_now().then({
            let log = log.task("guest");
            |()| log
        }));
        let end = log.task("host");
        pool.try_execute(gate.then(guest.then(|_| end))).unwrap();
        queue(&pool, &log, ["other"]);
        pool.pause();
        gate.open();
        ex.run();
        assert_eq!(log.events(), ["guest", "host"]);
    });
}

#[test]
fn a_task_can_await_one_that_was_submitted_and_first_polled_outside() {
    everywhere(async |on| {
        let (pool, (send, receive)) = (on.pool(1), oneshot::channel::<JoinHandle<i32>>());
        let host = pool.try_spawn(async { receive.await.unwrap().await.unwrap() });
        let mut guest = pool.try_spawn(ready(7)).unwrap();
        assert!(poll_once(&mut guest).await.is_none());
        send.send(guest).unwrap();
        assert_eq!(host.unwrap().await.unwrap(), 7);
    });
}

/// Starts a host that polls the handle of `guest` once, hands it out, and goes on to `rest`.
async fn host(
    pool: &Pool,
    guest: BoxFuture<'static, ()>,
    rest: BoxFuture<'static, ()>,
) -> [JoinHandle<()>; 2] {
    let (own, started, (send, receive)) = (pool.handle(), Count::new(), oneshot::channel());
    let guest = started.task(()).then(|()| guest);
    let host = pool.try_spawn(async move {
        let mut guest = own.spawn(guest).await.unwrap();
        assert!(poll_once(&mut guest).await.is_none());
        started.reached(1).await;
        send.send(guest).unwrap();
        rest.await;
    });
    [host.unwrap(), receive.await.unwrap()]
}

#[test]
fn a_guest_whose_handle_is_dropped_goes_on_while_its_host_waits_for_something_else() {
    everywhere(async |on| {
        let (pool, gate, ran) = (on.pool(1), Gate::new(), Count::new());
        let [host, guest] = host(&pool, gate.then(ran.task(())), ran.reached(1)).await;
        drop(guest);
        gate.open();
        host.await.unwrap();
        assert_whole(&pool).await;
    });
}

#[test]
fn a_guest_that_outlives_its_host_keeps_the_slot() {
    by_hand(|ex| {
        let (pool, gate, other) = (ex.pool(1), Gate::new(), Count::new());
        let [_, guest] = ex.finish(host(&pool, gate.wait(), ready(()).boxed()));
        queue(&pool, &other, [()]);
        let mut shutdown = Probe::waiting(pool.shutdown());
        ex.run();
        assert!(other.get() == 0 && shutdown.poll().is_none());
        gate.open();
        ex.run();
        at_once(guest).unwrap();
        assert_eq!(fates(shutdown.output()), [3, 0, 0]);
    });
}

#[test]
fn a_host_that_gave_up_on_a_slow_guest_delivers_its_result_without_waiting_for_it() {
    by_hand(|ex| {
        let pool = ex.pool(1);
        let [host, _guest] = ex.finish(host(&pool, pending().boxed(), ready(()).boxed()));
        ex.finish(host).unwrap();
    });
}

#[test]
fn a_host_and_its_guest_are_cancelled_separately() {
    everywhere(async |on| {
        for cancelled in [0, 1] {
            let (pool, gate) = (on.pool(1), Gate::new());
            let mut tasks = [gate.wait(), gate.wait()];
            tasks[cancelled] = pending().boxed();
            let [rest, guest] = tasks;
            let handles = host(&pool, guest, rest).await;
            handles[cancelled].cancel();
            gate.open();
            let mut results = join_all(handles).await;
            assert_cancelled(results.remove(cancelled));
            results.remove(0).unwrap();
            assert_whole(&pool).await;
        }
    });
}

#[test]
fn shutdown_now_drops_a_host_and_its_guest() {
    everywhere(async |on| {
        let pool = on.pool(1);
        let handles = host(&pool, pending().boxed(), pending().boxed()).await;
        assert!(pool.shutdown_now().is_empty());
        join_all(handles)
            .await
            .into_iter()
            .for_each(assert_cancelled);
        assert_eq!(fates(pool.shutdown().await), [0, 0, 2]);
    });
}

#[test]
fn a_guests_panic_goes_to_its_own_handle() {
    everywhere(async |on| {
        for policy in [AfterPanic::KeepWorker, AfterPanic::DiscardWorker] {
            let pool = on.builder(1).after_panic(policy).build().unwrap();
            let [first, second] = inside(&pool, async |own| {
                [own.run(panicking()).await, own.run(ready(())).await]
            })
            .await;
            assert!(first.unwrap_err().is_panic() && second.is_ok());
            assert_eq!(fates(pool.stats()), [2, 1, 0]);
            assert_whole(&pool).await;
        }
    });
}

#[test]
fn a_guest_can_await_a_queued_sibling() {
    everywhere(async |on| {
        let pool = on.pool(1);
        let sum = inside(&pool, async |own| {
            let sibling = own.spawn(ready(3)).await.unwrap();
            own.run(async { sibling.await.unwrap() + 4 }).await.unwrap()
        });
        assert_eq!(sum.await, 7);
    });
}

#[test]
fn children_that_wait_for_each_other_get_free_slots_besides_their_hosts() {
    everywhere(async |on| {
        let pool = on.pool(3);
        let met = inside(&pool, async |own| {
            let arrived = Count::new();
            let meet = async |arrived: Count| {
                arrived.push(());
                arrived.reached(3).await;
            };
            join_all([(); 3].map(|()| own.run(meet(arrived.clone())))).await
        });
        assert!(met.await.iter().all(Result::is_ok));
    });
}

#[test]
fn a_tasks_own_waiting_submissions_go_beyond_capacity_but_its_try_forms_do_not() {
    everywhere(async |on| {
        for pool in [on.bounded(1, 1), shedding(&on, 1, 1)] {
            let ran = Count::new();
            let children = ran.clone();
            let seen = inside(&pool, async move |own| {
                own.execute(children.task(())).await.unwrap();
                own.spawn(children.task(())).await.unwrap();
                own.execute_all([children.task(()), children.task(())])
                    .await
                    .unwrap();
                let refused = refusal(own.try_execute(ready(())));
                (refused, own.stats().queued, children.get())
            });
            assert_eq!(seen.await, (Reason::Full, 4, 0));
            assert_eq!((pool.shutdown().await.cancelled, ran.get()), (0, 4));
        }
    });
}

#[test]
fn wait_idle_from_its_own_task_panics_with_a_clear_message() {
    everywhere(async |on| {
        let pool = on.pool(1);
        let own = pool.handle();
        let error = pool.run(async move { own.wait_idle().await }).await;
        assert!(error.unwrap_err().to_string().contains("wait_idle"));
    });
}

#[test]
fn a_task_of_another_pool_is_an_outsider() {
    by_hand(|ex| {
        let (a, b, ran) = (ex.bounded(1, 0), ex.pool(1), Count::new());
        let (back, task) = (a.handle(), ran.task(()));
        let in_b = b.run(async move { back.execute(task).await.map_err(|e| e.reason()) });
        let in_a = a.try_spawn(in_b).unwrap();
        ex.run();
        assert_eq!((a.stats().waiting_submitters, a.stats().queued), (1, 0));
        a.close();
        assert_eq!(ex.finish(in_a).unwrap().unwrap(), Err(Reason::Closed));
    });
}

#[test]
fn a_task_never_hosts_a_task_of_another_pool() {
    by_hand(|ex| {
        let (a, b, ran) = (ex.pool(1), ex.pool(1), Count::new());
        b.pause();
        // The awaited task is then the second of `b`, and the second of `a` is queued.
        queue(&b, &ran, [()]);
        let in_a = a.try_spawn(b.run(ran.task(()))).unwrap();
        queue(&a, &ran, [(); 3]);
        ex.run();
        assert_eq!(ran.get(), 0);
        b.resume();
        ex.finish(in_a).unwrap().unwrap();
    });
}

#[test]
fn a_thread_is_an_outsider_again_once_a_worker_has_returned_from_it() {
    by_hand(|ex| {
        let pool = ex.bounded(1, 0);
        pool.try_execute(panicking()).unwrap();
        ex.run();
        let _gate = ex.finish(occupy(&pool, 1));
        Probe::waiting(pool.execute(ready(())));
    });
}

#[test]
fn a_pool_can_be_the_executor_of_another() {
    struct Outer(Handle);
    impl Executor for Outer {
        fn spawn(&self, worker: Worker) {
            _ = self.0.try_execute(worker);
        }
    }
    everywhere(async |on| {
        let outer = on.pool(2);
        let inner = Pool::new(2, Outer(outer.handle()));
        assert_eq!(inside(&inner, |own| tree(own, 2, 4)).await, 31);
        assert_whole(&inner).await;
    });
}

#[test]
fn a_task_whose_handle_is_dropped_before_it_is_hosted_is_unrelated_work() {
    by_hand(|ex| {
        let pool = ex.pool(1);
        let answer = inside(&pool, async |own| {
            let detached = own.spawn(pending::<()>()).await.unwrap();
            assert!(poll_once(detached).await.is_none());
            own.run(ready(7)).await.unwrap()
        });
        assert_eq!(ex.finish(answer), 7);
    });
}

#[test]
fn cancelling_the_root_of_a_deep_chain_takes_linear_time() {
    const DEPTH: usize = 500;
    fn link(pool: Handle, left: usize, polls: Count) -> BoxFuture<'static, ()> {
        let counted = polls.hook();
        let mut rest = Box::pin(async move {
            match left {
                0 => pending().await,
                _ => _ = pool.run(link(pool.clone(), left - 1, polls)).await,
            }
        });
        Box::pin(poll_fn(move |cx| {
            counted();
            rest.as_mut().poll(cx)
        }))
    }
    by_hand(|ex| {
        let (pool, polls) = (ex.pool(1), Count::new());
        let root = pool
            .try_spawn(link(pool.handle(), DEPTH, polls.clone()))
            .unwrap();
        ex.run();
        root.cancel();
        ex.finish(pool.wait_idle());
        assert_eq!(fates(pool.stats()), [0, 0, DEPTH as u64 + 1]);
        assert!(polls.get() <= 10 * DEPTH, "{} polls", polls.get());
    });
}

#[test]
fn the_loser_of_a_race_between_children_is_not_hosted() {
    everywhere(async |on| {
        let pool = on.pool(1);
        let parent = inside(&pool, async |own| {
            let winner = own.spawn(ready(1)).await.unwrap();
            let loser = own.spawn(pending()).await.unwrap();
            let first = futures_lite::future::or(winner, loser).await.unwrap();
            first + own.run(ready(2)).await.unwrap()
        });
        assert_eq!(parent.await, 3);
        pool.shutdown_now();
    });
}

#[test]
fn a_child_that_has_a_slot_is_left_to_its_own_worker() {
    everywhere(async |on| {
        let pool = on.pool(2);
        let parent = inside(&pool, async |own| {
            let mut endless = own.spawn(pending::<()>()).await.unwrap();
            let queued = own.spawn(ready(7)).await.unwrap();
            let _also_endless = own
                .task()
                .priority(Priority::High)
                .spawn(pending::<()>())
                .await;
            assert!(poll_once(&mut endless).await.is_none());
            queued.await.unwrap()
        });
        assert_eq!(parent.await, 7);
        pool.shutdown_now();
    });
}

#[test]
fn a_guest_that_spends_tokios_budget_does_not_starve_its_host() {
    watched("tokio", || {
        let runtime = tokio_current_thread();
        let pool = Pool::new(1, runtime.handle().clone());
        let parent = inside(&pool, async |own| {
            let (sender, mut started) = tokio::sync::mpsc::channel(1);
            let busy = own.run(async move {
                loop {
                    _ = sender.try_send(());
                    tokio::task::consume_budget().await;
                }
            });
            futures_lite::future::or(busy.map(|_| None), started.recv()).await
        });
        assert_eq!(runtime.block_on(parent), Some(()));
    });
}

#[test]
fn a_task_can_execute_all_from_a_borrowing_iterator() {
    everywhere(async |on| {
        let pool = on.pool(1);
        let parent = inside(&pool, async |own| {
            let words = ["one".to_owned(), "two".to_owned()];
            own.execute_all(words.iter().map(|word| ready(word.len())))
                .await
                .is_ok()
        });
        assert!(parent.await);
        assert_eq!(pool.shutdown().await.completed, 3);
    });
}
