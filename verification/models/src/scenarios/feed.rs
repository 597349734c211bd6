//! The feed: a map's items that wait bare are tasks in every sense.
//!
//! With the thresholds lowered, a map that has a busy pool to itself feeds from its second item on.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use checker::{
    Plain, assert_unlocked, coin, count_turns, lower_thresholds, per_thread, prepare, reach,
    sometimes, switch_after_unlocks, times_any_reached, times_reached,
};
use pool_sync::Task as _;

use super::scopes::Borrowed;
use super::search::searching;
use crate::kit::{Gate, Gauge, Held, Map, OnDrop, Pool, Setup, Tally, Task, block_on, thread};

scenarios! {
    a_feed_runs_in_order_on_one_worker [P1 P5 P13] Sync: 3;
    a_feed_is_shared_by_two_workers [P1 P5] Sync: 2;
    fed_items_that_wait_for_each_other_all_start [P3] Sync: 2;
    a_fed_item_runs_while_the_input_waits_for_it [P3 P8] Sync: 3;
    a_feed_keeps_its_place_before_another_task [P1 P5] Sync: 2;
    a_feed_takes_no_item_of_another_map [P1 P5] Sync: 1;
    a_feed_counts_in_the_figures [P2 P13] Sync: 2;
    a_feed_obeys_a_pause [P2] Sync: 2;
    a_feed_that_begins_in_a_pause_waits [P2] Sync: 2;
    shutdown_now_does_not_shorten_a_feed [P1 P6] Sync: 2;
    a_feed_holds_no_more_than_the_capacity [P2 P3] Sync: 2;
    a_feed_goes_on_after_a_panic [P1 P9] Sync: 3;
    a_map_dropped_as_it_feeds_drops_everything_unlocked [P1 P8 P12] Sync: 3;
    a_scope_outlasts_a_feed [P1 P13] Sync: 2;
    a_scope_waits_for_a_feed_that_no_job_precedes [P1 P13] Sync: 2;
    a_feed_gives_up_its_items_as_guests [P10] Sync: 2;
    a_feed_needs_no_more_states_than_workers [P1 P8] Sync: 1;
    a_feed_keeps_its_items_when_its_input_panics [P1 P9 P12] Sync: 2;
    a_feed_lasts_through_a_search [P1 P3 P5] Sync: 2;
    a_searcher_beside_a_feed_obeys_a_pause_a_limit_or_a_close [P2 P6] Sync: 2;
}

const FED: &str = "an item is fed";
const STRAIGHT: &str = "a worker goes straight to a fed item";

/// The workers are let go once this many items are in, of which the last is fed.
const LEAD: usize = 2;

/// The tasks that keep every worker of a pool from a map's first items.
struct Blockers(Vec<Held>);

impl Blockers {
    async fn of(s: &Setup, pool: &Pool, count: usize) -> Self {
        count_turns();
        sometimes(FED, false);
        let mut all = Vec::new();
        for _ in 0..count {
            let held = async { Held::spawn(s, pool, async {}).await.running().await };
            all.push(prepare(held).await);
        }
        lower_thresholds();
        Self(all)
    }

    /// An input that lets the workers go, and then calls `then`, when the feed has begun.
    fn until_fed<T, F: FnOnce()>(
        self,
        items: Vec<T>,
        then: F,
    ) -> impl Iterator<Item = T> + use<T, F> {
        after(LEAD, items, move || {
            self.0.iter().for_each(Held::release);
            then();
        })
    }
}

/// An input that calls `then` when it is asked for more than `count` items.
fn after<T>(count: usize, mut items: Vec<T>, then: impl FnOnce()) -> impl Iterator<Item = T> {
    let rest = items.split_off(count);
    let rest = std::iter::once_with(|| {
        then();
        rest
    });
    items.into_iter().chain(rest.flatten())
}

