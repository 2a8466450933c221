//! What arrives on the directory queue, and in an import.

use std::collections::BTreeMap;

use jiff::{Timestamp, tz::TimeZone};
use model::{UserId, is_far_ahead};
use schemars::JsonSchema;
use serde::{Deserialize, de::IgnoredAny};

use crate::{
    Profile, Restriction,
    fields::{Flag, Time, required},
};

const MAX_TOKEN_BYTES: usize = 1_024;
const MAX_LANGUAGE_BYTES: usize = 64;

#[derive(Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "RecordFields")]
#[schemars(with = "RecordFields")]
pub struct DirectoryRecord {
    pub user_id: UserId,
    pub updated_at: Timestamp,
    pub deleted: bool,
    pub subject: Subject,
}

#[derive(Clone, PartialEq)]
pub enum Subject {
    User(Profile),
    Device { token: String, is_fid: bool },
    Friend(UserId),
    Block(UserId),
}

impl DirectoryRecord {
    /// The newest record wins, so one from the future would outrank every later opt-out.
    pub fn check_time(&self, now: Timestamp) -> Result<(), &'static str> {
        if is_far_ahead(self.updated_at, now) {
            return Err("`updated_at` is more than an hour ahead");
        }
        Ok(())
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Kind {
    User,
    Device,
    Friend,
    Block,
}

/// A user, one of their devices, a friendship or a block. The newest record of each wins.
#[derive(Deserialize, JsonSchema)]
struct RecordFields {
    kind: Kind,
    user_id: UserId,
    updated_at: Time,
    deleted: Option<Flag>,
    last_login_at: Option<Time>,
    /// A language tag, such as `en-US`.
    language: Option<String>,
    /// An IANA name, such as `Asia/Tokyo`.
    time_zone: Option<String>,
    active: Option<Flag>,
    restriction: Option<Restriction>,
    push_event_notifications: Option<Flag>,
    push_friend_notifications: Option<Flag>,
    /// A device's FCM registration token.
    token: Option<String>,
    /// A device's Firebase installation id, in place of `token`.
    fid: Option<String>,
    /// The friend, or the user whom `user_id` blocks.
    other_id: Option<UserId>,
    #[serde(flatten)]
    #[schemars(skip)]
    ignored: BTreeMap<String, IgnoredAny>,
}

impl TryFrom<RecordFields> for DirectoryRecord {
    type Error = String;

    fn try_from(fields: RecordFields) -> Result<Self, String> {
        let other = || match required(fields.other_id.clone(), "other_id")? {
            other if other == fields.user_id => Err("`other_id` is the user".to_owned()),
            other => Ok(other),
        };
        let subject = match fields.kind {
            Kind::User => Subject::User(fields.profile()?),
            Kind::Device => fields.device()?,
            Kind::Friend => Subject::Friend(other()?),
            Kind::Block => Subject::Block(other()?),
        };
        let RecordFields { user_id, updated_at: Time(updated_at), deleted, .. } = fields;
        Ok(Self { user_id, updated_at, deleted: deleted.is_some_and(|flag| flag.0), subject })
    }
}

impl RecordFields {
    fn profile(&self) -> Result<Profile, String> {
        let given = |text: &Option<String>| text.clone().filter(|text| !text.is_empty());
        let (language, time_zone) = (given(&self.language), given(&self.time_zone));
        if language.as_ref().is_some_and(|tag| tag.len() > MAX_LANGUAGE_BYTES) {
            return Err(format!("`language` is longer than {MAX_LANGUAGE_BYTES} bytes"));
        }
        if time_zone.as_ref().is_some_and(|zone| TimeZone::get(zone).is_err()) {
            return Err("`time_zone` is not an IANA name, such as Asia/Tokyo".into());
        }
        // Both settings default to on, so a misspelt one would turn an opt-out into consent.
        let defaulted =
            self.push_event_notifications.is_none() || self.push_friend_notifications.is_none();
        if defaulted && self.ignored.keys().any(|name| name.to_lowercase().contains("push")) {
            return Err("an unknown field looks like a push setting; they are \
                        `push_event_notifications` and `push_friend_notifications`"
                .into());
        }
        Ok(Profile {
            last_login_at: self.last_login_at.map(|time| time.0),
            language,
            time_zone,
            active: self.active.is_none_or(|flag| flag.0),
            restriction: self.restriction.unwrap_or(Restriction::None),
            push_event_notifications: self.push_event_notifications.is_none_or(|flag| flag.0),
            push_friend_notifications: self.push_friend_notifications.is_none_or(|flag| flag.0),
        })
    }

    fn device(&self) -> Result<Subject, String> {
        let token = required(self.token.clone().or_else(|| self.fid.clone()), "token")?;
        let printable = token.bytes().all(|byte| byte.is_ascii_graphic());
        if !printable || !(1..=MAX_TOKEN_BYTES).contains(&token.len()) {
            return Err(format!("a token is 1 to {MAX_TOKEN_BYTES} ASCII characters, no spaces"));
        }
        Ok(Subject::Device { token, is_fid: self.token.is_none() })
    }
}
