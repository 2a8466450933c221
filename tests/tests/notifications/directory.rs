use aws::notifications::PushStore;
use e2e::{
    Stack,
    pushes::{event, person, record},
};
use jiff::Timestamp;
use notifications::{erase_user, export_user};
use serde_json::{Value, json};

use crate::{tokens, told, unhurried};

#[tokio::test]
async fn a_csv_import_applies_its_good_lines_and_names_the_bad() {
    let stack = Stack::deploy().await;
    let pushes = unhurried(&stack).await;
    let now = Timestamp::now();
    let file = stack.file(
        "directory.csv",
        format!(
            "\u{feff}Kind;User ID;Updated At;last_login_at;push_event_notifications;token;note\r\n\
             user;042;{now};{now};TRUE;;first\r\n\
             device;042;{now};;;token-of-042;\r\n\
             user;43;{now};{now};maybe;;\r\n\
             \r\n\
             user;44;{now};{now};0;;\r\n\
             device;44;{now};;;token-of-44;\r\n\
             device;45;{now};;;;\r\n"
        ),
    );
    let import = stack.gohobi(&["directory", "import", &file, "--json"]).await.exits(2).json();
    assert_eq!([&import["imported"], &import["refused"]], [4, 2]);
    assert_eq!(import["bad_lines"][0]["line"], 4);
    assert_eq!(
        import["bad_lines"][1],
        json!({ "file": file, "line": 8, "cause": "missing field `token`" })
    );

    pushes.send(&event("e", "PUBLIC", "A")).await;
    assert_eq!(pushes.finish("e").await["left_out_by_reason"], json!({ "opted_out": 1 }));
    assert_eq!(told(&pushes, "e"), ["042"]);
}

#[tokio::test]
async fn a_deleted_user_leaves_only_a_mark_and_late_records_do_not_bring_them_back() {
    let stack = Stack::deploy().await;
    let pushes = unhurried(&stack).await;
    let records_of = |user| {
        let friend = record("friend", user, json!({ "other_id": "aoi" }));
        let block = record("block", "other", json!({ "other_id": user }));
        person(user, json!({ "language": "ko" })).into_iter().chain([friend, block])
    };
    let records: Vec<_> = ["leaver", "erased"].into_iter().flat_map(records_of).collect();
    pushes.import(records.clone()).await;
    let (store, erased) = (PushStore::new(&stack.aws), "erased".parse().unwrap());
    let exported = json!(export_user(&store, &erased).await.unwrap());
    assert_eq!(exported["profile"]["language"], "ko");
    assert_eq!(exported["devices"][0]["token"], "token-of-erased");
    assert_eq!(exported["links"].as_array().unwrap().len(), 1, "who blocks them is not theirs");

    stack.send("directory", [record("user", "leaver", json!({ "deleted": true }))]).await;
    stack.drained("directory").await;
    erase_user(&store, &erased, Timestamp::now()).await.unwrap();
    pushes.import(records).await;

    let scan = stack.aws.table("directory").scan_segments::<Value>(None, 1).remove(0);
    let items: Vec<_> = futures::TryStreamExt::try_collect(scan).await.unwrap();
    let (marks, others): (Vec<_>, Vec<_>) = items.into_iter().partition(|it| it["sk"] == "PROFILE");
    assert_eq!(marks.len(), 2);
    assert!(marks.iter().all(|it| it["profile"].is_null() && it["devices"] == json!([])));
    let others = json!(others).to_string();
    assert!(!others.contains("leaver") && !others.contains("erased"), "{others}");
}

#[tokio::test]
async fn a_device_belongs_to_its_newest_user() {
    let stack = Stack::deploy().await;
    let sign_in = |user| record("device", user, json!({ "token": "shared" }));
    let (first, second, third) = (sign_in("1"), sign_in("2"), sign_in("3"));
    for record in [first, third, second] {
        stack.send("directory", [record]).await;
        stack.drained("directory").await;
    }
    let mut owned = Vec::new();
    for user in ["1", "2", "3"] {
        owned.push(tokens(&stack, user).await.len());
    }
    assert_eq!(owned, [0, 0, 1]);
}
