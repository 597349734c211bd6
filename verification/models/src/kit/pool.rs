//! A pool of either runtime. Each method is one call of the real one's, of the same name.

use std::pin::Pin;
use std::sync::{Arc, OnceLock, Weak};
use std::task::{Context, Waker};

use checker::assert_unlocked;
use pool_sync::{Admitted, JoinError, Priority, Reason, Rejected, Stats};

use super::{Boxed, OnDrop, Probe, Tally, Task};

pub enum Either<S, A> {
    Sync(S),
    Async(A),
}

/// Applies one expression to either runtime's value. With `await`, the async one's is awaited.
macro_rules! either {
    (await $value:expr, $inner:pat => $body:expr) => {
        match $value {
            Either::Sync($inner) => $body,
            Either::Async($inner) => $body.await,
        }
    };
    ($value:expr, $inner:pat => $body:expr) => {
        match $value {
            Either::Sync($inner) => $body,
            Either::Async($inner) => $body,
        }
    };
}
pub(super) use either;

/// Builds a pool of the scenario's runtime, with settings that both builders have.
macro_rules! pool {
    ($setup:expr, |$builder:ident| $settings:expr) => {
        match $setup.runtime {
            $crate::kit::Runtime::Sync => $crate::kit::Pool::of_threads(|$builder| $settings),
            $crate::kit::Runtime::Async => $crate::kit::Pool::of_futures(|$builder| $settings),
        }
    };
}
pub(crate) use pool;

#[derive(Clone)]
pub struct Pool(Arc<Inner>);

struct Inner {
    real: Either<pool_sync::Pool, pool_async::Pool>,
    /// The tasks offered, including those of maps, groups and batches.
    offered: Tally,
}

impl Pool {
    pub fn of_threads(set: impl FnOnce(pool_sync::Builder) -> pool_sync::Builder) -> Self {
        Self::new(Either::Sync(
            set(pool_sync::Pool::builder()).build().unwrap(),
        ))
    }

    pub fn of_futures(set: impl FnOnce(pool_async::Builder) -> pool_async::Builder) -> Self {
        Self::on(super::ThreadEach::default(), set)
    }

    pub fn on(
        executor: impl pool_async::Executor,
        set: impl FnOnce(pool_async::Builder) -> pool_async::Builder,
    ) -> Self {
        let builder = pool_async::Pool::builder(executor);
        Self::new(Either::Async(set(builder).build().unwrap()))
    }

    fn new(real: Either<pool_sync::Pool, pool_async::Pool>) -> Self {
        let offered = Tally::default();
        Self(Arc::new(Inner { real, offered }))
    }

    pub(super) fn real(&self) -> &Either<pool_sync::Pool, pool_async::Pool> {
        &self.0.real
    }

    /// The real pool, for what only `pool-sync` has.
    pub fn threads(&self) -> &pool_sync::Pool {
        match self.real() {
            Either::Sync(pool) => pool,
            Either::Async(_) => unreachable!("the scenario is for pool-sync only"),
        }
    }

    /// Notes a task that the pool's figures must account for in [`finish`](Self::finish).
    pub fn offer<T>(&self, task: T) -> T {
        self.0.offered.bump();
        task
    }

    pub async fn execute(&self, task: Task) -> Result<Probe, Reason> {
        let (probe, task) = (task.probe(), self.offer(task));
        let answer = either!(await self.real(), pool => pool.execute(task));
        answer
            .map(|_| probe.clone())
            .map_err(|refusal| refused(refusal, &probe))
    }

    /// Executes a task that must be accepted, and says how it was.
    pub async fn admit(&self, task: Task) -> Admitted {
        let task = self.offer(task);
        either!(await self.real(), pool => pool.execute(task)).unwrap()
    }

    pub async fn spawn(&self, task: Task) -> Result<Join, Reason> {
        self.spawn_with(task, Priority::Normal, None).await
    }

    pub async fn spawn_each(&self, tasks: Vec<Task>) -> Vec<Join> {
        let mut handles = Vec::new();
        for task in tasks {
            handles.push(self.spawn(task).await.unwrap());
        }
        handles
    }

    /// Makes all of `tasks` startable at once, with one worker on its way.
    pub async fn spawn_at_once(&self, tasks: Vec<Task>) -> Vec<Join> {
        self.pause();
        let handles = checker::prepare(self.spawn_each(tasks)).await;
        self.resume();
        handles
    }

