//! The storage ports, in memory, with DynamoDB's conditions and its lagging indexes.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use anyhow::Result;
use jiff::{Timestamp, civil::Date};
use model::{Clock, UserId};
use notifications::{
    Allowances, Batch, BatchKey, Closed, DeviceId, Directory, EventId, Job, Jobs, Link, Member,
    Ownership, Place, Quota, Span, Step, Tier, Usage, Write,
};

use crate::world::World;

#[derive(Default)]
pub struct Tables {
    pub members: BTreeMap<UserId, Member>,
    pub links: BTreeMap<(UserId, Place), Link>,
    pub ownerships: BTreeMap<DeviceId, Ownership>,
    pub batches: BTreeMap<BatchKey, Batch>,
    /// Directory items read so far.
    pub reads: usize,
    jobs: BTreeMap<EventId, Job>,
    closings: BTreeMap<EventId, Closed>,
    open: BTreeSet<EventId>,
    claims: BTreeSet<BatchKey>,
    quotas: BTreeMap<i64, Quota>,
    usage: BTreeMap<i64, Usage>,
    days: BTreeMap<(UserId, Date), Vec<EventId>>,
    ring_index: Index<Place, Member>,
    open_index: Index<EventId, Job>,
}

/// Shows each write some time after it was made.
struct Index<K, V> {
    shown: BTreeMap<K, V>,
    unshown: VecDeque<(Timestamp, K, Option<V>)>,
}

impl<K, V> Default for Index<K, V> {
    fn default() -> Self {
        Self { shown: BTreeMap::new(), unshown: VecDeque::new() }
    }
}

impl<K: Ord, V> Index<K, V> {
    fn at(&mut self, now: Timestamp) -> &BTreeMap<K, V> {
        while let Some((_, key, value)) = self.unshown.pop_front_if(|(time, ..)| *time <= now) {
            match value {
                Some(value) => self.shown.insert(key, value),
                None => self.shown.remove(&key),
            };
        }
        &self.shown
    }
}

impl Tables {
    pub fn job(&self, event: &EventId) -> Option<Job> {
        Some(Job { closed: self.closings.get(event).copied(), ..self.jobs.get(event)?.clone() })
    }

    pub fn has_open_jobs(&self) -> bool {
        !self.open.is_empty()
    }

    pub fn put_member(&mut self, member: Member, shown_at: Timestamp) {
        let listed = member.profile.is_some().then(|| member.clone());
        self.ring_index.unshown.push_back((shown_at, Place::of(&member.user_id), listed));
        self.members.insert(member.user_id.clone(), member);
    }

    fn list_job(&mut self, event: &EventId, shown_at: Timestamp) {
        let listed = self.job(event).filter(|_| self.open.contains(event));
        self.open_index.unshown.push_back((shown_at, event.clone(), listed));
    }

    fn counted<T>(&mut self, items: Vec<T>) -> Vec<T> {
        self.reads += items.len().max(1);
        items
    }

    fn is_unchanged(&self, write: &Write) -> bool {
        let (stored, read) = match write {
            Write::Member(it) => (self.members.get(&it.user_id).map(|it| it.version), it.version),
            Write::Ownership(it) => {
                (self.ownerships.get(&it.device).map(|it| it.version), it.version)
            }
            Write::Link(it) => (self.links.get(&link_key(it)).map(|it| it.version), it.version),
        };
        stored.unwrap_or(0) == read
    }

    fn allows(&self, step: &Step) -> bool {
        let released = |quota: &Quota| self.quotas.get(&quota.minute).map_or(0, |it| it.released);
        self.open.contains(&step.event_id)
            && step.remove.iter().all(|batch| self.batches.contains_key(&batch.key))
            && step.cursor.iter().all(|(from, _)| self.jobs[&step.event_id].cursor == *from)
            && step.quota.iter().all(|(before, quota)| released(quota) == *before)
    }
}

fn link_key(link: &Link) -> (UserId, Place) {
    (link.user_id.clone(), Place::of(&link.other_id))
}

fn add<K: Ord + Copy>(totals: &mut BTreeMap<K, u64>, counts: &BTreeMap<K, u64>) {
    counts.iter().for_each(|(key, count)| *totals.entry(*key).or_default() += count);
}

impl World {
    fn shown_at(&self) -> Timestamp {
        self.now() + self.up_to(self.weather.get().index_lag)
    }
}

impl Directory for World {
    async fn members(&self, users: &[UserId]) -> Result<Vec<Member>> {
        self.call(|tables| {
            let found = users.iter().rev().filter_map(|user| tables.members.get(user)).cloned();
            tables.counted(found.collect())
        })
        .await
    }

    async fn ring(&self, span: &Span, limit: usize) -> Result<Vec<Member>> {
        self.call(|tables| {
            let range = tables.ring_index.at(self.now()).range(&span.from..=&span.to);
            let found = range.take(limit).map(|(_, member)| member.clone()).collect();
            tables.counted(found)
        })
        .await
    }

    async fn links(&self, user: &UserId, span: &Span, limit: usize) -> Result<Vec<Link>> {
        let keys = (user.clone(), span.from.clone())..=(user.clone(), span.to.clone());
        self.call(|tables| {
            let found = tables.links.range(keys).take(limit).map(|(_, link)| link.clone());
            tables.counted(found.collect())
        })
        .await
    }

    async fn ownership(&self, device: DeviceId) -> Result<Ownership> {
        let stored = self.call(|tables| tables.ownerships.get(&device).cloned()).await?;
        Ok(stored.unwrap_or(Ownership::unknown(device)))
    }