/// A map's items, and the outputs that it must yield.
fn items(s: &Setup) -> (Vec<Task>, Vec<usize>) {
    let tasks =
        (0..s.size(LEAD + 1, 6)).map(|index| s.task().doing(async move { note_start(index) }));
    let tasks = Vec::from_iter(tasks);
    let numbers = tasks.iter().map(|task| task.probe().number).collect();
    (tasks, numbers)
}

/// A map that pulls all of its input before it yields, and has the workers let go as it feeds.
fn feeding(
    pool: &Pool,
    blockers: Blockers,
    tasks: Vec<Task>,
    then: impl FnOnce() + Send + 'static,
) -> Map {
    let window = tasks.len() + 1;
    pool.map(blockers.until_fed(tasks, then), window)
}

per_thread! {
    static LOCKS_AT_LAST_ITEM: Cell<Option<usize>> = const { Cell::new(None) };
}

/// Between two items a worker locks the core once if it goes straight on, and more often if not.
fn note_start(index: usize) {
    let fetches = times_reached("a worker goes to the inbox for tasks");
    let locks = times_reached("the core is locked") - fetches;
    if LOCKS_AT_LAST_ITEM.with(|last| last.replace(Some(locks))) == locks.checked_sub(1)
        && locks != 0
    {
        assert!(
            index + 1 >= LEAD,
            "the scenario cannot tell a fed item from a job"
        );
        reach(STRAIGHT);
    }
}

async fn assert_yields(map: Map, numbers: &[usize]) {
    let outputs = map.collect().await;
    assert_eq!(
        outputs, numbers,
        "P1, P5: the map must yield every output, in order"
    );
}

#[track_caller]
fn assert_started_in_order(s: &Setup, numbers: &[usize]) {
    let mut started = s.started();
    started.retain(|number| numbers.contains(number));
    assert_eq!(started, numbers, "P5: tasks started out of order");
}

async fn a_feed_runs_in_order_on_one_worker(s: Setup) {
    let (pool, (tasks, numbers)) = (s.pool(1), items(&s));
    let blockers = Blockers::of(&s, &pool, 1).await;
    assert_yields(feeding(&pool, blockers, tasks, || ()), &numbers).await;
    assert_started_in_order(&s, &numbers);
    let stats = pool.stats();
    let is_over =
        (stats.running, stats.queued, stats.completed) == (0, 0, numbers.len() as u64 + 1);
    assert!(is_over, "P13: every output has come, but {stats:?}");
    sometimes(STRAIGHT, false);
    sometimes(
        "a worker goes straight on twice",
        times_any_reached(STRAIGHT) == 2,
    );
    pool.finish().await;
}

async fn a_feed_is_shared_by_two_workers(s: Setup) {
    let (pool, (tasks, numbers)) = (s.pool(2), items(&s));
    let blockers = Blockers::of(&s, &pool, 2).await;
    assert_yields(feeding(&pool, blockers, tasks, || ()), &numbers).await;
    sometimes(STRAIGHT, false);
    pool.finish().await;
}

/// The second worker comes from a task of another kind, and finds nothing queued but the feed.
async fn fed_items_that_wait_for_each_other_all_start(s: Setup) {
    let limit = s.size(2, 3);
    let (pool, gate) = (s.pool(limit), Gate::after(limit));
    let mut tasks = s.tasks(LEAD - 1);
    for meeting in (0..limit).map(|_| gate.meet()) {
        tasks.push(s.task().doing(async {
            meeting.await;
            checker::settle();
        }));
    }
    let numbers = Vec::from_iter(1..=tasks.len());
    let blockers = Blockers::of(&s, &pool, limit).await;
    assert_yields(feeding(&pool, blockers, tasks, || ()), &numbers).await;
    sometimes("all of them are fed", times_reached(FED) == limit);
    pool.finish().await;
}

