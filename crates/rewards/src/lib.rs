//! Claims, matching, settlement and the wallet: the rules, and the steps that run over their ports.

mod claim;
pub mod matching;
mod settings;
mod shard;

pub use claim::{Claim, Offer, Platform, Refusal};
pub use settings::{BrakeSettings, ConversionSettings, ExpiryMonths, Settings};
pub use shard::Shards;
