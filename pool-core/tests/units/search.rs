//! Who may search, and what the inbox gives out meanwhile.

use allocation_counter::measure;
use pool_core::{Admitted, Call, Core, Inbox, Next, Outcome, Request, Rules, Waiter, WorkerId};

type Pool = Core<usize, WorkerId, ()>;

const MOST_SPARE: usize = u16::MAX as usize;

fn submit(core: &mut Pool) -> Option<Call<WorkerId>> {
    core.submit(0, Request::default(), &mut Waiter::new())
        .1
        .call
}

fn running<const N: usize>(limit: usize) -> (Pool, [WorkerId; N]) {
    let mut core = Pool::new(Rules::new(limit)).unwrap();
    let workers = [(); N].map(|()| {
        let Some(Call::Start(start)) = submit(&mut core) else {
            panic!("every other worker is running");
        };
        core.set_waker(start.worker, start.worker);
        assert!(matches!(core.next(start.worker).0, Next::Run(..)));
        start.worker
    });
    (core, workers)
}

fn go_idle(core: &mut Pool, worker: WorkerId) {
    let (next, effects) = core.finish(worker, Outcome::Completed);
    assert!(matches!(next, Next::Idle { .. }) && effects.is_empty());
}

/// A pool whose first worker searches while the others run, and its open inbox.
fn searching<const N: usize>(limit: usize) -> (Pool, Inbox<usize>, [WorkerId; N]) {
    let (mut core, workers) = running(limit);
    go_idle(&mut core, workers[0]);
    core.search(workers[0]);
    let mut inbox = Inbox::default();
    core.open_inbox(&mut inbox);
    (core, inbox, workers)
}

#[test]
fn only_the_newest_idle_worker_may_search_and_only_while_none_does() {
    let (mut core, workers) = running::<3>(3);
    go_idle(&mut core, workers[1]);
    go_idle(&mut core, workers[0]);
    assert_eq!(workers.map(|it| core.can_search(it)), [true, false, false]);
    core.search(workers[0]);
    assert_eq!(workers.map(|it| core.can_search(it)), [false; 3]);
}

#[test]
fn a_worker_that_goes_idle_later_gets_the_next_task_and_the_searcher_the_one_after() {
    let (mut core, [oldest, searcher, newest]) = running(3);
    go_idle(&mut core, oldest);
    go_idle(&mut core, searcher);
    core.search(searcher);
    go_idle(&mut core, newest);
    // It comes back unasked, which must not move it up the stack.
    assert!(matches!(core.next(searcher).0, Next::Idle { .. }));
    for worker in [newest, searcher, oldest] {
        assert!(matches!(submit(&mut core), Some(Call::Wake(it)) if it == worker));
        assert!(matches!(core.next(worker).0, Next::Run(..)));
    }
}

#[test]
fn none_begins_to_search_while_a_task_awaits_a_called_worker() {
    let (mut core, [idle, called]) = running(2);
    go_idle(&mut core, idle);
    go_idle(&mut core, called);
    submit(&mut core);
    assert!(!core.can_search(idle));
    assert!(matches!(core.next(called).0, Next::Run(..)));
    assert!(core.can_search(idle));
}

#[test]
fn a_pool_is_astir_while_a_worker_starts_runs_searches_or_is_called() {
    let mut core = Pool::new(Rules::new(1)).unwrap();
    assert!(!core.is_astir());
    submit(&mut core);
    assert!(core.is_astir(), "starting");

    let (mut core, [worker]) = running(1);
    assert!(core.is_astir(), "running");
    go_idle(&mut core, worker);
    assert!(!core.is_astir());
    core.search(worker);
    assert!(core.is_astir(), "searching");
    assert!(matches!(core.next(worker).0, Next::Idle { .. }));
    assert!(!core.is_astir());
    submit(&mut core);
    assert!(core.is_astir(), "called");
}

#[test]
fn a_lone_task_for_a_searcher_takes_no_buffer() {
    let (_, mut inbox, [_]) = searching(2);
    assert_eq!(measure(|| _ = inbox.submit(1)).count_total, 0);
    assert_eq!(inbox.len(), 1);
}

#[test]
fn a_worker_goes_straight_to_searching_once_no_task_waits_and_while_none_searches() {
    let (mut core, [first, second]) = running(2);
    submit(&mut core);
    assert!(!core.finish_into_search(first));
    assert!(core.finish_quietly().is_some());
    assert!(core.finish_into_search(first));
    assert!(!core.finish_into_search(second));
    assert_eq!(core.snapshot().searcher, Some(first));
    assert_eq!((core.stats().completed, core.stats().running), (2, 1));
}

#[test]
fn a_searcher_takes_a_lone_task_straight_from_the_inbox_and_closes_it() {
    let (mut core, mut inbox, [searcher]) = searching(2);
    for task in [1, 2] {
        assert_eq!(core.take_lone(searcher, &mut inbox), None);
        let (ticket, _) = inbox.submit(task);
        assert_eq!(core.take_lone(searcher, &mut inbox), Some((ticket, task)));
        assert!(!core.is_inbox_open() && !inbox.can_submit() && inbox.is_empty());
        assert!(core.finish_into_search(searcher));
        core.open_inbox(&mut inbox);
    }
}

#[test]
fn only_the_searcher_takes_a_lone_task() {
    let (mut core, [idle, searcher]) = running(2);
    go_idle(&mut core, idle);
    assert!(core.finish_into_search(searcher));
    let mut inbox = Inbox::default();
    core.open_inbox(&mut inbox);
    let (ticket, _) = inbox.submit(1);
    let taken = [idle, searcher].map(|it| core.take_lone(it, &mut inbox));
    assert_eq!(taken, [None, Some((ticket, 1))]);
}