async fn a_fed_item_runs_while_the_input_waits_for_it(s: Setup) {
    let (pool, ran) = (s.pool(1), Gate::after(1));
    let (mut tasks, awaited) = (s.tasks(LEAD - 1), ran.opened());
    tasks.push(s.task().doing(async move { ran.signal() }));
    tasks.extend(s.tasks(s.size(1, 3)));
    let numbers = Vec::from_iter(1..=tasks.len());
    let blockers = Blockers::of(&s, &pool, 1).await;
    assert_yields(
        feeding(&pool, blockers, tasks, || block_on(awaited)),
        &numbers,
    )
    .await;
    sometimes("the feed goes on", times_reached(FED) == 2);
    sometimes("the feed has run dry", times_reached(FED) == 1);
    pool.finish().await;
}

/// Consumes a map of `tasks` in a pool of one, while a thread that starts with the feed does `rival`.
async fn beside<T: Send + 'static>(
    s: &Setup,
    pool: &Pool,
    (tasks, numbers): (Vec<Task>, Vec<usize>),
    rival: impl Future<Output = T> + Send + 'static,
) -> T {
    let blockers = Blockers::of(s, pool, 1).await;
    let (sender, started) = std::sync::mpsc::channel();
    let start = move || sender.send(thread("rival", rival)).unwrap();
    assert_yields(feeding(pool, blockers, tasks, start), &numbers).await;
    let outcome = started.try_recv().expect("the input has ended").join();
    let fed = times_reached(FED);
    sometimes("the feed is cut short", fed == 1);
    sometimes("the feed takes every item", fed == numbers.len() + 1 - LEAD);
    outcome
}

async fn a_feed_keeps_its_place_before_another_task(s: Setup) {
    let (pool, (tasks, numbers), other) = (s.pool(1), items(&s), s.task());
    let order = [&numbers[..LEAD], &[other.probe().number]].concat();
    let control = pool.clone();
    let rival = async move { control.execute(other).await.unwrap() };
    beside(&s, &pool, (tasks, numbers.clone()), rival).await;
    pool.finish().await;
    assert_started_in_order(&s, &numbers);
    assert_started_in_order(&s, &order);
}

/// The maps are of one type. The first has a streak, and so tries to feed an item
/// while the inbox has the feed of the second.
async fn a_feed_takes_no_item_of_another_map(s: Setup) {
    let (pool, (mut first, ones), (second, twos)) = (s.pool(1), items(&s), items(&s));
    first.truncate(LEAD + 1);
    let ones = &ones[..=LEAD];
    let blockers = Blockers::of(&s, &pool, 1).await;
    let (sender, pulled) = std::sync::mpsc::channel();
    let (control, go_on, done) = (pool.clone(), Gate::after(1), Gate::after(1));
    let (fed, resumed) = (go_on.opened(), done.opened());
    let pull_second = move || {
        let input = after(LEAD, second, move || {
            go_on.signal();
            block_on(resumed);
        });
        sender
            .send(thread("rival", control.map(input, 8).collect()))
            .unwrap();
        block_on(fed);
        blockers.0.iter().for_each(Held::release);
    };
    let input = after(LEAD, first, pull_second).chain(after(0, Vec::new(), move || done.signal()));
    assert_yields(pool.map(input, 8), ones).await;
    let outputs = pulled.try_recv().expect("the input has ended").join();
    assert_eq!(outputs, twos, "P1, P5: the other map's outputs");
    sometimes(
        "both maps feed",
        times_any_reached(FED) > times_reached(FED),
    );
    assert_started_in_order(
        &s,
        &[&ones[..LEAD], &twos[..LEAD], &ones[LEAD..], &twos[LEAD..]].concat(),
    );
    pool.finish().await;
}

