//! Sets of tasks, which end whatever becomes of their members.

use std::thread;

use pool_sync::{Admitted, Order, Pool, Reason, is_interrupted};

use crate::nesting::inside;
use crate::support::*;

#[test]
fn an_empty_group_has_nothing_to_wait_for() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    let mut group = pool.group();
    assert!(group.is_empty() && group.join_next().is_none());
    assert_eq!(group.spawn(|| 1).unwrap(), Admitted::Started);
    assert_eq!(group.join_next().unwrap().unwrap(), 1);
    assert!(group.join_next().is_none() && group.join_all().is_empty());
}

#[test]
fn join_next_goes_by_finish_and_join_all_by_spawn() {
    let _watchdog = watchdog();
    let pool = Pool::new(5);
    let gates = [(); 5].map(|()| Gate::new());
    let mut group = pool.group();
    for (number, gate) in gates.iter().enumerate() {
        group.spawn(gate.then(move || number)).unwrap();
    }
    for (left, number) in [(5, 3), (4, 1)] {
        assert_eq!(group.len(), left);
        gates[number].open();
        assert_eq!(group.join_next().unwrap().unwrap(), number);
        assert_eq!(pool.stats().running, left - 1);
    }
    group.spawn(|| 5).unwrap();
    gates.iter().rev().for_each(Gate::open);
    let rest = group.join_all().into_iter().map(Result::unwrap);
    assert_eq!(Vec::from_iter(rest), [0, 2, 4, 5]);
}

#[test]
fn a_members_panic_is_its_result() {
    let _watchdog = watchdog();
    let pool = Pool::new(2);
    let mut group = pool.group();
    group.spawn(boom).unwrap();
    group.spawn(|| ()).unwrap();
    let results = group.join_all();
    assert!(results[0].as_ref().unwrap_err().is_panic() && results[1].is_ok());
}

#[test]
fn a_refused_task_is_no_member() {
    let _watchdog = watchdog();
    let pool = bounded(1);
    pool.pause();
    let mut group = pool.group();
    assert_eq!(group.try_spawn(|| 1).unwrap(), Admitted::Queued);
    assert_eq!(refusal(group.try_spawn(|| 2)), Some(Reason::Full));
    pool.close();
    assert_eq!(group.spawn(|| 3).unwrap_err().into_task()(), 3);
    assert_eq!(group.len(), 1);
    assert_eq!(group.join_next().unwrap().unwrap(), 1);
    assert!(group.join_next().is_none());
}

#[test]
fn cancel_reaches_every_member_and_nobody_else() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    let gate = Gate::new();
    let mut group = pool.group();
    (0..4).for_each(|_| _ = group.spawn(gate.then(is_interrupted)).unwrap());
    let outsider = pool.spawn(is_interrupted).unwrap();
    gate.await_arrivals(1);
    group.cancel();
    assert_eq!(pool.stats().queued, 1);
    group.spawn(is_interrupted).unwrap();
    gate.open();
    let results = group.join_all().into_iter().map(Result::ok);
    assert_eq!(
        Vec::from_iter(results),
        [Some(true), None, None, None, Some(false)]
    );
    assert!(!outsider.join().unwrap());
}

#[test]
fn dropping_a_group_cancels_its_members_without_waiting() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    let (gate, drops, seen) = (Gate::new(), Counter::default(), Log::new());
    let record = seen.recorder();
    let mut group = pool.group();
    group
        .spawn(gate.then(move || record(is_interrupted())))
        .unwrap();
    (0..3).for_each(|_| _ = group.spawn(owning(drops.token())).unwrap());
    gate.await_arrivals(1);
    drop(group);
    assert_eq!((drops.get(), pool.stats().cancelled), (3, 3));
    gate.open();
    assert_eq!(seen.wait_for(1), [true]);
}

#[test]
fn a_waiting_group_ends_when_its_members_are_taken_away() {
    let _watchdog = watchdog();
    type Removal = fn(&Pool);
    let removals: [(_, Removal); 3] = [
        (shedding(3), |pool| {
            (0..3).for_each(|_| _ = pool.execute(|| ()).unwrap())
        }),
        (sized(1), |pool| _ = pool.shutdown_now()),
        (stillborn(), |pool| pool.resume()),
    ];
    for (builder, remove) in removals {
        let pool = builder.build().unwrap();
        pool.pause();
        let mut group = pool.group();
        (0..3).for_each(|_| _ = group.spawn(|| ()).unwrap());
        thread::scope(|threads| {
            threads.spawn(|| remove(&pool));
            assert!(group.join_next().unwrap().unwrap_err().is_cancelled());
            let rest = group.join_all().into_iter();
            assert_eq!(rest.filter(Result::is_err).count(), 2);
        });
    }
}

