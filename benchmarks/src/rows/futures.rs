//! pool-async beside the usual ways of limiting futures on tokio.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::{FutureExt, Stream, StreamExt, stream};
use pool_async::Threads;
use tokio::runtime::Handle;
use tokio::task::JoinSet;

use super::joins::MANY;
use super::runtime::{
    Job, Pool, Setting, acquire_then_spawn, execute_each, ring, semaphore, spawn_then_acquire,
};
use super::{BASE, batches, goal_sizes};
use crate::pools::OURS;
use crate::row::{Contender, Row, Size};
use crate::tally::{Bell, tick};
use crate::tasks::{Make, Work, answer, check_answers, ready};

const LIMIT: usize = 64;
const USUAL: Setting = Setting {
    threads: BASE,
    limit: LIMIT,
};

fn row(
    name: &str,
    at: Setting,
    ours: Contender,
    peers: impl IntoIterator<Item = Contender>,
) -> Row {
    let name = format!("async/{name}/{}l/{}t", at.limit, at.threads);
    Row::new(name, [ours].into_iter().chain(peers))
}

fn flood<F: Job>(name: &str, at: Setting, make: impl Make<F>) -> Row {
    let ours = at.ours(move |pool, tasks, bell| execute_each(pool, make, tasks, bell));
    row(name, at, ours, at.peers(make))
}

/// Everyone in the base case for futures.
pub fn ready_futures() -> Vec<Contender> {
    flood("ready", USUAL, ready::<8>).contenders
}

fn goal_settings() -> [Setting; 2] {
    goal_sizes().map(|threads| Setting { threads, ..USUAL })
}

pub fn add(rows: &mut Vec<Row>) {
    add_floods(rows);
    add_ways_in(rows);
    add_joins(rows);
    add_maps(rows);
}

fn add_floods(rows: &mut Vec<Row>) {
    let self_waking = || async {
        futures_lite::future::yield_now().await;
        tick();
    };
    // tokio's own yield takes another path: it puts the wake-up off until the queue is empty.
    let deferring = || async {
        tokio::task::yield_now().await;
        tick();
    };
    let sleeping = || async {
        tokio::time::sleep(Duration::from_millis(1)).await;
        tick();
    };
    let computing = || async { Work::Compute(20).task()() };

    let [narrow, wide] = [8, 4_096].map(|limit| Setting { limit, ..USUAL });
    let [usual, crowded] = goal_settings();
    let settings = [narrow, usual, wide, crowded];
    rows.extend(settings.map(|at| flood("ready", at, ready::<8>).ratio(2.0)));
    rows.extend(settings.map(|at| flood("yield", at, self_waking).ratio(2.0)));
    rows.push(flood("tokio_yield", USUAL, deferring).ratio(2.0));
    rows.push(flood("20us", USUAL, computing).ratio(0.95));
    rows.push(flood("asleep", wide, sleeping).sized(Size::Steps(wide.limit as u64)));
    rows.push(flood("0B", USUAL, ready::<0>).ratio(2.0));
    rows.push(flood("24B", USUAL, ready::<24>).ratio(2.0));
    rows.push(flood("100B", USUAL, ready::<100>).ratio(2.0));
    rows.push(flood("256B", USUAL, ready::<256>).ratio(2.0));
    rows.push(flood("4096B", USUAL, ready::<4096>));
}

fn add_ways_in(rows: &mut Vec<Row>) {
    let mut add =
        |name, ours| rows.push(row(name, USUAL, ours, USUAL.peers(ready::<8>)).ratio(2.0));
    let plain = |pool, tasks, bell| execute_each(pool, ready::<8>, tasks, bell);

    let bounded = |tokio: &Handle, limit| {
        let builder = Pool::builder(tokio.clone()).max_workers(limit);
        Arc::new(builder.queue_capacity(limit).build().unwrap())
    };
    add("capacity", USUAL.contender(OURS, bounded, plain));
    let embedded = |_: &Handle, limit| Arc::new(Pool::new(limit, Threads::new(BASE)));
    add("embedded", USUAL.contender(OURS, embedded, plain));

    let through_a_handle = |pool: Arc<Pool>, tasks, bell| async move {
        let handle = pool.handle();
        for _ in 0..tasks {
            handle.execute(ready::<8>()).await.unwrap();
        }
        pool.execute(ring(bell)).await.unwrap();
    };
    add("handle", USUAL.ours(through_a_handle));
    let without_waiting = |pool: Arc<Pool>, tasks, bell| async move {
        for _ in 0..tasks {
            pool.try_execute(ready::<8>()).unwrap();
        }
        pool.execute(ring(bell)).await.unwrap();
    };
    add("try_execute", USUAL.ours(without_waiting));
    let with_labels = |pool: Arc<Pool>, tasks, bell| async move {
        for _ in 0..tasks {
            pool.task()
                .label("ready")
                .execute(ready::<8>())
                .await
                .unwrap();
        }
        pool.execute(ring(bell)).await.unwrap();
    };
    add("builder", USUAL.ours(with_labels));
    let in_batches = |pool: Arc<Pool>, tasks, bell| async move {
        for batch in batches(tasks, MANY) {
            let futures = std::iter::repeat_with(ready::<8>).take(batch.count());
            pool.execute_all(futures).await.unwrap();
        }
        pool.execute(ring(bell)).await.unwrap();
    };
    add("batch", USUAL.ours(in_batches));
}

