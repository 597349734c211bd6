//! Maps, groups and batches of either runtime.

use futures_lite::{StreamExt, stream};
use pool_sync::{JoinError, Reason, Rejected, Task as _};

use super::pool::{Either, either, refused};
use super::{Pool, Task};

type Input = Box<dyn Iterator<Item = Task> + Send>;
type Outputs<T> = Either<Box<dyn Iterator<Item = T> + Send>, stream::Boxed<T>>;

/// A map whose items are tasks, and whose outputs are made of their numbers.
pub struct Map<T = usize>(Outputs<T>);

impl<T> Map<T> {
    pub async fn next(&mut self) -> Option<T> {
        either!(await &mut self.0, outputs => outputs.next())
    }

    pub async fn collect(mut self) -> Vec<T> {
        let mut outputs = Vec::new();
        while let Some(output) = self.next().await {
            outputs.push(output);
        }
        outputs
    }
}

pub struct Group {
    pool: Pool,
    real: Either<pool_sync::Group<usize>, pool_async::Group<usize>>,
}

impl Group {
    pub async fn spawn(&mut self, task: Task) -> Result<(), Reason> {
        let (probe, task) = (task.probe(), self.pool.offer(task));
        let answer = either!(await &mut self.real, group => group.spawn(task));
        answer.map(drop).map_err(|refusal| refused(refusal, &probe))
    }

    pub async fn join_next(&mut self) -> Option<Result<usize, JoinError>> {
        either!(await &mut self.real, group => group.join_next())
    }

    pub async fn join_all(self) -> Vec<Result<usize, JoinError>> {
        either!(await self.real, group => group.join_all())
    }

    pub fn cancel(&mut self) {
        either!(&mut self.real, group => group.cancel());
    }
}

impl Pool {
    pub fn map(
        &self,
        tasks: impl IntoIterator<Item = Task, IntoIter: Send + 'static>,
        window: usize,
    ) -> Map {
        self.map_to(tasks, window, |number| number)
    }

    pub fn map_to<T: Send + 'static>(
        &self,
        tasks: impl IntoIterator<Item = Task, IntoIter: Send + 'static>,
        window: usize,
        output: fn(usize) -> T,
    ) -> Map<T> {
        let input = self.offering(tasks.into_iter());
        Map(match self.real() {
            Either::Sync(pool) => {
                let map = pool.map(input, move |task| output(task.run()));
                Either::Sync(Box::new(map.window(window)))
            }
            Either::Async(pool) => {
                let map = pool.map(stream::iter(input), move |task| async move {
                    output(task.await)
                });
                Either::Async(map.window(window).boxed())
            }
        })
    }

    /// `use_state` is called with the state that each task is lent, just before the task runs.
    pub fn map_init<S: Send + 'static>(
        &self,
        tasks: Vec<Task>,
        init: impl Fn() -> S + Send + Sync + 'static,
        use_state: fn(&mut S),
    ) -> Map {
        let input = self.offering(tasks.into_iter());
        Map(match self.real() {
            Either::Sync(pool) => {
                Either::Sync(Box::new(pool.map_init(input, init, move |state, task| {
                    use_state(state);
                    task.run()
                })))
            }
            Either::Async(pool) => {
                let map = pool.map_init(stream::iter(input), init, move |state, task| {
                    use_state(state);
                    Box::pin(task)
                });
                Either::Async(map.boxed())
            }
        })
    }

    pub fn group(&self) -> Group {
        let real = match self.real() {
            Either::Sync(pool) => Either::Sync(pool.group()),
            Either::Async(pool) => Either::Async(pool.group()),
        };
        let pool = self.clone();
        Group { pool, real }
    }

    pub async fn group_of(&self, tasks: Vec<Task>) -> Group {
        let mut group = self.group();
        for task in tasks {
            group.spawn(task).await.unwrap();
        }
        group
    }

    /// The caller [offers](Self::offer) the tasks, as only the first of those refused is counted.
    pub async fn execute_all(
        &self,
        tasks: impl IntoIterator<Item = Task, IntoIter: Send>,
    ) -> Result<(), Rejected<Vec<Task>>> {
        either!(await self.real(), pool => pool.execute_all(tasks))
    }

    fn offering(&self, tasks: impl Iterator<Item = Task> + Send + 'static) -> Input {
        let pool = self.clone();
        Box::new(tasks.map(move |task| {
            checker::assert_unlocked("an iterator");
            pool.offer(task)
        }))
    }
}
