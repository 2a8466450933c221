use anyhow::Result;
use clap::Args;
use jiff::Timestamp;
use model::{Coins, MissionId, Period, UserId};
use rewards::{Books, Entry, Ledger, Overview, Platform, Posting, Reason, Reward, State, Status};
use serde::Serialize;

use crate::{
    output::{Exit, report, table},
    session::{Global, Session},
};

#[derive(Debug, Args)]
pub struct Command {
    user: UserId,
}

#[derive(Serialize)]
pub struct WalletReport {
    user_id: UserId,
    #[serde(flatten)]
    overview: Overview,
    erased: bool,
    rewards: Vec<RewardLine>,
    entries: Vec<Posting>,
}

#[derive(Serialize)]
struct RewardLine {
    mission_id: MissionId,
    period: Period,
    status: Status,
    coins: Coins,
    reason: Option<Reason>,
    attempts: Vec<Timestamp>,
    platform: Option<Platform>,
    view: Option<String>,
    posted_at: Option<Timestamp>,
}

impl Command {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        let session = global.session().await?;
        let wallet = WalletReport::from(session.ledger().books(&self.user).await?);
        report(global.json, &wallet, |wallet| wallet.in_words(&session))?;
        Ok(Exit::Done)
    }
}

impl From<Books> for WalletReport {
    fn from(Books { wallet, mut rewards, entries }: Books) -> Self {
        rewards.sort_by(|a, b| (a.period, &a.mission).cmp(&(b.period, &b.mission)));
        Self {
            overview: Overview::of(&wallet, &rewards, Timestamp::now()),
            erased: wallet.erasure.is_some(),
            user_id: wallet.user,
            rewards: rewards.into_iter().map(RewardLine::from).collect(),
            entries: entries.iter().rev().map(Entry::posting).collect(),
        }
    }
}

impl From<Reward> for RewardLine {
    fn from(reward: Reward) -> Self {
        Self {
            status: reward.status(),
            coins: reward.coins(),
            reason: if let State::Skipped(reason) = reward.state { Some(reason) } else { None },
            attempts: reward.attempts.iter().map(|it| Timestamp::constant(it.at, 0)).collect(),
            view: reward.view().map(|view| view.to_string()),
            posted_at: reward.payment().map(|payment| payment.posted_at),
            mission_id: reward.mission,
            period: reward.period,
            platform: reward.platform,
        }
    }
}

impl WalletReport {
    fn in_words(&self, session: &Session) -> String {
        let Overview { coins, pending_coins, next_expiry } = &self.overview;
        let mut text =
            format!("User {} has {coins} coins, and {pending_coins} pending.\n", self.user_id);
        if let Some(expiry) = next_expiry {
            text += &format!("{} expire at {}.\n", expiry.coins, session.local(expiry.at));
        }
        if self.erased {
            text += "This user has been erased.\n";
        }
        let rewards = self.rewards.iter().map(|it| {
            let (status, note) = (it.status.as_str(), it.reason.map_or("", Reason::in_words));
            [&it.period.to_string(), it.mission_id.as_str(), status, &it.coins.to_string(), note]
                .map(str::to_owned)
        });
        if rewards.len() > 0 {
            text +=
                &format!("\n{}", table(["PERIOD", "MISSION", "STATUS", "COINS", "NOTE"], rewards));
        }
        let entries = self.entries.iter().map(|it| {
            let note = it.reason.as_deref().unwrap_or_default().escape_debug().to_string();
            [session.local(it.posted_at), it.reference.clone(), format!("{:+}", it.coins), note]
        });
        if entries.len() > 0 {
            text += &format!("\n{}", table(["POSTED", "ENTRY", "COINS", "NOTE"], entries));
        }
        text
    }
}
