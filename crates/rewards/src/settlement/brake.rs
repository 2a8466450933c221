//! An app release that drops the user id looks like mass fraud. The brake tells them apart by size.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Rate, Tally};
use crate::{BrakeSettings, Platform};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Trip {
    /// `None` for the day as a whole.
    pub platform: Option<Platform>,
    pub rate: Rate,
    pub usual: Rate,
}

impl fmt::Display for Trip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Rate { rewards, matched } = self.rate;
        write!(f, "only {matched} of {rewards} rewards")?;
        if let Some(platform) = &self.platform {
            write!(f, " on {}", platform.as_str())?;
        }
        f.write_str(" have a view")?;
        self.usual.percent().map_or(Ok(()), |usual| write!(f, ", against {usual:.0}% lately"))
    }
}

/// Judges the day, then each platform. `recent` holds the last seven days that were sound.
pub(super) fn check(day: &Tally, recent: &[&Tally], settings: &BrakeSettings) -> Option<Trip> {
    let platforms = day.platforms.iter().map(|(platform, rate)| (Some(platform), *rate));
    [(None, day.rate)].into_iter().chain(platforms).find_map(|(platform, rate)| {
        let mut usual = Rate::default();
        for past in recent {
            usual += platform
                .map_or(Some(&past.rate), |it| past.platforms.get(it))
                .copied()
                .unwrap_or_default();
        }
        is_alarming(rate, usual, settings).then(|| Trip {
            platform: platform.cloned(),
            rate,
            usual,
        })
    })
}

/// In whole numbers, so that a rate exactly on an edge falls the same way everywhere.
fn is_alarming(rate: Rate, usual: Rate, settings: &BrakeSettings) -> bool {
    let [rewards, matched, usual_rewards, usual_matched] =
        [rate.rewards, rate.matched, usual.rewards, usual.matched].map(i128::from);
    let is_low = 100 * matched < i128::from(settings.min_match_percent) * rewards;
    let fall = 100 * (usual_matched * rewards - matched * usual_rewards);
    let has_fallen =
        fall > 0 && fall >= i128::from(settings.max_drop_points) * rewards * usual_rewards;
    rewards >= settings.min_rewards.into() && (is_low || has_fallen)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rate((matched, rewards): (u64, u64)) -> Rate {
        Rate { rewards, matched }
    }

    #[test]
    fn each_edge_falls_where_it_is_documented() {
        for (day, usual, trips) in [
            ((0, 99), (0, 0), false),
            ((49, 100), (0, 0), true),
            ((50, 100), (0, 0), false),
            ((80, 100), (950, 1000), true),
            ((81, 100), (950, 1000), false),
            ((60, 99), (1000, 1000), false),
        ] {
            let tripped = is_alarming(rate(day), rate(usual), &BrakeSettings::default());
            assert_eq!(tripped, trips, "{day:?} against {usual:?}");
        }
    }

    #[test]
    fn a_small_broken_platform_cannot_hide_in_a_large_day() {
        let ios: Platform = "iOS".parse().unwrap();
        let platforms = [(ios.clone(), rate((3, 100)))].into();
        let day = Tally { rate: rate((9900, 10_000)), platforms, ..Tally::default() };
        let trip = check(&day, &[], &BrakeSettings::default()).unwrap();
        assert_eq!(trip.to_string(), "only 3 of 100 rewards on ios have a view");
    }
}
