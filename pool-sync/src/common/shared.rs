//! The state that a pool's owner, handles and workers share, and acting on the core's decisions.

use std::collections::BTreeSet;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;
use std::task::Waker;
use std::{fmt, io};

use pool_core::{
    Call, Core, Effects, Mode, Outcome, Reason, Stage, Start, Stats, Ticket, WorkerId,
};

use super::locks::{Locks, State};
use super::platform::{AtomicBool, Mutex, Ordering};
use super::{Cause, ConfigError, Locked, Refusal, Settings, trace};

/// An interrupt hook.
pub type Hook = Box<dyn FnOnce() + Send>;

/// What differs between threads and futures.
pub trait Runtime: Send + Sync + Sized + 'static {
    /// What a task is started on.
    type Stage<'a>;

    /// A consumer with at most this many small tasks out waits for all their results at once. That
    /// suits workers that stay when they run out of tasks.
    const ALL_AT_ONCE: u32 = 0;

    /// Starts a worker. After an error, the worker never calls the pool.
    fn start_worker(pool: &Arc<Shared<Self>>, start: Start) -> io::Result<()>;

    /// Whether the caller is running on one of the pool's workers.
    fn is_own(pool: &Shared<Self>) -> bool;

    /// This thread has started a worker or woken someone, and neither may wait for what it does next.
    fn let_go(_pool: &Shared<Self>) {}

    /// Tells the user, who has set no `on_task_end`, that `count` tasks are left with no worker.
    fn warn_stranded(_pool: &Shared<Self>, _count: usize, _cause: &io::Error) {}
}

pub struct Shared<R: Runtime> {
    pub locks: Locks<R>,
    /// Unique in the process, where an address could be reused.
    pub id: usize,
    pub runtime: R,
    pub(super) settings: Settings,
    /// Follows `Stage::Aborted`, for running tasks to read without the lock.
    pub(super) aborted: AtomicBool,
    /// The tasks that `shutdown_now` took out of the queue. Written under the pool's lock.
    pub(super) handed_back: Mutex<BTreeSet<Ticket>>,
}

// No user code runs under the lock, so no panic can leave the state half changed.
impl<R: Runtime> UnwindSafe for Shared<R> {}
impl<R: Runtime> RefUnwindSafe for Shared<R> {}

impl<R: Runtime> Shared<R> {
    pub fn new(settings: Settings, runtime: R) -> Result<Arc<Self>, ConfigError> {
        #[allow(clippy::disallowed_types)] // Orders nothing, so the checkers have nothing to see.
        static IDS: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(1);

        if settings.name.contains('\0') {
            return Err(ConfigError::new("name", settings.name, "it contains a NUL"));
        }
        let core = Core::new(settings.rules).map_err(|limit| ConfigError::limit(limit, false))?;
        Ok(Arc::new(Self {
            locks: Locks::new(core),
            id: IDS.fetch_add(1, Ordering::Relaxed),
            runtime,
            settings,
            aborted: AtomicBool::new(false),
            handed_back: Mutex::new(BTreeSet::new()),
        }))
    }

    pub fn name(&self) -> &str {
        &self.settings.name
    }

    pub fn stats(&self) -> Stats {
        self.lock().stats()
    }

    pub fn is_closed(&self) -> bool {
        self.lock().stage() != Stage::Open
    }

    #[inline]
    pub fn is_aborted(&self) -> bool {
        self.aborted.load(Ordering::Acquire)
    }

    pub fn describe(&self, kind: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct(kind)
            .field("name", &self.name())
            .field("stats", &self.stats())
            .finish()
    }

