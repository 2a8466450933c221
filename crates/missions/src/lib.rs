//! The mission catalog, and progress towards each mission.

mod catalog;

pub use catalog::{
    Campaign, Catalog, Count, DailyCount, FieldPath, LambdaCount, Mission, Moment, SqlCount, Text,
    UserIdType,
};
