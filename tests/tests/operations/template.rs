//! The template, as it is deployed.

use e2e::{
    Stack,
    app::App,
    logs, permissions,
    proxy::Fault,
    pushes::{Pushes, event, person},
};
use mocks::{fcm::Options, max, reports::Impression};
use serde_json::{Value, json};

const CLAIM: &str =
    r#"{"user_id": 1, "mission_id": "open_app", "acquired_at": "2026-12-10T03:00:00Z"}"#;

fn resources<'a>(template: &'a Value, kind: &'a str) -> impl Iterator<Item = &'a Value> {
    template["Resources"].as_object().unwrap().values().filter(move |it| it["Type"] == kind)
}

async fn claim(stack: &Stack) {
    stack.send("claims", [CLAIM]).await;
    stack.drained("claims").await;
}

async fn pay_the_claim(stack: &Stack) {
    let view = Impression::rewarded(1, "2026-12-10T02:59:30Z".parse().unwrap());
    let report = stack.file("report.csv", max::report(&[view]));
    stack.gohobi(&["settle", "--date", "2026-12-10", "--report", &report]).await.exits(0);
    assert_eq!(stack.gohobi(&["audit", "--json"]).await.exits(0).json()["coins"], 1);
}

async fn push_an_event(stack: &Stack) {
    let pushes = Pushes::start(stack, Options::default()).await;
    pushes.configure("spread_seconds = 0").await;
    pushes.import(person("reader", json!({}))).await;
    stack.send("events", [event("market", "PUBLIC", "Night market")]).await;
    stack.drained("events").await;
    assert_eq!(pushes.finish("market").await["sent"], 1);
}

#[tokio::test]
async fn each_alarm_watches_a_metric_that_is_emitted_and_has_a_runbook_entry() {
    let stack = Stack::deploy().await;
    claim(&stack).await;
    pay_the_claim(&stack).await;
    push_an_event(&stack).await;
    stack.drained("batches").await;
    // The default catalog's cumulative sources do not exist, and then the wallets table is down.
    let app = App::of(&stack).await;
    app.back_end_for("1").standing("cheer_10").await;
    stack.proxy.inject(|call| call.is("api", "Query").then_some(Fault::Denied));
    assert_eq!(app.back_end_for("1").ask("{ wallet { coins } }").await.code(), "UNAVAILABLE");

    let (template, emitted) = (stack.template().await, logs::metrics(&stack.logs().await));
    let runbook = std::fs::read_to_string(e2e::repository().join("docs/runbook.md")).unwrap();
    let alarms: Vec<_> =
        resources(&template, "AWS::CloudWatch::Alarm").map(|it| &it["Properties"]).collect();
    assert!(alarms.len() > 10);
    for alarm in alarms {
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let name = text(&alarm["AlarmName"]["Fn::Sub"]).replace("${AWS::StackName}-", "");
        assert!(runbook.contains(&format!("`{name}`")), "{name} is not in the runbook");
        let dimensions = alarm["Dimensions"].as_array().unwrap().iter().map(|it| text(&it["Name"]));
        let metric = (text(&alarm["Namespace"]), text(&alarm["MetricName"]), dimensions.collect());
        assert!(
            metric.0.starts_with("AWS/") || emitted.contains(&metric),
            "{metric:?} is never emitted"
        );
    }

    // Every stack is held to its roles when it is dropped. That check can fail:
    let mut roles = stack.roles().await;
    roles["confirm-coins"] = roles["reconcile"].clone();
    let forbidden = permissions::forbidden(&stack.proxy.calls(), &roles);
    let expected = format!(
        "confirm-coins may not dynamodb:PutItem on table/{}",
        stack.aws.resource("wallets")
    );
    assert_eq!(forbidden, [expected].into());
}

#[tokio::test]
async fn data_outlives_the_stack_and_settlement_is_at_six_in_the_evening() {
    let template = Stack::deploy().await.template().await;
    for kind in ["AWS::DynamoDB::Table", "AWS::S3::Bucket", "AWS::SQS::Queue"] {
        for store in resources(&template, kind) {
            assert_eq!(
                (&store["DeletionPolicy"], &store["Condition"]),
                (&json!("Retain"), &Value::Null),
                "{store}"
            );
        }
    }
    let queues = resources(&template, "AWS::SQS::Queue").count();
    assert_eq!(queues, 2 * aws::sqs::QUEUES.len());
    let schedule = &resources(&template, "AWS::Scheduler::Schedule").next().unwrap()["Properties"];
    assert_eq!(schedule["ScheduleExpression"], "cron(0 18 * * ? *)");
    assert_eq!(schedule["ScheduleExpressionTimezone"], json!({ "Ref": "TimeZone" }));
    assert_eq!(template["Parameters"]["TimeZone"]["Default"], "Asia/Tokyo");
}

#[tokio::test]
async fn each_part_runs_alone_and_switching_it_off_loses_nothing() {
    let rewards_alone = [("Rewards", "on"), ("Missions", "off"), ("Notifications", "off")];
    let stack = Stack::deploy_with(&rewards_alone).await;
    claim(&stack).await;

    stack.update(&[("Rewards", "off"), ("Missions", "off"), ("Notifications", "on")]).await;
    let record_claim =
        stack.aws.lambda().get_function().function_name(stack.aws.resource("record-claim"));
    assert!(record_claim.send().await.is_err());
    push_an_event(&stack).await;
    assert_eq!(
        stack.gohobi(&["status", "--json"]).await.exits(0).json()["open_days"][0]["pending"],
        1
    );

    stack.update(&rewards_alone).await;
    pay_the_claim(&stack).await;
}
