use e2e::{Stack, pushes::Pushes};
use mocks::{fcm::Options, reports::ReportServer};

#[tokio::test]
async fn doctor_tries_the_ad_and_push_credentials() {
    let (stack, network) = (Stack::deploy().await, ReportServer::start().await.unwrap());
    let failed_checks = async |exit| {
        let checks = stack.gohobi(&["doctor", "--json"]).await.exits(exit).json();
        let failed = checks.as_array().unwrap().iter().filter(|check| check["ok"] == false);
        failed.map(|check| check["name"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(failed_checks(1).await, ["settlement"]);

    let pushes = Pushes::start(&stack, Options::default()).await;
    stack.push_config(&(stack.max_source("android", &network).await + &pushes.config(""))).await;
    assert!(failed_checks(0).await.is_empty());

    for secret in ["max-android", "fcm"] {
        let replace = stack
            .aws
            .secrets()
            .put_secret_value()
            .secret_id(format!("{}/{secret}", stack.aws.name()));
        replace.secret_string("revoked").send().await.unwrap();
    }
    assert_eq!(failed_checks(1).await, ["source max-android", "FCM"]);
}
