//! Every piece of user code may call back into the pool, since none runs under its lock (P8).

use std::panic::panic_any;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use pool_sync::{Builder, Handle, Pool};

use crate::support::*;

/// Calls into the pool in ways that take its lock.
#[derive(Clone, Default)]
struct Caller {
    /// Weak, since the pool owns the hooks that own this.
    pool: Arc<OnceLock<Weak<Handle>>>,
    begun: Counter,
    returned: Counter,
}

impl Caller {
    /// Only the first call does anything, as the task that it submits may cause another.
    fn call(&self) {
        if self.begun.bump() == 0 {
            let pool = self.pool.get().and_then(Weak::upgrade).unwrap();
            _ = pool.stats();
            drop(pool.try_spawn(|| ()).map(|task| task.cancel_on_drop()));
            self.returned.bump();
        }
    }

    fn hook(&self) -> impl Fn() + Send + Sync + use<> {
        let caller = self.clone();
        move || caller.call()
    }

    fn value(&self) -> impl Send + Sync + use<> {
        on_drop(self.hook())
    }

    /// A waker that calls the pool when its last clone is dropped.
    fn dropping_waker(&self) -> std::task::Waker {
        let value = self.value();
        waker(move || _ = &value)
    }
}

#[track_caller]
fn assert_reenters(configure: impl FnOnce(Caller) -> Builder, act: impl FnOnce(&Pool, &Caller)) {
    let _watchdog = watchdog();
    let caller = Caller::default();
    let pool = configure(caller.clone()).build().unwrap();
    let handle = Arc::new(pool.handle());
    caller.pool.get_or_init(|| Arc::downgrade(&handle));
    act(&pool, &caller);
    pool.shutdown();
    assert_eq!(caller.returned.get(), 1);
}

/// As [`assert_reenters`], on a paused pool.
#[track_caller]
fn assert_reenters_paused(builder: Builder, act: impl FnOnce(&Pool, &Caller)) {
    assert_reenters(
        |_| builder,
        |pool, caller| {
            pool.pause();
            act(pool, caller);
        },
    );
}

fn run_a_panic(pool: &Pool, _: &Caller) {
    pool.spawn(boom).unwrap().join().unwrap_err();
}

#[test]
fn the_pools_hooks_may_call_it() {
    let brief = || sized(1).keep_alive(Duration::ZERO);
    assert_reenters(
        |pool| brief().on_worker_start(move |_| pool.call()),
        run_a_panic,
    );
    assert_reenters(
        |pool| brief().on_worker_stop(move |_| pool.call()),
        run_a_panic,
    );
    assert_reenters(|pool| brief().on_panic(move |_| pool.call()), run_a_panic);
    assert_reenters(
        |pool| brief().on_task_end(move |_| pool.call()),
        run_a_panic,
    );
}

#[test]
fn the_report_of_a_task_that_never_ran_may_call_it() {
    let removals: [fn(&Pool, pool_sync::JoinHandle<()>); 3] = [
        |_, task| task.cancel(),
        |pool, _| _ = pool.execute(|| ()).unwrap(),
        |pool, _| _ = pool.shutdown_now(),
    ];
    for remove in removals {
        assert_reenters(
            |pool| shedding(1).on_task_end(move |_| pool.call()),
            |pool, _| {
                pool.pause();
                remove(pool, pool.spawn(|| ()).unwrap());
            },
        );
    }
}

#[test]
fn an_interrupt_hook_may_wait_for_its_task_which_calls_the_pool() {
    let interrupts: [fn(&Pool, pool_sync::JoinHandle<()>); 2] =
        [|_, task| task.cancel(), |pool, _| _ = pool.shutdown_now()];
    for interrupt in interrupts {
        assert_reenters(
            |_| sized(1),
            |pool, caller| {
                let gate = Gate::new();
                let (open, handle) = (gate.opener(), pool.handle());
                let builder = pool.task().on_interrupt(move || {
                    open();
                    until(|| handle.stats().completed != 0);
                });
                let task = builder.spawn(gate.then(caller.hook())).unwrap();
                gate.await_arrivals(1);
                interrupt(pool, task);
            },
        );
    }
}

