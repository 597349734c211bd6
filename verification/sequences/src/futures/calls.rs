//! Each kind of call on `pool-async`, whether an outsider makes it or a task.
//!
//! Any of these futures may be dropped at any await.

use std::panic::AssertUnwindSafe;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};

use futures_lite::future::Boxed;
use futures_lite::{FutureExt, Stream, StreamExt, stream};
use parking_lot::Mutex;
use pool_async::JoinHandle;

use super::{Caller, World};
use crate::runtime::{
    Call, Captures, Form, GroupEnd, Job, Kind, MapCheck, MapKind, MapPlan, Members, Then, Value,
    options,
};

/// Not an `async` block, which would drop its captures by itself on completing.
struct Work {
    started: bool,
    nested: Option<Boxed<()>>,
    captures: Captures,
}

impl AsRef<Captures> for Work {
    fn as_ref(&self) -> &Captures {
        &self.captures
    }
}

impl Future for Work {
    type Output = Value;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Value> {
        if !std::mem::replace(&mut self.started, true) {
            self.captures.start();
        }
        if let Some(nested) = &mut self.nested {
            ready!(nested.as_mut().poll(cx));
            self.nested = None;
        }
        ready!(self.captures.poll_gate(cx));
        Poll::Ready(self.captures.end())
    }
}

impl Caller {
    pub fn call(self, call: Call, job: Job) -> Boxed<()> {
        Box::pin(async move {
            match call {
                _ if !self.may_make(call) => {}
                Call::Submit(Form::Run, _) => self.run(job).await,
                Call::Submit(form, then) => self.submit(form, then, job).await,
                Call::ExecuteAll(count) => self.execute_all(count, job).await,
                Call::Group(count, end) => self.group(count, end, job).await,
                Call::Scope(count, _) => self.group(count, GroupEnd::JoinAll, job).await,
                Call::Map(plan) => self.map(plan, job).await,
                Call::JoinKept(pick) => {
                    if let Some((id, handle)) = self.world.adopt(pick, self.task) {
                        self.world.ledger.resolved(id, handle.await);
                    }
                }
                Call::WaitIdle => self.wait_idle().await,
                Call::Shutdown => self.shutdown().await,
            }
        })
    }

    pub async fn wait_idle(&self) {
        let since = self.world.ledger.book().now();
        self.world.pool.wait_idle().await;
        self.world.ledger.became_idle(since);
    }

    pub async fn shutdown(&self) {
        self.world.ledger.will_close();
        let stats = self.world.pool.shutdown().await;
        self.world.ledger.has_shut_down(stats);
    }

    fn offer(&self, job: Job, kind: Kind) -> Work {
        self.work(self.world.ledger.offer(job, kind, self.task))
    }

    fn work(&self, captures: Captures) -> Work {
        let nested = captures.job.nested();
        let nested = nested.map(|(call, job)| Self::inside(&self.world, &captures).call(call, job));
        Work {
            started: false,
            nested,
            captures,
        }
    }

    async fn run(&self, job: Job) {
        let work = self.offer(job, Kind::Untold);
        let id = work.captures.id;
        let run = pin!(options!(self.world, work.captures).run(work));
        let mut cancelled_if_dropped = Members::new(&self.world.ledger);
        cancelled_if_dropped.ids.push(id);
        self.world.ledger.ran(id, run.await);
    }

    async fn submit(&self, form: Form, then: Then, job: Job) {
        let work = self.offer(job, Kind::Single);
        let (id, task) = (work.captures.id, options!(self.world, work.captures));
        let answer = match form {
            Form::Execute => task.execute(work).await.map(|_| None),
            Form::TryExecute => task.try_execute(work).map(|_| None),
            Form::TrySpawn => task.try_spawn(work).map(Some),
            Form::TryStart => task.try_start(work).map(Some),
            _ => task.spawn(work).await.map(Some),
        };
        if let Some(Some(handle)) = self.world.ledger.answered(id, form, answer) {
            self.use_handle(id, handle, then).await;
        }
    }

    async fn use_handle(&self, id: usize, handle: JoinHandle<Value>, then: Then) {
        let ledger = &self.world.ledger;
        match then {
            Then::Keep => return self.world.keep(id, handle),
            Then::CancelOnDrop => return ledger.cancel(id, || drop(handle.cancel_on_drop())),
            Then::CancelAndJoin => ledger.cancel(id, || handle.cancel()),
            Then::Join => {}
        }
        ledger.resolved(id, handle.await);
    }

    async fn execute_all(&self, count: u8, job: Job) {
        let tasks: Vec<_> = (0..count)
            .map(|at| self.offer(job.member(at), Kind::Untold))
            .collect();
        let ids: Vec<_> = tasks.iter().map(|task| task.captures.id).collect();
        let answer = self.world.pool.execute_all(tasks).await;
        self.world.ledger.answered_all(&ids, answer);
    }

    async fn group(&self, count: u8, end: GroupEnd, job: Job) {
        let ledger = &self.world.ledger;
        let mut group = self.world.pool.group();
        let mut members = Members::new(ledger);
        for at in 0..count {
            let work = self.offer(job.member(at), Kind::Single);
            let id = work.captures.id;
            match at % 3 {
                2 => members.add(id, Form::TrySpawn, group.try_spawn(work)),
                _ => members.add(id, Form::Spawn, group.spawn(work).await),
            }
        }
        let Some(joins) = members.prepare(end, || group.cancel()) else {
            return members.joined_all(group.join_all().await);
        };
        for left in joins {
            assert_eq!(group.len(), left);
            members.joined_next(left, group.join_next().await);
        }
    }

    async fn map(&self, plan: MapPlan, job: Job) {
        let World { pool, ledger, .. } = &*self.world;
        let check = Mutex::new(MapCheck::new(ledger, plan));
        let pull = |at| self.work(check.lock().pull(job.member(at), self.task));
        let input = stream::iter((0..plan.items).map(pull));
        let mut map: Pin<Box<dyn Stream<Item = Value> + Send>> = match plan.kind {
            MapKind::Ordered => Box::pin(pool.map(input, |work| work).window(plan.window)),
            MapKind::Unordered => {
                Box::pin(pool.map_unordered(input, |work| work).window(plan.window))
            }
            MapKind::Init => {
                let map = pool.map_init(input, || (), |(), work| Box::pin(work));
                Box::pin(map.window(plan.window))
            }
        };
        for _ in 0..plan.take {
            check.lock().hinted(map.size_hint());
            let output = AssertUnwindSafe(map.next()).catch_unwind().await;
            if !check.lock().yielded(output) {
                break;
            }
        }
    }
}
