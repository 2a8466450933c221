use std::time::Duration;

use anyhow::{Result, bail};
use missions::SqlCount;
use sqlx::{AssertSqlSafe, Connection as _, MySqlConnection, PgConnection};

#[derive(Clone, Copy)]
pub(crate) enum Parameter<'a> {
    Text(&'a str),
    Integer(i64),
}

pub(crate) enum Connection {
    Postgres(PgConnection),
    MySql(MySqlConnection),
}

impl Connection {
    pub async fn open(url: &str) -> Result<Self> {
        let url = url.trim();
        Ok(match url.split_once("://").unwrap_or_default().0 {
            "postgres" | "postgresql" => Self::Postgres(PgConnection::connect(url).await?),
            "mysql" | "mariadb" => Self::MySql(MySqlConnection::connect(url).await?),
            _ => bail!("its secret must hold a postgres:// or mysql:// URL"),
        })
    }

    pub async fn answers(&mut self) -> bool {
        match self {
            Self::Postgres(connection) => connection.ping().await.is_ok(),
            Self::MySql(connection) => connection.ping().await.is_ok(),
        }
    }

    /// Runs `query` read-only, and has the server stop it after `timeout`: a query that we merely
    /// stopped waiting for would run on. No row, null and a negative number all count as 0.
    pub async fn count(
        &mut self,
        query: &str,
        user: Parameter<'_>,
        timeout: Duration,
    ) -> Result<u64> {
        // A macro, since sqlx's two drivers share no simple bound.
        macro_rules! run {
            ($connection:expr, $begin:expr, $select:expr, $parameters:expr) => {{
                sqlx::raw_sql(AssertSqlSafe($begin)).execute(&mut *$connection).await?;
                let mut select = sqlx::query_scalar::<_, Option<i64>>(AssertSqlSafe($select));
                for _ in 0..$parameters {
                    select = match user {
                        Parameter::Text(id) => select.bind(id),
                        Parameter::Integer(id) => select.bind(id),
                    };
                }
                let count = select.fetch_one(&mut *$connection).await?;
                sqlx::raw_sql("ROLLBACK").execute(&mut *$connection).await?;
                count
            }};
        }
        let query = query.trim_end().trim_end_matches(';');
        let with = |placeholder| query.replace(SqlCount::USER_ID, placeholder);
        let (ms, seconds) = (timeout.as_millis(), timeout.as_secs_f64());
        let count = match self {
            Self::Postgres(connection) => run!(
                connection,
                // LOCAL, so that nothing reaches the app's sessions through a shared pooler.
                format!("BEGIN READ ONLY; SET LOCAL statement_timeout = {ms}"),
                format!("SELECT CAST(({}\n) AS BIGINT)", with("$1")),
                1
            ),
            Self::MySql(connection) => run!(
                connection,
                // MySQL runs the first comment, and MariaDB the second.
                format!(
                    "SET SESSION /*!50708 max_execution_time = {ms} */ \
                     /*M! max_statement_time = {seconds} */; START TRANSACTION READ ONLY"
                ),
                format!("SELECT CAST(({}\n) AS SIGNED)", with("?")),
                query.matches(SqlCount::USER_ID).count()
            ),
        };
        Ok(count.and_then(|count| count.try_into().ok()).unwrap_or(0))
    }
}
