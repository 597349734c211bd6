//! Sets of tasks, which end whatever becomes of their members.

use std::thread;

use pool_sync::{Admitted, Pool, Reason, is_interrupted};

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