async fn a_feed_counts_in_the_figures(s: Setup) {
    let (pool, items) = (s.pool(1), items(&s));
    let (control, count) = (pool.clone(), items.0.len());
    let stats = beside(&s, &pool, items, async move { control.stats() }).await;
    // One task has held the worker.
    let counted = stats.completed as usize + stats.running + stats.queued - 1;
    let is_possible = (LEAD..=count).contains(&counted) && stats.running <= 1;
    assert!(
        is_possible,
        "P2: at least {LEAD} items were accepted, but {stats:?}"
    );
    pool.finish().await;
}

/// Once the item that has the slot has ended, nothing runs until the pool resumes.
async fn a_feed_obeys_a_pause(s: Setup) {
    let (pool, items) = (s.pool(1), items(&s));
    let control = pool.clone();
    beside(&s, &pool, items, async move {
        control.pause();
        let [before, after] = [(); 2].map(|()| control.stats());
        let started = |stats: &pool_sync::Stats| stats.completed + stats.running as u64;
        assert_eq!(
            started(&before),
            started(&after),
            "P2: an item started during a pause"
        );
        sometimes("a pause holds items back", after.queued != 0);
        control.resume();
    })
    .await;
    pool.finish().await;
}

/// One worker's search opens the inbox, so that the other finds a fed item next when its own ends.
async fn a_feed_that_begins_in_a_pause_waits(s: Setup) {
    count_turns();
    lower_thresholds();
    let (pool, started, resumed) = (s.pool(2), Gate::after(2), Tally::default());
    let gates = [(); 2].map(|()| (Gate::after(1), Gate::after(1)));
    let mut tasks = Vec::new();
    for (released, ended) in gates.clone() {
        let started = started.clone();
        tasks.push(s.task().doing(async move {
            started.signal();
            released.opened().await;
            ended.signal();
        }));
    }
    let [end_first, end_second] = gates.map(|(released, ended)| {
        move || {
            released.signal();
            block_on(ended.opened());
        }
    });
    let has_resumed = resumed.clone();
    tasks.push(s.task().doing(async move {
        assert!(has_resumed.get() == 1, "P2: an item started during a pause");
    }));
    let control = pool.clone();
    let input = after(2, tasks, move || {
        block_on(started.opened());
        control.pause();
        end_first();
    });
    let control = pool.clone();
    let input = input.chain(after(0, Vec::new(), move || {
        end_second();
        resumed.bump();
        control.resume();
        checker::settle();
    }));
    assert_yields(pool.map(input, 8), &[1, 2, 3]).await;
    sometimes(FED, false);
    pool.finish().await;
}

async fn shutdown_now_does_not_shorten_a_feed(s: Setup) {
    let (pool, items) = (s.pool(1), items(&s));
    let control = pool.clone();
    let handed_back = beside(
        &s,
        &pool,
        items,
        async move { control.shutdown_now().len() },
    )
    .await;
    assert_eq!(handed_back, 0, "P1: an item of a map was handed back");
    let stats = pool.finish().await;
    sometimes(
        "a fed item is shed",
        stats.cancelled >= 2 && stats.rejected == 0,
    );
    sometimes("an item is refused", stats.rejected != 0);
}

/// The fed item fills the queue, so the next is accepted only when the first has left it.
async fn a_feed_holds_no_more_than_the_capacity(s: Setup) {
    let (pool, (tasks, numbers)) = (s.bounded_pool(1, LEAD), items(&s));
    let (blockers, control) = (Blockers::of(&s, &pool, 1).await, pool.clone());
    let check = after(0, Vec::new(), move || {
        let queued = control.stats().queued;
        assert!(queued <= LEAD, "P2: the queue is over its capacity");
    });
    let input = blockers.until_fed(tasks, || ()).chain(check);
    assert_yields(pool.map(input, 8), &numbers).await;
    assert_started_in_order(&s, &numbers);
    sometimes("an item finds the feed full", times_reached(FED) == 1);
    sometimes("the feed is given more room", times_reached(FED) == 2);
    let refused = pool.finish().await.rejected;
    assert_eq!(refused, 0, "P2: an item was refused instead of waiting");
}

