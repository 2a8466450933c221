use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::Result;
use clap::Args;
use futures::{StreamExt, TryStreamExt, stream};
use model::{Cadence, Coins, MissionId, Period, UserId};
use rewards::{Carryover, Imported};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    bad_lines::BadLines,
    input,
    output::{Exit, bad_input, progress, report},
    session::{Global, Session},
};

const USERS_AT_ONCE: usize = 64;
/// How spreadsheets label a row of sums.
const TOTAL_WORDS: [&str; 14] = [
    "total", "totals", "subtotal", "sum", "合計", "総計", "小計", "集計", "合计", "总计", "總計",
    "小计", "합계", "소계",
];

#[derive(Debug, Args)]
pub struct Command {
    /// Opening balances: user_id, coins
    #[arg(long, value_name = "FILE", required_unless_present = "rewards")]
    balances: Option<PathBuf>,
    /// Rewards that the old system paid: user_id, mission_id, and for a daily mission its period
    #[arg(long, value_name = "FILE")]
    rewards: Option<PathBuf>,
    /// Check everything, and write nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Deserialize)]
struct Balance {
    user_id: UserId,
    coins: Coins,
}

#[derive(Deserialize)]
struct PaidReward {
    user_id: UserId,
    mission_id: MissionId,
    period: Option<Period>,
}

#[derive(Default, Serialize)]
struct Counts {
    new: u64,
    new_coins: Coins,
    already_there: u64,
    #[serde(flatten)]
    bad: BadLines,
    dry_run: bool,
}

/// Each user's records, by the line that they first stand on.
type ByUser = BTreeMap<UserId, BTreeMap<Carryover, u64>>;

impl Command {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        let session = global.session().await?;
        let mut counts = Counts { dry_run: self.dry_run, ..Counts::default() };
        let imported = self.import_files(&session, &mut counts).await;
        counts.bad.warn();
        imported?;
        report(global.json, &counts, |it| {
            let verb = if it.dry_run { "Would import" } else { "Imported" };
            let Counts { new, new_coins, already_there, bad: BadLines { refused, .. }, .. } = it;
            format!(
                "{verb} {new} records and {new_coins} coins; {already_there} were already in, {refused} refused."
            )
        })?;
        Ok(counts.bad.exit())
    }

    async fn import_files(&self, session: &Session, counts: &mut Counts) -> Result<()> {
        if let Some(path) = &self.balances {
            let balance = |it: Balance| Ok((it.user_id, Carryover::Balance(it.coins)));
            counts.import(session, path, &["user_id", "coins"], balance).await?;
        }
        if let Some(path) = &self.rewards {
            counts
                .import(session, path, &["user_id", "mission_id"], |it| paid_reward(session, it))
                .await?;
        }
        Ok(())
    }
}

impl Counts {
    async fn import<T: DeserializeOwned>(
        &mut self,
        session: &Session,
        path: &Path,
        columns: &[&str],
        understand: impl Fn(T) -> Result<(UserId, Carryover), String>,
    ) -> Result<()> {
        let mut by_user = ByUser::new();
        for record in input::records::<T>(path, columns)? {
            let record = record.map_err(bad_input)?;
            match record.value.and_then(&understand) {
                Ok((user, carryover)) => {
                    by_user.entry(user).or_default().entry(carryover).or_insert(record.line);
                }
                Err(cause) => self.bad.add(path, record.line, cause),
            }
        }
        for (user, cause) in doubtful_balances(&by_user) {
            let lines = by_user.remove(&user).unwrap_or_default().into_values();
            lines.for_each(|line| self.bad.add(path, line, cause));
        }

        let (ledger, dry_run, done) = (&session.ledger(), self.dry_run, progress("users imported"));
        // A user's records go in one by one, since each would lose a race to the others.
        let import_user = |(user, records): (UserId, BTreeMap<Carryover, u64>)| async move {
            let mut outcomes = Vec::new();
            for (carryover, line) in records {
                let keeper = session.bookkeeper();
                outcomes.push((
                    line,
                    rewards::import(ledger, keeper, &user, &carryover, dry_run).await?,
                    carryover,
                ));
            }
            anyhow::Ok(outcomes)
        };
        let mut users = stream::iter(by_user).map(import_user).buffer_unordered(USERS_AT_ONCE);
        while let Some(outcomes) = users.try_next().await? {
            for (line, outcome, carryover) in outcomes {
                match (outcome, carryover) {
                    (Imported::New, Carryover::Balance(coins)) => {
                        (self.new, self.new_coins) = (self.new + 1, self.new_coins + coins)
                    }
                    (Imported::New, Carryover::PaidReward(..)) => self.new += 1,
                    (Imported::AlreadyThere, _) => self.already_there += 1,
                    (Imported::Conflict(cause), _) => self.bad.add(path, line, cause),
                }
            }
            done.inc(1);
        }
        Ok(())
    }
}

/// The users whose balances could invent coins, and why.
fn doubtful_balances(by_user: &ByUser) -> Vec<(UserId, &'static str)> {
    let sum: u128 = by_user.values().flat_map(balances).sum();
    let is_sum_of_others = |coins| by_user.len() > 2 && coins > 0 && 2 * coins == sum;
    let doubt = |user: &UserId, records| match balances(records).collect::<Vec<_>>()[..] {
        // Either could be the right one, so neither goes in.
        [_, _, ..] => Some("this user has two balances"),
        [coins] if is_total(user.as_str(), is_sum_of_others(coins)) => {
            Some("this looks like a total; if it is a user, credit them with `gohobi adjust`")
        }
        _ => None,
    };
    let doubts = by_user.iter().filter_map(|(user, records)| Some((user, doubt(user, records)?)));
    doubts.map(|(user, cause)| (user.clone(), cause)).collect()
}

fn balances(records: &BTreeMap<Carryover, u64>) -> impl Iterator<Item = u128> {
    records.keys().filter_map(|record| match record {
        Carryover::Balance(coins) => Some(u128::from(coins.0)),
        Carryover::PaidReward(..) => None,
    })
}

fn is_total(id: &str, is_sum_of_others: bool) -> bool {
    let label = id.to_lowercase();
    let mut words = label.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    words.any(|word| TOTAL_WORDS.contains(&word))
        || is_sum_of_others && !id.contains(|letter: char| letter.is_ascii_digit())
}

fn paid_reward(session: &Session, it: PaidReward) -> Result<(UserId, Carryover), String> {
    let mission = session.config.missions.get(&it.mission_id);
    let mission = mission
        .ok_or_else(|| rewards::Refusal::UnknownMission(it.mission_id.clone()).to_string())?;
    let period = match (mission.cadence(), it.period) {
        (Cadence::Once, _) => Period::Once,
        (Cadence::Daily, Some(day @ Period::Day(_))) => day,
        (Cadence::Daily, _) => return Err(rewards::Refusal::PeriodNotADay.to_string()),
    };
    Ok((it.user_id, Carryover::PaidReward(it.mission_id, period)))
}
