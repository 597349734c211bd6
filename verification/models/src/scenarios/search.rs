//! The search: a worker that spins with the inbox open is on its way, and the inbox's answers are
//! those that the core would give.

use std::sync::{Arc, OnceLock};

use checker::{
    Fault, allow, coin, count_turns, lower_thresholds, prepare, reach, sometimes,
    times_any_reached, times_reached,
};
use pool_sync::{Admitted, Reason};

use super::scopes::Borrowed;
use crate::kit::{Gate, Held, Join, Pool, Setup, block_on, thread};

scenarios! {
    a_searcher_takes_a_task_and_leaves_the_inbox_open [P2 P3 P13] Sync: 3;
    a_searcher_that_loses_its_core_strands_no_task [P3 P4] Sync: 2;
    a_searcher_has_a_slot_for_try_start_after_join [P2 P13] Sync: 2;
    a_searcher_gives_up_a_cancelled_task [P3 P12] Sync: 3;
    a_searcher_takes_a_task_with_a_hook [P3 P7] Sync: 3;
    a_searcher_keeps_the_order_of_priorities [P3 P5] Sync: 3;
    a_searcher_obeys_a_pause [P2 P3] Sync: 3;
    a_searcher_obeys_a_new_limit [P2 P3] Sync: 3;
    a_searcher_ends_with_the_pool [P1 P6] Sync: 3;
    a_searcher_goes_below_a_worker_that_idles_later [P3 P4] Sync: 2;
    a_searcher_brings_a_worker_for_a_second_task [P3] Sync: 2;
    a_searcher_that_stands_by_still_comes [P3 P4] Sync: 2;
    a_worker_on_standby_beside_a_searcher_still_comes [P3 P4] Sync: 2;
    a_searcher_lets_a_scope_end [P1 P13] Sync: 3;
    a_lone_task_ends_a_wait_for_idleness_or_shutdown [P3 P6 P13] Sync: 2;
    a_lone_task_and_a_second_submitter_share_one_slot [P1 P3 P12] Sync: 2;
}

const NEWS: &str = "a searcher has news";
const LOOKS: &str = "a searcher looks";
const STANDS_BY: &str = "a worker stands by";

fn pool(s: &Setup, limit: usize) -> Pool {
    count_turns();
    sometimes(NEWS, false);
    s.pool(limit)
}

async fn hold(s: &Setup, pool: &Pool) -> Held {
    Held::spawn(s, pool, async {}).await.running().await
}

/// Leaves the worker anywhere from the end of its task to its sleep.
async fn run_dry(held: Held) {
    held.release();
    held.handle.completes().await;
}

/// A pool of `limit` whose only worker has just run dry.
pub(super) async fn searching(s: &Setup, limit: usize) -> Pool {
    let pool = pool(s, limit);
    run_dry(prepare(hold(s, &pool)).await).await;
    pool
}

/// Also says whether `call` did without the core's lock.
async fn unlocked<T>(call: impl Future<Output = T>) -> (T, bool) {
    let before = times_reached("the core is locked");
    let answer = call.await;
    (answer, times_reached("the core is locked") == before)
}

/// Requires that some execution gives a task a slot through the inbox, as only a search can.
async fn to_searcher<T>(submission: impl Future<Output = T>) -> T {
    let (answer, through) = unlocked(submission).await;
    sometimes("a task goes to a searcher", through);
    answer
}

/// Requires that in some execution `call`, which needs the core, has to close a searcher's inbox.
async fn against_searcher<T>(what: &'static str, call: impl Future<Output = T>) -> T {
    let before = times_reached("the inbox is locked");
    let answer = call.await;
    sometimes(what, times_reached("the inbox is locked") != before);
    answer
}

/// It does so only if another task has come too.
async fn a_searcher_takes_a_task_and_leaves_the_inbox_open(s: Setup) {
    let pool = searching(&s, 1).await;
    let (started, released) = (Gate::after(1), Gate::after(1));
    let (start, release) = (started.clone(), released.opened());
    let first = s.task().doing(async move {
        start.signal();
        release.await;
    });
    let (admitted, to_searcher) = unlocked(pool.admit(first)).await;
    assert_eq!(admitted, Admitted::Started, "P13: the slot was free");
    let is_lone = coin();
    if !is_lone {
        let admitted = pool.admit(s.task()).await;
        assert_eq!(admitted, Admitted::Queued, "P2: the slot was taken");
    }
    started.opened().await;
    let (admitted, through) = unlocked(pool.admit(s.task())).await;
    assert_eq!(admitted, Admitted::Queued, "P2: the slot was taken");
    sometimes(
        "the inbox outlasts the search",
        to_searcher && !is_lone && through,
    );
    sometimes(
        "a lone task closes the inbox",
        to_searcher && is_lone && !through,
    );
    checker::settle();
    released.signal();
    pool.wait_idle().await;
    pool.finish().await;
}

