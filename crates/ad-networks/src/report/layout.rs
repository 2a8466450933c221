//! Which column holds what.

use jiff::{civil::Date, tz::TimeZone};
use schemars::JsonSchema;
use serde::Deserialize;
use tabular::{Error, Header};

use super::{Reading, time::TimeReader};

/// A report's columns, by their names in its header.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Columns {
    pub user_id: String,
    /// When the ad was shown: a date and time, or Unix seconds, milliseconds or microseconds.
    pub time: Option<String>,
    /// In place of `time`, for a per-user totals report: the number of views that day.
    pub impressions: Option<String>,
    /// The ad's format. Without it, every row of a report with times is a rewarded ad.
    pub format: Option<String>,
    /// The values of `format` that mean a rewarded ad, in any case.
    #[serde(default = "rewarded_formats")]
    pub rewarded: Vec<String>,
    pub ad_unit: Option<String>,
    pub placement: Option<String>,
    /// The IANA zone of times that give no offset.
    #[serde(default = "utc", with = "jiff::fmt::serde::tz::required")]
    #[schemars(with = "String", default = "utc_name")]
    pub time_zone: TimeZone,
    /// A strptime pattern such as `%d/%m/%Y %H:%M:%S`, for times that do not start with the year.
    pub time_format: Option<String>,
}

fn rewarded_formats() -> Vec<String> {
    ["reward", "rewarded", "rewarded_video"].map(String::from).into()
}

fn utc() -> TimeZone {
    TimeZone::UTC
}

fn utc_name() -> &'static str {
    "UTC"
}

impl Columns {
    /// Why these columns cannot serve these filters, if they cannot.
    pub(crate) fn check(
        &self,
        ad_units: &[String],
        placements: &[String],
    ) -> Result<(), &'static str> {
        if self.time.is_some() == self.impressions.is_some() {
            Err("`columns` needs either `time` or `impressions`")
        } else if self.ad_unit.is_none() && !ad_units.is_empty() {
            Err("`ad_units` needs `columns.ad_unit`")
        } else if self.placement.is_none() && !placements.is_empty() {
            Err("`placements` needs `columns.placement`")
        } else if self.rewarded.is_empty() {
            Err("`columns.rewarded` cannot be empty")
        } else if self.impressions.is_some() && self.format.is_none() && ad_units.is_empty() {
            Err(
                "a totals report with no format column needs `ad_units`, or banners would count as views",
            )
        } else {
            Ok(())
        }
    }
}

/// A network's own names for its columns.
struct Network {
    user_id: &'static str,
    time: &'static str,
    format: &'static str,
    ad_unit: &'static str,
    placement: &'static str,
}

const IMPRESSIONS: &str = "impressions";

const NETWORKS: [Network; 2] = [
    // AppLovin MAX
    Network {
        user_id: "User ID",
        time: "Date",
        format: "Ad Format",
        ad_unit: "Ad Unit ID",
        placement: "Placement",
    },
    // Unity LevelPlay
    Network {
        user_id: "user_id",
        time: "event_timestamp",
        format: "ad_unit",
        ad_unit: "mediation_ad_unit_id",
        placement: "placement",
    },
];

impl Network {
    fn of(header: &Header) -> Result<&'static Self, Error> {
        let likeness = |network: &&Self| {
            [network.time, network.format, network.ad_unit].iter().filter(|n| header.has(n)).count()
        };
        NETWORKS.iter().filter(|network| likeness(network) > 0).max_by_key(likeness).ok_or_else(|| {
            header.error("the header is neither MAX's nor LevelPlay's; name its columns in a `csv` source")
        })
    }

    fn columns(&self, header: &Header) -> Columns {
        let totals = header.has(IMPRESSIONS) && !header.has(self.time);
        Columns {
            user_id: self.user_id.into(),
            time: (!totals).then(|| self.time.into()),
            impressions: totals.then(|| IMPRESSIONS.into()),
            format: (!totals || header.has(self.format)).then(|| self.format.into()),
            rewarded: rewarded_formats(),
            ad_unit: Some(self.ad_unit.into()),
            placement: Some(self.placement.into()),
            time_zone: utc(),
            time_format: None,
        }
    }
}

/// The names that tell the header from the lines above it.
pub fn expected_columns(reading: &Reading) -> Vec<&str> {
    let Some(Columns { user_id, time, impressions, format, .. }) = &reading.columns else {
        return NETWORKS
            .iter()
            .flat_map(|n| [n.user_id, n.time, n.format, n.ad_unit, IMPRESSIONS])
            .collect();
    };
    let others = [time, impressions, format].into_iter().flatten();
    [user_id].into_iter().chain(others).map(String::as_str).collect()
}

/// [`Columns`], found in one file.
pub struct Layout {
    pub user_id: usize,
    pub measure: Measure,
    pub times: TimeReader,
    pub format: Option<Filter>,
    pub ad_unit: Option<Filter>,
    pub placement: Option<Filter>,
}

pub enum Measure {
    Time { column: usize },
    Total { column: usize, day: Date },
}

impl Layout {
    pub fn of(header: &Header, reading: &Reading) -> Result<Self, Error> {
        let columns = match &reading.columns {
            Some(columns) => columns.clone(),
            None => Network::of(header)?.columns(header),
        };
        columns.check(&reading.ad_units, &reading.placements).map_err(|why| header.error(why))?;
        let measure = match (&columns.time, &columns.impressions, reading.day) {
            (Some(name), ..) => Measure::Time { column: header.column(name)? },
            (_, Some(name), Some(day)) => Measure::Total { column: header.column(name)?, day },
            _ => {
                return Err(
                    header.error("a totals report has no times, so its UTC date must be given")
                );
            }
        };
        let filter = |name: &Option<String>, values: &[String]| {
            let name = name.as_ref().filter(|_| !values.is_empty());
            name.map(|name| Ok(Filter { column: header.column(name)?, values: values.into() }))
                .transpose()
        };
        Ok(Self {
            user_id: header.column(&columns.user_id)?,
            measure,
            format: filter(&columns.format, &columns.rewarded)?,
            ad_unit: filter(&columns.ad_unit, &reading.ad_units)?,
            placement: filter(&columns.placement, &reading.placements)?,
            times: TimeReader::new(columns.time_zone, columns.time_format),
        })
    }
}

pub struct Filter {
    pub column: usize,
    values: Vec<String>,
}

impl Filter {
    #[inline]
    pub fn accepts(&self, cell: &[u8]) -> bool {
        let is_cell = |value: &[u8]| value == cell || value.eq_ignore_ascii_case(cell);
        self.values.iter().any(|value| is_cell(value.as_bytes()))
    }
}
