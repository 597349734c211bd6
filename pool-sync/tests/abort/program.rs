//! Uses each part of the pool that could lean on unwinding, then panics in a task.

use std::time::Duration;
use std::{process, thread};

use pool_sync::Pool;

const _: () = assert!(cfg!(panic = "abort"));

fn main() {
    thread::spawn(|| {
        thread::sleep(Duration::from_secs(60));
        println!("hangs");
        process::exit(1);
    });

    let pool = Pool::new(1);
    let handle = pool.handle();
    let nested = pool.spawn(move || handle.spawn(|| 1).unwrap().join().unwrap());
    assert_eq!(nested.unwrap().join().unwrap(), 1);
    assert!(pool.map(0.., |n| n).take(9).eq(0..9));
    pool.wait_idle();
    pool.pause();
    let cancelled = pool.spawn(|| ()).unwrap();
    cancelled.cancel();
    assert!(cancelled.join().unwrap_err().is_cancelled());
    let handed_back = pool.spawn(|| ()).unwrap();
    let mut ran = false;
    pool.scope(|scope| {
        scope.execute(|| ran = true);
        pool.shutdown_now();
    });
    assert!(ran && handed_back.join().unwrap_err().is_cancelled());
    pool.shutdown();

    let threadless = Pool::builder().stack_size(usize::MAX / 16 * 15).build();
    assert!(threadless.unwrap().execute(|| ()).is_err());
    println!("works");

    Pool::new(1).execute(|| panic!("the last words")).unwrap();
    println!("survived");
}
