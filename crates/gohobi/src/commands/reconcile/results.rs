//! Matches each user's rewards, and writes a row for each.

use std::{
    collections::BTreeMap,
    io::{self, Write},
    thread,
};

use config::Config;
use jiff::{Timestamp, fmt::temporal::DateTimePrinter};
use model::{Calendar, Period};
use rewards::{
    MAX_ATTEMPTS, Status,
    matching::{Matcher, Miss, Second, View},
};
use serde::Serialize;
use tabular::Writer;

use super::{
    claims::{Attempt, Claims},
    views::Views,
};

const HEADER: [&str; 7] =
    ["user_id", "mission_id", "status", "reason", "period", "acquired_at", "viewed_at"];

/// A thread's rows wait in memory for their turn in the file, so it takes about this many at a time.
const BATCH: usize = 16_384;

#[derive(Default, Serialize)]
pub struct Outcomes {
    pub rewards: u64,
    pub confirmed: u64,
    pub skipped: u64,
    pub reasons: BTreeMap<Miss, u64>,
}

impl Outcomes {
    fn add(&mut self, outcome: Result<(), Miss>, count: u64) {
        self.rewards += count;
        match outcome {
            Ok(()) => self.confirmed += count,
            Err(miss) => {
                self.skipped += count;
                *self.reasons.entry(miss).or_default() += count;
            }
        }
    }

    fn merge(&mut self, other: Self) {
        self.add(Ok(()), other.confirmed);
        other.reasons.into_iter().for_each(|(miss, count)| self.add(Err(miss), count));
    }
}

/// Users come in the order of their first claims, and each user's rewards in the order of their turns.
pub fn write(
    claims: &Claims,
    views: &Views,
    config: &Config,
    threads: usize,
    out: impl Write,
) -> io::Result<Outcomes> {
    let mut out = Writer::new(out, &HEADER)?.finish()?;
    let mut outcomes = Outcomes::default();
    let batches: Vec<_> = whole_users(&claims.attempts).collect();
    for round in batches.chunks(threads) {
        thread::scope(|scope| {
            let start = |&batch| scope.spawn(move || settle(batch, claims, views, config));
            for thread in round.iter().map(start).collect::<Vec<_>>() {
                let (rows, counted) = thread.join().expect("matching does not panic")?;
                out.write_all(&rows)?;
                outcomes.merge(counted);
            }
            io::Result::Ok(())
        })?;
    }
    Ok(outcomes)
}

/// Batches that never part one user's attempts.
fn whole_users(mut attempts: &[Attempt]) -> impl Iterator<Item = &[Attempt]> {
    std::iter::from_fn(move || {
        let last = attempts.get(BATCH).or(attempts.last())?.user;
        attempts.split_off(..attempts.partition_point(|attempt| attempt.user <= last))
    })
}

fn settle(
    batch: &[Attempt],
    claims: &Claims,
    views: &Views,
    config: &Config,
) -> io::Result<(Vec<u8>, Outcomes)> {
    let mut attempts = batch.to_vec();
    attempts.chunk_by_mut(|a, b| a.user == b.user).for_each(<[_]>::sort_unstable);
    attempts.dedup();

    let mut writer = Writer::without_header(Vec::with_capacity(batch.len() * 128));
    let mut cells = TimeCells::new(&config.calendar);
    let mut matcher = Matcher::new(config.rewards.window());
    let mut views = views.starting_at(batch[0].user);
    let (mut rewards, mut turns, mut outcomes) = (Vec::new(), Vec::new(), Outcomes::default());
    let mission = |attempt: &Attempt| claims.missions[attempt.mission as usize].as_str();

    for own in attempts.chunk_by(|a, b| a.user == b.user) {
        let by_reward = own.chunk_by(|a, b| (a.mission, a.period) == (b.mission, b.period));
        rewards.extend(by_reward.map(|all| &all[all.len().saturating_sub(MAX_ATTEMPTS)..]));
        rewards.sort_unstable_by_key(|kept| (kept[0].at, mission(&kept[0]), kept[0].period));
        matcher.reset(views.take(own[0].user, rewards.len()));
        turns.extend(rewards.iter().map(|kept| matcher.claim(kept.iter().map(|it| it.at))));

        for (turn, (kept, outcome)) in rewards.drain(..).zip(turns.drain(..)).enumerate() {
            let first = &kept[0];
            let (status, reason) = match outcome {
                Ok(()) => (Status::Confirmed, ""),
                Err(miss) => (Status::Skipped, miss.as_str()),
            };
            let times = cells.print(first, matcher.view_of(turn)).map_err(io::Error::other)?;
            let words = [claims.users.id(first.user), mission(first), status.as_str(), reason];
            writer.row(words.into_iter().chain(times))?;
            outcomes.add(outcome, 1);
        }
    }
    Ok((writer.finish()?, outcomes))
}

/// The cells `period`, `acquired_at` and `viewed_at`, printed into the same memory for every row.
struct TimeCells<'a> {
    calendar: &'a Calendar,
    cells: [String; 3],
}

impl<'a> TimeCells<'a> {
    fn new(calendar: &'a Calendar) -> Self {
        Self { calendar, cells: Default::default() }
    }

    fn print(&mut self, attempt: &Attempt, view: Option<View>) -> Result<[&str; 3], jiff::Error> {
        static PRINTER: DateTimePrinter = DateTimePrinter::new();
        let print_time = |second: Second, cell: &mut String| {
            let time = Timestamp::from_second(second)?;
            PRINTER.print_timestamp_with_offset(&time, self.calendar.offset_at(time), cell)
        };
        self.cells.iter_mut().for_each(String::clear);
        let [period, acquired_at, viewed_at] = &mut self.cells;
        match attempt.period {
            Period::Day(day) => PRINTER.print_date(&day, period)?,
            once => period.push_str(&once.to_string()),
        }
        print_time(attempt.at, acquired_at)?;
        match view {
            Some(View::At(second)) => print_time(second, viewed_at)?,
            // A total has only its UTC day.
            Some(counted) => PRINTER.print_date(&counted.utc_day(), viewed_at)?,
            None => {}
        }
        Ok(self.cells.each_ref().map(String::as_str))
    }
}
