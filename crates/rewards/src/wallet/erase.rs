//! Forgetting a user while the totals still add up.

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};
use model::{Coins, UserId};

use super::{convert::send_points, entry::signed};
use crate::{
    Bookkeeper, Entry, EntryKind, Erasure, Ledger, Line, PointsQueue, Posting, Wallet,
    ledger::{MAX_RACES, kept_racing},
};

const LINES_AT_ONCE: usize = 16;

/// Closes the wallet, which forfeits its balance, and moves each posting's time, kind and amount
/// to `alias`. All else is deleted but the id itself. If it is cut short, run it again.
pub async fn erase(
    ledger: &impl Ledger,
    queue: &impl PointsQueue,
    keeper: Bookkeeper<'_>,
    user: &UserId,
    alias: UserId,
) -> Result<()> {
    let alias = set_alias(ledger, keeper, user, Some(alias)).await?.expect("it was just set");
    let books = ledger.books(user).await?;
    // The user paid for these points, and after this nothing would remember to send them.
    for entry in ledger.unsent_conversions(user).await? {
        send_points(ledger, queue, &entry).await?;
    }
    let replace = async |(number, (posting, line)): (usize, (Option<Posting>, Line))| {
        let stand_in = posting.map(|posting| Entry {
            user: alias.clone(),
            key: format!("{}-{number}", books.wallet.version),
            kind: EntryKind::Anonymous(posting.kind),
            coins: posting.coins,
            posted_at: posting.posted_at,
            day: keeper.calendar.day_of(posting.posted_at),
        });
        ledger.replace(&line, stand_in.as_ref()).await
    };
    let rewards = books.rewards.into_iter().map(|it| (it.posting(), Line::Reward(it)));
    let entries = books.entries.into_iter().map(|it| (Some(it.posting()), Line::Entry(it)));
    let replacements = stream::iter(rewards.chain(entries).enumerate()).map(&replace);
    replacements.buffer_unordered(LINES_AT_ONCE).try_collect::<()>().await?;
    set_alias(ledger, keeper, user, None).await.map(drop)
}

/// Gives the alias now in force: an erasure that was cut short keeps its own.
async fn set_alias(
    ledger: &impl Ledger,
    keeper: Bookkeeper<'_>,
    user: &UserId,
    wanted: Option<UserId>,
) -> Result<Option<UserId>> {
    for _ in 0..MAX_RACES {
        let wallet = ledger.wallet(user).await?;
        let (version, earlier) = (wallet.version, wallet.erasure.clone());
        let on = earlier.as_ref().map_or(keeper.calendar.day_of(keeper.now), |it| it.on);
        let alias = wanted.clone().map(|new| earlier.and_then(|it| it.alias).unwrap_or(new));
        let mut commit = keeper.open(wallet);
        let balance = commit.wallet.booked();
        if balance > Coins::ZERO {
            commit.post("forfeit".to_owned(), EntryKind::Forfeit, -signed(balance));
        }
        commit.wallet = Wallet::empty(user.clone()).at_version(version);
        commit.wallet.erasure = Some(Erasure { on, alias: alias.clone() });
        commit.changes_wallet = true;
        if ledger.commit(&commit).await? {
            return Ok(alias);
        }
    }
    Err(kept_racing(user))
}
