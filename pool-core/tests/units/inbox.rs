//! When the inbox opens, and what it and a feed spare the core. That they change no decision is
//! checked by the exploration and on random sequences.

use allocation_counter::measure;
use pool_core::{Call, Core, Inbox, Next, Order, Priority, Request, Rules, Verdict, Waiter};

type Pool = Core<u64, (), ()>;

fn submit(core: &mut Pool, task: u64, priority: Priority) -> Option<Call<()>> {
    let request = Request {
        priority,
        ..Request::default()
    };
    core.submit(task, request, &mut Waiter::new()).1.call
}

/// A pool whose one worker runs task 0.
fn saturated(queue_capacity: usize, order: Order) -> Pool {
    let rules = Rules {
        queue_capacity,
        order,
        ..Rules::new(1)
    };
    let mut core = Pool::new(rules).unwrap();
    let Some(Call::Start(start)) = submit(&mut core, 0, Priority::Normal) else {
        panic!("the first task starts a worker");
    };
    assert!(matches!(core.next(start.worker).0, Next::Run(_, 0)));
    core
}

fn opened(core: &mut Pool) -> Inbox<u64> {
    let mut inbox = Inbox::default();
    core.open_inbox(&mut inbox);
    inbox
}

fn fill(inbox: &mut Inbox<u64>, tasks: std::ops::Range<u64>) {
    tasks.for_each(|task| _ = inbox.submit(task));
}

fn next_task(core: &mut Pool) -> Option<u64> {
    core.finish_quietly().map(|(_, task)| task)
}

#[test]
fn it_stays_shut_beside_a_spare_slot_for_a_stack_and_during_shutdown() {
    let mut draining = saturated(4, Order::Fifo);
    assert!(draining.can_open_inbox());
    assert!(draining.drain().is_empty());
    let unused = Pool::new(Rules::new(1)).unwrap();
    for mut core in [unused, saturated(4, Order::Lifo), draining] {
        assert_eq!(opened(&mut core).room(), 0);
        assert!(!core.is_inbox_open() && !core.needs_inbox());
    }
}

#[test]
fn it_leaves_a_woken_submitter_its_room() {
    let mut core = saturated(2, Order::Fifo);
    let mut inbox = opened(&mut core);
    let tickets = [1, 2].map(|task| inbox.submit(task).0);
    assert_eq!((inbox.len(), inbox.room()), (2, 0));
    core.close_inbox(&mut inbox);

    let mut waiter = Waiter::new();
    waiter.waker = Some(());
    let (verdict, _) = core.submit(3, Request::default(), &mut waiter);
    assert!(matches!(verdict, Verdict::Wait(3)));
    assert!(!core.can_open_inbox());

    let woken = tickets.map(|ticket| core.cancel(ticket).1.wake.len());
    assert_eq!(woken, [1, 0]);
    assert_eq!(opened(&mut core).room(), 1);
}

#[test]
fn a_worker_goes_on_beside_it_until_one_of_its_tasks_is_due() {
    let mut core = saturated(usize::MAX, Order::Fifo);
    submit(&mut core, 4, Priority::Low);
    submit(&mut core, 2, Priority::Normal);
    submit(&mut core, 1, Priority::High);
    let mut inbox = opened(&mut core);
    inbox.submit(3);
    let taken = [(); 3].map(|()| next_task(&mut core));
    assert_eq!(taken, [Some(1), Some(2), None]);
    assert!(core.needs_inbox());

    core.open_inbox(&mut inbox);
    assert_eq!(next_task(&mut core), Some(3));
    core.close_inbox(&mut inbox);
    assert_eq!(next_task(&mut core), Some(4));
}

#[test]
fn a_refill_closes_it_only_when_the_worker_would_find_no_task() {
    let mut core = saturated(usize::MAX, Order::Fifo);
    let mut inbox = opened(&mut core);
    inbox.submit(1);
    core.refill(&mut inbox);
    assert_eq!(
        (core.is_inbox_open(), next_task(&mut core)),
        (true, Some(1))
    );
    core.refill(&mut inbox);
    assert_eq!((core.is_inbox_open(), inbox.room()), (false, 0));
}

