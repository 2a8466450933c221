//! The views of the users who have claims. Everybody else's are dropped as they are read.

use std::{collections::BTreeMap, thread};

use ad_networks::Sink;
use jiff::civil::Date;
use rewards::matching::{Second, View, days_since_epoch};

use super::users::{Texts, UserNumber, Users};

/// A user's number above a Unix second, so that sorting puts each user's views together.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Timed(u64);

impl Timed {
    /// Enough for every time that a report may hold.
    const SECOND_BITS: u32 = 34;

    fn new(user: UserNumber, second: Second) -> Self {
        Self(u64::from(user).strict_mul(1 << Self::SECOND_BITS) | second as u64)
    }

    fn user(self) -> UserNumber {
        (self.0 >> Self::SECOND_BITS) as UserNumber
    }

    fn view(self) -> View {
        View::At((self.0 % (1 << Self::SECOND_BITS)) as Second)
    }
}

/// By user and by days since the epoch.
type Totals = BTreeMap<(UserNumber, i32), u32>;

/// One thread's share. Aligned so that two threads never write to one cache line.
#[repr(align(128))]
pub struct Collector<'a> {
    users: &'a Users,
    /// Ids and seconds, to be looked up together.
    waiting: (Texts, Vec<Second>),
    timed: Vec<Timed>,
    totals: Vec<((UserNumber, i32), u32)>,
}

impl<'a> Collector<'a> {
    const BATCH: usize = 256;

    pub fn new(users: &'a Users) -> Self {
        Self { users, waiting: Default::default(), timed: Vec::new(), totals: Vec::new() }
    }

    fn look_up(&mut self) {
        let (ids, seconds) = &mut self.waiting;
        let found = self.users.find_all(ids.iter()).into_iter();
        self.timed.extend(found.map(|(place, user)| Timed::new(user, seconds[place])));
        seconds.clear();
        ids.clear();
    }
}

impl Sink for Collector<'_> {
    #[inline]
    fn view(&mut self, user: &str, second: Second) {
        self.waiting.0.push(user);
        self.waiting.1.push(second);
        if self.waiting.1.len() == Self::BATCH {
            self.look_up();
        }
    }

    fn total(&mut self, user: &str, day: Date, views: u32) {
        let day = days_since_epoch(day);
        self.totals.extend(self.users.find(user).map(|user| ((user, day), views)));
    }
}

pub struct Views {
    /// One sorted list for each collector.
    timed: Vec<Vec<Timed>>,
    totals: Totals,
}

impl Views {
    pub fn gather(mut collectors: Vec<Collector>) -> Self {
        thread::scope(|scope| {
            for collector in &mut collectors {
                scope.spawn(|| {
                    collector.look_up();
                    collector.timed.sort_unstable();
                });
            }
        });
        let mut totals = Totals::new();
        for (key, views) in collectors.iter().flat_map(|collector| &collector.totals) {
            let total = totals.entry(*key).or_default();
            *total = total.saturating_add(*views);
        }
        Self { timed: collectors.into_iter().map(|collector| collector.timed).collect(), totals }
    }

    /// For reading the views of `first` and of each later user in turn.
    pub fn starting_at(&self, first: UserNumber) -> Cursor<'_> {
        let rest =
            (self.timed.iter()).map(|list| &list[list.partition_point(|it| it.user() < first)..]);
        Cursor { rest: rest.collect(), totals: &self.totals }
    }
}

pub struct Cursor<'a> {
    rest: Vec<&'a [Timed]>,
    totals: &'a Totals,
}

impl Cursor<'_> {
    /// The next user's views. A total yields no more of them than `rewards` could spend.
    pub fn take(&mut self, user: UserNumber, rewards: usize) -> impl Iterator<Item = View> {
        let timed = self.rest.iter_mut().flat_map(move |rest| {
            let (own, later) =
                rest.split_at(rest.iter().take_while(|it| it.user() == user).count());
            *rest = later;
            own.iter().map(|timed| timed.view())
        });
        let counted = (self.totals.range((user, i32::MIN)..=(user, i32::MAX))).flat_map(
            move |(&(_, day), &views)| {
                (0..views).take(rewards).map(move |nth| View::Counted(day, nth))
            },
        );
        timed.chain(counted)
    }
}