async fn a_feed_goes_on_after_a_panic(s: Setup) {
    let (pool, (mut tasks, numbers)) = (s.pool(1), items(&s));
    let panicking = tasks.remove(LEAD - 1).doing(async {
        note_start(LEAD - 1);
        crate::kit::intended_panic();
    });
    tasks.insert(LEAD - 1, panicking);
    let blockers = Blockers::of(&s, &pool, 1).await;
    let mut map = feeding(&pool, blockers, tasks, || ());
    for number in numbers {
        let output = catch_unwind(AssertUnwindSafe(|| block_on(map.next())));
        let expected = (number != LEAD).then_some(Some(number));
        assert_eq!(
            output.ok(),
            expected,
            "P9: a panic resumes in its item's turn"
        );
    }
    drop(map);
    sometimes(STRAIGHT, false);
    assert_eq!(
        pool.finish().await.panicked,
        1,
        "P9: the panic was not counted"
    );
}

/// The function, the items and the outputs have destructors, which check that no lock is held.
async fn a_map_dropped_as_it_feeds_drops_everything_unlocked(s: Setup) {
    const DROPPED: &str = "a map's function is dropped";
    let (pool, (tasks, _)) = (s.pool(1), items(&s));
    let probes = Vec::from_iter(tasks.iter().map(Task::probe));
    let blockers = Blockers::of(&s, &pool, 1).await;
    let capture = OnDrop::new(|| reach(DROPPED));
    let function = move |task: Task| {
        let _held = &capture;
        task.run();
        OnDrop::new(|| ())
    };
    // The worker's race with the drop is the one that matters, so it waits for the whole input.
    let input = after(probes.len(), tasks, move || {
        switch_after_unlocks();
        blockers.0.iter().for_each(Held::release);
    });
    let input = input.map(|task| pool.offer(task));
    pool.threads().map(input, function).window(8).next();
    sometimes(
        "the consumer drops the function",
        times_reached(DROPPED) == 1,
    );
    sometimes(
        "a worker drops the function",
        times_any_reached(DROPPED) == 0,
    );
    sometimes(STRAIGHT, false);
    pool.finish().await;
    assert_eq!(
        times_any_reached(DROPPED),
        1,
        "P1: the function outlived the pool's workers"
    );
    let ran = probes.iter().filter(|probe| probe.ran()).count();
    sometimes("a fed item is dropped unrun", ran < probes.len());
}

/// A forgotten map leaves its feed with the pool, which must let go of it for the scope to end.
async fn a_scope_outlasts_a_feed(s: Setup) {
    let (pool, data) = (s.pool(s.size(1, 2)), Borrowed::several(s.size(LEAD + 1, 6)));
    let blockers = Blockers::of(&s, &pool, s.size(1, 2)).await;
    let (forgets, consumes) = if coin() {
        (true, false)
    } else {
        (false, coin())
    };
    pool.threads().scope(|scope| {
        let tasks = data.iter().map(|borrowed| borrowed.task(&pool)).collect();
        let input = blockers.until_fed(tasks, || ());
        let mut map = scope.map(input, |task| drop(task())).window(8);
        let wanted = if consumes { data.len() } else { 1 };
        assert_eq!(
            map.by_ref().take(wanted).count(),
            wanted,
            "P1: the map was cut short"
        );
        if forgets {
            checker::allow_leaks();
            std::mem::forget(map);
        }
    });
    if forgets || consumes {
        Borrowed::assert_returned(&data);
    }
    Borrowed::assert_dropped(&data);
    pool.finish().await;
}