async fn answer_later(input: u64) -> u64 {
    answer(input)
}

/// Spawns `at_once` futures, awaits their handles, and repeats.
async fn join_in_batches<S, H, E>(spawn: impl Fn(u64) -> S, at_once: u64, tasks: u64, bell: Bell)
where
    S: Future<Output = H>,
    H: Future<Output = Result<u64, E>>,
    E: std::fmt::Debug,
{
    let mut handles = Vec::with_capacity(at_once as usize);
    let mut sum = 0;
    for batch in batches(tasks, at_once) {
        for input in batch {
            handles.push(spawn(input).await);
        }
        for handle in handles.drain(..) {
            sum += handle.await.unwrap();
        }
    }
    check_answers(sum, tasks);
    bell.ring();
}

fn peers_with_handles(at_once: u64) -> [Contender; 2] {
    let permits = |_: &Handle, limit| semaphore(limit);
    [
        USUAL.contender("Semaphore + spawn", permits, move |permits, tasks, bell| {
            let spawn = move |input| acquire_then_spawn(permits, move || answer_later(input));
            join_in_batches(spawn, at_once, tasks, bell)
        }),
        USUAL.contender("spawn + Semaphore", permits, move |permits, tasks, bell| {
            let spawn = move |input| {
                std::future::ready(spawn_then_acquire(permits, move || answer_later(input)))
            };
            join_in_batches(spawn, at_once, tasks, bell)
        }),
    ]
}

fn add_joins(rows: &mut Vec<Row>) {
    for (name, at_once) in [("spawn_one", 1), ("spawn_many", MANY)] {
        let ours = USUAL.ours(move |pool, tasks, bell| async move {
            let pool = &pool;
            let spawn = |input| pool.spawn(answer_later(input)).map(Result::unwrap);
            join_in_batches(spawn, at_once, tasks, bell).await;
        });
        rows.push(row(name, USUAL, ours, peers_with_handles(at_once)));
    }

    let ours = USUAL.ours(|pool, tasks, bell| {
        let run = move |input| std::future::ready(pool.run(answer_later(input)));
        join_in_batches(run, 1, tasks, bell)
    });
    rows.push(row("run", USUAL, ours, peers_with_handles(1)));

    let ours = USUAL.ours(|pool, tasks, bell| async move {
        let mut group = pool.group();
        for batch in batches(tasks, LIMIT as u64) {
            for _ in batch {
                group.spawn(ready::<8>()).await.unwrap();
            }
            while let Some(result) = group.join_next().await {
                result.unwrap();
            }
        }
        bell.ring();
    });
    let join_set = USUAL.peer("JoinSet", |limit, tasks, bell| async move {
        let mut set = JoinSet::new();
        for batch in batches(tasks, limit as u64) {
            batch.for_each(|_| drop(set.spawn(ready::<8>())));
            while let Some(result) = set.join_next().await {
                result.unwrap();
            }
        }
        bell.ring();
    });
    rows.push(row("group", USUAL, ours, [join_set]));
}

async fn consume(answers: impl Stream<Item = u64>, tasks: u64, bell: Bell) {
    let sum = answers.fold(0, |sum, answer| std::future::ready(sum + answer));
    check_answers(sum.await, tasks);
    bell.ring();
}

/// The window is the limit, for ours as for `buffered`.
fn add_maps(rows: &mut Vec<Row>) {
    let spawned = |tasks| stream::iter(0..tasks).map(|input| tokio::spawn(answer_later(input)));
    let buffered = move |at: Setting| {
        at.peer("buffered", move |limit, tasks, bell| {
            consume(
                spawned(tasks).buffered(limit).map(Result::unwrap),
                tasks,
                bell,
            )
        })
    };
    rows.extend(goal_settings().map(|at| {
        let ours = at.ours(|pool, tasks, bell| {
            let answers = pool.map(stream::iter(0..tasks), answer_later);
            consume(answers.window(LIMIT), tasks, bell)
        });
        row("stream", at, ours, [buffered(at)]).ratio(2.0)
    }));

    let ours = USUAL.ours(|pool, tasks, bell| {
        let answers = pool.map_unordered(stream::iter(0..tasks), answer_later);
        consume(answers.window(LIMIT), tasks, bell)
    });
    let unordered = USUAL.peer("buffer_unordered", move |limit, tasks, bell| {
        consume(
            spawned(tasks).buffer_unordered(limit).map(Result::unwrap),
            tasks,
            bell,
        )
    });
    rows.push(row("stream_any", USUAL, ours, [unordered, buffered(USUAL)]).ratio(2.0));

    fn with_state(_: &mut (), input: u64) -> BoxFuture<'_, u64> {
        Box::pin(answer_later(input))
    }
    let ours = USUAL.ours(|pool, tasks, bell| {
        let answers = pool.map_init(stream::iter(0..tasks), || (), with_state);
        consume(answers.window(LIMIT), tasks, bell)
    });
    rows.push(row("stream_init", USUAL, ours, [buffered(USUAL)]).ratio(2.0));
}
