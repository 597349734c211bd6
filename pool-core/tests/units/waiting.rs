//! An interleaving of waiting submitters that random sequences seldom reach.

use pool_core::{Core, Mode, Request, Rules, Verdict, Waiter};

#[test]
fn a_woken_submitter_gives_way_to_an_earlier_one_that_has_gone_back_to_sleep() {
    let rules = Rules {
        queue_capacity: 0,
        ..Rules::new(2)
    };
    let mut core = Core::<(), char, ()>::new(rules).unwrap();
    let attempt = |core: &mut Core<_, _, _>, name, waiter: &mut Waiter<char>| {
        waiter.waker = Some(name);
        let (verdict, effects) = core.submit((), Request::default(), waiter);
        (matches!(verdict, Verdict::Accepted { .. }), effects.wake)
    };
    let (mut a, mut b) = (Waiter::new(), Waiter::new());
    core.pause();
    assert_eq!(attempt(&mut core, 'a', &mut a), (false, vec![]));
    assert_eq!(attempt(&mut core, 'b', &mut b), (false, vec![]));
    assert_eq!(core.resume().wake, ['a', 'b']);

    // Others take the room that both were woken for.
    let hurried = Request {
        mode: Mode::Try,
        ..Request::default()
    };
    let taken = [(); 2].map(|()| core.submit((), hurried, &mut Waiter::new()).0);
    let [Verdict::Accepted { ticket, .. }, Verdict::Accepted { .. }] = taken else {
        panic!("{taken:?}");
    };
    assert_eq!(attempt(&mut core, 'a', &mut a), (false, vec![]));

    // The room that comes free seems spoken for by `b`, which must pass it on.
    assert_eq!(core.cancel(ticket).1.wake, []);
    assert_eq!(attempt(&mut core, 'b', &mut b), (false, vec!['a']));
    assert_eq!(attempt(&mut core, 'a', &mut a), (true, vec![]));
}
