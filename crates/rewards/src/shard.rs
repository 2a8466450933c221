use model::{stable_hash, within};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How many parts users are spread over.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Shards(#[serde(deserialize_with = "within::<_, 1, 200>")] pub u32);

impl Default for Shards {
    fn default() -> Self {
        Self(10)
    }
}

impl Shards {
    /// The remainder of a decimal id of any length, or of any other id's hash.
    pub fn of(self, user: &str) -> u32 {
        let remainder = user.bytes().try_fold(0, |remainder, byte| {
            byte.is_ascii_digit().then(|| (remainder * 10 + u32::from(byte - b'0')) % self.0)
        });
        remainder.unwrap_or_else(|| (stable_hash(user.as_bytes()) % u64::from(self.0)) as u32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_decimal_id_of_any_length_goes_by_its_remainder() {
        assert_eq!(Shards(10).of("42"), 2);
        assert_eq!(Shards(7).of("042"), 0);
        assert_eq!(Shards(10).of("123456789012345678901234567890123456789012347"), 7);
    }

    #[test]
    fn other_ids_spread_evenly() {
        let mut counts = [0; 10];
        (0..10_000).for_each(|n| counts[Shards(10).of(&format!("user-{n}0")) as usize] += 1);
        assert!(counts.iter().all(|count| (900..1100).contains(count)), "{counts:?}");
    }
}
