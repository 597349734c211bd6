//! Stores a task of any type in 32 bytes, without an allocation of its own.
//!
//! A value of up to 24 bytes sits in the [`Stored`] itself, and a larger one in the [`arena`].
//! This module and `scope::lifetime` hold all of the `unsafe` code in the libraries.

#![allow(unsafe_code)]

mod arena;

use std::alloc::Layout;
use std::any::TypeId;
use std::marker::PhantomData;
use std::mem::{ManuallyDrop, MaybeUninit};

use super::{Details, Ending, JoinError, Keeper, Payload, Runtime};
use arena::Lease;

type Word = MaybeUninit<u64>;
type Words = [Word; 3];

/// A [`Payload`] with its type erased.
///
/// Invariant: `words` holds a live value of the type `P` that `vtable` was made for: the value
/// itself if `fits::<P>()`, or else a `Lease` of the memory that it is in.
pub struct Stored<R: Runtime> {
    vtable: &'static VTable<R>,
    words: Words,
    /// A payload is `Send`, and need not be `Sync`.
    marker: PhantomData<Box<dyn Send>>,
}

/// Each function needs `Words` that hold its own `P`. `start`, `abandon` and `drop` move the value
/// out, so the words must not be used again. `start` and `drop` take them one by one, which lets a
/// job pass from the queue to its task in registers: copies through the stack cost as much as the lock.
struct VTable<R: Runtime> {
    start: unsafe fn(Word, Word, Word, &mut R::Stage<'_>),
    abandon: unsafe fn(&mut Words, JoinError, &mut Ending<'_, R>),
    drop: unsafe fn(Word, Word, Word),
    take_report: unsafe fn(&mut Words) -> Option<Details>,
    keeper: unsafe fn(&mut Words) -> Option<Keeper<R>>,
    type_id: fn() -> Option<TypeId>,
}

impl<R: Runtime> VTable<R> {
    const fn of<P: Payload<R>>(type_id: fn() -> Option<TypeId>) -> Self {
        Self {
            // SAFETY: this and the four below pass on the contract of `VTable`.
            start: |a, b, c, stage| unsafe { take::<P>(&mut [a, b, c]) }.start(stage),
            // SAFETY: as above.
            abandon: |words, why, ending| unsafe { take::<P>(words) }.abandon(why, ending),
            // SAFETY: as above.
            drop: |a, b, c| drop(unsafe { take::<P>(&mut [a, b, c]) }),
            // SAFETY: as above.
            take_report: |words| unsafe { &mut *locate::<P>(words) }.take_report(),
            // SAFETY: as above.
            keeper: |words| unsafe { &*locate::<P>(words) }.keeper(),
            type_id,
        }
    }
}

impl<R: Runtime> Stored<R> {
    #[inline]
    pub fn new<P: Payload<R> + 'static>(payload: P) -> Self {
        let vtable = const { &VTable::of::<P>(|| Some(TypeId::of::<P>())) };
        // SAFETY: the table is for `P`, which borrows nothing.
        unsafe { Self::with(vtable, payload) }
    }

    /// Stores a payload that borrows.
    ///
    /// # Safety
    ///
    /// What `P` borrows must outlive every use of the result, including its drop.
    #[inline]
    pub unsafe fn borrowing<P: Payload<R>>(payload: P) -> Self {
        // SAFETY: the table is for `P`, and the caller answers for the borrows.
        unsafe { Self::with(const { &VTable::of::<P>(|| None) }, payload) }
    }

    /// # Safety
    ///
    /// As for `borrowing`, and `vtable` must have been made for `P`.
    #[inline]
    unsafe fn with<P: Payload<R>>(vtable: &'static VTable<R>, payload: P) -> Self {
        let mut words = [Word::uninit(); 3];
        if !fits::<P>() {
            const { assert!(fits::<Lease>()) };
            let lease = Lease::new(Layout::new::<P>());
            // SAFETY: a `Lease` fits in the words.
            unsafe { words.as_mut_ptr().cast::<Lease>().write(lease) };
        }
        // SAFETY: either `P` fits in the words, or they now hold a lease with the layout of `P`.
        unsafe { locate::<P>(&mut words).write(payload) };
        Self {
            vtable,
            words,
            marker: PhantomData,
        }
    }

    /// See [`Payload::start`].
    #[inline]
    pub fn start(self, stage: &mut R::Stage<'_>) {
        let (start, [a, b, c]) = (self.vtable.start, self.words);
        std::mem::forget(self);
        // SAFETY: the invariant holds, and the words are not used again.
        unsafe { start(a, b, c, stage) }
    }

    /// See [`Payload::abandon`].
    pub fn abandon(self, why: JoinError, ending: &mut Ending<'_, R>) {
        let mut this = ManuallyDrop::new(self);
        // SAFETY: the invariant holds, and `this` is not used or dropped afterwards.
        unsafe { (this.vtable.abandon)(&mut this.words, why, ending) }
    }

    /// See [`Payload::take_report`].
    pub fn take_report(&mut self) -> Option<Details> {
        // SAFETY: the invariant holds, and the value stays where it is.
        unsafe { (self.vtable.take_report)(&mut self.words) }
    }

    /// See [`Payload::keeper`].
    pub fn keeper(&mut self) -> Option<Keeper<R>> {
        // SAFETY: as in `take_report`.
        unsafe { (self.vtable.keeper)(&mut self.words) }
    }

    /// Gives the payload back if it is a `P` that was stored with [`new`](Self::new).
    pub fn downcast<P: 'static>(self) -> Result<P, Self> {
        if (self.vtable.type_id)() != Some(TypeId::of::<P>()) {
            return Err(self);
        }
        // SAFETY: the words hold a `P`, and are not used or dropped afterwards.
        Ok(unsafe { take::<P>(&mut ManuallyDrop::new(self).words) })
    }
}

impl<R: Runtime> Drop for Stored<R> {
    #[inline(always)]
    fn drop(&mut self) {
        let [a, b, c] = self.words;
        // SAFETY: the invariant holds, and this is the last use.
        unsafe { (self.vtable.drop)(a, b, c) }
    }
}

const fn fits<P>() -> bool {
    size_of::<P>() <= size_of::<Words>() && align_of::<P>() <= align_of::<Words>()
}

/// Where the `P` of `words` is.
///
/// # Safety
///
/// Unless `P` fits, `words` must hold a `Lease`.
#[inline]
unsafe fn locate<P>(words: &mut Words) -> *mut P {
    if fits::<P>() {
        return words.as_mut_ptr().cast();
    }
    // SAFETY: the words hold a `Lease`.
    unsafe { &*words.as_ptr().cast::<Lease>() }.address().cast()
}

/// Moves the value out, so that a task that runs for long keeps no arena memory.
///
/// # Safety
///
/// `words` must hold a live `P`, and must not be used afterwards.
#[inline]
unsafe fn take<P>(words: &mut Words) -> P {
    // SAFETY: the value is live, and is read only this once.
    let value = unsafe { locate::<P>(words).read() };
    if !fits::<P>() {
        // SAFETY: the words hold a `Lease`, which is read only this once.
        drop(unsafe { words.as_ptr().cast::<Lease>().read() });
    }
    value
}