async fn a_searcher_that_loses_its_core_strands_no_task(s: Setup) {
    let pool = pool(&s, 1);
    let held = prepare(hold(&s, &pool)).await;
    allow(Fault::LostSlice, 1);
    run_dry(held).await;
    for task in s.tasks(s.size(1, 3)) {
        let task = task.doing(async {
            let lost = times_reached("a lost time slice is injected") != 0;
            let looks_again = times_reached(LOOKS) == 2 && times_reached(NEWS) == 1;
            sometimes("a searcher comes back to a task", lost && looks_again);
        });
        to_searcher(pool.spawn(task))
            .await
            .unwrap()
            .completes()
            .await;
    }
    allow(Fault::LostSlice, 0);
    let started = pool.finish().await.workers_started;
    assert_eq!(started, 1, "P4: the searcher was passed over");
}

async fn a_searcher_has_a_slot_for_try_start_after_join(s: Setup) {
    let pool = searching(&s, 1).await;
    for _ in 0..s.size(1, 3) {
        let gate = Gate::after(1);
        let task = s.task().doing(gate.opened());
        let handle = to_searcher(async { pool.try_start(task) }).await;
        let handle = handle.expect("P13: a joined task still holds its slot");
        let refusal = pool.try_start(s.task()).err();
        assert_eq!(refusal, Some(Reason::Busy), "P2: the only slot was taken");
        gate.signal();
        handle.completes().await;
    }
    pool.finish().await;
}

/// The searcher may have news of a task that is gone by the time it asks.
async fn a_searcher_gives_up_a_cancelled_task(s: Setup) {
    let pool = searching(&s, 1).await;
    let (handle, through) = unlocked(pool.spawn(s.task())).await;
    let handle = handle.unwrap();
    let probe = handle.probe.clone();
    handle.cancel();
    let ran = handle.join().await.is_ok();
    assert_eq!(probe.ran(), ran, "P1: the handle is wrong about its task");
    sometimes("a searcher's task is cancelled", through && !ran);
    let next = s.task().doing(async move {
        let again = !ran && times_reached(NEWS) == 2;
        sometimes("a worker searches again, and finds a task", again);
    });
    let next = pool.try_start(next);
    checker::settle();
    next.expect("P12: a cancelled task still holds its slot")
        .completes()
        .await;
    pool.finish().await;
}

async fn a_searcher_takes_a_task_with_a_hook(s: Setup) {
    let pool = searching(&s, 1).await;
    let (started, interrupted) = (Gate::after(1), Gate::after(1));
    let (start, interrupt) = (started.clone(), interrupted.opened());
    let task = s.task().doing(async move {
        start.signal();
        interrupt.await;
    });
    let submission = pool.spawn_armed(task, move || interrupted.signal());
    let (handle, fired) = against_searcher("a hook meets a searcher", submission).await;
    started.opened().await;
    checker::settle();
    handle.cancel();
    assert_eq!(fired.get(), 1, "P7: the hook of a running task must fire");
    handle.completes().await;
    pool.finish().await;
}

/// The first task has the slot, whatever its priority and whether or not it has been picked up.
async fn a_searcher_keeps_the_order_of_priorities(s: Setup) {
    let (pool, queued) = (searching(&s, 1).await, Gate::after(1));
    let (first, high, normal) = (s.task().doing(queued.opened()), s.task(), s.task());
    if coin() {
        to_searcher(pool.admit(first)).await;
    } else {
        let submission = pool.spawn_low(first);
        against_searcher("a priority meets a searcher", submission)
            .await
            .unwrap();
    }
    let last = pool.spawn(normal).await.unwrap();
    pool.spawn_urgent(high).await.unwrap();
    checker::settle();
    queued.signal();
    last.completes().await;
    assert_eq!(s.started(), [1, 2, 3, 4], "P5: tasks started out of order");
    pool.finish().await;
}

/// A task that got its slot from the inbox keeps it through the pause.
async fn a_searcher_obeys_a_pause(s: Setup) {
    let pool = searching(&s, 2).await;
    let early = match coin() {
        true => vec![to_searcher(pool.spawn(s.task())).await.unwrap()],
        false => Vec::new(),
    };
    against_searcher("a pause meets a searcher", async { pool.pause() }).await;
    let (admitted, through) = unlocked(pool.admit(s.task())).await;
    assert_eq!(admitted, Admitted::Queued, "P2: a slot during a pause");
    sometimes("a search goes on during a pause", through);
    checker::settle();
    Join::all_complete(early).await;
    assert_eq!(pool.stats().queued, 1, "P2: a task started during a pause");
    pool.resume();
    pool.wait_idle().await;
    pool.finish().await;
}

