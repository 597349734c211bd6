//! Data that is kept apart from a pool's lock, and guarded by it all the same.

use qcell::QCell;

use super::errors::Exclusive;

/// Inside a lock. Opens what that guards besides its contents, which spares a lock of its own.
pub type Key = qcell::QCellOwner;

/// Names a [`Key`].
pub(super) type Keyhole = qcell::QCellOwnerID;

/// Keeps a value on cache lines of its own.
#[repr(align(128))]
pub(crate) struct Padded<T>(pub T);

/// On cache lines of its own.
#[repr(align(128))]
pub struct Guarded<T>(QCell<Exclusive<T>>);

impl<T> Guarded<T> {
    pub(super) fn new(keyhole: Keyhole, value: T) -> Self {
        Self(keyhole.cell(Exclusive::new(value)))
    }

    #[inline(always)]
    pub fn open<'a>(&'a self, key: &'a mut Key) -> &'a mut T {
        self.0.rw(key).get_mut()
    }
}
