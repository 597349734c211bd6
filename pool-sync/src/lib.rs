//! A fast, model-checked thread pool with back-pressure, cancellation, scopes and clean shutdown.
