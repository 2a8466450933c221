//! Where evidence comes from, and when to expect it.

mod address;
mod settings;

use std::ops::Deref;

use jiff::{SignedDuration, Timestamp, civil::Date, tz::Offset};
use reqwest::Url;
use schemars::JsonSchema;
use serde::Deserialize;

pub(crate) use self::address::private_url;
pub use self::address::{Address, S3Object};
use crate::{Columns, Reading};

/// The evidence for one app on one platform, cut by UTC day.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "settings::Settings")]
#[schemars(with = "settings::Settings")]
pub struct Source {
    /// Safe inside a storage key.
    pub name: String,
    pub kind: Kind,
    pub app: Option<String>,
    pub platform: Option<String>,
    /// The secret's name, never its text.
    pub secret: Option<String>,
    pub ad_units: Vec<String>,
    pub placements: Vec<String>,
    pub from: Option<Date>,
    pub until: Option<Date>,
    pub optional: bool,
    pub due_after: SignedDuration,
    pub final_after: SignedDuration,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Kind {
    Max {
        endpoint: Url,
        totals: bool,
    },
    LevelPlay {
        endpoint: Url,
        totals: bool,
    },
    Csv {
        address: Address,
        columns: Option<Box<Columns>>,
        verbatim: bool,
    },
    /// Has no files: each view arrives as a signed callback.
    AdMob {
        keys: Url,
    },
}

impl Source {
    pub fn is_active_on(&self, day: Date) -> bool {
        self.from.is_none_or(|from| from <= day) && self.until.is_none_or(|until| day <= until)
    }

    /// When the file for a UTC day should be there.
    pub fn due_at(&self, day: Date) -> Timestamp {
        after_end_of(day, self.due_after)
    }

    /// A file fetched from this time on will not be revised.
    pub fn final_at(&self, day: Date) -> Timestamp {
        after_end_of(day, self.final_after)
    }

    /// The day's file, if the source keeps it in S3. [`Client`](crate::Client) fetches the others.
    pub fn s3_object(&self, day: Date) -> Option<S3Object> {
        let Kind::Csv { address, .. } = &self.kind else { return None };
        address.s3_object(day)
    }

    /// How to read a file fetched from this source.
    pub fn reading(&self, day: Date) -> Reading {
        let (columns, verbatim) = match &self.kind {
            Kind::Csv { columns, verbatim, .. } => (columns.as_deref().cloned(), *verbatim),
            _ => (None, true),
        };
        let (ad_units, placements) = (self.ad_units.clone(), self.placements.clone());
        Reading { columns, ad_units, placements, day: Some(day), verbatim }
    }

    /// Whether one ad could be reported by both.
    fn overlaps(&self, other: &Self) -> bool {
        let starts_before =
            |a: &Self, b: &Self| a.from.zip(b.until).is_none_or(|(from, until)| from <= until);
        let same_app = match (&self.app, &self.kind, &other.kind) {
            (None, Kind::Csv { address: ours, .. }, Kind::Csv { address: theirs, .. }) => {
                ours == theirs
            }
            (app, ..) => app.is_some() && *app == other.app && self.platform == other.platform,
        };
        let same_unit = self.ad_units.iter().any(|unit| other.ad_units.contains(unit));
        let takes_every_unit = self.ad_units.is_empty() || other.ad_units.is_empty();
        starts_before(self, other)
            && starts_before(other, self)
            && (same_unit || same_app && takes_every_unit)
    }
}

fn after_end_of(day: Date, delay: SignedDuration) -> Timestamp {
    let end = day.tomorrow().and_then(|next| Offset::UTC.to_timestamp(next.into()));
    end.and_then(|end| end.checked_add(delay)).unwrap_or(Timestamp::MAX)
}

/// A stack's sources: each has its own name, and no two report the same ad unit on the same day.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "Vec<Source>")]
pub struct Sources(Vec<Source>);

impl TryFrom<Vec<Source>> for Sources {
    type Error = String;

    fn try_from(sources: Vec<Source>) -> Result<Self, String> {
        for (place, source) in sources.iter().enumerate() {
            for earlier in &sources[..place] {
                if earlier.name == source.name {
                    return Err(format!("two sources are named `{}`", source.name));
                }
                if earlier.overlaps(source) {
                    return Err(format!(
                        "sources `{}` and `{}` cover the same ad unit, so its views would count twice; \
                         give them different `ad_units`, or end one with `until`",
                        earlier.name, source.name
                    ));
                }
            }
        }
        Ok(Self(sources))
    }
}

impl Sources {
    pub fn named(&self, name: &str) -> Option<&Source> {
        self.iter().find(|source| source.name == name)
    }
}

impl Deref for Sources {
    type Target = [Source];

    fn deref(&self) -> &[Source] {
        &self.0
    }
}
