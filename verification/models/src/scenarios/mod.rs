//! The scenarios. Each file begins with a table of its own: the promises that a scenario checks,
//! the runtimes that it runs on, and loom's preemption bound for each.
//!
//! Beside a scenario's own assertions, every execution checks that no thread is left blocked, that
//! no task is run or dropped twice, that no user code runs under a lock, and that nothing leaks.

use crate::kit::{Boxed, Runtime, Setup};

/// Lists a file's scenarios, as `name [promises] runtime: bound, ..;`.
macro_rules! scenarios {
    ($($name:ident [$($promise:ident)+] $($runtime:ident: $bound:tt),+;)*) => {
        pub(super) fn all() -> Vec<super::Scenario> {
            let mut all = Vec::new();
            $(
                let promises = [$(stringify!($promise)),+].join(",");
                $(all.push(super::Scenario {
                    name: format!("{}::{}", stringify!($runtime).to_lowercase(), stringify!($name)),
                    promises: promises.clone(),
                    runtime: crate::kit::Runtime::$runtime,
                    preemptions: scenarios!(@bound $bound),
                    one_in: 1,
                    body: |setup| Box::pin($name(setup)),
                });)+
            )*
            all
        }
    };
    (@bound unbounded) => { None };
    (@bound $preemptions:literal) => { Some($preemptions) };
}

mod arena;
mod batches;
mod calling;
mod cancelling;
mod failed_starts;
mod feed;
mod hoarding;
mod inbox;
mod limit;
mod maps;
mod mixes;
mod nesting;
mod order;
mod panics;
mod reentry;
mod results;
mod scopes;
mod search;
mod shelf;
mod shutdown;
mod standby;
mod standby_async;
mod time_limits;
mod waking;

pub struct Scenario {
    pub name: String,
    pub promises: String,
    pub runtime: Runtime,
    pub preemptions: Option<usize>,
    /// It gets one in this many of shuttle's schedules. A scenario needs fewer if it begins at the
    /// race that it is about, and fewer still if it is short.
    pub one_in: usize,
    pub body: fn(Setup) -> Boxed<()>,
}

pub fn all() -> impl Iterator<Item = Scenario> {
    let files = [
        waking::all,
        limit::all,
        order::all,
        results::all,
        shutdown::all,
        cancelling::all,
        time_limits::all,
        panics::all,
        failed_starts::all,
        nesting::all,
        reentry::all,
        batches::all,
        maps::all,
        scopes::all,
        inbox::all,
        standby::all,
        arena::all,
        mixes::all,
    ];
    let share = |one_in, file: Vec<Scenario>| {
        file.into_iter()
            .map(move |scenario| Scenario { one_in, ..scenario })
    };
    let narrow = share(2, search::all()).chain(share(2, feed::all()));
    let short = [shelf::all, calling::all, standby_async::all, hoarding::all];
    let narrow = narrow.chain(short.into_iter().flat_map(move |file| share(5, file())));
    files.into_iter().flat_map(|file| file()).chain(narrow)
}