    pub async fn spawn_urgent(&self, task: Task) -> Result<Join, Reason> {
        self.spawn_with(task, Priority::High, None).await
    }

    pub async fn spawn_low(&self, task: Task) -> Result<Join, Reason> {
        self.spawn_with(task, Priority::Low, None).await
    }

    /// Spawns a task with an interrupt hook, and counts how often that fires.
    pub async fn spawn_armed(
        &self,
        task: Task,
        hook: impl FnOnce() + Send + 'static,
    ) -> (Join, Tally) {
        let fired = Tally::default();
        let count = fired.clone();
        let hook = Box::new(move || {
            assert_unlocked("an interrupt hook");
            checker::note("fires the hook", None);
            assert_eq!(count.bump(), 1, "P7: the hook fired twice");
            hook();
        });
        let handle = self.spawn_with(task, Priority::Normal, Some(hook)).await;
        (handle.unwrap(), fired)
    }

    async fn spawn_with(
        &self,
        task: Task,
        priority: Priority,
        hook: Option<Box<dyn FnOnce() + Send>>,
    ) -> Result<Join, Reason> {
        let (probe, task) = (task.probe(), self.offer(task));
        // Clonable, so that a planted fault can fire it twice.
        let hook = hook.map(|hook| {
            let hook = Arc::new(std::sync::Mutex::new(Some(hook)));
            move || {
                let hook = hook.lock().unwrap().take();
                hook.expect("P7: the hook fired twice")();
            }
        });
        macro_rules! options {
            ($pool:ident) => {
                match hook {
                    Some(hook) => $pool.task().on_interrupt(hook),
                    None => $pool.task(),
                }
                .priority(priority)
            };
        }
        let answer = match self.real() {
            Either::Sync(pool) => options!(pool).spawn(task).map(Either::Sync),
            Either::Async(pool) => options!(pool).spawn(task).await.map(Either::Async),
        };
        Join::new(answer, probe)
    }

    pub fn try_spawn(&self, task: Task) -> Result<Join, Reason> {
        let (probe, task) = (task.probe(), self.offer(task));
        Join::new(
            either!(self.real(), pool => pool.try_spawn(task).map(Into::into)),
            probe,
        )
    }

    pub fn try_start(&self, task: Task) -> Result<Join, Reason> {
        let (probe, task) = (task.probe(), self.offer(task));
        Join::new(
            either!(self.real(), pool => pool.try_start(task).map(Into::into)),
            probe,
        )
    }

    /// Spawns a task that returns `result`, and drops its handle.
    pub fn spawn_and_detach(&self, result: OnDrop) {
        let result = self.offer(result);
        match self.real() {
            Either::Sync(pool) => drop(pool.try_spawn(|| result).unwrap()),
            Either::Async(pool) => drop(pool.try_spawn(async { result }).unwrap()),
        }
    }

    /// The caller [offers](Self::offer) the task, unless it will drop the future while it waits.
    pub fn run(&self, task: Task) -> Boxed<Result<usize, JoinError>> {
        either!(self.real(), pool => Box::pin(pool.run(task)))
    }

    pub fn stats(&self) -> Stats {
        either!(self.real(), pool => pool.stats())
    }

    pub async fn wait_idle(&self) {
        either!(await self.real(), pool => pool.wait_idle());
    }

    pub fn set_max_workers(&self, limit: usize) {
        either!(self.real(), pool => pool.set_max_workers(limit).unwrap());
    }

    pub fn pause(&self) {
        either!(self.real(), pool => pool.pause());
    }

    pub fn resume(&self) {
        either!(self.real(), pool => pool.resume());
    }

    pub fn close(&self) {
        either!(self.real(), pool => pool.close());
    }

    pub async fn shutdown(&self) -> Stats {
        either!(await self.real(), pool => pool.shutdown())
    }

    /// Each future runs one of the tasks that were handed back. Dropping it drops the task.
    pub fn shutdown_now(&self) -> Vec<Boxed<()>> {
        let mut unrun = Vec::<Boxed<()>>::new();
        match self.real() {
            Either::Sync(pool) => {
                for task in pool.shutdown_now() {
                    unrun.push(Box::pin(async move { task.run() }));
                }
            }
            Either::Async(pool) => {
                for task in pool.shutdown_now() {
                    unrun.push(Box::pin(task.run()));
                }
            }
        }
        unrun
    }

