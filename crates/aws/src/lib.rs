//! The domains' ports on AWS. This crate owns SDK calls, key layouts and retries, and no rules.
//!
//! The SDK's futures are huge and deeply nested, so calls are `boxed` to keep them out of callers'.

pub mod control;
pub mod dynamo;
pub mod metrics;
pub mod missions;
pub mod notifications;
mod retry;
pub mod rewards;
pub mod sqs;
mod stack;

pub use stack::Stack;
