//! Where a user stands with each mission, and whether they may claim it.

use std::collections::BTreeMap;

use anyhow::Result;
use futures::future::{join_all, try_join};
use jiff::{SignedDuration, Timestamp, civil::Date};
use model::{Cadence, Calendar, MissionId, Period, UserId};

use crate::{Catalog, Marks, Mission, ProgressReader, UserDay};

/// An ad that starts at 23:59 ends after midnight.
const CLAIM_GRACE: SignedDuration = SignedDuration::from_hours(1);

pub trait ClaimedRewards {
    /// The user's rewards of these periods, each `Pending`, `Confirmed` or `Skipped`.
    async fn statuses(
        &self,
        user: &UserId,
        periods: &[Period],
    ) -> Result<BTreeMap<(Period, MissionId), Status>>;
}

/// The systems of record that cumulative missions ask.
pub trait CountSources {
    /// `None` if the mission's source failed, or did not answer in time.
    async fn count(&self, user: &UserId, mission: &Mission, freshness: Freshness) -> Option<u64>;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Freshness {
    /// A count from a few seconds ago will do.
    Recent,
    Current,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    InProgress,
    Achieved,
    Pending,
    Confirmed,
    Skipped,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Standing {
    /// At most the target. `None` while the mission's source does not answer.
    pub count: Option<u64>,
    pub status: Status,
}

impl Standing {
    fn counted(mission: &Mission, count: Option<u64>) -> Self {
        let count = count.map(|count| count.min(mission.target()));
        let achieved = count == Some(mission.target());
        Self { count, status: if achieved { Status::Achieved } else { Status::InProgress } }
    }

    pub fn claimed(mission: &Mission, status: Status) -> Self {
        Self { count: Some(mission.target()), status }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum ClaimRefusal {
    #[error("there is no such mission")]
    UnknownMission,
    #[error("the mission has ended")]
    Ended,
    #[error("a daily mission's period is a day that has begun, and any other's is `once`")]
    WrongPeriod,
    #[error("that day ended more than an hour ago")]
    PeriodOver,
    #[error("the mission is not achieved yet")]
    NotAchieved,
    #[error("the mission's count cannot be read just now")]
    CountUnavailable,
    #[error("the reward has already been paid")]
    AlreadyConfirmed,
}

/// A business day as it stands now or, if it is over, as it stood at its last instant.
#[derive(Debug, Clone, Copy)]
pub struct Viewpoint {
    day: Date,
    instant: Timestamp,
    now: Timestamp,
}

impl Viewpoint {
    /// Today's, by default. `None` for a day that has not begun.
    pub fn new(calendar: &Calendar, day: Option<Date>, now: Timestamp) -> Option<Self> {
        let today = calendar.day_of(now);
        let day = day.unwrap_or(today);
        let last = calendar.end_of(day).checked_sub(SignedDuration::from_nanos(1)).ok()?;
        (day <= today).then_some(Self { day, instant: last.min(now), now })
    }

    /// The open missions. A day that is over has only its daily ones.
    pub fn missions<'a>(&self, catalog: &'a Catalog) -> Vec<&'a Mission> {
        let shown = |mission: &&Mission| self.is_today() || mission.cadence() == Cadence::Daily;
        catalog.open_at(self.instant).filter(shown).collect()
    }

    pub fn period_of(&self, mission: &Mission) -> Period {
        match mission.cadence() {
            Cadence::Daily => Period::Day(self.day),
            Cadence::Once => Period::Once,
        }
    }

    /// Whether the day's progress is sure to be stored still, in any time zone.
    pub fn is_remembered(&self) -> bool {
        self.now.duration_since(self.instant) < SignedDuration::from_hours(28 * 24)
    }

    fn is_today(&self) -> bool {
        self.instant == self.now
    }

    /// The viewpoint of a claim made `now`, if the calendar and the catalog allow one.
    pub fn of_claim(
        mission: &Mission,
        period: Option<Period>,
        calendar: &Calendar,
        now: Timestamp,
    ) -> Result<Self, ClaimRefusal> {
        let day = match (mission.cadence(), period) {
            (_, None) | (Cadence::Once, Some(Period::Once)) => None,
            (Cadence::Daily, Some(Period::Day(day))) => Some(day),
            _ => return Err(ClaimRefusal::WrongPeriod),
        };
        let view = Self::new(calendar, day, now).ok_or(ClaimRefusal::WrongPeriod)?;
        if view.instant < mission.start() {
            // Nobody should learn of a mission before it is announced.
            Err(ClaimRefusal::UnknownMission)
        } else if view.instant >= mission.end() {
            Err(ClaimRefusal::Ended)
        } else if now.duration_since(view.instant) > CLAIM_GRACE {
            Err(ClaimRefusal::PeriodOver)
        } else {
            Ok(view)
        }
    }
}

/// One user's missions on one day.
pub struct Board<'a, P, C, R> {
    pub user: &'a UserId,
    pub view: Viewpoint,
    pub progress: P,
    pub sources: C,
    pub rewards: &'a R,
}

impl<P: ProgressReader, C: CountSources, R: ClaimedRewards> Board<'_, P, C, R> {
    pub async fn standings(&self, missions: &[&Mission]) -> Result<Vec<Standing>> {
        self.read(missions, Freshness::Recent).await
    }

