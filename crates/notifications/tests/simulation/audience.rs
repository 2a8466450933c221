//! Every audience rule, on both sides of its edge, through the dispatcher and the sender.

use model::Clock;
use notifications::{LeftOut, LeftOut::*, preview};
use serde_json::{Value, json};

use crate::world::{START, Simulation, Weather, event, minutes, seconds, with};

/// What becomes of the user `u`: told, left out, or not even examined.
type Fate = Option<Result<(), LeftOut>>;
const TOLD: Fate = Some(Ok(()));
const UNSEEN: Fate = None;

fn out(reason: LeftOut) -> Fate {
    Some(Err(reason))
}

fn user(fields: Value) -> Value {
    with(json!({ "kind": "user", "user_id": "u", "last_login_at": START }), fields)
}

fn seen(days: i64, more_minutes: i64) -> Value {
    user(json!({ "last_login_at": START - minutes(days * 24 * 60 + more_minutes) }))
}

fn link(kind: &str, from: &str, to: &str, deleted: bool) -> Value {
    json!({ "kind": kind, "user_id": from, "other_id": to, "deleted": deleted })
}

/// A change to `u`, who is otherwise a friend with nothing against them, and their fate with a
/// public event and with a friends-only one.
fn rules() -> Vec<(Value, Fate, Fate)> {
    let device = json!({ "kind": "device", "user_id": "u", "token": "u/0" });
    vec![
        (user(json!({})), TOLD, TOLD),
        (seen(29, 0), TOLD, TOLD),
        (seen(30, -2), TOLD, TOLD),
        (seen(30, 2), out(Dormant), TOLD),
        (seen(31, 0), out(Dormant), TOLD),
        (user(json!({ "last_login_at": null })), out(Dormant), TOLD),
        (user(json!({ "push_event_notifications": false })), out(OptedOut), TOLD),
        (user(json!({ "push_friend_notifications": false })), TOLD, out(OptedOut)),
        (user(json!({ "active": false })), out(Inactive), TOLD),
        (user(json!({ "restriction": "none" })), TOLD, TOLD),
        (user(json!({ "restriction": "mild" })), TOLD, TOLD),
        (user(json!({ "restriction": "severe" })), out(Restricted), TOLD),
        (link("block", "u", "creator", false), out(Blocked), out(Blocked)),
        (link("block", "creator", "u", false), out(Blocked), out(Blocked)),
        (link("block", "u", "creator", true), TOLD, TOLD),
        (link("block", "u", "another", false), TOLD, TOLD),
        (link("friend", "creator", "u", true), TOLD, UNSEEN),
        (with(device.clone(), json!({ "deleted": true })), out(NoDevice), out(NoDevice)),
        (with(device, json!({ "user_id": "another" })), out(NoDevice), out(NoDevice)),
        (user(json!({ "deleted": true })), UNSEEN, UNSEEN),
    ]
}

fn play(settings: Value, kind: &str, change: &Value, once_released: bool) -> Fate {
    let mut simulation = Simulation::new(0, settings);
    let friendship = simulation.record("friend", "u", json!({ "other_id": "creator" }));
    simulation.load(simulation.person("u", json!({})).into_iter().chain([friendship]));
    // The batch is released at once, and reaches the sender half a minute later.
    let sender_stall = Some((START, START + seconds(30)));
    simulation.weather.set(Weather { sender_stall, ..Weather::default() });
    let changed_at = if once_released { START + seconds(20) } else { simulation.now() };
    simulation.happen(changed_at, with(change.clone(), json!({ "updated_at": changed_at })));
    simulation.post_event(START - seconds(10), event("e", kind, START - seconds(10)));
    simulation.run_out(START);

    let job = simulation.report("e");
    assert_eq!(simulation.told("e").len() as u64, job.sent);
    job.left_out_by_reason.into_keys().next().map(Err).or((job.sent == 1).then_some(Ok(())))
}

#[test]
fn each_rule_holds_on_both_sides_of_its_edge() {
    for (change, public, friends) in rules() {
        let fates =
            ["PUBLIC", "FRIEND_ONLY", "PRIVATE"].map(|it| play(json!({}), it, &change, false));
        assert_eq!(fates, [public, friends, UNSEEN], "{change}");
    }
}

#[test]
fn each_rule_holds_for_a_change_made_after_the_person_was_released() {
    for (change, public, friends) in rules() {
        let gone = out(if change["kind"] == "user" { UnknownUser } else { NotAFriend });
        let fates = ["PUBLIC", "FRIEND_ONLY"].map(|kind| play(json!({}), kind, &change, true));
        assert_eq!(fates, [public.or(gone), friends.or(gone)], "{change}");
    }
}

#[test]
fn the_rules_are_configuration() {
    let (mild, inactive) =
        (user(json!({ "restriction": "mild" })), user(json!({ "active": false })));
    for (table, kind) in [("public", "PUBLIC"), ("friend_only", "FRIEND_ONLY")] {
        for (rule, change, fate) in [
            (json!({ "seen_within_days": 7 }), seen(6, 0), TOLD),
            (json!({ "seen_within_days": 7 }), seen(8, 0), out(Dormant)),
            (json!({ "seen_within_days": 7, "include_dormant": true }), seen(8, 0), TOLD),
            (json!({ "exclude_restrictions": ["mild"] }), mild.clone(), out(Restricted)),
            (json!({ "active_only": true }), inactive.clone(), out(Inactive)),
            (json!({ "active_only": false }), inactive.clone(), TOLD),
        ] {
            assert_eq!(play(json!({ table: rule }), kind, &change, false), fate, "{rule}");
        }
    }
}

#[test]
fn the_creator_is_never_told() {
    let mut simulation = Simulation::new(0, json!({}));
    simulation.load(simulation.person("creator", json!({})));
    simulation.post_event(START, event("e", "PUBLIC", START));
    simulation.run_out(START + minutes(1));
    assert_eq!(simulation.report("e").left_out_by_reason, [(Creator, 1)].into());
    assert!(simulation.told("e").is_empty());
}

#[test]
fn a_preview_foretells_how_many_the_limit_reaches() {
    // Noon in Tokyo is 22:00 in New York, where people may be told from 22:08.
    let quiet_hours = json!({ "from": "21:00", "until": "22:08" });
    for (awake, asleep, reachable) in [(150, 0, 100), (50, 0, 50), (50, 50, 70), (5, 5, 10)] {
        let mut simulation = Simulation::new(0, json!({ "quiet_hours": quiet_hours }));
        let zone = |number| if number < awake { "Asia/Tokyo" } else { "America/New_York" };
        let person = |n: u64| simulation.person(&n.to_string(), json!({ "time_zone": zone(n) }));
        simulation.load((0..awake + asleep).flat_map(person).collect::<Vec<_>>());
        let starts_at = START + minutes(10);
        let message = with(event("e", "PUBLIC", START), json!({ "starts_at": starts_at }));
        simulation.post_event(START - seconds(2), message.clone());
        simulation.run_until(START);

        let event = serde_json::from_value(message).unwrap();
        let told = simulation
            .wait_for(async move |world| preview(&world.context(), &event, |_| ()).await.unwrap());
        assert_eq!((told.audience, told.in_quiet_hours), (awake + asleep, asleep));
        simulation.run_out(START);
        assert_eq!((told.reachable, simulation.report("e").sent), (reachable, reachable));
    }
}
