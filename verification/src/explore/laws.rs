//! What the exploration demands, and what it must come across for that to mean anything.

/// Declares an enum with a list of its variants, and a name and a sentence for each.
macro_rules! catalogue {
    ($(#[$doc:meta])* $kind:ident { $($name:ident $([$($promise:literal),*])? $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $kind {
            $(#[doc = $text] $name,)*
        }

        impl $kind {
            /// Every one of them.
            pub const ALL: &[Self] = &[$(Self::$name),*];

            /// What it says.
            pub fn text(self) -> &'static str {
                match self {
                    $(Self::$name => $text,)*
                }
            }

            /// The numbers of the promises that it bears on.
            pub fn promises(self) -> &'static [u8] {
                match self {
                    $(Self::$name => &[$($($promise),*)?],)*
                }
            }
        }

        const _: () = assert!($kind::ALL.len() <= 64, "a `Coverage` has one bit for each");
    };
}

catalogue! {
    /// A property of every reachable state or step. All but the last two are judged against the
    /// explorer's own ledger, which is kept from what the core answers and not from what it stores.
    Law {
        NoTaskLost [1] "the core holds exactly the accepted tasks that it has not handed out",
        TakenOnce [1] "a task is handed out only while it waits, and under its own ticket",
        AbortReturnsAll [1, 6] "shutdown_now hands back every task that no worker has picked up",
        CountersAddUp [1, 13] "each task and each refusal is counted once, in the step that ends it",
        LimitHolds [2] "a slot is given out only below the limit, and never during a pause",
        CapacityHolds [2] "only a task's own waiting submission grows the queue beyond capacity",
        FullIsTrue [2] "a submission is refused as Full only at a full queue with no spare slot",
        SurplusRetires [2, 4] "no worker is idle while more than the limit are live",
        NoTaskStranded [3, 9, 11] "once the pool is at rest, no task waits that could start",
        NoSubmitterStranded [3, 12] "once the pool is at rest, no submitter waits while there is room",
        ComesToRest [3, 14] "each step that the pool owes brings it nearer to rest",
        NoNapAlone [3] "a task that could start is never left to the worker that stands by alone",
        OneStandsBy [3, 4] "only a worker that was sent for or searches stands by, one at a time, and beside another that runs or searches",
        NewestSearches [3, 4] "only the worker most recently idle searches, from when no task could start until another goes idle",
        IdleOnce [4] "the idle stack lists each idle worker once, in the order they went idle",
        DiscardedOnce [4] "only an idle or standby worker is called, only an idle one is dismissed, and it leaves",
        NewestIdleFirst [4] "the worker that is called is the one most recently idle, or else the standby, unless it is to stay",
        RepoolOrDiscard [4, 14] "a worker with nothing to do leaves just when a discard rule applies",
        SlotsAreFreed [4, 11, 13] "the core counts just the slots and workers that are really there",
        TakenInOrder [5] "a worker takes the next task by priority and order",
        VictimIsOldest [5] "DiscardOldest sheds the oldest task of the lowest priority, at a full queue",
        SubmittersInOrder [5] "waiting submitters are woken in order, and no waiting form overtakes one asleep",
        ClosedIsFinal [6] "a submission is refused as Closed just when the stage shuts it out",
        ShutdownEnds [6] "once a closed pool is at rest, no submitter waits, nor any worker if no task is left",
        WatchIsTrue [6, 13] "a wait for a condition, such as idleness, returns just when that holds",
        NoWatcherStranded [6, 10, 13] "once the pool is at rest, nobody sleeps on a condition that holds",
        HookFiresOnce [7] "a hook is handed out once: to be fired only if its task has started",
        HookAlwaysFires [7] "the first interrupting call gets the hook of each task that it interrupts",
        CoreDropsNothing [8] "no task, hook or waker is dropped inside a transition",
        PanicFollowsPolicy [9] "a worker is discarded after a panic under DiscardWorker, and when it is lost",
        OwnNeverWaits [10] "a task's own waiting submission is accepted at once, and sheds nothing",
        GuestIsGranted [10] "a worker gets the waiting task that it asks for, whatever the order or pause",
        LookupsAreTrue [10] "a host is told truly whether a task is queued, ready or started, and wants a host",
        FailedStartResolves [11] "a failed start refuses or strands tasks just when they cannot wait",
        NoBusyRetry [11] "after a failed start, only new demand or the loss of a worker orders another",
        CancelIsPrompt [12] "cancelling a waiting task takes it out in the same step",
        BusyIsTrue [13] "a task starts just when a slot is spare, and try_start otherwise says Busy",
        StartsOnDemand [14] "a worker is started only for the minimum, or for a task that has no other",
        LackIsTrue [14] "the core says that it lacks workers just when more tasks could start than are coming",
        ShrinksToMinimum [14] "no more than the minimum of workers sleep without a time limit",
        MinimumIsKept [9, 14] "no worker's leaving takes an open pool below its minimum",
        ShortcutsAgree [1, 2, 3, 5] "a fast path does just what the general transition does",
        InboxAgrees [1, 2, 3, 5, 6] "a pool with its inbox open does just what it would do without one",
        InboxRoomIsReal [2, 5] "the inbox has only room that the pool has, and that no woken submitter is owed",
        InboxSlotsAreReal [2, 13] "the inbox gives out just the slots that are spare",
        FeedKeepsCount [1] "the core asks for each fed task once, and only after it has taken that in",
        InboxClosesInTime [13] "a finish that could leave a slot to spare never finds the inbox open",
        InboxOutlastsSearch [2, 3] "the inbox stays open for a worker that asks just when it searches, a task is ready and no slot is free",
        CoreInvariants [] "the core's own check passes",
        CoreNeverPanics [] "no transition panics",
    }
}

