//! The dispatcher: decides whose turn it is, and releases a minute's worth of people.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use model::Clock;

use crate::{
    Allowances, Batch, BatchQueue, Context, Cursor, Directory, EventId, Job, JobReport, Jobs,
    LeftOut, Quota, Recipient, Step, Tier,
    audience::Verdict,
    batch::Waiting,
    ports::minute_of,
    walk::{self, MAX_PAGE},
};

/// A run starts nothing new after this long. The next one carries on.
const RUN_TIME: SignedDuration = SignedDuration::from_secs(50);
/// A job examines at most this many people a run for each that the limit allows, so a minute
/// stays cheap when nearly everyone is left out or asleep.
const EXAMINED_PER_PLACE: u64 = 20;
const MIN_EXAMINED: u64 = 1_000;
const MIN_PAGE: usize = 25;
/// Keeps a step well inside one DynamoDB transaction.
const BATCHES_PER_STEP: usize = 8;

/// What one run did.
#[derive(Debug, Default)]
pub struct Dispatched {
    pub released: u32,
    /// How long the oldest unfinished job has been due.
    pub oldest_wait: SignedDuration,
    pub ended: Vec<JobReport>,
}

/// Releases what this minute still allows, then retires the jobs that are over.
pub async fn dispatch<Store, Time>(context: &Context<'_, Store, Time>) -> Result<Dispatched>
where
    Store: Directory + Jobs + Allowances + BatchQueue,
    Time: Clock,
{
    let Context { store, settings, .. } = *context;
    let started = context.clock.now();
    let mut jobs = store.open_jobs().await?;
    if jobs.is_empty() {
        return Ok(Dispatched::default());
    }
    jobs.sort_by_key(|job| (job.due(settings), job.id().clone()));
    let quota = store.quota(minute_of(started)).await?;
    let mut run = Run { context, started, quota, outrun: false, done: Dispatched::default() };

    let mut lanes = Vec::new();
    for job in jobs.iter().filter(|job| job.due(settings) <= started) {
        let live = job.stop(started).is_none() && !job.is_over(started);
        if let Some(rule) = settings.rule(job.event.kind).filter(|_| live) {
            let wait = started.duration_since(job.due(settings));
            run.done.oldest_wait = run.done.oldest_wait.max(wait);
            lanes.push((rule.priority, Lane::new(job, Tier::Main)));
            if rule.include_dormant || job.waiting > 0 {
                lanes.push((
                    rule.dormant_priority.max(rule.priority),
                    Lane::new(job, Tier::Dormant),
                ));
            }
        }
    }
    lanes.sort_by_key(|(priority, _)| *priority);
    for equals in lanes.chunk_by_mut(|(a, _), (b, _)| a == b) {
        run.share(equals.iter_mut().map(|(_, lane)| lane).collect()).await?;
    }

    for job in &jobs {
        if run.has_time() && (job.stop(started).is_some() || job.is_over(started)) {
            run.wind_up(job.id()).await?;
        }
    }
    Ok(run.done)
}

/// One tier of one job, as this run works through it.
struct Lane {
    event_id: EventId,
    tier: Tier,
    examined: u64,
}

impl Lane {
    fn new(job: &Job, tier: Tier) -> Self {
        Self { event_id: job.id().clone(), tier, examined: 0 }
    }
}

struct Run<'a, Store, Time> {
    context: &'a Context<'a, Store, Time>,
    started: Timestamp,
    quota: Quota,
    /// Another run is releasing this same minute, and will finish it.
    outrun: bool,
    done: Dispatched,
}

