use std::time::Duration;

use e2e::{eventually, proxy::Fault, repository, sample_event, servers::Server};
use futures::future::join_all;
use jiff::Timestamp;
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, Connection, MySqlConnection, PgConnection};

use crate::{World, daily, mission, record};

/// A loaded machine must not make a healthy source look slow.
const PATIENT: &str = "[progress]\nsource_timeout_ms = 10000\n";
const PURCHASES: &str = "SELECT COUNT(DISTINCT order_id) FROM purchases WHERE user_id = :user_id;";
const HOSTILE: &str = r"x' OR '1'='1\' -- ";

/// The app's database: user 42 has 9 orders of two lines each, and user 7 has one.
struct Shop {
    server: Server,
    world: World,
}

impl Shop {
    async fn open(kind: &'static str) -> Self {
        let (server, world) =
            tokio::join!(Server::database(kind), World::deploy(&[("MaxDatabaseConnections", "3")]));
        world.stack.put_secret("databases/shop", &server.url).await;
        let shop = Self { server, world };
        let lines: String = (0..18).map(|line| format!("(42, 'u42', {}), ", line / 2)).collect();
        shop.run("CREATE TABLE purchases (user_id BIGINT, name VARCHAR(40), order_id INT)").await;
        shop.run(&format!("INSERT INTO purchases VALUES {lines}(7, 'o''brien', 100)")).await;
        shop
    }

    fn is_postgres(&self) -> bool {
        self.server.url.starts_with("postgres")
    }

    /// Gives the number that the statement selects, if it selects one.
    async fn run(&self, statement: &str) -> Option<i64> {
        let (url, statement) = (&self.server.url, AssertSqlSafe(statement));
        if self.is_postgres() {
            let mut connection = PgConnection::connect(url).await.unwrap();
            sqlx::query_scalar(statement).fetch_optional(&mut connection).await.unwrap()
        } else {
            let mut connection = MySqlConnection::connect(url).await.unwrap();
            sqlx::query_scalar(statement).fetch_optional(&mut connection).await.unwrap()
        }
    }

    /// How many other connections last ran a statement like `pattern`, or are running one.
    async fn sessions(&self, pattern: &str) -> i64 {
        let count = match self.is_postgres() {
            true => {
                "pg_stat_activity WHERE usename = 'app' AND datname = 'postgres' AND pid <> pg_backend_pid() AND query"
            }
            false => {
                "information_schema.processlist WHERE db = 'app' AND id <> CONNECTION_ID() AND COALESCE(info, '')"
            }
        };
        self.run(&format!("SELECT COUNT(*) FROM {count} LIKE '{pattern}'")).await.unwrap()
    }

    fn counts_asked(&self) -> usize {
        self.world.stack.proxy.calls().iter().filter(|call| call.is("api", "Invoke")).count()
    }
}

fn sql(id: &str, query: &str, user_id_type: &str) -> String {
    mission(
        id,
        10,
        &format!(
            "sql = {{ database = 'shop', query = \"{query}\", user_id_type = '{user_id_type}' }}"
        ),
    )
}

#[tokio::test]
async fn on_postgresql() {
    counts_come_from(Shop::open("postgres").await).await;
}

#[tokio::test]
async fn on_mysql() {
    counts_come_from(Shop::open("mysql").await).await;
}