    /// Ends a scenario whose race is over: shuts down, and checks that the books balance.
    pub async fn finish(self) -> Stats {
        checker::settle();
        let stats = self.shutdown().await;
        let left = stats.workers + stats.running + stats.queued + stats.waiting_submitters;
        assert!(left == 0, "P6: shutdown returned with {stats:?}");
        let counted = stats.completed + stats.panicked + stats.cancelled + stats.rejected;
        let offered = self.0.offered.get() as u64;
        assert!(
            counted == offered,
            "P1: {offered} tasks were offered, but {stats:?}"
        );
        stats
    }
}

/// Checks that a refusal gives back the very task, and drops it.
pub(super) fn refused(refusal: Rejected<Task>, probe: &Probe) -> Reason {
    let reason = refusal.reason();
    let number = refusal.into_task().probe().number;
    assert_eq!(number, probe.number, "P1: another task was handed back");
    assert!(!probe.ran(), "P1: task {number} was refused, and ran");
    reason
}

type RealHandle = Either<pool_sync::JoinHandle<usize>, pool_async::JoinHandle<usize>>;

impl From<pool_sync::JoinHandle<usize>> for RealHandle {
    fn from(handle: pool_sync::JoinHandle<usize>) -> Self {
        Self::Sync(handle)
    }
}

impl From<pool_async::JoinHandle<usize>> for RealHandle {
    fn from(handle: pool_async::JoinHandle<usize>) -> Self {
        Self::Async(handle)
    }
}

/// A task's handle.
pub struct Join {
    real: RealHandle,
    pub probe: Probe,
}

impl Join {
    fn new(answer: Result<RealHandle, Rejected<Task>>, probe: Probe) -> Result<Self, Reason> {
        match answer {
            Ok(real) => Ok(Self { real, probe }),
            Err(refusal) => Err(refused(refusal, &probe)),
        }
    }

    pub async fn result(self) -> Result<usize, JoinError> {
        match self.real {
            Either::Sync(handle) => handle.join(),
            Either::Async(handle) => handle.await,
        }
    }

    /// Waits for the result, and checks that the task is gone and that the result is its own.
    pub async fn join(self) -> Result<(), JoinError> {
        let probe = self.probe.clone();
        let result = self.result().await;
        let (ran, number) = (probe.ran(), probe.number);
        result.map(|value| assert!(ran && value == number, "P1: task {number} gave {value}"))
    }

    /// Waits for a task that must run to its end.
    pub async fn completes(self) {
        let number = self.probe.number;
        if let Err(error) = self.join().await {
            panic!("P1: task {number} was accepted and lost: {error}");
        }
    }

    pub async fn all_complete(handles: Vec<Self>) {
        for handle in handles {
            handle.completes().await;
        }
    }

    pub fn is_finished(&self) -> bool {
        either!(&self.real, handle => handle.is_finished())
    }

    pub fn cancel(&self) {
        either!(&self.real, handle => handle.cancel());
    }

    /// Polls the handle with the caller's waker. Under `pool-sync` this only waits.
    pub fn as_future(&mut self) -> Pending<'_> {
        either!(&mut self.real, handle => handle)
    }

    /// Polls the handle once, and says whether it was ready.
    pub fn poll_with(&mut self, waker: &Waker) -> bool {
        let poll = Pin::new(self.as_future()).poll(&mut Context::from_waker(waker));
        poll.is_ready()
    }
}

type Pending<'a> = &'a mut (dyn Future<Output = Result<usize, JoinError>> + Send + Unpin);

/// Lets a hook call the pool that it is given to, without keeping that alive.
#[derive(Clone, Default)]
pub struct Backlink(Arc<OnceLock<Weak<Inner>>>);

impl Backlink {
    pub fn point_at(&self, pool: &Pool) {
        self.0.get_or_init(|| Arc::downgrade(&pool.0));
    }

    pub fn pool(&self) -> Pool {
        let pool = self.0.get().and_then(Weak::upgrade);
        Pool(pool.expect("the scenario keeps its pool to the end"))
    }

    /// Takes the pool's lock from `place`, as any call into the pool does.
    pub fn call(&self, place: &'static str) {
        assert_unlocked(place);
        checker::reach(place);
        self.pool().stats();
    }
}