    /// A pending or skipped reward may be claimed again: its ad may have failed.
    pub async fn check_claim(&self, mission: &Mission) -> Result<Result<(), ClaimRefusal>> {
        Ok(match self.read(&[mission], Freshness::Current).await?[0] {
            Standing { count: None, .. } => Err(ClaimRefusal::CountUnavailable),
            Standing { status: Status::InProgress, .. } => Err(ClaimRefusal::NotAchieved),
            Standing { status: Status::Confirmed, .. } => Err(ClaimRefusal::AlreadyConfirmed),
            Standing { status: Status::Achieved | Status::Pending | Status::Skipped, .. } => Ok(()),
        })
    }

    /// Progress and rewards are read side by side, once each, however many missions there are.
    async fn read(&self, missions: &[&Mission], freshness: Freshness) -> Result<Vec<Standing>> {
        let mut periods: Vec<_> = missions.iter().map(|it| self.view.period_of(it)).collect();
        periods.sort();
        periods.dedup();
        let marks = async {
            if !periods.contains(&Period::Day(self.view.day)) {
                return Ok(Marks::default());
            }
            self.progress.marks(&UserDay { user: self.user.clone(), day: self.view.day }).await
        };
        let without_marks = async {
            let claimed = self.rewards.statuses(self.user, &periods).await?;
            let mut standings = Vec::with_capacity(missions.len());
            for mission in missions {
                let status = claimed.get(&(self.view.period_of(mission), mission.id.clone()));
                standings.push(self.standing_without_marks(mission, status.copied(), freshness));
            }
            Ok(join_all(standings).await)
        };
        let (marks, standings) = try_join(marks, without_marks).await?;
        let complete = |(mission, standing): (&&Mission, Option<Standing>)| {
            standing.unwrap_or_else(|| Standing::counted(mission, Some(marks.count(&mission.id))))
        };
        Ok(missions.iter().zip(standings).map(complete).collect())
    }

    /// The source of a mission that was ever claimed is not asked again.
    async fn standing_without_marks(
        &self,
        mission: &Mission,
        claimed: Option<Status>,
        freshness: Freshness,
    ) -> Option<Standing> {
        match (claimed, mission.cadence()) {
            (Some(status), _) => Some(Standing::claimed(mission, status)),
            (None, Cadence::Daily) => None,
            (None, Cadence::Once) => {
                let count = self.sources.count(self.user, mission, freshness).await;
                Some(Standing::counted(mission, count))
            }
        }
    }
}
