//! The sender: pushes one batch, within the limits of the clock minute in which it does so.

use std::collections::BTreeMap;

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, future::join_all, stream, stream::FuturesOrdered};
use jiff::{SignedDuration, Timestamp};

use crate::{
    Allowances, Batch, BatchKey, Context, Counts, Delivery, Device, Directory, Event, Failure,
    Gateway, Jobs, LeftOut, Member, Push, Recipient, Step, Tier, Timer, Usage,
    audience::{Candidate, Verdict},
    batch::Waiting,
    ports::minute_of,
    updates::change_device,
    walk,
};

/// Nothing leaves after this second of a minute, so that FCM receives it in the same minute.
const LAST_SECOND: i64 = 58;
/// A batch that would begin after this second waits for the next minute.
const LAST_START: i64 = 55;
/// This many dead tokens with not one success point to a wrong setting, not to uninstalls.
const TOO_MANY_DEAD: usize = 50;
const WRITES_AT_ONCE: usize = 32;

/// What FCM made of a batch, in device messages.
#[derive(Debug, Default, PartialEq)]
pub struct Sent {
    pub accepted: u64,
    pub failures: BTreeMap<Failure, u64>,
    /// So many tokens were called dead that none was removed.
    pub removals_withheld: bool,
}

/// Sends a batch, unless it is stale or taken. If this fails at any point, the batch falls due
/// and the dispatcher releases it again.
pub async fn send_batch<Store, Time>(
    context: &Context<'_, Store, Time>,
    gateway: &impl Gateway,
    key: &BatchKey,
) -> Result<Sent>
where
    Store: Directory + Jobs + Allowances,
    Time: Timer,
{
    let Context { store, clock, settings, .. } = *context;
    let minute = minute_of(clock.now());
    if clock.now() >= second_of(minute, LAST_START) {
        clock.sleep_until(second_of(minute, 60)).await;
    }
    // The second half of our turn is for the last replies, and for writing down what happened.
    let turn_ends = key.due - settings.overdue_after() / 2;
    if clock.now() >= turn_ends {
        return Ok(Sent::default());
    }
    let (batch, job) = futures::try_join!(store.claim_once(key), store.job(&key.event_id))?;
    let (Some(batch), Some(job)) = (batch, job) else { return Ok(Sent::default()) };

    let mut sender = Sender {
        context,
        event: &job.event,
        tier: key.tier,
        counts: Counts::default(),
        waiting: Waiting::default(),
        sent: Sent::default(),
        dead: Vec::new(),
    };
    let candidates;
    if job.stop(clock.now()).is_some() {
        batch.recipients.iter().for_each(|it| it.give_up(LeftOut::Stopped, &mut sender.counts));
    } else {
        let users = batch.recipients.iter().map(|it| it.user_id.clone()).collect();
        candidates = walk::look_up(store, &job.event, users).await?;
        // One reading of the clock decides the minute, the quiet hours and each person's day.
        let now = clock.now();
        let leave_by =
            second_of(minute_of(now), LAST_SECOND).min(turn_ends).min(job.event.expires_at());
        let targets = sender.choose(&batch, &candidates, now).await?;
        let targets = sender.charge_minute(targets, now).await?;
        let targets = sender.charge_days(targets, now).await?;
        sender.push(gateway, &targets, leave_by).await;
    }
    sender.finish(batch).await
}

fn second_of(minute: i64, second: i64) -> Timestamp {
    Timestamp::UNIX_EPOCH + SignedDuration::from_secs(minute * 60 + second)
}

/// A person to push to now.
struct Target<'a> {
    recipient: Recipient,
    member: &'a Member,
    /// Each device that is owed the push, and how often it has failed.
    devices: Vec<(&'a Device, u32)>,
}

struct Sender<'a, Store, Time> {
    context: &'a Context<'a, Store, Time>,
    event: &'a Event,
    tier: Tier,
    counts: Counts,
    waiting: Waiting,
    sent: Sent,
    dead: Vec<(&'a Member, &'a Device)>,
}

