//! The mission catalog, and progress towards each mission.

mod board;
mod catalog;
mod log;
mod progress;
mod settings;

pub use board::{
    Board, ClaimRefusal, ClaimedRewards, CountSources, Freshness, Standing, Status, Viewpoint,
};
pub use catalog::{
    Campaign, Catalog, Count, CountReply, CountRequest, DailyCount, FieldPath, LambdaCount,
    Mission, Moment, SqlCount, Text, UserIdType,
};
pub use log::{BadRecord, CountingRules, LogFields, LogRecord};
pub use progress::{Marks, ProgressReader, ProgressStore, UserDay, record};
pub use settings::{FirestoreSettings, Settings};
