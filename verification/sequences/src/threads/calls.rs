//! Each kind of call on `pool-sync`, whether an outsider makes it or a task.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread;

use parking_lot::Mutex;
use pool_sync::{JoinHandle, Task};

use super::{BRIEF, Caller, World};
use crate::runtime::{
    Call, Captures, Form, GroupEnd, Job, Kind, MapCheck, MapKind, MapPlan, Members, Then, Value,
    on_worker, options, who_panicked,
};

pub const POOL_NAME: &str = "fuzzed";

struct Work {
    captures: Captures,
    world: Arc<World>,
}

impl AsRef<Captures> for Work {
    fn as_ref(&self) -> &Captures {
        &self.captures
    }
}

impl Task for Work {
    type Output = Value;

    fn run(self) -> Value {
        let Self { captures, world } = self;
        on_worker(worker_number(), || {
            captures.start();
            if let Some((call, job)) = captures.job.nested() {
                Caller::inside(&world, &captures).call(call, job);
            }
            captures.wait_at_gate();
            captures.end()
        })
    }
}

fn worker_number() -> Option<usize> {
    let thread = thread::current();
    thread.name()?.strip_prefix(POOL_NAME)?[1..].parse().ok()
}

impl Caller {
    pub fn call(&self, call: Call, job: Job) {
        match call {
            _ if !self.may_make(call) => {}
            Call::Submit(Form::Run, _) if self.task.is_none() => self.run(job),
            Call::Submit(form, then) => self.submit(form, then, job),
            Call::ExecuteAll(count) => self.execute_all(count, job),
            Call::Group(count, end) => self.group(count, end, job),
            Call::Map(plan) => self.map(plan, job),
            Call::Scope(count, joined) => self.scope(count, joined, job),
            Call::JoinKept(pick) => {
                if let Some((id, handle)) = self.world.adopt(pick, self.task) {
                    self.world.ledger.resolved(id, handle.join());
                }
            }
            Call::WaitIdle => self.wait_idle(),
            Call::Shutdown => self.shutdown(),
        }
    }

    pub fn wait_idle(&self) {
        let since = self.world.ledger.book().now();
        self.world.pool.wait_idle();
        self.world.ledger.became_idle(since);
    }

    pub fn shutdown(&self) {
        self.world.ledger.will_close();
        self.world.ledger.has_shut_down(self.world.pool.shutdown());
    }

    fn offer(&self, job: Job, kind: Kind) -> Work {
        self.work(self.world.ledger.offer(job, kind, self.task))
    }

    fn work(&self, captures: Captures) -> Work {
        Work {
            captures,
            world: self.world.clone(),
        }
    }

    fn run(&self, job: Job) {
        let work = self.offer(job, Kind::Single);
        let (id, task) = (work.captures.id, options!(self.world, work.captures));
        self.world
            .ledger
            .ran(id, futures_lite::future::block_on(task.run(work)));
    }

    fn submit(&self, form: Form, then: Then, job: Job) {
        let ledger = &self.world.ledger;
        let work = self.offer(job, Kind::Single);
        let (id, task) = (work.captures.id, options!(self.world, work.captures));
        let answer = match form {
            Form::Execute => task.execute(work).map(|_| None),
            Form::TryExecute => task.try_execute(work).map(|_| None),
            // A task that blocked on `run` would only wait, and could deadlock a pool of one.
            Form::Spawn | Form::Run => task.spawn(work).map(Some),
            Form::TrySpawn => task.try_spawn(work).map(Some),
            Form::TryStart => task.try_start(work).map(Some),
            Form::SpawnWithTimeLimit => task.wait_at_most(BRIEF).spawn(work).map(Some),
        };
        if let Some(Some(handle)) = ledger.answered(id, form, answer) {
            self.use_handle(id, handle, then);
        }
    }

    fn use_handle(&self, id: usize, handle: JoinHandle<Value>, then: Then) {
        let ledger = &self.world.ledger;
        match then {
            Then::Keep => self.world.keep(id, handle),
            Then::Join => ledger.resolved(id, handle.join()),
            Then::CancelAndJoin => {
                ledger.cancel(id, || handle.cancel());
                ledger.resolved(
                    id,
                    handle.join_timeout(BRIEF).unwrap_or_else(JoinHandle::join),
                );
            }
            Then::CancelOnDrop => ledger.cancel(id, || drop(handle.cancel_on_drop())),
        }
    }