/// The map's jobs have ended and the map is forgotten, so only the feed keeps the scope from ending.
async fn a_scope_waits_for_a_feed_that_no_job_precedes(s: Setup) {
    checker::allow_leaks();
    let (pool, data) = (s.pool(1), Borrowed::several(s.size(LEAD, 5)));
    pool.threads().scope(|scope| {
        let tasks = data.iter().map(|borrowed| borrowed.task(&pool)).collect();
        let mut blockers = None;
        let input = after(LEAD - 1, tasks, || {
            blockers = Some(block_on(Blockers::of(&s, &pool, 1)));
            // Opens the inbox.
            block_on(pool.admit(s.task()));
        });
        // The thresholds are lowered only after the map has judged whether it is wide enough to feed.
        let mut map = scope.map(input, |task| drop(task())).window(64);
        map.next();
        std::mem::forget(map);
        blockers.expect("the input has ended").0[0].release();
    });
    Borrowed::assert_returned(&data);
    pool.finish().await;
}

/// In a pool of two, the other worker comes free and competes with the host for the items.
async fn a_feed_gives_up_its_items_as_guests(s: Setup) {
    let others = usize::from(coin());
    let (pool, tasks) = (s.pool(1 + others), s.tasks(s.size(LEAD, 6)));
    let numbers = Vec::from_iter(1..=tasks.len());
    let (blockers, own) = (Blockers::of(&s, &pool, others).await, pool.clone());
    let host = s.task().doing(async move {
        assert_yields(feeding(&own, blockers, tasks, || ()), &numbers).await;
        sometimes(
            "a pool of one is fed by its task",
            others == 0 && times_reached(FED) != 0,
        );
        sometimes(
            "a pool of two is fed by its task",
            others == 1 && times_reached(FED) != 0,
        );
    });
    pool.spawn(host).await.unwrap().completes().await;
    pool.finish().await;
}

/// A state is ordinary memory, so passing it between workers without order is a data race.
async fn a_feed_needs_no_more_states_than_workers(s: Setup) {
    let limit = 1 + usize::from(coin());
    let (pool, (tasks, numbers), made) = (s.pool(limit), items(&s), Tally::default());
    let (blockers, states) = (Blockers::of(&s, &pool, limit).await, made.clone());
    let init = move || {
        assert_unlocked("the `init` of a map");
        assert!(
            states.bump() <= limit,
            "P2: more states than concurrent calls"
        );
        (Plain::new(), OnDrop::new(|| ()))
    };
    let input = blockers
        .until_fed(tasks, || ())
        .map(|task| pool.offer(task));
    let map = pool.threads().map_init(input, init, |(uses, _), task| {
        uses.bump();
        task.run()
    });
    let outputs = Vec::from_iter(map.window(8));
    assert_eq!(outputs, numbers, "P5: outputs out of order");
    sometimes(STRAIGHT, false);
    sometimes("two states are in use", made.get() == 2);
    pool.finish().await;
}

/// The last item before the panic is fed in a run, which the map has yet to count as its members.
async fn a_feed_keeps_its_items_when_its_input_panics(s: Setup) {
    let (pool, (tasks, mut numbers), last) = (s.pool(1), items(&s), s.task());
    let (count, probes) = (tasks.len(), Vec::from_iter(tasks.iter().map(Task::probe)));
    numbers.push(last.probe().number);
    let (mut blockers, goes_on) = (Blockers::of(&s, &pool, 1).await, coin());
    let blocker = Blockers(blockers.0.drain(..usize::from(goes_on)).collect());
    let input = blocker.until_fed(tasks, || ());
    let input = input.chain(after(0, Vec::new(), crate::kit::intended_panic));
    let mut map = pool.map(input.chain([last]), count + 2);
    let first = catch_unwind(AssertUnwindSafe(|| block_on(map.next())));
    assert!(first.is_err(), "P9: the input's panic was swallowed");
    sometimes(
        "the input panics in a run",
        times_reached(FED) == count + 1 - LEAD,
    );
    if goes_on {
        assert_yields(map, &numbers).await;
    } else {
        drop(map);
        let ran = probes.iter().any(|probe| probe.ran());
        assert!(!ran, "P12: a queued item ran after its map's drop");
        blockers.0[0].release();
    }
    pool.finish().await;
}

