//! What really happened in the app, and what the ad network says of it.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp, civil::Date, tz::Offset};
use model::{Cadence, Calendar, Clock, Coins, Period, UserId};
use rewards::{
    Claim, Offer, Shards,
    settlement::{Feed, Problem, Report, Sighting, ViewSplitter},
};

use crate::world::{Sabotage, World};

pub const DAYS: i64 = 4;
pub const USERS: [&str; 4] = ["1", "2", "13", "ab-c"];
const MISSIONS: [&str; 4] = ["daily_a", "daily_b", "daily_c", "once"];

pub struct App {
    /// Each claim with the time of a delivery. Some are delivered twice, and some days late.
    pub deliveries: Vec<(Timestamp, Claim)>,
    pub views: BTreeSet<(UserId, i64)>,
    pub feed: Feed,
}

/// Amounts change by the hour, as a campaign's would.
pub fn offer(mission: &str, at: i64) -> Offer {
    match mission {
        "once" => Offer { cadence: Cadence::Once, coins: Coins(100) },
        _ => Offer { cadence: Cadence::Daily, coins: Coins(10 + (at / 3600 % 3) as u64) },
    }
}

impl App {
    pub fn invent(world: &World, calendar: &Calendar) -> Self {
        let seconds = SignedDuration::from_secs;
        let (mut deliveries, mut views) = (Vec::new(), BTreeSet::new());
        for _ in 0..10 + world.below(25) {
            let user: UserId = world.pick(&USERS).parse().unwrap();
            // Claims crowd around the two midnights, where days and files are cut.
            let day = calendar.day_of(world.now() + seconds(86_400 * (1 + world.below(DAYS - 1))));
            let midnights = [calendar.start_of(day), Offset::UTC.to_timestamp(day.into()).unwrap()];
            let acquired_at = world.pick(&midnights) + seconds(world.below(6000) - 3000);
            if !world.one_in(4) {
                views.insert((user.clone(), acquired_at.as_second() + 400 - world.below(2500)));
            }
            let long_ago = calendar.day_of(acquired_at - seconds(86_400 * world.below(30)));
            let period = world.one_in(6).then_some(Period::Day(long_ago));
            let mission_id = world.pick(&MISSIONS).parse().unwrap();
            let claim = Claim { user_id: user, mission_id, acquired_at, period, platform: None };
            for _ in 0..1 + world.below(2) {
                let delay = if world.one_in(3) { world.below(4 * 86_400) } else { 1 };
                deliveries.push((acquired_at + seconds(delay), claim.clone()));
            }
        }
        deliveries.sort_by_key(|(at, _)| *at);
        let (due_h, final_h) = world.pick(&[(8, 8), (10, 34)]);
        let feed = Feed {
            name: "network".to_owned(),
            active: Date::MIN..=Date::MAX,
            due_after: SignedDuration::from_hours(due_h),
            final_after: SignedDuration::from_hours(final_h),
            optional: false,
        };
        Self { deliveries, views, feed }
    }

    /// When every report that bears on the business day of this second is final.
    pub fn final_from(&self, second: i64, calendar: &Calendar) -> Timestamp {
        let day = calendar.day_of(Timestamp::from_second(second).unwrap());
        let last_view = calendar.start_of(day.tomorrow().unwrap()).as_second() + 3600;
        Timestamp::from_second((last_view / 86_400 + 1) * 86_400).unwrap() + self.feed.final_after
    }

    /// Until a file is final, it may lack any of its rows.
    pub fn report(&self, world: &World, utc_day: Date, shards: Shards) -> Result<Report, Problem> {
        let start = Offset::UTC.to_timestamp(utc_day.into()).unwrap();
        let age = world.now().duration_since(start) - SignedDuration::from_hours(24);
        if age < self.feed.due_after || world.mishap(6) {
            return Err(
                world.pick(&[Problem::NotPublished, Problem::Failed("cut short".to_owned())])
            );
        }
        let is_partial =
            age < self.feed.final_after || world.has(Sabotage::PartialReportTakenAsFinal);
        let is_empty = world.mishap(10);
        let mut views = ViewSplitter::new(shards);
        for (user, second) in &self.views {
            if (0..86_400).contains(&(second - start.as_second()))
                && !is_empty
                && !(is_partial && world.one_in(3))
            {
                views.add(user.as_str(), Sighting::At(*second));
            }
        }
        Ok(Report {
            parts: Box::new(views.take().into_iter().map(Ok)),
            rows: (!is_empty).into(),
            ignored: [].into(),
            originals: vec![],
            has_empty_file: false,
        })
    }
}
