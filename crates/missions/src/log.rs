//! From a record of the behaviour log to the marks that it earns.

use jiff::Timestamp;
use model::{Calendar, UserId, is_far_ahead};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Catalog, Count, FieldPath, Marks, UserDay};

/// One thing that a user did: `{"user_id", "action", "occurred_at"}` and any other attributes.
/// `[progress.fields]` can give those three other names.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct LogRecord(pub Map<String, Value>);

/// What the app's log calls its fields.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct LogFields {
    pub user_id: FieldPath,
    pub action: FieldPath,
    pub occurred_at: FieldPath,
    /// Tells a repeat from a new record. Records without it are repeats only if wholly alike.
    pub record_id: FieldPath,
}

impl Default for LogFields {
    fn default() -> Self {
        let [user_id, action, occurred_at, record_id] =
            ["user_id", "action", "occurred_at", "record_id"].map(|name| FieldPath(name.into()));
        Self { user_id, action, occurred_at, record_id }
    }
}

/// Why no retry can make a record count. It never repeats the record's text.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum BadRecord {
    #[error("`{0}` is missing; [progress.fields] says what the log calls it")]
    Missing(FieldPath),
    #[error("`{0}` is not a user id: a string of at most 256 bytes, or an integer")]
    NotAUser(FieldPath),
    #[error("`{0}` is not an RFC 3339 time with an offset")]
    NotATime(FieldPath),
    #[error("`{0}` is more than an hour in the future")]
    Ahead(FieldPath),
}

/// All that it takes to count. The Cloud Run service fetches it from the API.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CountingRules {
    #[serde(rename = "time_zone")]
    calendar: Calendar,
    fields: LogFields,
    missions: Catalog,
}

impl CountingRules {
    /// The audience of the identity token that the service asks with.
    pub const AUDIENCE: &str = "gohobi-counting-rules";

    pub fn new(catalog: &Catalog, fields: &LogFields, calendar: &Calendar) -> Self {
        Self { calendar: calendar.clone(), fields: fields.clone(), missions: catalog.daily_only() }
    }

    pub(crate) fn catalog(&self) -> &Catalog {
        &self.missions
    }

    /// `None` if the record counts towards nothing. Most of a log is like that, and is not checked.
    pub(crate) fn marks_of(
        &self,
        LogRecord(record): &LogRecord,
        now: Timestamp,
    ) -> Result<Option<(UserDay, Marks)>, BadRecord> {
        let action = self.fields.action.text_in(record);
        let action = action.ok_or_else(|| BadRecord::Missing(self.fields.action.clone()))?;
        let matched: Vec<_> = (self.missions.iter())
            .filter_map(|mission| match &mission.count {
                Count::Daily(daily) if daily.matches(&action, record) => Some((mission, daily)),
                _ => None,
            })
            .collect();
        if matched.is_empty() {
            return Ok(None);
        }
        let Some(user) = self.user_of(record)? else { return Ok(None) };
        let time = self.time_of(record, now)?;
        let day = UserDay { user, day: self.calendar.day_of(time) };

        let mut marks = Marks::default();
        for (mission, daily) in matched.into_iter().filter(|(mission, _)| mission.is_open_at(time))
        {
            let counted = match &daily.distinct {
                Some(attribute) => attribute.text_in(record),
                None => Some(self.identity_of(record, time).into()),
            };
            if let Some(counted) = counted {
                marks.add(&mission.id, &counted);
            }
        }
        Ok((!marks.is_empty() && now < day.expires_at()).then_some((day, marks)))
    }

    /// `None` for a guest, whom a log shows as null or as empty text.
    fn user_of(&self, record: &Map<String, Value>) -> Result<Option<UserId>, BadRecord> {
        let field = &self.fields.user_id;
        match required(field, record)? {
            guest if guest.is_null() || guest == "" => Ok(None),
            id => UserId::deserialize(id).map(Some).map_err(|_| BadRecord::NotAUser(field.clone())),
        }
    }

    fn time_of(&self, record: &Map<String, Value>, now: Timestamp) -> Result<Timestamp, BadRecord> {
        let field = &self.fields.occurred_at;
        match Timestamp::deserialize(required(field, record)?) {
            Ok(time) if is_far_ahead(time, now) => Err(BadRecord::Ahead(field.clone())),
            Ok(time) => Ok(time),
            Err(_) => Err(BadRecord::NotATime(field.clone())),
        }
    }

    /// A publisher's retry gets a new message id, so only the record itself can tell a repeat.
    fn identity_of(&self, record: &Map<String, Value>, time: Timestamp) -> String {
        if let Some(id) = self.fields.record_id.text_in(record).filter(|id| !id.is_empty()) {
            return id.into_owned();
        }
        // The user and the time can each be spelt in more than one way.
        let mut rest = record.clone();
        rest.remove(&self.fields.user_id.0);
        rest.remove(&self.fields.occurred_at.0);
        let mut rest = Value::Object(rest);
        rest.sort_all_objects();
        format!("{time} {rest}")
    }
}

fn required<'a>(field: &FieldPath, record: &'a Map<String, Value>) -> Result<&'a Value, BadRecord> {
    field.value_in(record).ok_or_else(|| BadRecord::Missing(field.clone()))
}
