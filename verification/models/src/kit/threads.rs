//! The threads of a scenario.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake};

use checker::{Condvar, Mutex, Thread, assert_unlocked, observed_waker};

struct Parker {
    state: Mutex<State>,
    condvar: Condvar,
}

#[derive(PartialEq)]
enum State {
    Awake,
    Woken,
    Asleep,
}

impl Wake for Parker {
    fn wake(self: Arc<Self>) {
        let mut state = self.state.lock();
        if std::mem::replace(&mut *state, State::Woken) == State::Asleep {
            self.condvar.notify_one();
        }
    }
}

/// Polls `future` again only when it is woken, so a lost wake-up is a deadlock.
pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    let (mut future, mut output) = (pin!(future), None);
    drive(&mut |cx| future.as_mut().poll(cx).map(|value| output = Some(value)));
    output.expect("the future is ready")
}

fn drive(poll: &mut dyn FnMut(&mut Context<'_>) -> Poll<()>) {
    let parker = Arc::new(Parker {
        state: Mutex::new(State::Awake),
        condvar: Condvar::new(),
    });
    let waker = observed_waker(parker.clone().into(), || assert_unlocked("a waker"));
    while poll(&mut Context::from_waker(&waker)).is_pending() {
        let mut state = parker.state.lock();
        if *state != State::Woken {
            *state = State::Asleep;
            parker.condvar.wait(&mut state);
        }
        *state = State::Awake;
    }
}

/// A thread of the scenario, and what it comes to.
pub struct Racer<T>(Thread, Arc<std::sync::Mutex<Option<T>>>);

impl<T> Racer<T> {
    #[track_caller]
    pub fn join(self) -> T {
        self.0.join().expect("a panic ends the process");
        self.1.lock().unwrap().take().expect("the thread has ended")
    }
}

#[track_caller]
pub fn thread<T: Send + 'static>(
    name: &str,
    body: impl Future<Output = T> + Send + 'static,
) -> Racer<T> {
    let result = Arc::new(std::sync::Mutex::new(None));
    let place = result.clone();
    let thread = checker::spawn(name.to_owned(), move || {
        let value = block_on(body);
        *place.lock().unwrap() = Some(value);
    });
    Racer(thread, result)
}

/// Runs `count` futures at once: one here, and each of the others on a thread.
pub async fn race<F>(count: usize, mut make: impl FnMut() -> F) -> Vec<F::Output>
where
    F: Future<Output: Send> + Send + 'static,
{
    let others = (1..count).map(|n| thread(&format!("racer-{n}"), make()));
    let others: Vec<_> = others.collect();
    let mut results = vec![make().await];
    results.extend(others.into_iter().map(Racer::join));
    results
}
