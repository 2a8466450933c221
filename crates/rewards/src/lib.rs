//! Claims, matching, settlement and the wallet: the rules, and the steps that run over their ports.

mod claim;
mod intake;
mod ledger;
pub mod matching;
mod reward;
mod settings;
pub mod settlement;
mod shard;
mod wallet;

pub use claim::{Claim, Offer, Platform, Refusal};
pub use intake::record;
pub use ledger::{Account, Backlog, Books, Chore, HistoryPage, Ledger, Line};
pub use reward::{Attempt, MAX_ATTEMPTS, Payment, Proof, Reason, Reward, State, Status};
pub use settings::{BrakeSettings, ConversionSettings, ExpiryMonths, Settings};
pub use shard::Shards;
pub use wallet::*;