#[test]
fn a_member_that_is_handed_back_and_run_gives_its_result() {
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    pool.pause();
    let mut group = pool.group();
    group.spawn(|| 7).unwrap();
    pool.shutdown_now().remove(0).run();
    assert_eq!(group.join_next().unwrap().unwrap(), 7);
}

#[test]
fn a_large_group_is_joined_one_by_one_from_outside_or_inside() {
    fn total(pool: pool_sync::Handle) -> u64 {
        let mut group = pool.group();
        (0..50_000).for_each(|number| _ = group.spawn(move || number).unwrap());
        std::iter::from_fn(|| group.join_next())
            .map(Result::<u64, _>::unwrap)
            .sum()
    }
    let _watchdog = watchdog();
    let pool = Pool::new(1);
    assert_eq!(total(pool.handle()), (0..50_000).sum());
    assert_eq!(inside(&pool, total), (0..50_000).sum());
}

/// A group keeps its members in runs of up to 64 that no other submission came between.
const RUNS: [usize; 6] = [1, 2, 63, 64, 65, 200];

#[test]
fn results_and_failures_find_their_members_among_other_tasks() {
    let _watchdog = watchdog();
    let fails = |number| number % 64 < 2 || number == 199;
    for (run, order) in RUNS
        .into_iter()
        .flat_map(|n| [(n, Order::Fifo), (n, Order::Lifo)])
    {
        let pool = sized(1).order(order).build().unwrap();
        let mut group = pool.group();
        // The second round takes over the buffers of the first.
        for _ in 0..2 {
            pool.pause();
            for number in 0..200 {
                (number % run == 0).then(|| pool.execute(|| ()).unwrap());
                group
                    .spawn(move || (fails(number).then(boom), number).1)
                    .unwrap();
            }
            pool.resume();
            for left in (0..200).rev() {
                let number = if order == Order::Fifo {
                    199 - left
                } else {
                    left
                };
                let result = group.join_next().unwrap().ok();
                assert_eq!(result, (!fails(number)).then_some(number));
                assert_eq!(group.len(), left);
            }
        }
    }
}

#[test]
fn cancel_finds_the_members_that_are_left_among_other_tasks() {
    let _watchdog = watchdog();
    for (run, ended) in RUNS.into_iter().flat_map(|n| [(n, 0), (n, 64), (n, 70)]) {
        let (pool, others) = (Pool::new(1), Counter::default());
        let (gate, mut group) = (Gate::new(), pool.group());
        pool.pause();
        for number in 0..200 {
            (number % run == 0).then(|| pool.execute(others.bumper()).unwrap());
            let stop = (number == ended).then(|| gate.waiter());
            group
                .spawn(move || (stop.map(|wait| wait()), number).1)
                .unwrap();
        }
        pool.execute(others.bumper()).unwrap();
        pool.resume();
        gate.await_arrivals(1);
        (0..ended).for_each(|number| assert_eq!(group.join_next().unwrap().unwrap(), number));
        group.cancel();
        gate.open();
        let results = group.join_all().into_iter().map(Result::ok);
        assert!(results.eq((ended..200).map(|number| (number == ended).then_some(ended))));
        assert_eq!(pool.shutdown().cancelled as usize, 199 - ended);
        assert_eq!(others.get(), 200_usize.div_ceil(run) + 1);
    }
}

#[test]
fn a_task_hosts_all_of_its_members_and_no_task_between_them() {
    let _watchdog = watchdog();
    for run in RUNS {
        inside(&Pool::new(1), move |pool| {
            let (mut group, others) = (pool.group(), Counter::default());
            for number in 0..200 {
                (number % run == 0).then(|| pool.execute(others.bumper()).unwrap());
                group.spawn(move || number).unwrap();
            }
            assert!(group.join_all().into_iter().map(Result::unwrap).eq(0..200));
            assert_eq!(others.get(), 0);
        });
    }
}
