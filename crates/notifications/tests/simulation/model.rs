//! What should have happened, worked out from the scenario alone and held against FCM's log.
//! It shares no code with the rules that it checks.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use notifications::{Delivery, LeftOut, Status};

use crate::{
    fcm::Attempt,
    world::{Simulation, minutes, seconds},
};

pub struct Person {
    pub id: String,
    pub tokens: Vec<String>,
    pub utc_offset_hours: i64,
    pub friend: bool,
    pub dormant: bool,
    /// Inactive, or severely restricted.
    pub barred: bool,
    /// When they turn both settings off, or a block comes between them and the creator.
    pub leaves_at: Option<Timestamp>,
}

pub struct Posting {
    pub id: String,
    pub kind: &'static str,
    pub created_at: Timestamp,
    pub starts_at: Option<Timestamp>,
    pub cancelled_at: Option<Timestamp>,
}

pub struct Model {
    pub people: Vec<Person>,
    pub events: Vec<Posting>,
    pub people_limit: usize,
    pub message_limit: usize,
    pub delay_minutes: i64,
    pub daily_cap: usize,
    /// From and until, in whole hours.
    pub quiet: Option<(i64, i64)>,
    pub include_dormant: bool,
    /// Whether functions can die or hang, which is the only excuse for a repeat.
    pub stormy: bool,
}

fn group<K: Ord>(log: &[Attempt], key: impl Fn(&Attempt) -> K) -> BTreeMap<K, Vec<&Attempt>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    log.iter().for_each(|attempt| groups.entry(key(attempt)).or_default().push(attempt));
    groups
}

fn distinct<'a, K: Ord>(attempts: &[&'a Attempt], key: impl Fn(&'a Attempt) -> K) -> usize {
    attempts.iter().map(|attempt| key(attempt)).collect::<BTreeSet<_>>().len()
}

impl Model {
    pub fn check(&self, simulation: &Simulation) {
        let log = simulation.fcm.borrow().log.clone();
        self.check_limits(&log);
        log.iter().for_each(|attempt| self.check_allowed(attempt));
        self.check_repeats(&log);
        self.events.iter().for_each(|event| self.check_job(event, simulation, &log));
        self.check_tokens(simulation);
        assert!(simulation.tables.borrow().batches.is_empty(), "a batch outlived its job");
    }

    fn person(&self, attempt: &Attempt) -> &Person {
        self.people.iter().find(|person| person.id == attempt.user).expect("not the creator")
    }

    fn local_hour(&self, attempt: &Attempt) -> i64 {
        attempt.at.as_second() / 3_600 + self.person(attempt).utc_offset_hours
    }

    fn suits(&self, event: &Posting, person: &Person) -> bool {
        match event.kind {
            "FRIEND_ONLY" => person.friend,
            "PUBLIC" => !person.barred && (self.include_dormant || !person.dormant),
            _ => false,
        }
    }

    fn check_limits(&self, log: &[Attempt]) {
        for (minute, attempts) in group(log, Attempt::minute) {
            let people = distinct(&attempts, |it| (&it.user, &it.event));
            assert!(people <= self.people_limit, "{people} people in minute {minute}");
            assert!(attempts.len() <= self.message_limit, "too many messages in minute {minute}");
        }
        for ((user, _), attempts) in group(log, |it| (it.user.clone(), self.local_hour(it) / 24)) {
            let events = distinct(&attempts, |it| &it.event);
            assert!(self.daily_cap == 0 || events <= self.daily_cap, "{user} is over the cap");
        }
    }

    fn check_allowed(&self, attempt: &Attempt) {
        let person = self.person(attempt);
        let event = self.events.iter().find(|event| event.id == attempt.event).expect("an event");
        // A sender acts on what it read for a minute at most, and a message travels for a second.
        let too_late = [
            person.leaves_at.map(|time| time + seconds(62)),
            event.cancelled_at.map(|time| time + seconds(62)),
            event.starts_at.map(|time| time + seconds(1)),
            Some(event.created_at + minutes(24 * 60) + seconds(1)),
        ];
        assert!(self.suits(event, person), "not in the audience: {attempt:?}");
        assert!(too_late.into_iter().flatten().all(|time| attempt.at < time), "late: {attempt:?}");
        assert!(attempt.at >= event.created_at + minutes(self.delay_minutes), "early: {attempt:?}");
        if let Some((from, until)) = self.quiet {
            let hours_in = (self.local_hour(attempt) - from).rem_euclid(24);
            assert!(hours_in >= (until - from).rem_euclid(24), "in quiet hours: {attempt:?}");
        }
    }

