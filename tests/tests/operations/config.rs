use e2e::Stack;

#[tokio::test]
async fn a_configuration_is_checked_pushed_and_rolled_back() {
    let stack = Stack::deploy().await;
    let live = async || stack.gohobi(&["config", "show"]).await.exits(0).stdout;
    stack.push_config("[rewards]\nshards = 20\n").await;

    let next = stack.file("next.toml", "[rewards]\nshards = 30\n");
    let checked = stack.gohobi(&["config", "check", &next]).await.exits(0);
    assert!(checked.stdout.contains("-shards = 20\n+shards = 30\n"), "{checked:?}");
    assert!(live().await.contains("shards = 20"));

    stack.gohobi(&["config", "push", &next]).await.exits(0);
    assert!(live().await.contains("shards = 30"));
    stack.gohobi(&["config", "rollback"]).await.exits(0);
    assert!(live().await.contains("shards = 20"));

    let moved = stack.file("moved.toml", "time_zone = 'Europe/Paris'");
    let refused = stack.gohobi(&["config", "push", &moved]).await.exits(2);
    assert!(refused.stderr.contains("fixed at Asia/Tokyo"), "{refused:?}");
    assert!(live().await.contains("shards = 20"));
}
