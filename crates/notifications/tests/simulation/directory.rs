//! Records that race, repeat, crash and arrive in any order end as "the newest wins" says.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use model::Clock;
use notifications::Member;
use serde_json::{Value, json};

use crate::world::{START, Simulation, Weather, for_each_seed, minutes, seconds, with};

const USERS: [&str; 3] = ["a", "b", "c"];

#[test]
fn the_directory_ends_the_same_in_any_order() {
    for_each_seed(race_records);
}

/// An erasure reads a link, which is then deleted, and made again by a newer friendship.
#[test]
fn a_slow_erasure_spares_a_link_that_was_made_again() {
    race_records(3171);
}

fn race_records(seed: u64) {
    let random = &mut Rng::with_seed(seed);
    let history: Vec<_> = (0..random.i64(1..40)).map(|age| record(age, random)).collect();
    let mut simulation = Simulation::new(seed, json!({}));
    let jitter = seconds(random.i64(0..3));
    let weather =
        Weather { errors: 0.05, crashes: 0.002, repeats: 1, jitter, ..Weather::default() };
    simulation.weather.set(weather);
    history.iter().for_each(|record| simulation.post_record(simulation.now(), record.clone()));
    simulation.run_until(simulation.now() + minutes(120));
    assert_eq!(stored(&simulation), in_order(&history));
}

fn record(number: i64, random: &mut Rng) -> Value {
    let user = random.usize(..3);
    let fields = match random.u32(..4) {
        0 => json!({ "kind": "user", "language": format!("l{number}") }),
        1 => json!({ "kind": "device", "token": random.choice(["x", "y"]) }),
        kind => json!({
            "kind": if kind == 2 { "friend" } else { "block" },
            "other_id": USERS[(user + random.usize(1..3)) % 3],
        }),
    };
    let updated_at = START + seconds(number);
    with(
        fields,
        json!({ "user_id": USERS[user], "updated_at": updated_at, "deleted": random.u32(..4) == 0 }),
    )
}

/// Such as `("a", "device", "x")` and `("a", "block", "b")`.
type Facts = BTreeSet<(String, &'static str, String)>;

/// The plain reading: one record at a time, oldest first, with no memory of what was removed.
fn in_order(history: &[Value]) -> Facts {
    let mut facts = Facts::new();
    for record in history {
        let text = |field: &str| record[field].as_str().unwrap_or_default().to_owned();
        let (user, other, deleted) = (text("user_id"), text("other_id"), record["deleted"] == true);
        let stated = match &*text("kind") {
            "user" => {
                facts.retain(|(owner, kind, object)| match deleted {
                    true => *owner != user && *object != user,
                    false => *owner != user || *kind != "language",
                });
                vec![(user, "language", text("language"))]
            }
            "device" => {
                facts.retain(|(.., token)| deleted || *token != text("token"));
                vec![(user, "device", text("token"))]
            }
            "friend" => vec![(user.clone(), "friend", other.clone()), (other, "friend", user)],
            _ => vec![(user.clone(), "block", other.clone()), (other, "blocked by", user)],
        };
        facts.retain(|fact| !stated.contains(fact));
        facts.extend(stated.into_iter().filter(|_| !deleted));
    }
    facts
}

fn stored(simulation: &Simulation) -> Facts {
    let tables = simulation.tables.borrow();
    let (mut facts, mut owners) = (Facts::new(), BTreeMap::new());
    for member in tables.members.values() {
        let language = member.profile.clone().and_then(|profile| profile.language);
        facts.extend(language.map(|tag| (member.user_id.to_string(), "language", tag)));
        for device in &member.devices {
            facts.insert((member.user_id.to_string(), "device", device.token.clone()));
            owners.insert(device.id(), member.user_id.clone());
        }
    }
    for ownership in tables.ownerships.values() {
        assert_eq!(ownership.owner.as_ref(), owners.get(&ownership.device));
    }
    for link in tables.links.values() {
        let all =
            [("friend", link.friend), ("block", link.blocks), ("blocked by", link.blocked_by)];
        for (kind, _) in all.into_iter().filter(|(_, fact)| fact.is_some_and(|it| !it.deleted)) {
            facts.insert((link.user_id.to_string(), kind, link.other_id.to_string()));
        }
    }
    facts
}

#[test]
fn a_person_keeps_their_newest_devices() {
    let mut simulation = Simulation::new(0, json!({}));
    let device = |n| json!({ "token": format!("t{n}"), "updated_at": START + seconds(n) });
    for number in (0..15).map(|it| it * 7 % 15) {
        simulation.load([simulation.record("device", "a", device(number))]);
    }
    let newest = (15 - Member::MAX_DEVICES..15).map(|n| ("a".into(), "device", format!("t{n}")));
    assert_eq!(stored(&simulation), newest.collect());
}
