//! Tasks whose results come back through handles.

use std::cell::RefCell;

use futures_lite::future::block_on;
use tokio::runtime::Runtime;

use super::{BASE, answering, batches, goal_sizes};
use crate::pools::{Channel, OURS, Pool};
use crate::row::{Contender, Row};
use crate::tasks::answer;

/// Handles that are held at once in `join/many`.
pub const MANY: u64 = 1_000;

/// A pool's size, and how many tasks are spawned before any is joined.
#[derive(Clone, Copy)]
struct Shape {
    workers: usize,
    at_once: u64,
}

fn joining<P: 'static, H: 'static>(
    name: &'static str,
    at_once: u64,
    build: impl Fn() -> P + 'static,
    spawn: impl Fn(&P, u64) -> H + Copy + 'static,
    join: impl Fn(&P, H) -> u64 + Copy + 'static,
) -> Contender {
    Contender::new(name, build, move |pool, tasks| {
        let mut handles = Vec::with_capacity(at_once as usize);
        let sums = batches(tasks, at_once).map(|batch| {
            handles.extend(batch.map(|input| spawn(pool, input)));
            handles.drain(..).map(|h| join(pool, h)).sum::<u64>()
        });
        answering(tasks, || sums.sum())
    })
}

impl Shape {
    fn with_handles<P: Pool, H: 'static>(
        self,
        spawn: impl Fn(&P, u64) -> H + Copy + 'static,
        join: impl Fn(H) -> u64 + Copy + 'static,
    ) -> Contender {
        let build = move || P::with_workers(self.workers);
        joining(P::NAME, self.at_once, build, spawn, move |_, h| join(h))
    }

    /// A oneshot channel for each task: the cheapest handle for a pool that has none.
    fn with_oneshots<P: Pool>(self) -> Contender {
        let spawn = |pool: &P, input| {
            let (sender, receiver) = oneshot::channel();
            pool.submit(move || sender.send(answer(input)).unwrap());
            receiver
        };
        self.with_handles(spawn, |receiver| receiver.recv().unwrap())
    }

    /// One channel for all results. It allocates nothing and spins before it sleeps, which makes
    /// it the fastest form wherever results need not be matched to their tasks.
    fn with_one_channel<P: Pool>(self) -> Contender {
        let Self { workers, at_once } = self;
        let channel = move || crossbeam_channel::bounded(at_once as usize);
        joining(
            P::NAME,
            at_once,
            move || (P::with_workers(workers), channel()),
            |(pool, (sender, _)), input| {
                let sender = sender.clone();
                pool.submit(move || sender.send(answer(input)).unwrap());
            },
            |(_, (_, receiver)), ()| receiver.recv().unwrap(),
        )
    }

    /// The peers whose handles are futures.
    fn awaitable_peers(self) -> [Contender; 2] {
        [
            self.with_handles(
                |pool: &threadfin::ThreadPool, input| pool.execute(move || answer(input)),
                threadfin::Task::join,
            ),
            self.with_handles(
                |pool: &Runtime, input| pool.spawn_blocking(move || answer(input)),
                |handle| block_on(handle).unwrap(),
            ),
        ]
    }

    fn peers_in_any_order(self) -> Vec<Contender> {
        let mut peers = vec![
            self.with_one_channel::<Channel>(),
            self.with_one_channel::<rayon::ThreadPool>(),
            self.with_one_channel::<rusty_pool::ThreadPool>(),
            self.with_one_channel::<threadpool::ThreadPool>(),
        ];
        peers.extend(self.awaitable_peers());
        peers
    }

    fn peers(self) -> Vec<Contender> {
        if self.at_once == 1 {
            return self.peers_in_any_order();
        }
        let mut peers = vec![
            self.with_oneshots::<Channel>(),
            self.with_oneshots::<rayon::ThreadPool>(),
            self.with_oneshots::<rusty_pool::ThreadPool>(),
            joining(
                "rusty_pool evaluate",
                self.at_once,
                move || rusty_pool::ThreadPool::with_workers(self.workers),
                |pool, input| pool.evaluate(move || answer(input)),
                |_, handle| handle.await_complete(),
            ),
            self.with_oneshots::<threadpool::ThreadPool>(),
        ];
        peers.extend(self.awaitable_peers());
        peers
    }

    fn ours(
        self,
        spawn: impl Fn(&pool_sync::Pool, u64) -> pool_sync::JoinHandle<u64> + Copy + 'static,
    ) -> Contender {
        self.with_handles(spawn, |handle| handle.join().unwrap())
    }

    fn row(self, name: &str, ours: Contender, peers: impl IntoIterator<Item = Contender>) -> Row {
        let name = format!("{name}/{}w", self.workers);
        Row::new(name, [ours].into_iter().chain(peers)).ratio(2.0)
    }
}

fn spawning(name: &str, shape: Shape) -> Row {
    let ours = shape.ours(|pool, input| pool.spawn(move || answer(input)).unwrap());
    shape.row(name, ours, shape.peers())
}

/// Everyone in `join/many` at the base size.
pub fn many_handles() -> Vec<Contender> {
    spawning("join/many", many(BASE)).contenders
}

fn one(workers: usize) -> Shape {
    Shape {
        workers,
        at_once: 1,
    }
}

fn many(workers: usize) -> Shape {
    Shape {
        workers,
        at_once: MANY,
    }
}

pub fn add(rows: &mut Vec<Row>) {
    rows.extend(goal_sizes().map(|w| spawning("join/one", one(w))));
    rows.extend(goal_sizes().map(|w| spawning("join/many", many(w))));

    let (one, many) = (one(BASE), many(BASE));
    let ours = many.ours(|pool, input| pool.try_spawn(move || answer(input)).unwrap());
    rows.push(many.row("via/try_spawn", ours, many.peers()));

    let ours = one.ours(|pool, input| pool.try_start(move || answer(input)).unwrap());
    rows.push(one.row("via/try_start", ours, one.peers()));

    let ours = one.with_handles(
        |pool: &pool_sync::Pool, input| pool.run(move || answer(input)),
        |future| block_on(future).unwrap(),
    );
    rows.push(one.row("via/run", ours, one.awaitable_peers()));

    let build = || {
        let pool = pool_sync::Pool::new(BASE);
        (RefCell::new(pool.group()), pool)
    };
    let ours = joining(
        OURS,
        MANY,
        build,
        |(group, _), input| group.borrow_mut().spawn(move || answer(input)).unwrap(),
        |(group, _), _| group.borrow_mut().join_next().unwrap().unwrap(),
    );
    rows.push(many.row("via/group", ours, many.peers_in_any_order()));
}