impl<Store, Time> Run<'_, Store, Time>
where
    Store: Directory + Jobs + Allowances + BatchQueue,
    Time: Clock,
{
    fn has_time(&self) -> bool {
        self.context.clock.now() < self.started + RUN_TIME
    }

    fn room(&self) -> usize {
        let room = self.context.settings.people_per_minute.saturating_sub(self.quota.released);
        if self.outrun || !self.has_time() { 0 } else { room as usize }
    }

    /// Shares what is left of the minute evenly, oldest lane first. What one lane cannot use goes
    /// to the others in the next round.
    async fn share(&mut self, mut lanes: Vec<&mut Lane>) -> Result<()> {
        while self.room() > 0 {
            let jobs = &self.quota.jobs;
            let mut seats =
                (self.context.settings.jobs_per_minute as usize).saturating_sub(jobs.len());
            let (round, mut next): (Vec<_>, Vec<_>) = lanes.into_iter().partition(|lane| {
                let seated = jobs.contains(&lane.event_id);
                let admitted = seated || seats > 0;
                seats = seats.saturating_sub(usize::from(!seated));
                admitted
            });
            if round.is_empty() {
                break;
            }
            let mut hungry = Vec::new();
            for (lanes_left, lane) in (1..=round.len()).rev().zip(round) {
                if self.serve(lane, self.room().div_ceil(lanes_left)).await? {
                    hungry.push(lane);
                }
            }
            hungry.append(&mut next);
            lanes = hungry;
        }
        Ok(())
    }

    /// Releases up to `share` people: those whose wait is over, then new ones. True if the lane
    /// may have more.
    async fn serve(&mut self, lane: &mut Lane, share: usize) -> Result<bool> {
        let Context { store, settings, .. } = *self.context;
        let goal = self.quota.released as usize + share;
        let max_examined =
            MIN_EXAMINED.max(EXAMINED_PER_PLACE * u64::from(settings.people_per_minute));
        let mut any_due = true;
        while self.room() > 0 && (self.quota.released as usize) < goal {
            let want = goal - self.quota.released as usize;
            let Some(job) = store.job(&lane.event_id).await? else { return Ok(false) };
            if job.stop(self.context.clock.now()).is_some() {
                return Ok(false);
            }
            if any_due && job.waiting > 0 {
                any_due = self.release_due(lane, want).await?;
            } else if lane.tier == Tier::Main
                && job.cursor != Cursor::Finished
                && lane.examined < max_examined
            {
                lane.examined += self.release_new(&job, want).await?;
            } else {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Releases retries, people who have woken, and batches that no sender finished. False if
    /// there were none.
    async fn release_due(&mut self, lane: &Lane, mut want: usize) -> Result<bool> {
        let Lane { event_id, tier, .. } = lane;
        let limit = (want / MIN_PAGE).clamp(1, BATCHES_PER_STEP);
        let now = self.context.clock.now();
        let mut step = Step::new(event_id);
        let mut groups = Vec::new();
        for batch in self.context.store.batches_due(event_id, *tier, now, limit).await? {
            if want > 0 {
                let (going, staying) = batch.recipients.split_at(want.min(batch.recipients.len()));
                want -= going.len();
                groups.push(going.to_vec());
                step.add.extend(Batch::pack(event_id, *tier, batch.key.due, false, staying));
                step.remove.push(batch);
            }
        }
        if groups.is_empty() {
            return Ok(false);
        }
        self.release(step, *tier, &groups).await?;
        Ok(true)
    }

    /// Walks on by one page, or until `want` people are found. Returns how many it examined.
    async fn release_new(&mut self, job: &Job, want: usize) -> Result<u64> {
        let limit = (want * 2).clamp(MIN_PAGE, MAX_PAGE);
        let page = walk::page(self.context.store, &job.event, &job.cursor, limit).await?;
        let now = self.context.clock.now();
        let verdicts = self.context.judge(&job.event, &page.candidates, now).await?;

        let mut step = Step::new(job.id());
        let (mut going, mut waiting) = (Vec::<Recipient>::new(), Waiting::default());
        let mut cursor = page.next;
        let mut last_examined = None;
        for (candidate, verdict) in page.candidates.iter().zip(verdicts) {
            let recipient = Recipient::new(candidate.member.user_id.clone());
            match verdict {
                Verdict::LeftOut(reason) => step.counts.leave_out(reason),
                Verdict::Eligible { tier: Tier::Dormant, .. } => {
                    waiting.add(Tier::Dormant, now, recipient);
                }
                Verdict::Eligible { tier, quiet_until: Some(end) } => {
                    waiting.add(tier, end, recipient)
                }
                Verdict::Eligible { .. } if going.len() < want => going.push(recipient),
                Verdict::Eligible { .. } => {
                    cursor =
                        last_examined.map_or(job.cursor.clone(), |user| job.cursor.after(user));
                    break;
                }
            }
            step.counts.examined += 1;
            last_examined = Some(&candidate.member.user_id);
        }
        let examined = step.counts.examined;
        step.cursor = Some((job.cursor.clone(), cursor));
        step.add.extend(waiting.batches(job.id()));
        let groups: Vec<_> = going.chunks(Batch::MAX_PEOPLE).map(<[_]>::to_vec).collect();
        self.release(step, Tier::Main, &groups).await?;
        Ok(examined)
    }

    /// Commits `step` together with a released batch for each group and their share of the quota,
    /// then queues them. If queueing fails, they fall due again.
    async fn release(
        &mut self,
        mut step: Step,
        tier: Tier,
        groups: &[Vec<Recipient>],
    ) -> Result<()> {
        let Context { store, settings, .. } = *self.context;
        let now = self.context.clock.now();
        let mut quota = self.quota.clone();
        let mut queued = Vec::new();
        for group in groups {
            let slot = (u64::from(quota.released) * u64::from(settings.spread_seconds))
                .div_ceil(settings.people_per_minute.into());
            let send_at = now.max(self.started + SignedDuration::from_secs(slot as i64));
            let overdue_at = send_at + settings.overdue_after();
            for batch in Batch::pack(&step.event_id, tier, overdue_at, true, group) {
                queued.push((batch.key.clone(), send_at.duration_since(now)));
                step.add.push(batch);
            }
            quota.released += group.len() as u32;
        }
        if !groups.is_empty() {
            if !quota.jobs.contains(&step.event_id) {
                quota.jobs.push(step.event_id.clone());
            }
            step.quota = Some((self.quota.released, quota.clone()));
        }

        if store.advance(&step).await? {
            self.done.released += quota.released - self.quota.released;
            self.quota = quota;
            store.enqueue(&queued).await
        } else {
            self.outrun = store.quota(quota.minute).await?.released != self.quota.released;
            Ok(())
        }
    }

    /// Counts the people whom a stopped job leaves waiting, and retires a job that is over.
    async fn wind_up(&mut self, event_id: &EventId) -> Result<()> {
        let store = self.context.store;
        while let Some(job) = store.job(event_id).await?.filter(|_| self.has_time()) {
            let now = self.context.clock.now();
            if job.is_over(now) {
                if store.retire(event_id).await? {
                    self.done.ended.push(job.report(now));
                }
                break;
            }
            let mut step = Step::new(event_id);
            for tier in [Tier::Main, Tier::Dormant] {
                let limit = BATCHES_PER_STEP;
                step.remove.extend(store.batches_due(event_id, tier, Timestamp::MAX, limit).await?);
            }
            // A sender may be at work on these, and will count them itself.
            step.remove.retain(|batch| !batch.key.released || batch.key.due <= now);
            for recipient in step.remove.iter().flat_map(|batch| &batch.recipients) {
                recipient.give_up(LeftOut::Stopped, &mut step.counts);
            }
            if job.stop(now).is_none() || step.remove.is_empty() || !store.advance(&step).await? {
                break;
            }
        }
        Ok(())
    }
}
