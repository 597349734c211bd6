//! The rules of a worker pool as a pure state machine, shared by pool-sync and pool-async.