async fn counts_come_from(shop: Shop) {
    let (world, app) = (&shop.world, &shop.world.app);
    let by_name = "SELECT SUM(1) FROM purchases WHERE name = :user_id AND :user_id <> '' -- lines";
    let catalog = sql("purchase_10", PURCHASES, "integer") + &sql("lines", by_name, "text");
    world.configure(&format!("{PATIENT}{catalog}")).await;
    assert_eq!(
        world.stack.invoke("count-sql", &sample_event("count-sql")).await,
        Ok(json!({ "count": 9 }))
    );
    let counts = async |user: &str| {
        let listed =
            app.user(user).ask("{ missions { ... on OwnMission { currentCount } } }").await.data();
        json!([listed["missions"][0]["currentCount"], listed["missions"][1]["currentCount"]])
    };
    assert_eq!(counts("42").await, json!([9, 0]));
    assert_eq!(counts("u42").await, json!([0, 10]));
    assert_eq!(counts("o'brien").await, json!([0, 1]));
    for nobody in [HOSTILE.trim(), "042", "42abc", "+42", "42 OR 1=1", ":user_id", "$1", "?"] {
        assert_eq!(counts(nobody).await, json!([0, 0]), "{nobody}");
    }

    // A statement that would write is refused by the server.
    let (maker, writing) = match shop.is_postgres() {
        true => (
            "CREATE FUNCTION wipe() RETURNS INT AS 'DELETE FROM purchases RETURNING 1' LANGUAGE sql",
            "SELECT wipe() WHERE :user_id > 0",
        ),
        false => {
            ("SELECT 1", "SELECT 1 FROM purchases WHERE user_id = :user_id LIMIT 1 FOR UPDATE")
        }
    };
    shop.run(maker).await;
    world.configure(&format!("{PATIENT}{}", sql("writing", writing, "integer"))).await;
    assert_eq!(app.user("42").standing("writing").await, json!([null, "IN_PROGRESS"]));
    assert_eq!(shop.run("SELECT COUNT(*) FROM purchases").await, Some(19));
    assert!(world.stack.logs().await.concat().to_lowercase().contains("only transaction"));

    // An hour's query spoils only its own mission, and the server stops it too.
    let sleep = if shop.is_postgres() { "(SELECT 1 FROM pg_sleep(3600))" } else { "SLEEP(3600)" };
    let slow = sql("slow", &format!("SELECT {sleep} + :user_id"), "integer");
    world.configure(&(slow + &daily("tap", 1))).await;
    world.log([record("42", "tap", Timestamp::now())]).await;
    let statuses = async || {
        app.user("42").ask("{ missions { ... on OwnMission { currentCount } } }").await.data()
    };
    let only_daily = json!({ "missions": [{ "currentCount": null }, { "currentCount": 1 }] });
    assert_eq!(statuses().await, only_daily);
    assert_eq!(app.user("42").claim("slow").await.code(), "UNAVAILABLE");
    eventually("the server to stop the query", async || {
        (shop.sessions("%3600%").await == 0).then_some(())
    })
    .await;

    world.configure(&(sql("down", PURCHASES, "integer") + &daily("tap", 1))).await;
    drop(shop.server);
    assert_eq!(statuses().await, only_daily);
    assert!(world.stack.logs().await.iter().any(|line| line.contains(r#""CountFailures":1"#)));
}

#[tokio::test]
async fn the_database_is_spared_and_a_skipped_mission_pays_once() {
    let shop = Shop::open("postgres").await;
    let (world, user) = (&shop.world, shop.world.app.user("42"));
    let purchase_10 = sql("purchase_10", PURCHASES, "integer").replace("coins = 1", "coins = 10");
    world.configure(&format!("{PATIENT}source_cache_seconds = 600\n{purchase_10}")).await;

    for _ in 0..3 {
        assert_eq!(user.standing("purchase_10").await, json!([9, "IN_PROGRESS"]));
    }
    assert_eq!(shop.counts_asked(), 1);
    assert_eq!(user.claim("purchase_10").await.code(), "NOT_ACHIEVED");
    shop.run("INSERT INTO purchases VALUES (42, 'u42', 9)").await;
    world.claim(&user, "purchase_10").await;

    world.configure(&format!("{PATIENT}source_cache_seconds = 0\n{purchase_10}")).await;
    let asked = shop.counts_asked();
    world.settle_with_a_view_by("7").await;
    assert_eq!(user.standing("purchase_10").await, json!([10, "SKIPPED"]));
    // A further attempt is one in a later second.
    tokio::time::sleep(Duration::from_secs(1)).await;
    world.claim(&user, "purchase_10").await;
    for _ in 0..2 {
        world.settle_with_a_view_by("42").await;
    }
    assert_eq!(user.claim("purchase_10").await.code(), "ALREADY_CONFIRMED");
    assert_eq!(user.wallet().await, json!({ "coins": 10, "pendingCoins": 0 }));
    assert_eq!(shop.counts_asked(), asked);
    world.audit().await;
}

#[tokio::test]
async fn connections_are_capped_over_the_whole_stack() {
    let shop = Shop::open("postgres").await;
    let (stack, app) = (&shop.world.stack, &shop.world.app);
    let function = stack.aws.resource("count-sql");
    let resources = stack.template().await["Resources"].take();
    let reserved = &resources["CountSql"]["Properties"]["ReservedConcurrentExecutions"];
    assert_eq!(*reserved, json!({ "Ref": "MaxDatabaseConnections" }));
    // The emulator enforces a reservation, but does not take it from a template.
    let reserve = stack.aws.lambda().put_function_concurrency().function_name(function);
    reserve.reserved_concurrent_executions(3).send().await.unwrap();

    let unhurried = sql("unhurried", "SELECT 1 FROM pg_sleep(0.3) WHERE :user_id > 0", "integer");
    shop.world.configure(&format!("{PATIENT}{unhurried}")).await;
    let users: Vec<_> = (1..=12).map(|id| app.user(&id.to_string())).collect();
    let standings = join_all(users.iter().map(|user| user.standing("unhurried"))).await;
    assert!(standings.iter().filter(|it| it[0] == 1).count() >= 3, "{standings:?}");
    // They are kept open, so as many are left as there ever were.
    assert!((1..=3).contains(&shop.sessions("ROLLBACK").await));
}

#[tokio::test]
async fn the_example_function_counts_cheers() {
    let absent = "arn:aws:lambda:us-east-1:000000000000:function:no-such-function";
    let world = World::deploy(&[("CountFunctionArns", absent)]).await;
    let (stack, user) = (&world.stack, world.app.user("42"));
    let python = stack
        .command(repository().join(".local/venv/bin/python"))
        .arg(repository().join("tests/local/cheers.py"))
        .status();
    assert!(python.await.unwrap().success());
    let lambda = |id, function| mission(id, 10, &format!("lambda.function = '{function}'"));
    let catalog = lambda("cheer_10", "cheer-count") + &lambda("absent", "no-such-function");
    world.configure(&format!("{PATIENT}{catalog}")).await;

    assert_eq!(user.standing("cheer_10").await, json!([10, "ACHIEVED"]));
    assert_eq!(world.app.user("7").standing("cheer_10").await, json!([3, "IN_PROGRESS"]));
    assert_eq!(user.standing("absent").await[0], Value::Null);

    world.configure(&(catalog + &daily("tap", 1))).await;
    let hour = Fault::Delay(Duration::from_hours(1));
    stack.proxy.inject(move |call| call.is("api", "Invoke").then_some(hour));
    assert_eq!(world.app.user("8").standing("tap").await, json!([0, "IN_PROGRESS"]));
}
