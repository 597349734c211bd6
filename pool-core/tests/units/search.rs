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

/// A pool whose one worker searches, and its open inbox.
fn searching(limit: usize) -> (Pool, Inbox<usize>) {
    let (mut core, [worker]) = running(limit);
    go_idle(&mut core, worker);
    core.search(worker);
    let mut inbox = Inbox::default();
    core.open_inbox(&mut inbox);
    (core, inbox)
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
    let (_, mut inbox) = searching(2);
    assert_eq!(measure(|| _ = inbox.submit(1)).count_total, 0);
    assert_eq!(inbox.len(), 1);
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
fn with_more_spare_slots_than_it_can_count_the_inbox_runs_out_of_room_first() {
    for (limit, room) in [
        (MOST_SPARE, u32::MAX as usize),
        (MOST_SPARE + 1, MOST_SPARE),
        (usize::MAX, MOST_SPARE),
    ] {
        let (mut core, mut inbox) = searching(limit);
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
