//! Balances, and the few ways in which they change.

mod adjust;
mod audit;
mod balance;
mod chores;
mod commit;
mod convert;
mod entry;
mod erase;
mod import;
mod overview;
mod statement;

pub use adjust::{Adjusted, Adjustment, AdjustmentRefusal, adjust};
pub use audit::{Audit, Finding, audit};
pub use balance::{Erasure, Expiry, Wallet};
pub use chores::do_chores;
pub use commit::{Bookkeeper, Commit};
pub use convert::{Converted, PointsMessage, PointsQueue, convert};
pub use entry::{Entry, EntryKind, IdempotencyKey, Posting, PostingKind};
pub use erase::erase;
pub use import::{Carryover, Imported, import};
pub use overview::{Overview, overview};
pub use statement::Statement;
