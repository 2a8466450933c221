use anyhow::Result;
use futures::{StreamExt, future::ready};
use jiff::Timestamp;
use model::{Calendar, Clock};

use super::convert::send_points;
use crate::{Bookkeeper, Chore, Ledger, PointsQueue, Settings};

const CHORES_AT_ONCE: usize = 32;

/// Sends the points that a crash left unsent, and posts expiries. What fails, loses a race or is
/// not reached by `stop_at` stays due. A failure holds up no other chore, and is returned last.
pub async fn do_chores(
    ledger: &impl Ledger,
    queue: &impl PointsQueue,
    (calendar, settings): (&Calendar, &Settings),
    clock: &impl Clock,
    stop_at: Timestamp,
) -> Result<()> {
    let do_one = async |chore: Result<Chore>| match chore? {
        Chore::SendPoints { user, key } => match ledger.entry(&user, &key).await? {
            Some(entry) => send_points(ledger, queue, &entry).await,
            None => Ok(()),
        },
        Chore::ExpireCoins { user } => {
            let wallet = ledger.wallet(&user).await?;
            let commit = Bookkeeper { calendar, settings, now: clock.now() }.open(wallet);
            if commit.is_empty() { Ok(()) } else { ledger.commit(&commit).await.map(drop) }
        }
    };
    let in_time = ledger.chores(clock.now()).take_while(|_| ready(clock.now() < stop_at));
    let outcomes = in_time.map(&do_one).buffer_unordered(CHORES_AT_ONCE);
    outcomes.fold(Ok(()), |all, outcome| ready(all.and(outcome))).await
}