async fn a_searcher_obeys_a_new_limit(s: Setup) {
    let (old, new) = if coin() { (1, 2) } else { (2, 1) };
    let (pool, gate) = (searching(&s, old).await, Gate::after(new + 1));
    let mut tasks = s.tasks(new).into_iter().map(|task| task.doing(gate.meet()));
    let mut answers = Vec::new();
    if coin() {
        answers.push(to_searcher(pool.admit(tasks.next().unwrap())).await);
    }
    let resize = async { pool.set_max_workers(new) };
    against_searcher("a new limit meets a searcher", resize).await;
    for task in tasks {
        answers.push(pool.admit(task).await);
    }
    assert_eq!(answers, vec![Admitted::Started; new], "P3: a slot was free");
    let admitted = pool.admit(s.task()).await;
    assert_eq!(admitted, Admitted::Queued, "P2: every slot was taken");
    checker::settle();
    gate.meet().await;
    pool.finish().await;
}

async fn a_searcher_ends_with_the_pool(s: Setup) {
    let pool = searching(&s, 1).await;
    let mut probe = None;
    if coin() {
        probe = to_searcher(pool.execute(s.task())).await.ok();
    }
    let mut handed_back = 0;
    match (coin(), coin()) {
        (false, false) => against_searcher("close meets a searcher", async { pool.close() }).await,
        (false, true) => _ = against_searcher("shutdown meets a searcher", pool.shutdown()).await,
        (true, false) => {
            let abort = async { pool.shutdown_now().len() };
            handed_back = against_searcher("shutdown_now meets a searcher", abort).await;
            sometimes("the task is handed back", handed_back == 1);
        }
        (true, true) => {
            against_searcher("a drop meets a searcher", async { drop(pool) }).await;
            return probe.iter().for_each(|probe| probe.assert_ran());
        }
    }
    let refusal = pool.try_spawn(s.task()).err();
    assert_eq!(refusal, Some(Reason::Closed), "P6: accepted after shutdown");
    pool.finish().await;
    let fates = handed_back + probe.iter().filter(|probe| probe.ran()).count();
    assert_eq!(
        fates,
        probe.iter().count(),
        "P1: a task is either run or handed back"
    );
}

/// The first worker may still be in its spin when the next task comes.
async fn a_searcher_goes_below_a_worker_that_idles_later(s: Setup) {
    const LATER: &str = "a worker has the task that ends later";
    let pool = pool(&s, 2);
    let (first, second) = prepare(async {
        let first = hold(&s, &pool).await;
        let second = Held::spawn(&s, &pool, async { reach(LATER) }).await;
        (first, second.running().await)
    })
    .await;
    let looks = times_any_reached(LOOKS);
    run_dry(first).await;
    run_dry(second).await;
    sometimes("a searcher is demoted", times_any_reached(LOOKS) == looks);
    let next = s.task().doing(async {
        let is_later = times_reached(LATER) == 1;
        assert!(
            is_later,
            "P4: the worker that went idle last was passed over"
        );
    });
    to_searcher(pool.spawn(next))
        .await
        .unwrap()
        .completes()
        .await;
    pool.finish().await;
}

/// Spawns tasks that wait for each other, and says whether all went through the inbox.
async fn meeting(s: &Setup, pool: &Pool, count: usize) -> (Vec<Join>, bool) {
    let gate = Gate::after(count);
    let tasks = (0..count).map(|_| s.task().doing(gate.meet())).collect();
    unlocked(pool.spawn_each(tasks)).await
}

/// Nobody is woken for either task, so the searcher must call or start the next worker itself.
async fn a_searcher_brings_a_worker_for_a_second_task(s: Setup) {
    let (count, has_idle) = (s.size(2, 3), coin());
    let pool = pool(&s, count);
    let held = prepare(async {
        if has_idle {
            Join::all_complete(meeting(&s, &pool, 2).await.0).await;
        }
        hold(&s, &pool).await
    });
    run_dry(held.await).await;
    let (handles, through) = meeting(&s, &pool, count).await;
    sometimes("a searcher must start a worker", through && !has_idle);
    sometimes("a searcher must call a worker", through && has_idle);
    Join::all_complete(handles).await;
    pool.finish().await;
}

/// A pool of two whose workers have each seen the other end a task in no time.
async fn brisk(s: &Setup) -> Pool {
    let pool = pool(s, 2);
    Join::all_complete(meeting(s, &pool, 2).await.0).await;
    pool
}

