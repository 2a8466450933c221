//! Daily progress in DynamoDB, and cumulative counts from Lambda functions.

mod progress;
mod sources;

pub use progress::ProgressTable;
pub use sources::{CountCache, Sources};

/// The queue that the behaviour log arrives on.
pub const LOG_QUEUE: &str = "behaviour";
