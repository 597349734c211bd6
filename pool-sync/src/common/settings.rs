//! The settings that both builders have.

use pool_core::Rules;

use super::{PanicReport, TaskReport, platform};

type PanicHandler = dyn Fn(&PanicReport<'_>) + Send + Sync;
type TaskEndHook = dyn Fn(&TaskReport<'_>) + Send + Sync;

pub struct Settings {
    pub name: String,
    /// The rules at the start. The core has the current ones.
    pub rules: Rules,
    pub on_panic: Option<Box<PanicHandler>>,
    pub on_task_end: Option<Box<TaskEndHook>>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            name: "pool".to_owned(),
            rules: Rules::new(platform::cores()),
            on_panic: None,
            on_task_end: None,
        }
    }
}

/// Gives a builder with a field `settings: Settings` its setters for them, and `Debug`.
#[doc(hidden)]
#[macro_export]
macro_rules! __common_setters {
    ($builder:ty) => {
        impl $builder {
            /// Names the pool, in reports and in thread names. The default is `"pool"`.
            pub fn name(mut self, name: impl Into<String>) -> Self {
                self.settings.name = name.into();
                self
            }

            /// How many tasks may run at once. Workers start on demand, never ahead of it. The
            /// default is the available parallelism.
            pub fn max_workers(mut self, max_workers: usize) -> Self {
                self.settings.rules.max_workers = max_workers;
                self
            }

            /// Starts every task at once, however many are running.
            pub fn unlimited_workers(self) -> Self {
                self.max_workers(usize::MAX)
            }

            /// How many tasks may wait for a worker. With 0, a task is accepted only when a worker
            /// is free for it. The default is no bound.
            pub fn queue_capacity(mut self, capacity: usize) -> Self {
                self.settings.rules.queue_capacity = capacity;
                self
            }

            /// The order in which queued tasks of one priority are taken. The default is
            /// [`Order::Fifo`].
            pub fn order(mut self, order: Order) -> Self {
                self.settings.rules.order = order;
                self
            }

            /// What `execute` and `spawn` do at a full queue. The default is [`WhenFull::Wait`].
            pub fn when_full(mut self, when_full: WhenFull) -> Self {
                self.settings.rules.when_full = when_full;
                self
            }

            /// What becomes of a worker whose task panicked. The default is
            /// [`AfterPanic::KeepWorker`].
            pub fn after_panic(mut self, after_panic: AfterPanic) -> Self {
                self.settings.rules.after_panic = after_panic;
                self
            }

            /// Calls `handler` for each panic that the pool catches, whether in a task, a hook, a
            /// waker or a destructor. Std's panic hook still prints the message.
            pub fn on_panic(
                mut self,
                handler: impl Fn(&PanicReport<'_>) + Send + Sync + 'static,
            ) -> Self {
                self.settings.on_panic = Some(Box::new(handler));
                self
            }

            /// Calls `hook` once for each accepted task, whatever its fate, before its handle
            /// resolves. Tasks are timed only if this is set.
            pub fn on_task_end(
                mut self,
                hook: impl Fn(&TaskReport<'_>) + Send + Sync + 'static,
            ) -> Self {
                self.settings.on_task_end = Some(Box::new(hook));
                self
            }
        }

        impl ::std::fmt::Debug for $builder {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                f.debug_struct("Builder")
                    .field("name", &self.settings.name)
                    .field("rules", &self.settings.rules)
                    .finish_non_exhaustive()
            }
        }
    };
}

/// Gives a task builder with the fields `pool` and `options` its setters for them.
#[doc(hidden)]
#[macro_export]
macro_rules! __task_setters {
    ($builder:ty) => {
        impl $builder {
            /// Names the task in panic reports and task reports.
            #[inline(always)]
            pub fn label(mut self, label: impl Into<String>) -> Self {
                self.options.label = self.pool.reads_labels().then(|| label.into());
                self
            }

            /// Queues the task ahead of, or behind, those of [`Priority::Normal`].
            #[inline]
            pub fn priority(mut self, priority: Priority) -> Self {
                self.options.priority = priority;
                self
            }

            /// Calls `hook` if the task is cancelled or the pool is shut down at once while the
            /// task runs, so that it can unblock the task, say by closing its socket.
            ///
            /// It is called at most once, on the interrupting thread, and never for a task that no
            /// worker has picked up. It may overlap or follow the task's end.
            pub fn on_interrupt(mut self, hook: impl FnOnce() + Send + 'static) -> Self {
                self.options.hook = Some(Box::new(hook));
                self
            }
        }
    };
}
