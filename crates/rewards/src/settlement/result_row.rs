use jiff::Timestamp;
use model::{Coins, MissionId, Period, UserId};
use serde::{Deserialize, Serialize};

use super::Outcome;
use crate::{Platform, Reason, Status};

/// A line of a run's result file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ResultRow {
    pub user_id: UserId,
    pub mission_id: MissionId,
    pub status: Status,
    pub period: Period,
    pub coins: Coins,
    pub reason: Option<Reason>,
    pub acquired_at: Option<Timestamp>,
    pub view: Option<String>,
    pub platform: Option<Platform>,
}

impl ResultRow {
    pub const COLUMNS: [&str; 9] = [
        "user_id",
        "mission_id",
        "status",
        "period",
        "coins",
        "reason",
        "acquired_at",
        "view",
        "platform",
    ];

    pub fn cells(&self) -> [String; 9] {
        [
            self.user_id.to_string(),
            self.mission_id.to_string(),
            self.status.as_str().to_owned(),
            self.period.to_string(),
            self.coins.to_string(),
            self.reason.map_or("", Reason::as_str).to_owned(),
            self.acquired_at.map(|at| at.to_string()).unwrap_or_default(),
            self.view.clone().unwrap_or_default(),
            self.platform.as_ref().map_or("", Platform::as_str).to_owned(),
        ]
    }
}

impl From<Outcome> for ResultRow {
    fn from(Outcome { reward, reason }: Outcome) -> Self {
        Self {
            status: reward.status(),
            coins: reward.coins(),
            view: reward.view().map(|view| view.to_string()),
            acquired_at: reward.attempts.last().and_then(|it| Timestamp::from_second(it.at).ok()),
            user_id: reward.user,
            mission_id: reward.mission,
            period: reward.period,
            platform: reward.platform,
            reason,
        }
    }
}
