use serde::{Deserialize, Deserializer, de};

/// For `deserialize_with`: a setting that is refused, on its own line, unless it is in range.
pub fn within<'de, D: Deserializer<'de>, const MIN: u32, const MAX: u32>(
    deserializer: D,
) -> Result<u32, D::Error> {
    match u32::deserialize(deserializer)? {
        number if (MIN..=MAX).contains(&number) => Ok(number),
        _ => Err(de::Error::custom(format!("expected a number from {MIN} to {MAX}"))),
    }
}