    fn execute_all(&self, count: u8, job: Job) {
        let tasks: Vec<_> = (0..count)
            .map(|at| self.offer(job.member(at), Kind::Untold))
            .collect();
        let ids: Vec<_> = tasks.iter().map(|task| task.captures.id).collect();
        self.world
            .ledger
            .answered_all(&ids, self.world.pool.execute_all(tasks));
    }

    fn group(&self, count: u8, end: GroupEnd, job: Job) {
        let ledger = &self.world.ledger;
        let mut group = self.world.pool.group();
        let mut members = Members::new(ledger);
        for at in 0..count {
            let work = self.offer(job.member(at), Kind::Single);
            let id = work.captures.id;
            match at % 3 {
                2 => members.add(id, Form::TrySpawn, group.try_spawn(work)),
                _ => members.add(id, Form::Spawn, group.spawn(work)),
            }
        }
        let Some(joins) = members.prepare(end, || group.cancel()) else {
            return members.joined_all(group.join_all());
        };
        for left in joins {
            assert_eq!(group.len(), left);
            members.joined_next(left, group.join_next());
        }
    }

    /// With an odd number of items the map belongs to a scope.
    fn map(&self, plan: MapPlan, job: Job) {
        let MapPlan {
            kind,
            items,
            window,
            take,
        } = plan;
        let World { pool, ledger, .. } = &*self.world;
        let check = Mutex::new(MapCheck::new(ledger, plan));
        let input = (0..items).map(|at| self.work(check.lock().pull(job.member(at), self.task)));
        let consume = |map: pool_sync::Map<_, _>| {
            let mut map = map.window(window);
            for _ in 0..take {
                check.lock().hinted(map.size_hint());
                let output = catch_unwind(AssertUnwindSafe(|| map.next()));
                if !check.lock().yielded(output) {
                    break;
                }
            }
        };
        let with_state = |(): &mut (), work: Work| work.run();
        if items % 2 == 0 {
            return consume(match kind {
                MapKind::Ordered => pool.map(input, Work::run),
                MapKind::Unordered => pool.map_unordered(input, Work::run),
                MapKind::Init => pool.map_init(input, || (), with_state),
            });
        }
        pool.scope(|scope| {
            consume(match kind {
                MapKind::Ordered => scope.map(input, Work::run),
                MapKind::Unordered => scope.map_unordered(input, Work::run),
                MapKind::Init => scope.map_init(input, || (), with_state),
            });
        });
    }

    /// Tasks are joined, detached or never given a handle. Whichever it is, all have run by the end.
    fn scope(&self, count: u8, joined: u8, job: Job) {
        let ledger = &self.world.ledger;
        let mut ran = vec![false; count.into()];
        let mut unjoined_panics = Vec::new();
        let result = catch_unwind(AssertUnwindSafe(|| {
            self.world.pool.scope(|scope| {
                let mut handles = Vec::new();
                for (at, ran) in (0..).zip(&mut ran) {
                    let work = self.offer(job.member(at), Kind::Shielded);
                    let (id, panics) = (work.captures.id, work.captures.job.panics());
                    let task = move || {
                        *ran = true;
                        work.run()
                    };
                    if joined >> (at % 8) & 1 != 0 {
                        handles.push((id, scope.spawn(task)));
                        continue;
                    }
                    unjoined_panics.extend(panics.then_some(id));
                    match at % 2 {
                        0 => scope.execute(task),
                        _ => drop(scope.spawn(task)),
                    }
                }
                for (id, handle) in handles.into_iter().rev() {
                    ledger.resolved(id, handle.join());
                }
            });
        }));
        match result.map_err(who_panicked) {
            Ok(()) => assert_eq!(unjoined_panics, [], "P9: a scope hides a panic"),
            Err(id) => assert!(unjoined_panics.contains(&id), "a joined panic resumes"),
        }
        assert!(!ran.contains(&false), "a scope ends before its tasks");
    }
}