catalogue! {
    /// A situation that the explorations must reach between them.
    Sight {
        OverCapacity "a task's own submission is queued beyond capacity",
        OverLimit "more tasks hold a slot than a lowered limit allows",
        OwnWhileDraining "a task's own submission is accepted during shutdown",
        RoomTaken "a woken submitter finds its room taken",
        WakePassedOn "a woken submitter gives up, and the next is woken",
        WaiterRefused "a waiting submitter gets its task back from a closing pool",
        NoVictim "DiscardOldest finds only tasks of a higher priority",
        PriorityOvertakes "a task is taken ahead of an older one of lower priority",
        CalledInVain "a called worker finds its task gone",
        CallBeatsExpiry "a worker's keep-alive passes while a call to it is in flight",
        SpuriousWake "an idle worker wakes without cause",
        Expired "an idle worker expires",
        StartBesideLeaver "a worker is started while another is on its way out",
        StartBesideWarming "a worker is started while another runs its start hook",
        MinimumReplaced "a discarded worker is replaced for the minimum",
        StartRefused "a failed start gives the submitter its task back",
        Stranded "a failed restart resolves what was queued",
        Recovered "a worker starts after a failed start",
        GuestWhilePaused "a queued task runs as a guest during a pause",
        GuestInterrupted "a guest's hook fires",
        SecondInterrupt "a task is interrupted again after its hook has fired",
        DrainedButNotIdle "a watcher waits for a removed task to be dropped",
        QuietSubmit "the fast path for submitting applies",
        QuietFinish "the fast path for finishing applies",
        FinishIntoSearch "a worker goes straight from its task to searching, above one that is idle",
        LoneTaken "a searcher takes a lone task straight from the inbox",
        LoneBehindOthers "a searcher finds one task with a slot in the inbox, and an older one in the core",
        OtherAsks "a worker that does not search asks while the inbox holds a lone task",
        WakeBesideInbox "a worker is woken by a transition that leaves the inbox open",
        StartBesideInbox "a worker is started by a transition that leaves the inbox open",
        FinishBesideInbox "a worker takes its next task while others wait in the inbox",
        InboxBesideWoken "the inbox is given room while a woken submitter is on its way",
        InboxStarts "the inbox gives a slot to a task behind another",
        InboxRunsOutOfSlots "the inbox queues a task behind one that it gave a slot",
        FedBehindOthers "a task is fed while the inbox holds one of another kind",
        FedBesideSearcher "a task is fed while a worker searches",
        FinishIntoFeed "a worker takes a fed task while later ones wait in the inbox",
        FeedPassesLow "a fed task is taken ahead of an older one of low priority",
        HighPassesFeed "a task of high priority is taken while the core counts a feed",
        ReadyPassesFeed "a ready task is taken while the core counts a feed",
        ReadyBeforeFeed "a ready task is taken by the fast path while a fed one is next in the queue",
        FeedBesideFreeSlot "a worker takes a fed task while a slot is free",
        FeedTooShort "a fed task is next, but taking it would leave a slot to spare",
        FeedPaused "a fed task is next, but a pause holds it back",
        FeedOverLimit "a fed task is next, but a lowered limit holds it back",
        FeedForDoomed "a fed task is next, but the worker must leave",
        FeedOutlastsSearch "a searcher takes a ready task, and a feed goes on",
        SearchEndsFeed "a searcher takes a fed task, which is unpacked for it",
        Unpacked "a feed is unpacked that is partly in the core and partly in the inbox",
        SearcherFinds "a searcher comes back and takes a task",
        SearcherLeaves "a searcher comes back and is discarded",
        SearcherPaused "a searcher comes back to a task that a pause holds back",
        SearcherDemoted "a searcher goes back on the idle stack, below another worker",
        SearcherStandsBy "a searcher stands by",
        StandbyBesideSearcher "a worker stands by while none runs and one searches",
        ExpiredBesideSearcher "an idle worker expires while another searches",
        FailureBesideSearcher "a start fails while a worker searches",
        StandbyCalled "a worker that stands by is woken early",
        StartBesideStandby "a worker is started while another goes on standing by",
        StandbyLost "a new worker is lost while it stands by",
        StandbyLeaves "a worker comes back from standing by, and is discarded",
        Reinforced "a worker is sent for while another is on its way",
        Ended "a watcher sees the pool end",
    }
}