/// The running task waits for the one that the searcher leaves to it.
async fn a_searcher_that_stands_by_still_comes(s: Setup) {
    let (pool, running, last) = prepare(async {
        let pool = brisk(&s).await;
        let (running, last) = (hold(&s, &pool).await, hold(&s, &pool).await);
        (pool, running, last)
    })
    .await;
    lower_thresholds();
    run_dry(last).await;
    let task = s.task().doing(async move { running.release() });
    let (handle, through) = unlocked(pool.spawn(task)).await;
    handle.unwrap().completes().await;
    sometimes(
        "a searcher stands by",
        through && times_any_reached(STANDS_BY) != 0,
    );
    let started = pool.finish().await.workers_started;
    assert_eq!(started, 2, "P4: a worker on standby was passed over");
}

/// One worker is called for a task that the other takes, which searches by the time the first comes.
async fn a_worker_on_standby_beside_a_searcher_still_comes(s: Setup) {
    let (pool, held) = prepare(async {
        let pool = brisk(&s).await;
        let held = hold(&s, &pool).await;
        (pool, held)
    })
    .await;
    lower_thresholds();
    held.release();
    pool.spawn(s.task()).await.unwrap().completes().await;
    held.handle.completes().await;
    // No task runs from here until the first of these has been accepted.
    let (before, gate) = (times_any_reached(STANDS_BY), Gate::after(2));
    pool.admit(s.task().doing(gate.meet())).await;
    let stood_by = times_any_reached(STANDS_BY) != before;
    sometimes("a worker stands by beside a searcher", stood_by);
    let last = pool.spawn(s.task().doing(gate.meet())).await.unwrap();
    checker::settle();
    last.completes().await;
    let started = pool.finish().await.workers_started;
    assert_eq!(started, 2, "P4: a worker on standby was passed over");
}

/// The worker goes from the scope's last task to a search, and from that to a task that waits for
/// the scope.
async fn a_searcher_lets_a_scope_end(s: Setup) {
    let (pool, data, ended) = (pool(&s, 1), Borrowed::several(s.size(1, 3)), Gate::after(1));
    let foreign = pool.threads().scope(|scope| {
        for borrowed in &data {
            let task = borrowed.task(&pool);
            scope.spawn(|| drop(task())).join().unwrap();
        }
        let task = s.task().doing(ended.opened());
        block_on(to_searcher(pool.spawn(task))).unwrap()
    });
    Borrowed::assert_returned(&data);
    checker::settle();
    ended.signal();
    foreign.completes().await;
    pool.finish().await;
}

/// The wait begins anywhere from before the searcher takes the task to after it searches again.
async fn a_lone_task_ends_a_wait_for_idleness_or_shutdown(s: Setup) {
    let (pool, looks) = (searching(&s, s.size(1, 2)).await, Arc::new(OnceLock::new()));
    let at_task = looks.clone();
    let task = s
        .task()
        .doing(async move { _ = at_task.set(times_any_reached(LOOKS)) });
    let probe = to_searcher(pool.execute(task)).await.unwrap();
    let has_looked_again = || looks.get() != Some(&times_any_reached(LOOKS));
    if coin() {
        pool.shutdown().await;
    } else {
        let locks = times_reached("the core is locked");
        pool.wait_idle().await;
        let was_woken = times_reached("the core is locked") > locks + 1;
        // A searcher would wake it too, but only once its spin had run out.
        sometimes(
            "a wait ends before the next search looks",
            was_woken && !has_looked_again(),
        );
        sometimes(
            "a wait finds the next search",
            !was_woken && has_looked_again(),
        );
    }
    probe.assert_ran();
    let completed = pool.finish().await.completed;
    assert_eq!(completed, 2, "P13: each task counts once");
}

/// The second task comes before the searcher takes the first, while that runs, or as it ends.
async fn a_lone_task_and_a_second_submitter_share_one_slot(s: Setup) {
    let pool = searching(&s, 1).await;
    let (control, task) = (pool.clone(), s.task());
    let rival = thread("rival", async move { unlocked(control.spawn(task)).await });
    let (own, through) = unlocked(pool.spawn(s.task())).await;
    let (other, also) = rival.join();
    let (own, other) = (own.unwrap(), other.unwrap());
    sometimes("both go through the inbox", through && also);
    sometimes("the first has closed the inbox", through != also);
    // With the ticket of the other task, this would cancel that one.
    own.cancel();
    checker::settle();
    other.completes().await;
    let probe = own.probe.clone();
    let ran = own.join().await.is_ok();
    assert_eq!(probe.ran(), ran, "P1: the handle is wrong about its task");
    sometimes("a task is cancelled", !ran);
    pool.finish().await;
}
