//! A source as it is written in `gohobi.toml`, and the checks that make a [`Source`] of it.

use std::collections::BTreeMap;

use jiff::{SignedDuration, civil::Date};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use super::{Address, Kind, Source, private_url};
use crate::Columns;

/// Where the evidence for one app on one platform comes from.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Source")]
pub struct Settings {
    /// Names the source in stored files and messages: letters, digits, `-` and `_`.
    name: String,
    kind: KindName,
    /// MAX: the package name or bundle id. LevelPlay: the app key.
    app: Option<String>,
    /// MAX needs `android`, `ios` or `fireos`.
    platform: Option<String>,
    /// The name of the secret in Secrets Manager.
    secret: Option<String>,
    /// csv: `s3://` or `https://`, with `{date}`, or `{yyyy}`, `{mm}` and `{dd}`, for the UTC day.
    url: Option<String>,
    /// csv: needed unless the file has MAX's or LevelPlay's header.
    columns: Option<Columns>,
    /// csv: a program writes the file, so take ids such as `1.23E+11` as they stand.
    #[serde(default)]
    verbatim: bool,
    /// MAX and LevelPlay: fetch per-user totals in place of a row per impression.
    #[serde(default)]
    totals: bool,
    /// If given, only views of these ad units count. AdMob needs them.
    #[serde(default)]
    ad_units: Vec<String>,
    /// If given, only views at these placements count.
    #[serde(default)]
    placements: Vec<String>,
    /// The first UTC day that has a file.
    #[serde(default, deserialize_with = "day")]
    #[schemars(with = "Option<String>")]
    from: Option<Date>,
    /// The last UTC day that has a file.
    #[serde(default, deserialize_with = "day")]
    #[schemars(with = "Option<String>")]
    until: Option<Date>,
    /// A quiet platform: a file that never comes counts as empty after 72 hours.
    #[serde(default)]
    optional: bool,
    /// How long after a UTC day ends its file is due, such as `8h`.
    #[schemars(with = "Option<String>")]
    due_after: Option<SignedDuration>,
    /// How long after a UTC day ends its file stops changing.
    #[schemars(with = "Option<String>")]
    final_after: Option<SignedDuration>,
    /// In place of the network's own API, or of AdMob's list of keys.
    endpoint: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
enum KindName {
    Max,
    LevelPlay,
    Csv,
    AdMob,
}

fn day<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Date>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a date such as 2026-12-10")]
    enum Day {
        Quoted(Date),
        /// TOML hands over a bare date as a table whose one value is its text.
        Bare(BTreeMap<String, Date>),
    }
    Ok(match Day::deserialize(deserializer)? {
        Day::Quoted(day) => Some(day),
        Day::Bare(table) => table.into_values().next(),
    })
}

const LONGEST_DELAY: SignedDuration = SignedDuration::from_hours(30 * 24);

impl TryFrom<Settings> for Source {
    type Error = String;

    fn try_from(settings: Settings) -> Result<Self, String> {
        let name = settings.name.clone();
        settings.into_source().map_err(|cause| format!("source `{name}`: {cause}"))
    }
}

impl Settings {
    fn into_source(mut self) -> Result<Source, String> {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
        if !matches!(self.name.len(), 1..=64) || !self.name.bytes().all(is_plain) {
            return Err("a name is 1 to 64 letters, digits, `-` and `_`".into());
        }
        if self.from.zip(self.until).is_some_and(|(from, until)| from > until) {
            return Err("`from` is after `until`".into());
        }
        self.refuse_other_kinds_settings()?;
        let (due_after, final_after) = self.delays()?;
        Ok(Source {
            kind: self.kind()?,
            name: self.name,
            app: self.app,
            platform: self.platform,
            secret: self.secret,
            ad_units: self.ad_units,
            placements: self.placements,
            from: self.from,
            until: self.until,
            optional: self.optional,
            due_after,
            final_after,
        })
    }

    fn refuse_other_kinds_settings(&self) -> Result<(), String> {
        use KindName::{AdMob, Csv, LevelPlay, Max};
        let settings: [(&str, bool, &[KindName]); 7] = [
            ("url", self.url.is_some(), &[Csv]),
            ("columns", self.columns.is_some(), &[Csv]),
            ("verbatim", self.verbatim, &[Csv]),
            ("totals", self.totals, &[Max, LevelPlay]),
            ("endpoint", self.endpoint.is_some(), &[Max, LevelPlay, AdMob]),
            ("secret", self.secret.is_some(), &[Max, LevelPlay, Csv]),
            ("placements", !self.placements.is_empty(), &[Max, LevelPlay, Csv]),
        ];
        match settings.iter().find(|(_, is_set, kinds)| *is_set && !kinds.contains(&self.kind)) {
            Some((name, ..)) => Err(format!("`{name}` does not apply to this kind of source")),
            None => Ok(()),
        }
    }

    fn delays(&self) -> Result<(SignedDuration, SignedDuration), &'static str> {
        let (due_hours, final_hours) = match self.kind {
            KindName::Max => (8, 8),
            KindName::LevelPlay => (10, 34),
            KindName::Csv => (8, 0),
            KindName::AdMob => (1, 1),
        };
        let due = self.due_after.unwrap_or(SignedDuration::from_hours(due_hours));
        let last = self.final_after.unwrap_or(due.max(SignedDuration::from_hours(final_hours)));
        if due.is_negative() || last < due || last > LONGEST_DELAY {
            return Err("`due_after` is 0 or more, and `final_after` is from `due_after` to 720h");
        }
        Ok((due, last))
    }

    fn kind(&mut self) -> Result<Kind, String> {
        let need =
            |name: &str, is_set: bool| is_set.then_some(()).ok_or(format!("`{name}` is needed"));
        let endpoint = |default| {
            private_url(self.endpoint.as_deref().unwrap_or(default))
                .ok_or("`endpoint` is an https:// address")
        };
        if matches!(self.kind, KindName::Max | KindName::LevelPlay) {
            need("app", self.app.is_some())?;
            need("secret", self.secret.is_some())?;
        }
        Ok(match self.kind {
            KindName::Max => {
                if !matches!(self.platform.as_deref(), Some("android" | "ios" | "fireos")) {
                    return Err("`platform` is `android`, `ios` or `fireos`".into());
                }
                // MAX's totals have no format column.
                need("ad_units", !self.totals || !self.ad_units.is_empty())?;
                Kind::Max { endpoint: endpoint("https://r.applovin.com")?, totals: self.totals }
            }
            KindName::LevelPlay => Kind::LevelPlay {
                endpoint: endpoint("https://platform.ironsrc.com")?,
                totals: self.totals,
            },
            KindName::Csv => {
                if let Some(columns) = &self.columns {
                    columns.check(&self.ad_units, &self.placements)?;
                }
                let address = Address::new(self.url.take().ok_or("`url` is needed")?)?;
                Kind::Csv {
                    address,
                    columns: self.columns.take().map(Box::new),
                    verbatim: self.verbatim,
                }
            }
            KindName::AdMob => {
                // Google signs every publisher's callbacks with the same key.
                need("ad_units", !self.ad_units.is_empty())?;
                // A callback names `ca-app-pub-1/2` as `2`.
                for unit in &mut self.ad_units {
                    unit.drain(..unit.rfind('/').map_or(0, |slash| slash + 1));
                }
                Kind::AdMob {
                    keys: endpoint("https://www.gstatic.com/admob/reward/verifier-keys.json")?,
                }
            }
        })
    }
}