#[test]
fn the_destructor_of_a_task_that_never_ran_may_call_it() {
    assert_reenters_paused(sized(1), |pool, caller| {
        pool.spawn(owning(caller.value())).unwrap().cancel();
    });
    assert_reenters_paused(shedding(1), |pool, caller| {
        pool.execute(owning(caller.value())).unwrap();
        pool.execute(|| ()).unwrap();
    });
    assert_reenters_paused(sized(1), |pool, caller| {
        pool.execute(owning(caller.value())).unwrap();
        pool.shutdown_now();
    });
    assert_reenters_paused(stillborn(), |pool, caller| {
        pool.execute(owning(caller.value())).unwrap();
    });
    assert_reenters_paused(sized(1), |pool, caller| {
        pool.group().spawn(owning(caller.value())).unwrap();
    });
}

#[test]
fn the_destructor_of_an_output_or_a_payload_may_call_it() {
    assert_reenters_paused(sized(1), |pool, caller| {
        let value = caller.value();
        drop(pool.spawn(|| value).unwrap());
    });
    assert_reenters_paused(sized(1), |pool, caller| {
        let value = caller.value();
        pool.execute(|| panic_any(value)).unwrap();
    });
}

#[test]
fn the_destructor_of_an_unused_hook_may_call_it() {
    type Fate = fn(&Pool, &dyn Fn());
    let fates: [Fate; 4] = [
        |_, submit| submit(),
        |pool, submit| (pool.close(), submit()).0,
        |pool, submit| (submit(), pool.shutdown_now()).0,
        |pool, submit| (submit(), pool.execute(|| ())).0,
    ];
    for fate in fates {
        assert_reenters_paused(shedding(1), |pool, caller| {
            let builder = || pool.task().on_interrupt(owning(caller.value()));
            fate(pool, &|| _ = builder().execute(|| ()));
        });
    }
}

#[test]
fn a_waker_may_call_it() {
    assert_reenters_paused(sized(1), |pool, caller| {
        let mut task = pool.spawn(|| ()).unwrap();
        assert!(poll(&mut task, &waker(caller.hook())).is_pending());
        pool.shutdown();
    });
    assert_reenters_paused(sized(1).queue_capacity(0), |pool, caller| {
        let mut future = Box::pin(pool.run(|| ()));
        assert!(poll(&mut future, &waker(caller.hook())).is_pending());
        pool.resume();
    });
}

#[test]
fn the_destructor_of_a_replaced_or_abandoned_waker_may_call_it() {
    for (capacity, polls_again) in [(0, false), (0, true), (1, false), (1, true)] {
        assert_reenters_paused(sized(1).queue_capacity(capacity), |pool, caller| {
            let mut future = Box::pin(pool.run(|| ()));
            assert!(poll(&mut future, &caller.dropping_waker()).is_pending());
            assert!(!polls_again || poll(&mut future, &waker(|| ())).is_pending());
        });
    }
}

#[test]
fn an_input_iterator_may_call_it() {
    assert_reenters_paused(sized(1), |pool, caller| {
        pool.execute_all((0..3).map(|_| (caller.call(), || ()).1))
            .unwrap();
    });
    assert_reenters(
        |_| sized(1),
        |pool, caller| {
            assert_eq!(
                pool.map((0..3).inspect(|_| caller.call()), |n| n).count(),
                3
            )
        },
    );
}

#[test]
fn the_destructor_of_a_maps_leftovers_may_call_it() {
    assert_reenters(
        |_| sized(1),
        |pool, caller| {
            let items = (0..3).map(|number| (number == 2).then(|| caller.value()));
            assert!(pool.map(items, |item| item).window(3).next().is_some());
        },
    );
}

#[test]
fn a_destructor_may_drop_the_pool_by_way_of_another_pool() {
    let _watchdog = watchdog();
    let (first, second) = (Pool::new(1), Pool::new(1));
    first.pause();
    second.pause();
    let handle = first.handle();
    let owner = second.spawn(owning(first)).unwrap().cancel_on_drop();
    handle.spawn(owning(owner)).unwrap().cancel();
    assert!(handle.is_closed());
}
