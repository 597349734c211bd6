//! Makes a doctest of each program in the READMEs and the manual.

#![cfg(doctest)]

#[doc = include_str!("../../../README.md")]
mod readme {}

#[doc = include_str!("../../../pool-sync/README.md")]
mod sync_readme {}

#[doc = include_str!("../../../pool-async/README.md")]
mod async_readme {}

#[doc = include_str!("../../guide.md")]
mod guide {}

#[doc = include_str!("../../migrating.md")]
mod migrating {}
