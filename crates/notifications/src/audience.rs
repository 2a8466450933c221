//! The audience rules. The dispatcher, the sender and the preview all judge with this one function.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp, civil::Date, tz::TimeZone};
use model::Calendar;

use crate::{Allowances, Context, Event, EventType, LeftOut, Link, Member, Rule, Tier};

/// A person, and what lies between them and the event's creator.
pub(crate) struct Candidate {
    pub member: Member,
    pub link: Option<Link>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Verdict {
    LeftOut(LeftOut),
    Eligible { tier: Tier, quiet_until: Option<Timestamp> },
}

impl<Store: Allowances, Time> Context<'_, Store, Time> {
    /// A verdict for each candidate, in order.
    pub(crate) async fn judge(
        &self,
        event: &Event,
        candidates: &[Candidate],
        now: Timestamp,
    ) -> Result<Vec<Verdict>> {
        let rule = self.settings.rule(event.kind);
        let verdict = |candidate: &Candidate| {
            let tier = rule.ok_or(LeftOut::Stopped).and_then(|it| tier(it, event, candidate, now));
            tier.map_or_else(Verdict::LeftOut, |tier| {
                let quiet_until = (self.settings.quiet_hours)
                    .and_then(|hours| hours.end(now, &zone(&candidate.member, self.calendar)));
                Verdict::Eligible { tier, quiet_until }
            })
        };
        let mut verdicts: Vec<_> = candidates.iter().map(verdict).collect();

        if self.settings.daily_cap > 0 {
            // Someone asleep may wake on a new day, so only those who are awake can be capped.
            let (awake, days): (Vec<_>, Vec<_>) = (verdicts.iter_mut().zip(candidates))
                .filter(|(verdict, _)| {
                    matches!(verdict, Verdict::Eligible { quiet_until: None, .. })
                })
                .map(|(verdict, Candidate { member, .. })| {
                    (verdict, (member.user_id.clone(), self.local_day(member, now)))
                })
                .unzip();
            for (verdict, told) in awake.into_iter().zip(self.store.events_told(&days).await?) {
                if told.len() >= self.settings.daily_cap as usize && !told.contains(&event.event_id)
                {
                    *verdict = Verdict::LeftOut(LeftOut::DailyCap);
                }
            }
        }
        Ok(verdicts)
    }

    pub(crate) fn local_day(&self, member: &Member, now: Timestamp) -> Date {
        zone(member, self.calendar).to_datetime(now).date()
    }
}

fn zone(member: &Member, calendar: &Calendar) -> TimeZone {
    let name = member.profile.as_ref().and_then(|profile| profile.time_zone.as_deref());
    name.and_then(|name| TimeZone::get(name).ok()).unwrap_or_else(|| calendar.zone().clone())
}

fn tier(
    rule: &Rule,
    event: &Event,
    candidate: &Candidate,
    now: Timestamp,
) -> Result<Tier, LeftOut> {
    let Candidate { member, link } = candidate;
    if member.user_id == event.creator_id {
        return Err(LeftOut::Creator);
    }
    let profile = member.profile.as_ref().ok_or(LeftOut::UnknownUser)?;
    let friends_only = event.kind == EventType::FriendOnly;
    let opted_in = if friends_only {
        profile.push_friend_notifications
    } else {
        profile.push_event_notifications
    };
    let window = SignedDuration::from_hours(24 * i64::from(rule.seen_within_days));
    let seen = profile.last_login_at.is_some_and(|login| now.duration_since(login) <= window);
    let dormant = rule.seen_within_days > 0 && !seen;

    let reasons = [
        (LeftOut::NotAFriend, friends_only && !link.as_ref().is_some_and(Link::is_friendship)),
        (LeftOut::Blocked, link.as_ref().is_some_and(Link::is_blocked)),
        (LeftOut::Inactive, rule.active_only && !profile.active),
        (LeftOut::Restricted, rule.exclude_restrictions.contains(&profile.restriction)),
        (LeftOut::OptedOut, !opted_in),
        (LeftOut::Dormant, dormant && !rule.include_dormant),
        (LeftOut::NoDevice, member.devices.is_empty()),
    ];
    match reasons.into_iter().find(|&(_, applies)| applies) {
        Some((reason, _)) => Err(reason),
        None if dormant => Ok(Tier::Dormant),
        None => Ok(Tier::Main),
    }
}
