use std::{borrow::Cow, collections::BTreeMap, fmt, slice};

use model::{MissionId, UserId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// Where a mission's count comes from.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Count {
    /// Records in the behaviour log. The mission pays once a day.
    Daily(DailyCount),
    /// A query on the app's own database. The mission pays once.
    Sql(SqlCount),
    /// A function of the app's own. The mission pays once.
    Lambda(LambdaCount),
}

impl Count {
    pub(super) fn check(&self) -> Result<(), String> {
        let mistake = match self {
            Self::Daily(daily) if daily.action.is_empty() => "`action` is empty",
            Self::Daily(daily) if !daily.filters.values().all(is_filter) => {
                "each value in `where` is a text, a number, true or false, or a list of those"
            }
            Self::Sql(sql) if sql.database.is_empty() => "`database` is empty",
            Self::Sql(sql) if !sql.query.contains(SqlCount::USER_ID) => {
                "`query` must name the user as :user_id"
            }
            Self::Sql(sql) if sql.query.contains(&format!("'{}'", SqlCount::USER_ID)) => {
                "write :user_id without quotes: it is a bound parameter"
            }
            Self::Lambda(lambda) if lambda.function.is_empty() => "`function` is empty",
            _ => return Ok(()),
        };
        Err(mistake.into())
    }
}

/// Which records of the behaviour log count.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DailyCount {
    pub action: String,
    /// Attributes that a record must have: one value each, or any of a list.
    #[serde(default, rename = "where")]
    pub filters: BTreeMap<FieldPath, Value>,
    /// Count the different values of this attribute instead of records.
    pub distinct: Option<FieldPath>,
}

impl DailyCount {
    pub fn matches(&self, action: &str, record: &Map<String, Value>) -> bool {
        self.action == action
            && self.filters.iter().all(|(path, filter)| {
                path.text_in(record).is_some_and(|found| {
                    choices(filter).iter().any(|choice| text_of(choice).as_ref() == Some(&found))
                })
            })
    }
}

fn choices(filter: &Value) -> &[Value] {
    filter.as_array().map_or(slice::from_ref(filter), Vec::as_slice)
}

fn is_filter(filter: &Value) -> bool {
    let choices = choices(filter);
    !choices.is_empty() && choices.iter().all(|choice| text_of(choice).is_some())
}

/// Loggers disagree on whether to quote, so `7` and `"7"` are one value.
fn text_of(value: &Value) -> Option<Cow<'_, str>> {
    match value {
        Value::String(text) => Some(text.into()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string().into()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}

/// A field of a log record. Dots lead into nested objects: `item.id`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct FieldPath(pub String);

impl FieldPath {
    pub fn value_in<'a>(&self, record: &'a Map<String, Value>) -> Option<&'a Value> {
        record.get(&self.0).or_else(|| {
            let (first, rest) = self.0.split_once('.')?;
            rest.split('.').try_fold(record.get(first)?, |value, name| value.get(name))
        })
    }

    pub fn text_in<'a>(&self, record: &'a Map<String, Value>) -> Option<Cow<'a, str>> {
        self.value_in(record).and_then(text_of)
    }
}

impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A query that gives one whole number.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SqlCount {
    /// The secret `{stack}/databases/{database}` holds its `postgres://` or `mysql://` URL.
    pub database: String,
    /// Names the user as `:user_id`, which is sent as a bound parameter.
    pub query: String,
    #[serde(default)]
    pub user_id_type: UserIdType,
}

impl SqlCount {
    pub const USER_ID: &str = ":user_id";
}

/// The type of the column that `:user_id` is compared with.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum UserIdType {
    #[default]
    Text,
    Integer,
}

/// What a counting function is sent.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct CountRequest {
    pub user_id: UserId,
    pub mission_id: MissionId,
}

/// What a counting function answers.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct CountReply {
    pub count: u64,
}

/// A function that is sent `{"user_id", "mission_id"}` and answers `{"count"}`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LambdaCount {
    /// Its name or ARN.
    pub function: String,
}
