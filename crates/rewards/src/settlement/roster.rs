//! Who has rewards on a day. The index forgets a reward once it is settled, yet the brake counts
//! it and a rerun may pay it, so each run adds the users that it finds before it settles any.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use futures::future::try_join_all;
use jiff::civil::Date;
use model::{Clock, Period, UserId, stable_hash};

use super::{Archive, Settlement, archive::keys};
use crate::Ledger;

/// Each user, with the earliest period among their rewards of the day.
pub(super) type Roster = BTreeMap<UserId, Period>;

impl<L: Ledger, A: Archive, C: Clock> Settlement<'_, L, A, C> {
    /// Adds the shard's pending rewards to its roster, and gives the whole of it.
    pub(super) async fn update_roster(&self, day: Date, shard: u32) -> Result<Roster> {
        let folder = keys::day(day, &format!("roster/{shard}/"));
        let pages = self.archive.list(&folder).await?;
        let pages = try_join_all(pages.iter().map(|key| self.archive.require(key))).await?;
        let mut roster = Roster::new();
        for page in pages {
            for (user, period) in serde_json::from_slice::<Roster>(&page)? {
                enrol(&mut roster, user, period);
            }
        }
        let mut added = Roster::new();
        for (user, period) in self.ledger.pending_in(day, shard).await? {
            if enrol(&mut roster, user.clone(), period) {
                added.insert(user, period);
            }
        }
        if !added.is_empty() {
            // Named for its content, so that no run ever overwrites another's page.
            let page = serde_json::to_vec(&added)?;
            self.archive.put(&format!("{folder}{:016x}.json", stable_hash(&page)), page).await?;
        }
        Ok(roster)
    }

    pub(super) async fn shards_on_roster(&self, day: Date) -> Result<BTreeSet<u32>> {
        let folder = keys::day(day, "roster/");
        let shard_of = |key: &String| key.strip_prefix(&folder)?.split_once('/')?.0.parse().ok();
        let pages = self.archive.list(&folder).await?;
        pages
            .iter()
            .map(|key| shard_of(key).with_context(|| format!("{key} is no roster")))
            .collect()
    }
}

fn enrol(roster: &mut Roster, user: UserId, period: Period) -> bool {
    let is_news = roster.get(&user).is_none_or(|known| period < *known);
    if is_news {
        roster.insert(user, period);
    }
    is_news
}