    #[inline(always)]
    #[cfg_attr(pool_model, track_caller)]
    pub fn lock(&self) -> Locked<'_, R> {
        self.locks.lock()
    }

    /// Locks, applies `transition`, unlocks, and acts.
    #[inline]
    #[cfg_attr(pool_model, track_caller)]
    pub fn apply<T>(
        self: &Arc<Self>,
        transition: impl FnOnce(&mut State<R>) -> (T, Effects<Waker>),
    ) -> T {
        let (answer, effects) = transition(&mut self.lock());
        self.act(effects);
        answer
    }

    /// Carries out `effects`. The lock must not be held.
    #[inline]
    pub fn act(self: &Arc<Self>, effects: Effects<Waker>) {
        if !effects.is_empty() {
            self.act_for(effects, None);
        }
    }

    /// Carries out the effects of a submission, whose task comes back if it needed a worker that
    /// could not be started.
    pub(super) fn act_for(
        self: &Arc<Self>,
        effects: Effects<Waker>,
        submitter: Option<(Ticket, Mode)>,
    ) -> Option<Refusal<R>> {
        if effects.is_empty() {
            return None;
        }
        let refusal = self.carry_out(effects, submitter);
        R::let_go(self);
        refusal
    }

    /// Like [`act`](Self::act), for a worker that may be about to yield. Returns whether it must
    /// otherwise [let go](Runtime::let_go).
    #[inline]
    pub fn act_and_keep(self: &Arc<Self>, effects: Effects<Waker>) -> bool {
        let acts = !effects.is_empty();
        if acts {
            self.carry_out(effects, None);
        }
        acts
    }

    fn carry_out(
        self: &Arc<Self>,
        effects: Effects<Waker>,
        submitter: Option<(Ticket, Mode)>,
    ) -> Option<Refusal<R>> {
        let mut refusal = None;
        self.call_back(|| {
            match effects.call {
                Some(Call::Start(start)) => {
                    refusal = self
                        .start(start, submitter)
                        .err()
                        .and_then(|failed| failed.1)
                }
                Some(Call::Wake(worker)) => worker.wake(),
                None => {}
            }
            effects
                .wake
                .into_iter()
                .for_each(|waker| self.wake_and_keep(waker));
        });
        refusal
    }

    #[inline]
    pub fn wake(&self, waker: Option<Waker>) {
        if let Some(waker) = waker {
            self.wake_and_keep(waker);
            R::let_go(self);
        }
    }

    #[inline]
    pub(super) fn wake_and_keep(&self, waker: Waker) {
        self.contain(&None, || waker.wake());
    }

    /// Drops something of the user's.
    #[inline]
    pub fn dispose<T>(&self, value: T) {
        self.contain(&None, || drop(value));
    }

    pub(crate) fn start(
        self: &Arc<Self>,
        start: Start,
        submitter: Option<(Ticket, Mode)>,
    ) -> Result<(), (Cause, Option<Refusal<R>>)> {
        R::start_worker(self, start).map_err(|cause| {
            let cause = Arc::new(cause);
            let refusal = self.start_failed(start.worker, &cause, submitter);
            self.exit(start.worker);
            (cause, refusal)
        })
    }

    /// `worker` will never ask for a task (P11). [`exit`](Self::exit) must follow.
    #[cold]
    pub fn start_failed(
        self: &Arc<Self>,
        worker: WorkerId,
        cause: &Cause,
        submitter: Option<(Ticket, Mode)>,
    ) -> Option<Refusal<R>> {
        trace::start_failed(self.name(), cause);
        let failed = self.apply(|core| core.start_failed(worker, submitter));
        let mut lost = 0;
        for task in failed.stranded {
            lost += usize::from(self.shed(task, Outcome::NoWorker, Some(cause.clone())));
        }
        if lost != 0 && self.settings.on_task_end.is_none() {
            R::warn_stranded(self, lost, cause);
        }
        let (job, hook) = failed.refused?;
        self.dispose(hook);
        Some(self.refusal(job, Reason::NoWorker, Some(cause.clone())))
    }

    /// A leaving worker is gone.
    pub fn exit(self: &Arc<Self>, worker: WorkerId) {
        self.dispose(self.apply(|core| core.exit(worker)));
    }
}
