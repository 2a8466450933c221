use std::time::Duration;

use anyhow::Result;
use backon::{BackoffBuilder, ExponentialBuilder};

/// Pauses between tries of what the SDK does not retry itself: about ten seconds in all.
pub(crate) fn pauses() -> ExponentialBuilder {
    ExponentialBuilder::new()
        .with_min_delay(Duration::from_millis(20))
        .with_max_delay(Duration::from_secs(2))
        .with_max_times(10)
        .with_jitter()
}

/// Drives a batch call that can succeed and still leave entries undone.
/// `call` returns the entries to send again.
pub(crate) async fn until_all_done<T, F>(
    mut entries: Vec<T>,
    mut call: impl FnMut(Vec<T>) -> F,
) -> Result<()>
where
    F: Future<Output = Result<Vec<T>>>,
{
    let mut pauses = pauses().build();
    loop {
        entries = call(entries).await?;
        match (entries.len(), pauses.next()) {
            (0, _) => return Ok(()),
            (_, Some(pause)) => tokio::time::sleep(pause).await,
            (left, None) => anyhow::bail!("AWS kept leaving {left} entries of a batch undone"),
        }
    }
}
