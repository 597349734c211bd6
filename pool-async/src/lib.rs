//! A fast, model-checked pool for futures on any executor: a limit, a bounded backlog and clean shutdown.
