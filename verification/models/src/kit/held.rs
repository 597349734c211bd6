//! A task that keeps its slot until the scenario lets it go.

use super::{Gate, Join, Pool, Setup};

pub struct Held {
    pub handle: Join,
    started: Gate,
    released: Gate,
}

impl Held {
    /// Spawns a task that goes on to `rest` once it is released.
    pub async fn spawn(
        s: &Setup,
        pool: &Pool,
        rest: impl Future<Output = ()> + Send + 'static,
    ) -> Self {
        let (started, released) = (Gate::after(1), Gate::after(1));
        let (start, release) = (started.clone(), released.opened());
        let task = s.task().doing(async move {
            start.signal();
            release.await;
            rest.await;
        });
        Self {
            handle: pool.spawn(task).await.unwrap(),
            started,
            released,
        }
    }

    /// Waits until the task runs.
    pub async fn running(self) -> Self {
        self.started.opened().await;
        self
    }

    pub fn release(&self) {
        self.released.signal();
    }
}
