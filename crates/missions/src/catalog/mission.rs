use std::{fmt, num::NonZeroU32, ops::Range};

use jiff::Timestamp;
use model::{Cadence, Coins, MissionId};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};

use super::{Count, Text};

/// Something a user does to earn coins.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Mission {
    pub id: MissionId,
    pub title: Text,
    #[serde(default)]
    pub description: Text,
    /// What it pays outside campaigns.
    pub coins: Coins,
    /// The count at which it is achieved.
    #[serde(default = "once")]
    target: NonZeroU32,
    pub count: Count,
    pub starts_at: Option<Moment>,
    /// End a mission rather than deleting it: late claims still need its amount.
    pub ends_at: Option<Moment>,
    #[serde(default)]
    pub campaigns: Vec<Campaign>,
}

fn once() -> NonZeroU32 {
    NonZeroU32::MIN
}

impl Mission {
    /// The largest `Int` of GraphQL.
    const MAX_TARGET: u32 = i32::MAX.unsigned_abs();

    pub fn cadence(&self) -> Cadence {
        match self.count {
            Count::Daily(_) => Cadence::Daily,
            Count::Sql(_) | Count::Lambda(_) => Cadence::Once,
        }
    }

    pub fn target(&self) -> u64 {
        self.target.get().into()
    }

    pub fn coins_at(&self, time: Timestamp) -> Coins {
        let running = self.campaigns.iter().find(|campaign| campaign.span().contains(&time));
        running.map_or(self.coins, |campaign| campaign.coins)
    }

    /// Its first instant.
    pub fn start(&self) -> Timestamp {
        self.starts_at.map_or(Timestamp::MIN, |moment| moment.0)
    }

    /// The first instant after it.
    pub fn end(&self) -> Timestamp {
        self.ends_at.map_or(Timestamp::MAX, |moment| moment.0)
    }

    pub fn is_open_at(&self, time: Timestamp) -> bool {
        (self.start()..self.end()).contains(&time)
    }

    pub(super) fn check(&self) -> Result<(), String> {
        let mut amounts = self.campaigns.iter().map(|campaign| campaign.coins).chain([self.coins]);
        if amounts.any(|coins| coins == Coins::ZERO || coins > Coins::MAX_AMOUNT) {
            return Err(format!("`coins` is from 1 to {}", Coins::MAX_AMOUNT));
        }
        if self.target.get() > Self::MAX_TARGET {
            return Err(format!("`target` is at most {}", Self::MAX_TARGET));
        }
        if self.title.is_blank() {
            return Err("`title` is empty".into());
        }
        let mut spans: Vec<_> = self.campaigns.iter().map(Campaign::span).collect();
        if self.end() <= self.start() || spans.iter().any(Range::is_empty) {
            return Err("`ends_at` must be after `starts_at`".into());
        }
        spans.sort_by_key(|span| span.start);
        if let Some(pair) = spans.windows(2).find(|pair| pair[1].start < pair[0].end) {
            return Err(format!("two campaigns overlap at {}", pair[1].start));
        }
        self.count.check()
    }
}

/// Another amount for a while. Keep it after it ends: late claims still need it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Campaign {
    pub coins: Coins,
    pub starts_at: Moment,
    pub ends_at: Moment,
}

impl Campaign {
    fn span(&self) -> Range<Timestamp> {
        self.starts_at.0..self.ends_at.0
    }
}

/// A time with its offset, such as `2026-12-24T00:00:00+09:00`, with or without quotes.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(transparent)]
pub struct Moment(#[schemars(with = "String")] pub Timestamp);

impl<'de> Deserialize<'de> for Moment {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct QuotedOrBare;

        impl<'de> de::Visitor<'de> for QuotedOrBare {
            type Value = Moment;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a time with its offset, such as 2026-12-24T00:00:00+09:00")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Moment, E> {
                text.parse()
                    .map(Moment)
                    .map_err(|_| E::invalid_value(de::Unexpected::Str(text), &self))
            }

            // TOML hands over a bare time as a table whose one value is its text.
            fn visit_map<A: de::MapAccess<'de>>(self, mut table: A) -> Result<Moment, A::Error> {
                let entry = table.next_entry::<String, String>()?;
                self.visit_str(&entry.unwrap_or_default().1)
            }
        }

        deserializer.deserialize_any(QuotedOrBare)
    }
}
