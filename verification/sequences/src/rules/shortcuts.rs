//! A shortcut either declines and changes nothing, or does what the general transition would.

use pool_core::{Mode, Next, Outcome, Request, Verdict, Waiter, WorkerId};

use super::token::{Token, Tokens, locked};

pub fn check_quiet_submit(core: &Tokens, request: Request) {
    if request.mode == Mode::Start || !core.is_quiet() {
        return;
    }
    let (mut short, mut general) = (core.clone(), core.clone());
    let answer = locked(|| short.submit_quietly(Token(0), request.priority));
    let (verdict, effects) = general.submit(Token(0), request, &mut Waiter::new());
    let same = matches!(
        verdict,
        Verdict::Accepted { ticket, admitted, victim: None } if (ticket, admitted) == answer
    );
    assert!(same, "the shortcut gives {answer:?}, not {verdict:?}");
    assert!(effects.is_empty(), "the shortcut loses {effects:?}");
    assert_same_state(&short, &general);
}

pub fn check_quiet_finish(core: &Tokens, worker: WorkerId) {
    let mut short = core.clone();
    let Some(answer) = locked(|| short.finish_quietly()) else {
        return assert_same_state(&short, core);
    };
    let mut general = core.clone();
    let (next, effects) = general.finish(worker, Outcome::Completed);
    let same =
        matches!(&next, Next::Run(ticket, task) if (*ticket, task.0) == (answer.0, answer.1.0));
    assert!(same, "the shortcut gives {answer:?}, not {next:?}");
    assert!(effects.is_empty(), "the shortcut loses {effects:?}");
    assert_same_state(&short, &general);
}

pub fn check_finish_into_search(core: &Tokens, worker: WorkerId) {
    let mut short = core.clone();
    if !locked(|| short.finish_into_search(worker)) {
        return assert_same_state(&short, core);
    }
    let mut general = core.clone();
    let (next, effects) = general.finish(worker, Outcome::Completed);
    let searches = matches!(next, Next::Idle { .. }) && general.can_search(worker);
    assert!(searches, "the shortcut searches, in place of {next:?}");
    assert!(effects.is_empty(), "the shortcut loses {effects:?}");
    general.search(worker);
    assert_same_state(&short, &general);
}

fn assert_same_state(short: &Tokens, general: &Tokens) {
    assert_eq!(short.snapshot(), general.snapshot());
    assert_eq!(short.stats(), general.stats());
}
