use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result, bail};
use missions::{Count, CountReply, CountRequest, CountSources, Freshness, Mission, Settings};
use model::{MissionId, UserId};

use crate::{Stack, metrics};

const MAX_CACHED_COUNTS: usize = 20_000;

/// Every cumulative count is a function's answer. SQL goes through the stack's own `count-sql`,
/// whose reserved concurrency is what caps the connections to the app's databases.
pub struct Sources {
    stack: Stack,
    cache: CountCache,
    timeout: Duration,
    reuse_for: Duration,
}

/// Counts that this process has been given lately.
#[derive(Clone, Default)]
pub struct CountCache(Arc<Mutex<HashMap<(UserId, MissionId), Cached>>>);

struct Cached {
    count: u64,
    at: SystemTime,
}

impl Sources {
    pub fn new(stack: &Stack, settings: &Settings, cache: &CountCache) -> Self {
        Self {
            stack: stack.clone(),
            cache: cache.clone(),
            timeout: settings.source_timeout(),
            reuse_for: settings.source_cache(),
        }
    }

    async fn ask(&self, user: &UserId, mission: &Mission) -> Result<u64> {
        let function = match &mission.count {
            Count::Sql(_) => self.stack.resource("count-sql"),
            Count::Lambda(source) => source.function.clone(),
            Count::Daily(_) => bail!("a daily mission has no source"),
        };
        let request = CountRequest { user_id: user.clone(), mission_id: mission.id.clone() };
        let invoke = self.stack.lambda().invoke().function_name(&function);
        let reply = invoke.payload(serde_json::to_vec(&request)?.into()).send();
        let reply = tokio::time::timeout(self.timeout, reply).await;
        let reply = reply.with_context(|| format!("{function} did not answer in time"))?;
        let reply = reply.with_context(|| format!("invoking {function}"))?;
        if reply.function_error.is_some() {
            bail!("{function} failed; its log says why");
        }
        let reply = serde_json::from_slice(reply.payload.unwrap_or_default().as_ref());
        let reply: CountReply = reply.with_context(|| format!("{function} gave no count"))?;
        Ok(reply.count)
    }
}

impl CountSources for Sources {
    async fn count(&self, user: &UserId, mission: &Mission, freshness: Freshness) -> Option<u64> {
        let key = (user.clone(), mission.id.clone());
        if freshness == Freshness::Recent
            && let Some(count) = self.cache.get(&key, self.reuse_for)
        {
            return Some(count);
        }
        match self.ask(user, mission).await {
            Ok(count) => {
                self.cache.put(key, count);
                Some(count)
            }
            Err(error) => {
                tracing::error!(mission = %mission.id, error = format!("{error:#}"), "no count");
                metrics::emit(&self.stack, &[], &[("CountFailures", 1.0)]);
                None
            }
        }
    }
}

impl CountCache {
    fn get(&self, key: &(UserId, MissionId), max_age: Duration) -> Option<u64> {
        let counts = self.0.lock().expect("no holder panics");
        let is_recent = |cached: &&Cached| cached.at.elapsed().is_ok_and(|age| age < max_age);
        counts.get(key).filter(is_recent).map(|cached| cached.count)
    }

    fn put(&self, key: (UserId, MissionId), count: u64) {
        let mut counts = self.0.lock().expect("no holder panics");
        // One process takes minutes to fill it, by when nearly all of it is stale.
        if counts.len() >= MAX_CACHED_COUNTS {
            counts.clear();
        }
        counts.insert(key, Cached { count, at: SystemTime::now() });
    }
}