#[test]
fn the_room_that_workers_free_reaches_it_when_it_is_opened_again() {
    let mut core = saturated(3, Order::Fifo);
    let mut inbox = opened(&mut core);
    fill(&mut inbox, 1..4);
    core.open_inbox(&mut inbox);
    assert_eq!((next_task(&mut core), inbox.room()), (Some(1), 0));
    core.open_inbox(&mut inbox);
    assert_eq!(inbox.room(), 1);
}

#[test]
fn hauls_of_any_size_come_out_in_order_under_their_own_tickets() {
    let mut core = saturated(usize::MAX, Order::Fifo);
    let mut inbox = opened(&mut core);
    let mut accepted = Vec::new();
    for haul in [3, 1, 300, 0, 256, 3000, 2, 2049] {
        for _ in 0..haul {
            let task = accepted.len() as u64;
            accepted.push((inbox.submit(task).0, task));
        }
        core.open_inbox(&mut inbox);
    }
    assert!(accepted.is_sorted_by(|a, b| a.0 < b.0));
    assert!(std::iter::from_fn(|| core.finish_quietly()).eq(accepted));
}

#[test]
fn a_worker_goes_through_a_feed_once_the_core_has_taken_it_in() {
    let mut core = saturated(usize::MAX, Order::Fifo);
    submit(&mut core, 9, Priority::Low);
    let mut inbox = opened(&mut core);
    inbox.submit(1);
    let fed = [(); 2].map(|()| Some(inbox.feed()));
    assert_eq!((inbox.len(), inbox.fed()), (3, 2));
    assert_eq!(core.finish_into_feed(), None);

    core.refill(&mut inbox);
    assert_eq!(core.finish_into_feed(), None);
    assert_eq!([(); 2].map(|()| next_task(&mut core)), [Some(1), None]);
    assert_eq!([(); 2].map(|()| core.finish_into_feed()), fed);
    assert!(core.finish_into_feed().is_none() && core.needs_inbox());
}

#[test]
fn a_long_feed_is_unpacked_in_order_under_its_own_tickets() {
    let mut core = saturated(usize::MAX, Order::Fifo);
    let mut inbox = opened(&mut core);
    let mut tickets = Vec::new();
    for haul in [300, 1, 700] {
        core.open_inbox(&mut inbox);
        tickets.extend((0..haul).map(|_| inbox.feed()));
    }
    assert_eq!(core.finish_into_feed(), Some(tickets.remove(0)));
    core.close_inbox(&mut inbox);
    let mut tasks = 0..;
    core.unpack(|| tasks.next().unwrap());
    assert!(std::iter::from_fn(|| core.finish_quietly()).eq(tickets.into_iter().zip(0..)));
}

#[test]
fn a_ticket_follows_only_the_one_just_before_it() {
    let mut inbox = opened(&mut saturated(usize::MAX, Order::Fifo));
    let tickets = [(); 5].map(|()| inbox.submit(0).0);
    let follows = tickets.map(|it| it.follows(tickets[2]));
    assert_eq!(follows, [false, false, false, true, false]);
    assert_eq!([4, 3, 2, 1, 0].map(|it| tickets[4].before(it)), tickets);
}

#[test]
fn its_first_task_makes_space_for_twice_the_last_haul_but_not_beyond_its_room() {
    const ENTRY: u64 = size_of::<(u64, u64)>() as u64;
    for (capacity, space) in [(usize::MAX, 128), (48 + 8, 8)] {
        let mut core = saturated(capacity, Order::Fifo);
        let mut inbox = opened(&mut core);
        fill(&mut inbox, 0..48);
        // The core keeps the buffer. The second visit finds nothing, which is no haul.
        core.open_inbox(&mut inbox);
        core.open_inbox(&mut inbox);
        assert_eq!(measure(|| _ = inbox.submit(0)).bytes_total, space * ENTRY);
        assert_eq!(measure(|| fill(&mut inbox, 1..space)).count_total, 0);
    }
}