#[test]
fn a_task_is_not_lone_beside_another_in_the_inbox_or_in_the_core() {
    for is_taken_in in [false, true] {
        let (mut core, mut inbox, [searcher]) = searching(2);
        inbox.submit(1);
        if is_taken_in {
            core.open_inbox(&mut inbox);
        }
        inbox.submit(2);
        assert_eq!(core.take_lone(searcher, &mut inbox), None);
        core.end_search(searcher, &mut inbox);
        let (next, effects) = core.next(searcher);
        assert!(matches!(next, Next::Run(_, 1)));
        assert!(matches!(effects.call, Some(Call::Start(_))));
    }
}

#[test]
fn the_end_of_a_search_closes_the_inbox_unless_a_task_is_ready_and_no_slot_is_free() {
    for (limit, stays_open) in [(1, true), (2, false)] {
        let (mut core, mut inbox, [searcher]) = searching(limit);
        inbox.submit(1);
        core.end_search(searcher, &mut inbox);
        assert_eq!(inbox.is_open(), stays_open);
        assert!(matches!(core.next(searcher).0, Next::Run(_, 1)));
    }
}

#[test]
fn a_feed_outlasts_a_search() {
    let (mut core, mut inbox, [searcher]) = searching(1);
    inbox.submit(1);
    let fed = inbox.feed();
    core.end_search(searcher, &mut inbox);
    assert!(matches!(core.next(searcher).0, Next::Run(_, 1)));
    assert!(inbox.can_feed() && !inbox.can_submit());
    assert_eq!(core.finish_into_feed(), Some(fed));
}

#[test]
fn a_running_worker_takes_a_ready_task_and_goes_on_to_the_feed_behind_it() {
    let (mut core, mut inbox, [_, _]) = searching(2);
    let ready = inbox.submit(1).0;
    let fed = [(); 2].map(|()| inbox.feed());
    core.open_inbox(&mut inbox);
    assert_eq!(core.finish_quietly(), Some((ready, 1)));
    assert_eq!(core.finish_quietly(), None);
    // The last would leave the searcher's slot to spare.
    let taken = [(); 2].map(|()| core.finish_into_feed());
    assert_eq!(taken, [Some(fed[0]), None]);
}

#[test]
fn a_pool_lacks_workers_while_more_tasks_could_start_than_are_coming() {
    let (mut core, mut inbox, [_]) = searching(3);
    core.close_inbox(&mut inbox);
    submit(&mut core);
    assert!(!core.lacks_workers(), "one searches");
    for is_warming in [true, false] {
        submit(&mut core);
        assert!(core.lacks_workers());
        let Some(Call::Start(start)) = core.reinforce().call else {
            panic!("none is idle");
        };
        if is_warming {
            assert!(core.warm_up(start.worker).is_empty());
        }
        assert!(!core.lacks_workers());
    }
    submit(&mut core);
    assert!(!core.lacks_workers(), "no slot is free");
}

#[test]
fn a_feed_waits_for_a_ready_task_and_for_the_end_of_a_pause() {
    for paused in [false, true] {
        let (mut core, [_, searcher]) = running(2);
        go_idle(&mut core, searcher);
        core.search(searcher);
        if paused {
            core.pause();
        }
        let mut inbox = Inbox::default();
        core.open_inbox(&mut inbox);
        let ready = (!paused).then(|| inbox.submit(1).0);
        // More than the slot that the pause holds back.
        inbox.feed();
        inbox.feed();
        core.open_inbox(&mut inbox);
        assert!(!core.needs_inbox());
        assert_eq!(core.finish_into_feed(), None);

        core.close_inbox(&mut inbox);
        core.unpack(|| 2);
        assert_eq!(core.finish_quietly().map(|it| it.0), ready);
    }
}

#[test]
fn a_feed_waits_while_a_worker_is_surplus_or_condemned() {
    for (limit, condemned, goes_on) in [(2, false, true), (1, false, false), (2, true, false)] {
        let (mut core, [worker, _]) = running(2);
        assert!(core.resize(limit).unwrap().is_empty());
        if condemned {
            core.condemn(worker);
        }
        let mut inbox = Inbox::default();
        core.open_inbox(&mut inbox);
        let fed = inbox.feed();
        core.open_inbox(&mut inbox);
        assert_eq!(core.finish_into_feed(), goes_on.then_some(fed));
    }
}

#[test]
fn with_more_spare_slots_than_it_can_count_the_inbox_runs_out_of_room_first() {
    for (limit, room) in [
        (MOST_SPARE, u32::MAX as usize),
        (MOST_SPARE + 1, MOST_SPARE),
        (usize::MAX, MOST_SPARE),
    ] {
        let (mut core, mut inbox, [_]) = searching(limit);
        assert_eq!(inbox.room(), room);
        assert!((0..MOST_SPARE).all(|task| inbox.submit(task).1 == Admitted::Started));
        // It may queue the next task only if the pool would.
        let is_saturated = limit == MOST_SPARE;
        assert_eq!(inbox.can_submit(), is_saturated);
        assert_eq!(inbox.can_feed(), is_saturated);

        core.open_inbox(&mut inbox);
        let starts = [(); 2].map(|()| inbox.submit(0).1 == Admitted::Started);
        assert_eq!(starts, [1, 2].map(|more| MOST_SPARE + more <= limit));
        core.close_inbox(&mut inbox);
        let (stats, started) = (core.stats(), limit.min(MOST_SPARE + 2));
        assert_eq!(
            (stats.running, stats.queued),
            (started, MOST_SPARE + 2 - started)
        );
    }
}