    async fn write_unless_changed(&self, writes: &[Write]) -> Result<bool> {
        self.call(|tables| {
            if !writes.iter().all(|write| tables.is_unchanged(write)) {
                return false;
            }
            for write in writes.iter().cloned() {
                match write {
                    Write::Member(it) => {
                        tables
                            .put_member(Member { version: it.version + 1, ..it }, self.shown_at());
                    }
                    Write::Ownership(it) => {
                        tables
                            .ownerships
                            .insert(it.device, Ownership { version: it.version + 1, ..it });
                    }
                    Write::Link(it) if it.is_empty() => drop(tables.links.remove(&link_key(&it))),
                    Write::Link(it) => {
                        tables
                            .links
                            .insert(link_key(&it), Link { version: it.next_version(), ..it });
                    }
                }
            }
            // The SDK resends a write whose reply was lost, and it then fails against itself.
            !self.chance(self.weather.get().errors)
        })
        .await
    }
}

impl Jobs for World {
    async fn open_once(&self, job: &Job) -> Result<()> {
        self.call(|tables| {
            if !tables.jobs.contains_key(job.id()) {
                tables.jobs.insert(job.id().clone(), job.clone());
                tables.open.insert(job.id().clone());
                tables.list_job(job.id(), self.shown_at());
            }
        })
        .await
    }

    async fn close_once(&self, event: &EventId, closed: Closed, _: Timestamp) -> Result<()> {
        self.call(|tables| {
            tables.closings.entry(event.clone()).or_insert(closed);
            tables.list_job(event, self.shown_at());
        })
        .await
    }

    async fn job(&self, event: &EventId) -> Result<Option<Job>> {
        self.call(|tables| tables.job(event)).await
    }

    async fn open_jobs(&self) -> Result<Vec<Job>> {
        self.call(|tables| tables.open_index.at(self.now()).values().cloned().collect()).await
    }

    async fn retire(&self, event: &EventId) -> Result<bool> {
        self.call(|tables| {
            let retired = tables.jobs[event].waiting == 0 && tables.open.remove(event);
            tables.list_job(event, self.shown_at());
            retired
        })
        .await
    }

    async fn batches_due(
        &self,
        event: &EventId,
        tier: Tier,
        time: Timestamp,
        limit: usize,
    ) -> Result<Vec<Batch>> {
        let due =
            |Batch { key, .. }: &&_| key.event_id == *event && key.tier == tier && key.due <= time;
        self.call(|tables| tables.batches.values().filter(due).take(limit).cloned().collect()).await
    }

    async fn claim_once(&self, key: &BatchKey) -> Result<Option<Batch>> {
        self.call(|tables| {
            tables.batches.get(key).filter(|_| tables.claims.insert(key.clone())).cloned()
        })
        .await
    }

    async fn quota(&self, minute: i64) -> Result<Quota> {
        let stored = self.call(|tables| tables.quotas.get(&minute).cloned()).await?;
        Ok(stored.unwrap_or(Quota { minute, ..Quota::default() }))
    }

    async fn advance(&self, step: &Step) -> Result<bool> {
        let keys: BTreeSet<_> = step.remove.iter().chain(&step.add).map(|it| &it.key).collect();
        assert_eq!(keys.len(), step.remove.len() + step.add.len(), "one action for each item");
        assert!(keys.len() <= 98, "a transaction holds 100 actions");
        self.call(|tables| {
            if !tables.allows(step) {
                return false;
            }
            for batch in &step.remove {
                assert_eq!(tables.batches.remove(&batch.key).as_ref(), Some(batch));
            }
            for batch in &step.add {
                assert_eq!(tables.batches.insert(batch.key.clone(), batch.clone()), None);
            }
            tables.quotas.extend(step.quota.clone().map(|(_, quota)| (quota.minute, quota)));
            let job = tables.jobs.get_mut(&step.event_id).expect("it is open");
            job.cursor = step.cursor.as_ref().map_or(&job.cursor, |(_, to)| to).clone();
            job.waiting = job.waiting.strict_add_signed(step.waiting_change());
            job.counts.examined += step.counts.examined;
            job.counts.sent += step.counts.sent;
            add(&mut job.counts.failed, &step.counts.failed);
            add(&mut job.counts.left_out, &step.counts.left_out);
            tables.list_job(&step.event_id, self.shown_at());
            true
        })
        .await
    }
}

impl Allowances for World {
    async fn charge_minute(&self, minute: i64, usage: Usage) -> Result<Usage> {
        let times = 1 + u64::from(self.chance(self.weather.get().errors));
        self.call(|tables| {
            let total = tables.usage.entry(minute).or_default();
            total.people += usage.people * times;
            total.messages += usage.messages * times;
            *total
        })
        .await
    }

    async fn events_told(&self, days: &[(UserId, Date)]) -> Result<Vec<Vec<EventId>>> {
        self.call(|tables| {
            days.iter().map(|it| tables.days.get(it).cloned().unwrap_or_default()).collect()
        })
        .await
    }

    async fn charge_day(
        &self,
        user: &UserId,
        day: Date,
        event: &EventId,
        cap: u32,
    ) -> Result<bool> {
        self.call(|tables| {
            let told = tables.days.entry((user.clone(), day)).or_default();
            if !told.contains(event) && told.len() < cap as usize {
                told.push(event.clone());
            }
            told.contains(event)
        })
        .await
    }
}
