//! What an event would do, without doing it.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::Timestamp;
use model::Clock;
use serde::Serialize;

use crate::{
    Allowances, Context, Counts, Cursor, Directory, Event, Job, LeftOut, Text,
    audience::Verdict,
    walk::{self, MAX_PAGE},
};

#[derive(Debug, PartialEq, Serialize)]
pub struct Preview {
    /// People who would be told, given time enough.
    pub audience: u64,
    pub devices: u64,
    /// Those of the audience whose push would wait for morning.
    pub in_quiet_hours: u64,
    /// How many the limits allow before `deadline`, if no other event shares the minutes.
    pub reachable: u64,
    /// When the event starts, or turns 24 hours old.
    pub deadline: Timestamp,
    pub left_out: BTreeMap<LeftOut, u64>,
    pub texts: BTreeMap<String, Text>,
}

/// Walks the whole audience, telling `progress` how many it has examined. It writes nothing.
pub async fn preview<Store: Directory + Allowances, Time: Clock>(
    context: &Context<'_, Store, Time>,
    event: &Event,
    progress: impl Fn(u64),
) -> Result<Preview> {
    let settings = context.settings;
    let now = context.clock.now();
    let job = Job::new(event.clone(), now);
    let start = job.due(settings).max(now);

    let (mut counts, mut devices, mut in_quiet_hours) = (Counts::default(), 0, 0);
    let mut ready_at = BTreeMap::<Timestamp, u64>::new();
    let mut cursor = job.cursor;
    while cursor != Cursor::Finished {
        let page = walk::page(context.store, event, &cursor, MAX_PAGE).await?;
        let verdicts = context.judge(event, &page.candidates, start).await?;
        for (candidate, verdict) in page.candidates.iter().zip(verdicts) {
            counts.examined += 1;
            match verdict {
                Verdict::LeftOut(reason) => counts.leave_out(reason),
                Verdict::Eligible { quiet_until, .. } => {
                    devices += candidate.member.devices.len() as u64;
                    in_quiet_hours += u64::from(quiet_until.is_some());
                    *ready_at.entry(quiet_until.unwrap_or(start)).or_default() += 1;
                }
            }
        }
        progress(counts.examined);
        cursor = page.next;
    }

    let audience: u64 = ready_at.values().sum();
    let by_messages = u64::from(settings.messages_per_minute) * audience / devices.max(1);
    let per_minute = by_messages.min(settings.people_per_minute.into());
    let deadline = event.expires_at();
    // Those who are ready last can use only the last minutes, so count from the end.
    let reachable = ready_at.iter().rev().fold(0, |later, (&ready, &people)| {
        let minutes = u64::try_from(deadline.duration_since(ready).as_mins()).unwrap_or(0);
        (later + people).min(minutes * per_minute)
    });
    let texts = match settings.rule(event.kind) {
        Some(_) => settings.templates.render(event, settings.private_mode).texts,
        None => BTreeMap::new(),
    };
    let left_out = counts.left_out;
    Ok(Preview { audience, devices, in_quiet_hours, reachable, deadline, left_out, texts })
}
