//! The process-wide pool.

use std::{ptr, thread};

use pool_sync::{Pool, global, set_global};

use crate::support::*;

#[test]
fn racing_first_uses_get_one_pool_which_is_then_fixed() {
    in_own_process(|| {
        let seen = [(); 4].map(|()| thread::spawn(global));
        assert!(
            seen.into_iter()
                .all(|seen| ptr::eq(seen.join().unwrap(), global()))
        );
        let refused = set_global(Pool::new(1)).unwrap_err();
        assert_eq!(refused.spawn(|| 1).unwrap().join().unwrap(), 1);
    });
}

#[test]
fn it_is_sized_for_blocking_work_and_exit_does_not_wait_for_it() {
    in_own_process(|| {
        let gate = Gate::new();
        (0..64).for_each(|_| _ = global().execute(gate.waiter()).unwrap());
        gate.await_arrivals(64);
        std::mem::forget(gate);
    });
}

#[test]
fn it_can_be_replaced_once_before_its_first_use() {
    in_own_process(|| {
        set_global(sized(1).name("mine").build().unwrap()).unwrap();
        assert_eq!(set_global(Pool::new(1)).unwrap_err().name(), "pool");
        assert_eq!(
            global().spawn(thread_name).unwrap().join().unwrap(),
            "mine-0"
        );
    });
}