impl Law {
    /// The law whose variant is called `name`.
    pub fn named(name: &str) -> Option<Self> {
        let mut all = Self::ALL.iter().copied();
        all.find(|law| format!("{law:?}") == name)
    }
}

/// Which laws were put to the test, and which sights were seen.
#[derive(Clone, Copy, Debug, Default)]
pub struct Coverage {
    pub(super) laws: u64,
    pub(super) sights: u64,
}

impl Coverage {
    /// Takes in all that `other` covers.
    pub fn add(&mut self, other: Self) {
        self.laws |= other.laws;
        self.sights |= other.sights;
    }

    /// Whether the premise of `law` ever held.
    pub fn tested(&self, law: Law) -> bool {
        self.laws & 1 << law as u8 != 0
    }

    /// The laws that held only vacuously, and the sights never seen.
    pub fn missing(&self) -> Vec<&'static str> {
        let laws = Law::ALL.iter().filter(|&&law| !self.tested(law));
        let sights = Sight::ALL.iter();
        let sights = sights.filter(|&&sight| self.sights & 1 << sight as u8 == 0);
        let laws = laws.map(|law| law.text());
        laws.chain(sights.map(|sight| sight.text())).collect()
    }
}

/// What one step, or one look at a state, has shown.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Findings {
    pub coverage: Coverage,
    broken: u64,
}

impl Findings {
    /// Call this only where the law's premise holds, since it counts as a test of the law.
    pub fn require(&mut self, law: Law, holds: bool) {
        self.coverage.laws |= 1 << law as u8;
        self.broken |= u64::from(!holds) << law as u8;
    }

    pub fn note(&mut self, sight: Sight, seen: bool) {
        self.coverage.sights |= u64::from(seen) << sight as u8;
    }

    pub fn breaks(&self, law: Law) -> bool {
        self.broken & 1 << law as u8 != 0
    }

    /// The first broken law, looking at `only` alone if there is one.
    pub fn first_broken(&self, only: Option<Law>) -> Option<Law> {
        match only {
            Some(law) => self.breaks(law).then_some(law),
            None => Law::ALL.get(self.broken.trailing_zeros() as usize).copied(),
        }
    }
}
