use std::{borrow::Cow, fmt, str::FromStr};

use compact_str::{CompactString, format_compact};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, de};

/// Why some text is not an id. It never repeats the text, so it is safe to log.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum BadId {
    #[error("an id cannot be empty")]
    Empty,
    #[error("an id is at most {0} bytes long")]
    TooLong(usize),
    #[error("an id cannot hold control characters, or begin or end with a space")]
    Invisible,
    #[error("a mission id holds only letters, digits, `_`, `-` and `.`")]
    NotAName,
}

/// A user, as the app names them. `42` and `"42"` are one user; `"042"` is another.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(transparent)]
pub struct UserId(CompactString);

impl UserId {
    pub const MAX_BYTES: usize = 256;

    /// Whether `text` is an id, without making one of it.
    #[inline]
    pub fn check(text: &str) -> Result<(), BadId> {
        check_length(text, Self::MAX_BYTES)?;
        // Without an early exit the compiler checks many bytes at once.
        let has_control = text.bytes().fold(false, |found, byte| found | byte.is_ascii_control());
        if has_control || text.trim_ascii().len() != text.len() {
            return Err(BadId::Invisible);
        }
        Ok(())
    }
}

impl FromStr for UserId {
    type Err = BadId;

    fn from_str(text: &str) -> Result<Self, BadId> {
        Self::check(text).map(|()| Self(text.into()))
    }
}

/// A mission's name in the catalog. It is safe inside a storage key.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
#[serde(transparent)]
pub struct MissionId(
    #[schemars(with = "String", regex(pattern = r"^[A-Za-z0-9_.-]{1,64}$"))] CompactString,
);

impl MissionId {
    pub const MAX_BYTES: usize = 64;
}

impl FromStr for MissionId {
    type Err = BadId;

    fn from_str(text: &str) -> Result<Self, BadId> {
        check_length(text, Self::MAX_BYTES)?;
        let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte);
        if !text.bytes().all(allowed) {
            return Err(BadId::NotAName);
        }
        Ok(Self(text.into()))
    }
}

fn check_length(text: &str, max_bytes: usize) -> Result<(), BadId> {
    match text.len() {
        0 => Err(BadId::Empty),
        length if length > max_bytes => Err(BadId::TooLong(max_bytes)),
        _ => Ok(()),
    }
}

macro_rules! text_id {
    ($id:ident) => {
        impl $id {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $id {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}
text_id!(UserId);
text_id!(MissionId);

impl<'de> Deserialize<'de> for MissionId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = CompactString::deserialize(deserializer)?;
        text.parse().map_err(de::Error::custom)
    }
}

impl<'de> Deserialize<'de> for UserId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct TextOrInteger;

        impl de::Visitor<'_> for TextOrInteger {
            type Value = UserId;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a user id: a string, or an integer of at most 64 bits")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<UserId, E> {
                text.parse().map_err(E::custom)
            }

            fn visit_u64<E>(self, number: u64) -> Result<UserId, E> {
                Ok(UserId(format_compact!("{number}")))
            }

            fn visit_i64<E>(self, number: i64) -> Result<UserId, E> {
                Ok(UserId(format_compact!("{number}")))
            }
        }

        deserializer.deserialize_any(TextOrInteger)
    }
}

impl JsonSchema for UserId {
    fn schema_name() -> Cow<'static, str> {
        "UserId".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": ["string", "integer"], "minLength": 1, "maxLength": Self::MAX_BYTES })
    }
}

/// FNV-1a with MurmurHash3's finaliser. Stored keys depend on it, so it can never change.
pub fn stable_hash(bytes: &[u8]) -> u64 {
    let mut hash = bytes.iter().fold(0xcbf2_9ce4_8422_2325_u64, |hash, &byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0000_0100_0000_01b3)
    });
    for multiplier in [0xff51_afd7_ed55_8ccd, 0xc4ce_b9fe_1a85_ec53] {
        hash = (hash ^ (hash >> 33)).wrapping_mul(multiplier);
    }
    hash ^ (hash >> 33)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn user(json: &str) -> Option<UserId> {
        serde_json::from_str(json).ok()
    }

    #[test]
    fn a_number_and_its_digits_are_one_user() {
        assert_eq!(user("42").unwrap(), user(r#""42""#).unwrap());
        assert_ne!(user("42").unwrap(), user(r#""042""#).unwrap());
    }

    #[test]
    fn a_number_that_lost_digits_is_no_user() {
        assert_eq!(user("1.23e11"), None);
        assert_eq!(user("123456789012345678901234567890"), None);
    }

    #[test]
    fn ids_are_bounded_and_visible() {
        assert_eq!("".parse::<UserId>(), Err(BadId::Empty));
        assert_eq!("x".repeat(257).parse::<UserId>(), Err(BadId::TooLong(256)));
        assert_eq!("42 ".parse::<UserId>(), Err(BadId::Invisible));
        assert_eq!("4\n2".parse::<UserId>(), Err(BadId::Invisible));
        assert_eq!("a#b".parse::<MissionId>(), Err(BadId::NotAName));
    }
}