/// An item for each of `limit` slots, which signals `started` and then meets at `gate`.
fn first_items(s: &Setup, limit: usize, started: &Gate, gate: &Gate) -> Vec<Task> {
    let tasks = (0..limit).map(|_| {
        let (started, meeting) = (started.clone(), gate.meet());
        s.task().doing(async move {
            started.signal();
            meeting.await;
        })
    });
    tasks.collect()
}

/// The searcher finds every slot taken and a feed behind. In a pool of two it then calls another
/// worker with the inbox open, and either waits for that one's item or may take it itself.
async fn a_feed_lasts_through_a_search(s: Setup) {
    let limit = 1 + usize::from(coin());
    let meeting = if limit == 2 && coin() { 2 } else { 1 };
    let (pool, started) = (searching(&s, limit).await, Gate::after(1));
    lower_thresholds();
    let mut tasks = first_items(&s, limit, &started, &Gate::after(meeting));
    tasks.extend(s.tasks(s.size(2, 4)));
    let numbers = Vec::from_iter(tasks.iter().map(|task| task.probe().number));
    let (setup, early, last) = (s.clone(), Tally::default(), tasks.split_off(limit + 2));
    let was_early = early.clone();
    let input = after(limit + 1, tasks, move || {
        // One task has made the worker.
        if times_reached(FED) == 1 && setup.started().len() == 1 {
            early.bump();
        }
        block_on(started.opened());
    });
    let input = input.chain(after(0, last, move || {
        let lasts = was_early.get() == 1 && times_reached(FED) == 2;
        sometimes("a feed outlasts a search", lasts && limit == 1);
        sometimes(
            "a feed outlasts a call to another worker",
            lasts && limit == 2,
        );
        if limit == 2 {
            checker::settle();
        }
    }));
    assert_yields(pool.map(input, 8), &numbers).await;
    if limit == 1 {
        assert_started_in_order(&s, &numbers);
    }
    pool.finish().await;
}

/// The call comes before or after the searcher takes the first item, and governs the fed ones.
async fn a_searcher_beside_a_feed_obeys_a_pause_a_limit_or_a_close(s: Setup) {
    let (pauses, lowers) = if coin() {
        (true, false)
    } else {
        (false, coin())
    };
    let limit = 1 + usize::from(lowers);
    let pool = searching(&s, limit).await;
    let (started, released) = (Gate::after(1), Gate::after(limit + 1));
    lower_thresholds();
    let mut tasks = first_items(&s, limit, &started, &released);
    let (gauge, later) = (Gauge::up_to(if lowers { 1 } else { 2 }), s.size(2, 4));
    tasks.extend((0..=later).map(|_| s.task().doing(gauge.pass())));
    let numbers = Vec::from_iter(tasks.iter().map(|task| task.probe().number));
    let (control, setup) = (pool.clone(), s.clone());
    let input = after(limit + later, tasks, move || {
        let (is_fed, is_running) = (times_reached(FED) == later, setup.started().len() > 1);
        sometimes(
            "the call finds a feed and a searcher",
            is_fed && !is_running,
        );
        sometimes(
            "the call finds a feed after the search",
            is_fed && is_running,
        );
        match (pauses, lowers) {
            (true, _) => control.pause(),
            (_, true) => control.set_max_workers(1),
            _ => control.close(),
        }
        released.signal();
        if pauses {
            block_on(started.opened());
            let queued = control.stats().queued;
            assert_eq!(queued, later, "P2: an item started during a pause");
            control.resume();
        }
    });
    assert_yields(pool.map(input, 8), &numbers).await;
    let (refused, closes) = (pool.finish().await.rejected, !pauses && !lowers);
    assert_eq!(
        refused,
        u64::from(closes),
        "P6: only the item after a close is refused"
    );
}
