//! The adapters behind the resolvers, chosen by the live configuration.

use std::{collections::BTreeMap, sync::Arc};

use anyhow::Result;
use aws::{
    Stack,
    missions::{CountCache, ProgressTable, Sources},
    rewards::{Bucket, WalletsTable},
    sqs::Queue,
};
use google::{
    auth::AccessTokens,
    firestore::{self, Firestore},
};
use jiff::civil::Date;
use missions::{
    ClaimedRewards, FirestoreSettings, Marks, ProgressReader, Settings, Status, UserDay,
};
use model::{MissionId, Period, UserId};
use rewards::Ledger;
use tokio::sync::Mutex;

use crate::error::{ApiError, Code};

pub struct Stores {
    pub stack: Stack,
    bucket: String,
    counts: CountCache,
    firestore: Mutex<Option<(FirestoreSettings, Arc<Firestore<AccessTokens>>)>>,
    rewards: Rewards,
    rewards_are_on: bool,
}

pub struct Rewards {
    pub ledger: WalletsTable,
    pub claims: Queue,
    pub points: Queue,
}

impl Stores {
    pub fn new(stack: &Stack, bucket: &str, rewards_are_on: bool) -> Self {
        Self {
            stack: stack.clone(),
            bucket: bucket.to_owned(),
            counts: CountCache::default(),
            firestore: Mutex::default(),
            rewards: Rewards {
                ledger: WalletsTable::new(stack),
                claims: stack.queue("claims"),
                points: stack.queue("points"),
            },
            rewards_are_on,
        }
    }

    pub fn rewards(&self) -> Result<&Rewards, ApiError> {
        let rewards = self.rewards_are_on.then_some(&self.rewards);
        rewards.ok_or_else(|| Code::RewardsOff.because("rewards are switched off"))
    }

    /// Made when asked for, so that no cold start pays for an S3 client.
    pub fn reports(&self) -> Bucket {
        Bucket::named(&self.stack, &self.bucket)
    }

    pub fn sources(&self, settings: &Settings) -> Sources {
        Sources::new(&self.stack, settings, &self.counts)
    }

    pub fn progress<'a>(&'a self, settings: &'a Settings) -> Progress<'a> {
        Progress { stores: self, firestore: settings.firestore.as_ref() }
    }

    async fn firestore(&self, wanted: &FirestoreSettings) -> Result<Arc<Firestore<AccessTokens>>> {
        let mut kept = self.firestore.lock().await;
        if let Some((_, client)) = kept.as_ref().filter(|(settings, _)| settings == wanted) {
            return Ok(client.clone());
        }
        let key = self.stack.secret(&format!("{}/firestore", self.stack.name())).await?;
        let tokens = AccessTokens::new(key, firestore::SCOPE);
        let endpoint = wanted.endpoint.as_deref();
        let client = Firestore::new(endpoint, &wanted.project, &wanted.database, tokens)?;
        Ok(kept.insert((wanted.clone(), Arc::new(client))).1.clone())
    }
}

pub struct Progress<'a> {
    stores: &'a Stores,
    firestore: Option<&'a FirestoreSettings>,
}

impl ProgressReader for Progress<'_> {
    async fn marks(&self, of: &UserDay) -> Result<Marks> {
        let Some(settings) = self.firestore else {
            return ProgressTable::new(&self.stores.stack).marks(of).await;
        };
        let marks = self.stores.firestore(settings).await?.marks(of).await;
        if marks.is_err() {
            // The key may have been replaced, so the next request reads the secret again.
            *self.stores.firestore.lock().await = None;
        }
        marks
    }
}

/// Read even with rewards switched off, so that a mission that has paid still says so.
impl ClaimedRewards for Stores {
    async fn statuses(
        &self,
        user: &UserId,
        periods: &[Period],
    ) -> Result<BTreeMap<(Period, MissionId), Status>> {
        let from = match periods.iter().min() {
            Some(Period::Day(day)) => *day,
            Some(Period::Once) => Date::MAX,
            None => return Ok(BTreeMap::new()),
        };
        let rewards = self.rewards.ledger.account(user, from).await?.rewards;
        Ok(rewards
            .into_iter()
            .map(|it| ((it.period, it.mission.clone()), status_of(it.status())))
            .collect())
    }
}

pub fn status_of(status: rewards::Status) -> Status {
    match status {
        rewards::Status::Pending => Status::Pending,
        rewards::Status::Confirmed => Status::Confirmed,
        rewards::Status::Skipped => Status::Skipped,
    }
}
