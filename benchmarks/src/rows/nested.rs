//! Tasks that spawn tasks, as a balanced binary tree.

use std::cell::LazyCell;

use pool_sync::{Handle, Scope};

use super::{BASE, goal_sizes};
use crate::pools::{OURS, Pool, every_pool};
use crate::row::{Contender, Row, per_task, time};
use crate::tally::{self, tick};

type Ours = pool_sync::Pool;
type Rayon = rayon::ThreadPool;

/// Counts the root of a tree of `nodes` tasks, and gives the sizes of its subtrees.
fn visit(nodes: u64) -> impl Iterator<Item = u64> {
    tick();
    [nodes / 2, (nodes - 1) / 2].into_iter().filter(|&n| n > 0)
}

fn time_tree(nodes: u64, grow: impl FnOnce()) -> f64 {
    let expected = tally::expect(nodes);
    let time = time(|| {
        grow();
        expected.wait();
    });
    per_task(time, nodes)
}

fn grow<P: Pool>(pool: &'static P, nodes: u64) {
    pool.submit(move || visit(nodes).for_each(|n| grow(pool, n)));
}

/// Tasks reach the pool as they would a `static` one, with no count of references to fight over.
/// It can then never be dropped, so one pool serves all rounds.
fn with_static_pool<P: Pool>(workers: usize) -> Contender {
    let pool = LazyCell::new(move || &*Box::leak(Box::new(P::with_workers(workers))));
    let run = |&pool: &&'static P, nodes| time_tree(nodes, || grow(pool, nodes));
    Contender::new(P::NAME, move || *pool, run)
}

fn with_fresh_pool<P: Pool>(name: &'static str, workers: usize, grow: fn(&P, u64)) -> Contender {
    let run = move |pool: &P, nodes| time_tree(nodes, || grow(pool, nodes));
    Contender::new(name, move || P::with_workers(workers), run)
}

fn grow_with_handles(handle: &Handle, nodes: u64) {
    let own = handle.clone();
    let task = move || visit(nodes).for_each(|n| grow_with_handles(&own, n));
    handle.execute(task).unwrap();
}

fn grow_in_scope<'scope>(scope: &'scope Scope<'scope, '_>, nodes: u64) {
    scope.execute(move || visit(nodes).for_each(|n| grow_in_scope(scope, n)));
}

fn grow_in_rayon_scope(scope: &rayon::Scope<'_>, nodes: u64) {
    scope.spawn(move |scope| visit(nodes).for_each(|n| grow_in_rayon_scope(scope, n)));
}

/// Forks one subtree, does the other itself, and joins.
fn fork_join(handle: &Handle, nodes: u64) {
    let mut subtrees = visit(nodes);
    let Some(forked) = subtrees.next() else {
        return;
    };
    let own = handle.clone();
    let forked = handle.spawn(move || fork_join(&own, forked)).unwrap();
    subtrees.for_each(|n| fork_join(handle, n));
    forked.join().unwrap();
}

fn rayon_fork_join(nodes: u64) {
    let mut subtrees = visit(nodes);
    let Some(forked) = subtrees.next() else {
        return;
    };
    rayon::join(
        || subtrees.for_each(rayon_fork_join),
        || rayon_fork_join(forked),
    );
}

pub fn add(rows: &mut Vec<Row>) {
    rows.extend(goal_sizes().map(|w| {
        let contenders = every_pool!(with_static_pool::<P>(w));
        Row::new(format!("nested/tree/{w}w"), contenders).ratio(1.0)
    }));
    let pair = |name: &str, ours, peer, rayon| {
        let ours = with_fresh_pool::<Ours>(OURS, BASE, ours);
        let rayon = with_fresh_pool::<Rayon>(peer, BASE, rayon);
        Row::new(format!("nested/{name}/{BASE}w"), [ours, rayon])
    };
    let in_scope = pair(
        "in_scope",
        |pool, nodes| pool.scope(|s| grow_in_scope(s, nodes)),
        "rayon scope",
        |pool, nodes| pool.scope(|s| grow_in_rayon_scope(s, nodes)),
    );
    rows.push(in_scope.ratio(1.0));
    let cloning = with_fresh_pool(OURS, BASE, |pool: &Ours, nodes| {
        grow_with_handles(&pool.handle(), nodes);
    });
    let contenders = [cloning, with_static_pool::<Rayon>(BASE)];
    rows.push(Row::new(format!("nested/cloning/{BASE}w"), contenders));
    rows.push(pair(
        "fork_join",
        |pool, nodes| {
            let handle = pool.handle();
            pool.submit(move || fork_join(&handle, nodes));
        },
        "rayon join",
        |pool, nodes| pool.spawn(move || rayon_fork_join(nodes)),
    ));
}
