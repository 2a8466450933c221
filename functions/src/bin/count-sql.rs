//! Counts for one user and one mission in the app's database. It runs only the catalog's queries.

use anyhow::{Result, bail};
use functions::{Function, serve};
use missions::{Count, CountReply, CountRequest};
use sql::Databases;
use tokio::sync::Mutex;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let function = Function::start(env!("CARGO_BIN_NAME")).await?;
    let databases = Mutex::new(Databases::default());
    serve(async |CountRequest { user_id, mission_id }, _| {
        let config = &function.live().await?.config;
        let Some(Count::Sql(source)) = config.missions.get(&mission_id).map(|it| &it.count) else {
            bail!("`{mission_id}` is not a mission with a query");
        };
        let secret = format!("{}/databases/{}", function.stack.name(), source.database);
        let (url, timeout) = (function.stack.secret(&secret), config.progress.source_timeout());
        let count = databases.lock().await.count(source, &user_id, timeout, url).await?;
        Ok(CountReply { count })
    })
    .await
}
