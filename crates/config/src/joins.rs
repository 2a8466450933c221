//! Where one table of the file answers another's questions.

use ad_networks::{Reading, Source};
use jiff::{SignedDuration, Timestamp, civil::Date};
use model::Calendar;
use rewards::{
    Bookkeeper, Claim, Offer, Refusal, Reward,
    settlement::{Feed, Settlement},
};

use crate::Config;

/// An ad can end after its mission has, and a clock can be off.
const CLAIM_LEEWAY: SignedDuration = SignedDuration::from_hours(1);

impl Config {
    /// Prices a claim from the catalog. Its coins never come from the message.
    pub fn admit(
        &self,
        claim: Claim,
        calendar: &Calendar,
        now: Timestamp,
    ) -> Result<Reward, Refusal> {
        let (id, at) = (&claim.mission_id, claim.acquired_at);
        let mission = self.missions.get(id).ok_or_else(|| Refusal::UnknownMission(id.clone()))?;
        if mission.start().duration_since(at).max(at.duration_since(mission.end())) > CLAIM_LEEWAY {
            return Err(Refusal::NotRunning(id.clone()));
        }
        let offer = Offer { cadence: mission.cadence(), coins: mission.coins_at(at) };
        claim.admit(offer, calendar, self.rewards.shards, now)
    }

    pub fn bookkeeper<'a>(&'a self, calendar: &'a Calendar, now: Timestamp) -> Bookkeeper<'a> {
        Bookkeeper { calendar, settings: &self.rewards, now }
    }

    pub fn settlement<'a, L, A, C>(
        &'a self,
        calendar: &'a Calendar,
        (ledger, archive, clock): (&'a L, &'a A, &'a C),
    ) -> Settlement<'a, L, A, C> {
        let feed = |source: &Source| Feed {
            name: source.name.clone(),
            active: source.from.unwrap_or(Date::MIN)..=source.until.unwrap_or(Date::MAX),
            due_after: source.due_after,
            final_after: source.final_after,
            optional: source.optional,
        };
        let feeds = self.sources.iter().map(feed).collect();
        Settlement { ledger, archive, clock, calendar, settings: &self.rewards, feeds }
    }

    /// How to read a file that an operator uploads: as the named source would, or else so as to
    /// count what any source would. `None` if there is no such source.
    pub fn upload_reading(&self, source: Option<&str>, utc_day: Option<Date>) -> Option<Reading> {
        let sources = match source {
            Some(name) => std::slice::from_ref(self.sources.named(name)?),
            None => &self.sources,
        };
        let readings: Vec<_> = sources.iter().map(|source| source.reading(Date::ZERO)).collect();
        let any_of = |filter: fn(&Reading) -> &Vec<String>| {
            let all_filter = readings.iter().all(|reading| !filter(reading).is_empty());
            readings.iter().filter(|_| all_filter).flat_map(filter).cloned().collect()
        };
        let columns = readings.first().and_then(|first| first.columns.clone());
        Some(Reading {
            columns: columns
                .filter(|it| readings.iter().all(|other| other.columns.as_ref() == Some(it))),
            ad_units: any_of(|reading| &reading.ad_units),
            placements: any_of(|reading| &reading.placements),
            day: utc_day,
            verbatim: false,
        })
    }
}
