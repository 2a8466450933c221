use std::num::NonZeroU32;

use model::{Coins, within};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Shards, matching::Window};

/// The `[rewards]` table of `gohobi.toml`.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// How long before `acquired_at` a view may be.
    #[serde(deserialize_with = "within::<_, 0, 43_200>")]
    pub window_before_seconds: u32,
    /// How long after `acquired_at` a view may be.
    #[serde(deserialize_with = "within::<_, 0, 43_200>")]
    pub window_after_seconds: u32,
    /// How many parts a day is settled in. It can be changed at any time.
    pub shards: Shards,
    /// How long a run waits before it looks for a late report again.
    #[serde(deserialize_with = "within::<_, 1, 7200>")]
    pub retry_seconds: u32,
    pub brake: BrakeSettings,
    /// A day that would pay more than this is held, unpaid, for an operator.
    pub daily_budget: Option<Coins>,
    /// The most that one user can earn in a business day.
    pub daily_cap_per_user: Option<Coins>,
    /// Coins expire at the end of the month, this many months after the one they were credited in.
    pub expiry_months: Option<ExpiryMonths>,
    pub conversion: ConversionSettings,
}

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct BrakeSettings {
    /// Fewer rewards than this say nothing about a day or a platform.
    pub min_rewards: u32,
    #[serde(deserialize_with = "within::<_, 0, 100>")]
    pub min_match_percent: u32,
    /// How far below the last seven days' match rate trips the brake.
    #[serde(deserialize_with = "within::<_, 1, 100>")]
    pub max_drop_points: u32,
}

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ConversionSettings {
    /// `coins` coins buy `points` points. Users convert whole multiples of `coins`.
    pub coins: NonZeroU32,
    pub points: NonZeroU32,
    pub min_coins: Coins,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
pub struct ExpiryMonths(#[serde(deserialize_with = "within::<_, 1, 24>")] pub u32);

impl Settings {
    pub fn window(&self) -> Window {
        Window { before_s: self.window_before_seconds, after_s: self.window_after_seconds }
    }
}

impl Default for Settings {
    fn default() -> Self {
        let window = Window::default();
        Self {
            window_before_seconds: window.before_s,
            window_after_seconds: window.after_s,
            shards: Shards::default(),
            retry_seconds: 900,
            brake: BrakeSettings::default(),
            daily_budget: None,
            daily_cap_per_user: None,
            expiry_months: None,
            conversion: ConversionSettings::default(),
        }
    }
}

impl Default for BrakeSettings {
    fn default() -> Self {
        Self { min_rewards: 100, min_match_percent: 50, max_drop_points: 15 }
    }
}

impl Default for ConversionSettings {
    fn default() -> Self {
        Self { coins: NonZeroU32::MIN, points: NonZeroU32::MIN, min_coins: Coins(1) }
    }
}
