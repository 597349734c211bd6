//! The members of a group or a map whose results have not been taken.

use std::ops::Range;
use std::{iter, mem};

use pool_core::{Lane, Ticket};

/// Members by index, each with its ticket unless the pool has not accepted it.
#[derive(Default)]
pub(super) struct Roster {
    len: usize,
    /// Under the index of their last member. Each has one that is out.
    earlier: Lane<Run>,
    latest: Run,
    /// The first of the members that have been accepted one straight after another.
    streak_from: u64,
}

/// Members that were accepted one straight after another.
#[derive(Clone, Copy, Default)]
struct Run {
    /// The index after the last member's.
    end: u64,
    count: u64,
    last_ticket: Option<Ticket>,
    /// Bit `n` is set if the member `n` before the last is out.
    out: u64,
}

/// Members that join a roster all at once when this is dropped.
pub(crate) struct Following<'a> {
    roster: &'a mut Roster,
    count: u64,
    last: Ticket,
}

impl Following<'_> {
    #[inline(always)]
    pub fn add(&mut self, ticket: Ticket) {
        debug_assert!(ticket.follows(self.last));
        (self.count, self.last) = (self.count + 1, ticket);
    }
}

impl Drop for Following<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.roster.add_following(self.count, self.last);
    }
}

impl Run {
    fn members(self) -> impl Iterator<Item = (u64, Option<Ticket>)> {
        let out = (0..self.count)
            .rev()
            .filter(move |n| self.out >> n & 1 != 0);
        out.map(move |n| {
            (
                self.end - 1 - n,
                self.last_ticket.map(|last| last.before(n)),
            )
        })
    }

    /// Removes those of `indices` that are its own, and returns how many of them were out.
    #[inline(always)]
    fn remove(&mut self, indices: &Range<u64>) -> u32 {
        let from = |index: u64| {
            let count = self.end.saturating_sub(index).min(self.count);
            u64::MAX.unbounded_shr(u64::BITS - count as u32)
        };
        let removed = self.out & from(indices.start) & !from(indices.end);
        self.out ^= removed;
        removed.count_ones()
    }
}

impl Roster {
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// The index that the next member gets.
    #[inline]
    pub fn next_index(&self) -> u64 {
        self.latest.end
    }

    /// How many of the latest members were accepted with no other task between them.
    #[inline]
    pub fn streak(&self) -> u64 {
        self.latest.end - self.streak_from
    }

    #[inline(always)]
    pub fn add(&mut self, ticket: Option<Ticket>) {
        let last = self.latest.last_ticket.zip(ticket);
        let follows = last.is_some_and(|(last, new)| new.follows(last));
        if !follows || self.latest.count == u64::BITS.into() {
            self.begin_run(follows);
        }
        self.lengthen(1, ticket);
    }

    #[inline]
    pub fn following(&mut self, last: Ticket) -> Following<'_> {
        Following {
            roster: self,
            count: 0,
            last,
        }
    }

    /// Adds `count` members that were accepted straight after the last, up to the one with `ticket`.
    fn add_following(&mut self, mut count: u64, ticket: Ticket) {
        while count != 0 {
            if self.latest.count == u64::BITS.into() {
                self.begin_run(true);
            }
            let more = count.min(u64::from(u64::BITS) - self.latest.count);
            count -= more;
            self.lengthen(more, Some(ticket.before(count)));
        }
    }

    #[inline(always)]
    fn lengthen(&mut self, count: u64, last_ticket: Option<Ticket>) {
        let run = &mut self.latest;
        (run.end, run.count, run.last_ticket) = (run.end + count, run.count + count, last_ticket);
        run.out = !(!run.out).unbounded_shl(count as u32);
        self.len += count as usize;
    }

    /// Gives the last member, which was added without a ticket, its own.
    pub fn set_last(&mut self, ticket: Option<Ticket>) {
        debug_assert_eq!((self.latest.count, self.latest.last_ticket), (1, None));
        self.latest.last_ticket = ticket;
    }

    /// Returns whether any of these members was out.
    #[inline(always)]
    pub fn remove(&mut self, mut indices: Range<u64>) -> bool {
        let before = self.len;
        while !indices.is_empty() {
            let Some(run) = self.earlier.first_from_mut(indices.start) else {
                self.len -= self.latest.remove(&indices) as usize;
                break;
            };
            self.len -= run.remove(&indices) as usize;
            indices.start = run.end;
            if run.out == 0 {
                self.forget(indices.start - 1);
            }
        }
        self.len != before
    }

    /// The members whose index is at least `from`, in order.
    pub fn iter_from(&self, from: u64) -> impl Iterator<Item = (u64, Option<Ticket>)> {
        let earlier = self.earlier.iter_from(from).map(|(_, run)| *run);
        let members = earlier
            .chain(iter::once(self.latest))
            .flat_map(Run::members);
        members.skip_while(move |(index, _)| *index < from)
    }

    #[inline(never)]
    fn begin_run(&mut self, follows: bool) {
        let end = self.latest.end;
        if !follows {
            self.streak_from = end;
        }
        let run = mem::replace(
            &mut self.latest,
            Run {
                end,
                ..Run::default()
            },
        );
        if run.out != 0 {
            self.earlier.push(end - 1, run);
        }
    }

    #[inline(never)]
    fn forget(&mut self, key: u64) {
        self.earlier.remove(key);
    }
}
