//! Settling one user: read, decide, commit, and start over on losing a race.

use std::{
    collections::{BTreeSet, HashMap, hash_map::Entry},
    ops::RangeInclusive,
};

use anyhow::Result;
use futures::lock::Mutex;
use jiff::{ToSpan, civil::Date};
use model::{Clock, Period, UserId};

use super::{
    Archive, Evidence, Outcome, Settlement, Unmatched,
    decide::{Decision, Terms, decide},
    views::{ViewTable, views_within},
};
use crate::{
    Account, Ledger,
    ledger::{MAX_RACES, kept_racing},
    matching::{Second, View},
};

/// Far enough back for nearly every user. The wallet says when it is not.
const USUAL_LOOKBACK_DAYS: i32 = 3;

/// The evidence that one task has read so far. Most users need the same few parts.
pub(super) struct ViewCache(Mutex<Loaded>);

#[derive(Default)]
struct Loaded {
    days: HashMap<Date, (Evidence, RangeInclusive<Second>)>,
    parts: HashMap<String, ViewTable>,
}

impl<L: Ledger, A: Archive, C: Clock> Settlement<'_, L, A, C> {
    /// For an operator who deals with one user, without a run.
    pub async fn settle_one(
        &self,
        user: &UserId,
        day: Date,
        unmatched: &Unmatched,
    ) -> Result<Vec<Outcome>> {
        let evidence = self.stored_evidence(day).await?;
        let terms =
            Terms { day, reach: self.reach(day), gaps: &evidence.gaps, unmatched, commits: true };
        let cache = self.view_cache(day, &evidence);
        Ok(self.settle_user(user, Period::Day(Date::ZERO), &terms, &cache).await?.outcomes)
    }

    pub(super) fn view_cache(&self, day: Date, evidence: &Evidence) -> ViewCache {
        let days = HashMap::from([(day, (evidence.clone(), self.reach(day)))]);
        ViewCache(Mutex::new(Loaded { days, ..Loaded::default() }))
    }

    pub(super) async fn settle_user(
        &self,
        user: &UserId,
        earliest: Period,
        terms: &Terms<'_>,
        cache: &ViewCache,
    ) -> Result<Decision> {
        for _ in 0..MAX_RACES {
            let (account, views) = self.read_user(user, earliest, terms.day, cache).await?;
            let decision = decide(account, &views, terms, self.keeper());
            let is_done = !terms.commits
                || decision.commit.is_empty()
                || (self.ledger.commit(&decision.commit).await? && !decision.is_partial);
            if is_done {
                return Ok(decision);
            }
        }
        Err(kept_racing(user))
    }

    /// The user's views around the day, and every reward that holds or may want one of them.
    pub(super) async fn read_user(
        &self,
        user: &UserId,
        earliest: Period,
        day: Date,
        cache: &ViewCache,
    ) -> Result<(Account, Vec<View>)> {
        let mut from = day.saturating_sub(USUAL_LOOKBACK_DAYS.days());
        if let Period::Day(earliest) = earliest {
            from = from.min(earliest);
        }
        for _ in 0..MAX_RACES {
            let account = self.ledger.account(user, from).await?;
            // The days on either side hold the views that a paid neighbour could move to.
            let mut days = BTreeSet::from([day.yesterday()?, day, day.tomorrow()?]);
            let rewards = account.rewards.iter().filter(|reward| reward.belongs_to(day));
            days.extend(rewards.flat_map(|reward| reward.open_days()).filter(|open| *open > day));
            let views = self.views_of(user, days, cache).await?;
            match account.wallet.earliest_holder(&views) {
                Some(needed) if needed < from => from = needed,
                _ if account.is_torn(&views) => {}
                _ => return Ok((account, views)),
            }
        }
        Err(kept_racing(user))
    }

    async fn views_of(
        &self,
        user: &UserId,
        days: BTreeSet<Date>,
        cache: &ViewCache,
    ) -> Result<Vec<View>> {
        let mut loaded = cache.0.lock().await;
        let Loaded { days: known_days, parts } = &mut *loaded;
        let (mut views, mut sightings) = (Vec::new(), Vec::new());
        for day in days {
            let (evidence, reach) = match known_days.entry(day) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => {
                    new.insert((self.stored_evidence(day).await?, self.reach(day)))
                }
            };
            sightings.clear();
            for file in &evidence.files {
                let table = match parts.entry(file.part_with(user.as_str())) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(new) => {
                        let part = self.archive.require(new.key()).await?;
                        new.insert(ViewTable::parse(&part)?)
                    }
                };
                sightings.extend(table.of(user));
            }
            views.extend(views_within(&sightings, reach));
        }
        Ok(views)
    }
}