impl<'a, Store, Time> Sender<'a, Store, Time>
where
    Store: Directory + Jobs + Allowances,
    Time: Timer,
{
    /// Judges everyone afresh: they may have opted out or blocked the creator since.
    async fn choose(
        &mut self,
        batch: &Batch,
        candidates: &'a [Candidate],
        now: Timestamp,
    ) -> Result<Vec<Target<'a>>> {
        let verdicts = self.context.judge(self.event, candidates, now).await?;
        let mut targets = Vec::new();
        for ((recipient, Candidate { member, .. }), verdict) in
            batch.recipients.iter().cloned().zip(candidates).zip(verdicts)
        {
            let owed = |device: &'a Device| Some((device, recipient.failures(device.id())?));
            let devices: Vec<_> = member.devices.iter().filter_map(owed).collect();
            match verdict {
                Verdict::LeftOut(reason) => recipient.give_up(reason, &mut self.counts),
                _ if devices.is_empty() => recipient.give_up(LeftOut::NoDevice, &mut self.counts),
                Verdict::Eligible { quiet_until: Some(end), .. } => {
                    self.waiting.add(self.tier, end, recipient);
                }
                Verdict::Eligible { .. } => targets.push(Target { recipient, member, devices }),
            }
        }
        Ok(targets)
    }

    /// Keeps those who fit in the minute. Adding to its usage is like drawing numbered tickets:
    /// no two senders get the same ones, and those past the limit are void.
    async fn charge_minute(
        &mut self,
        mut targets: Vec<Target<'a>>,
        now: Timestamp,
    ) -> Result<Vec<Target<'a>>> {
        let Context { store, settings, .. } = *self.context;
        if targets.is_empty() {
            return Ok(targets);
        }
        let messages = targets.iter().map(|target| target.devices.len() as u64).sum();
        let usage = Usage { people: targets.len() as u64, messages };
        let mut total = store.charge_minute(minute_of(now), usage).await?;
        while let Some(last) = targets.pop_if(|_| {
            total.people > settings.people_per_minute.into()
                || total.messages > settings.messages_per_minute.into()
        }) {
            total.people -= 1;
            total.messages -= last.devices.len() as u64;
            self.waiting.add(self.tier, now, last.recipient);
        }
        Ok(targets)
    }

    /// Keeps those whose daily cap another event has not just filled.
    async fn charge_days(
        &mut self,
        targets: Vec<Target<'a>>,
        now: Timestamp,
    ) -> Result<Vec<Target<'a>>> {
        let (context, event_id) = (self.context, &self.event.event_id);
        let cap = context.settings.daily_cap;
        if cap == 0 {
            return Ok(targets);
        }
        let charge = |Target { member, .. }: &Target<'a>| {
            context.store.charge_day(&member.user_id, context.local_day(member, now), event_id, cap)
        };
        let charged: Vec<_> =
            stream::iter(&targets).map(charge).buffered(WRITES_AT_ONCE).try_collect().await?;
        let mut kept = Vec::new();
        for (target, charged) in targets.into_iter().zip(charged) {
            if charged {
                kept.push(target);
            } else {
                target.recipient.give_up(LeftOut::DailyCap, &mut self.counts);
            }
        }
        Ok(kept)
    }

    async fn push(&mut self, gateway: &impl Gateway, targets: &[Target<'a>], leave_by: Timestamp) {
        let (event, settings) = (self.event, self.context.settings);
        let texts = settings.templates.render(event, settings.private_mode);
        let sends = targets.iter().map(|Target { member, devices, .. }| {
            let language = member.profile.as_ref().and_then(|it| it.language.as_deref());
            let text = texts.for_language(language);
            let send = |&(device, _)| gateway.send(Push { device, event, text, leave_by });
            join_all(devices.iter().map(send))
        });
        let deliveries: Vec<_> = sends.collect::<FuturesOrdered<_>>().collect().await;
        let now = self.context.clock.now();
        for (target, deliveries) in targets.iter().zip(deliveries) {
            self.record(target, &deliveries, now);
        }
    }

    /// Counts a person, or sets them aside with the devices that deserve another try.
    fn record(&mut self, target: &Target<'a>, deliveries: &[Delivery], now: Timestamp) {
        let settings = self.context.settings;
        let mut next = Recipient { owed: Vec::new(), ..target.recipient.clone() };
        let (mut wait, mut failure) = (SignedDuration::ZERO, None);
        for (&(device, failures), &delivery) in target.devices.iter().zip(deliveries) {
            let mut try_again = |failures, after| {
                next.owed.push((device.id(), failures));
                wait = wait.max(after);
            };
            let cause = match delivery {
                Delivery::Accepted => {
                    self.sent.accepted += 1;
                    next.reached = true;
                    continue;
                }
                Delivery::Unsent => {
                    try_again(failures, SignedDuration::ZERO);
                    continue;
                }
                Delivery::Refused => {
                    try_again(failures, settings.retry_wait(1, SignedDuration::ZERO));
                    Failure::Refused
                }
                Delivery::Failed { cause, retry_after } if failures < settings.retries => {
                    try_again(failures + 1, settings.retry_wait(failures + 1, retry_after));
                    cause
                }
                Delivery::Failed { cause, .. } | Delivery::Rejected(cause) => cause,
            };
            *self.sent.failures.entry(cause).or_default() += 1;
            failure = failure.max(Some(cause));
            if cause == Failure::DeadToken {
                self.dead.push((target.member, device));
            }
        }
        match failure {
            _ if !next.owed.is_empty() => self.waiting.add(self.tier, now + wait, next),
            Some(cause) if !next.reached => *self.counts.failed.entry(cause).or_default() += 1,
            _ => self.counts.sent += 1,
        }
    }

    /// Trades the batch for counts and waiting batches, then removes dead tokens.
    async fn finish(mut self, batch: Batch) -> Result<Sent> {
        let (store, event_id) = (self.context.store, &self.event.event_id);
        let add = self.waiting.batches(event_id).collect();
        let step = Step { remove: vec![batch], add, counts: self.counts, ..Step::new(event_id) };
        // If the batch is gone we took too long, and whoever has these people now counts them.
        store.advance(&step).await?;

        self.sent.removals_withheld = self.sent.accepted == 0 && self.dead.len() >= TOO_MANY_DEAD;
        if !self.sent.removals_withheld {
            // Dated as the registration that failed, so that a newer one survives.
            stream::iter(self.dead)
                .map(|(member, device)| change_device(store, &member.user_id, device, true))
                .buffer_unordered(WRITES_AT_ONCE)
                .try_collect::<()>()
                .await?;
        }
        Ok(self.sent)
    }
}