    fn check_repeats(&self, log: &[Attempt]) {
        for attempts in group(log, |it| (it.token.clone(), it.event.clone())).values() {
            let failed = |attempt: &Attempt| matches!(attempt.delivery, Delivery::Failed { .. });
            for pair in attempts.windows(2) {
                let gap = pair[1].at.duration_since(pair[0].at);
                assert!(gap >= seconds(29), "tried again too soon: {pair:?}");
                let deserved = failed(pair[0]) || pair[0].delivery == Delivery::Refused;
                assert!(self.stormy || deserved, "a needless repeat: {pair:?}");
            }
            let failures = attempts.iter().filter(|attempt| failed(attempt)).count();
            assert!(self.stormy || failures <= 4, "too many retries: {attempts:?}");
        }
    }

    fn check_job(&self, event: &Posting, simulation: &Simulation, log: &[Attempt]) {
        let job = simulation.report(&event.id);
        assert_eq!(
            (job.sent + job.failed + job.left_out, job.waiting),
            (job.examined, 0),
            "{job:?}"
        );
        let told = BTreeSet::from_iter(simulation.told(&event.id));
        let reached = told.len() as u64;
        assert!(job.sent == reached || (self.stormy && job.sent < reached), "{reached}: {job:?}");

        let may_stop = event.cancelled_at.or(event.starts_at).is_some();
        if job.status == Status::Stopped {
            return assert!(may_stop, "a job ran out of time: {job:?}");
        }
        let examined = match event.kind {
            "FRIEND_ONLY" => self.people.iter().filter(|person| person.friend).count(),
            "PUBLIC" => self.people.len() + 1,
            _ => 0,
        };
        assert_eq!(job.examined, examined as u64, "{job:?}");

        let dead = &simulation.fcm.borrow().dead;
        let was_served = |token: &String| {
            let attempts = log.iter().filter(|it| it.token == *token && it.event == event.id);
            let answers: Vec<_> = attempts.map(|attempt| attempt.delivery).collect();
            let failures = answers.iter().filter(|it| **it != Delivery::Refused).count();
            dead.contains(token) || answers.contains(&Delivery::Accepted) || failures >= 4
        };
        let owed = self.people.iter().filter(|it| self.suits(event, it) && it.leaves_at.is_none());
        // A job that has reached everyone is complete, even if it stops before a second device.
        let is_done =
            |it: &Person| it.tokens.iter().all(was_served) || (may_stop && told.contains(&it.id));
        let missed: Vec<_> = owed.filter(|person| !is_done(person)).collect();
        for person in &missed {
            let others = self.events.iter().filter(|other| other.id != event.id);
            let rivals = others.filter(|other| self.suits(other, person)).count();
            let history: Vec<_> = log.iter().filter(|it| it.user == person.id).collect();
            let could_be_capped = (1..=rivals).contains(&self.daily_cap);
            assert!(could_be_capped, "{:?} was lost: {job:?} {history:#?}", person.tokens);
        }
        let capped = job.left_out_by_reason.get(&LeftOut::DailyCap).copied().unwrap_or(0);
        let never_tried =
            |it: &&&Person| !log.iter().any(|at| at.user == it.id && at.event == event.id);
        assert!(missed.iter().filter(never_tried).count() as u64 <= capped, "{job:?}");
    }

    fn check_tokens(&self, simulation: &Simulation) {
        let (tables, fcm) = (simulation.tables.borrow(), simulation.fcm.borrow());
        for person in &self.people {
            let devices = &tables.members[&person.id.parse().unwrap()].devices;
            for token in &person.tokens {
                let rejected = |it: &Attempt| matches!(it.delivery, Delivery::Rejected(_));
                let called_dead = fcm.log.iter().any(|it| it.token == *token && rejected(it));
                let kept = devices.iter().any(|device| device.token == *token);
                assert!(kept != called_dead || (self.stormy && kept), "{token}: kept is {kept}");
            }
        }
    }
}
