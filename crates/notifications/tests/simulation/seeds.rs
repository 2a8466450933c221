//! Random people, events, settings and weather, checked against the model.

use fastrand::Rng;
use jiff::Timestamp;
use model::Clock;
use serde_json::{Value, json};

use crate::{
    model::{Model, Person, Posting},
    world::{START, Simulation, Weather, event, for_each_seed, minutes, seconds, with},
};

#[test]
fn every_promise_holds_in_any_weather() {
    for_each_seed(|seed| {
        let random = &mut Rng::with_seed(seed);
        let model = scenario(random);
        let mut simulation = Simulation::new(seed, settings(&model, random));
        populate(&mut simulation, &model, random);
        simulation.run_until(START - minutes(1));
        set_weather(&simulation, &model, random);
        post(&simulation, &model, random);
        simulation.run_out(START + minutes(45));
        // A sender that hung may still have tokens to remove.
        simulation.run_until(simulation.now() + minutes(1));
        model.check(&simulation);
    });
}

fn one_in(count: u32, random: &mut Rng) -> bool {
    random.u32(..count) == 0
}

fn sometime(random: &mut Rng) -> Timestamp {
    START + seconds(random.i64(0..20 * 60))
}

fn maybe_sometime(chance: u32, random: &mut Rng) -> Option<Timestamp> {
    one_in(chance, random).then(|| sometime(random))
}

fn scenario(random: &mut Rng) -> Model {
    let people = (0..random.usize(0..70)).map(|number| Person {
        id: format!("u{number}"),
        tokens: (0..random.usize(0..4)).map(|device| format!("u{number}/{device}")).collect(),
        utc_offset_hours: random.i64(7..=10),
        friend: one_in(3, random),
        dormant: one_in(4, random),
        barred: one_in(10, random),
        leaves_at: maybe_sometime(6, random),
    });
    let people = people.collect();
    let events = (0..random.usize(1..6)).map(|number| Posting {
        id: format!("e{number}"),
        kind: ["PUBLIC", "PUBLIC", "FRIEND_ONLY", "FRIEND_ONLY", "PRIVATE"][random.usize(..5)],
        created_at: sometime(random),
        starts_at: maybe_sometime(6, random).map(|time| time + minutes(10)),
        cancelled_at: maybe_sometime(6, random),
    });
    Model {
        people,
        events: events.collect(),
        people_limit: [3, 10, 10, 40][random.usize(..4)],
        message_limit: [10, 25, 300_000][random.usize(..3)],
        delay_minutes: [0, 0, 3][random.usize(..3)],
        daily_cap: [0, 0, 0, 1, 2][random.usize(..5)],
        // It is from 10:00 to 13:00 where people live, so some sleep now and some will soon.
        quiet: one_in(4, random).then(|| (random.i64(11..=13), 14)),
        include_dormant: random.bool(),
        stormy: !one_in(3, random),
    }
}

fn settings(model: &Model, random: &mut Rng) -> Value {
    let quiet =
        |(from, until)| json!({ "from": format!("{from}:00"), "until": format!("{until}:00") });
    json!({
        "people_per_minute": model.people_limit,
        "messages_per_minute": model.message_limit,
        "jobs_per_minute": random.choice([1, 2, 10]),
        "spread_seconds": random.choice([0, 50]),
        "delay_minutes": model.delay_minutes,
        "daily_cap": model.daily_cap,
        "quiet_hours": model.quiet.map(quiet),
        "public": { "include_dormant": model.include_dormant },
    })
}

fn populate(simulation: &mut Simulation, model: &Model, random: &mut Rng) {
    let mut records = Vec::from(simulation.person("creator", json!({})));
    for person in &model.people {
        let by_restriction = random.bool();
        let profile = json!({
            "time_zone": format!("Etc/GMT-{}", person.utc_offset_hours),
            "last_login_at": START - minutes(24 * 60 * if person.dormant { 31 } else { 27 }),
            "active": !person.barred || by_restriction,
            "restriction": if person.barred && by_restriction { "severe" } else { "mild" },
        });
        records.push(simulation.record("user", &person.id, profile.clone()));
        for token in &person.tokens {
            records.push(simulation.record("device", &person.id, json!({ "token": token })));
            let fcm = &mut *simulation.fcm.borrow_mut();
            match random.u32(..20) {
                0 | 1 => fcm.dead.insert(token.clone()),
                2 => fcm.broken.insert(token.clone()),
                _ => false,
            };
        }
        if person.friend {
            records.push(simulation.record("friend", &person.id, json!({ "other_id": "creator" })));
        }
        if let Some(time) = person.leaves_at {
            let off =
                json!({ "push_event_notifications": false, "push_friend_notifications": false });
            let leaving = match random.u32(..3) {
                0 => simulation.record("user", &person.id, with(profile, off)),
                1 => simulation.record("block", &person.id, json!({ "other_id": "creator" })),
                _ => simulation.record("block", "creator", json!({ "other_id": person.id })),
            };
            simulation.happen(time, with(leaving, json!({ "updated_at": time })));
        }
    }
    simulation.load(records);
}

fn set_weather(simulation: &Simulation, model: &Model, random: &mut Rng) {
    let mut five_minutes = || maybe_sometime(3, random).map(|time| (time, time + minutes(5)));
    let fcm = &mut *simulation.fcm.borrow_mut();
    (fcm.outage, fcm.refusal) = (five_minutes(), five_minutes());
    let (dispatcher_stall, sender_stall) = (five_minutes(), five_minutes());
    fcm.flakiness = random.f64() * 0.2;
    let mut storm = |most: f64| if model.stormy { random.f64() * most } else { 0.0 };
    simulation.weather.set(Weather {
        errors: storm(0.05),
        crashes: storm(0.01),
        hangs: storm(0.01),
        crash_at: None,
        index_lag: seconds([0, 2, 90][random.usize(..3)]),
        repeats: random.u32(..3),
        jitter: seconds([0, 0, 5, 50][random.usize(..4)]),
        fires_at: random.i64(0..60),
        dispatcher_stall,
        sender_stall,
    });
}

fn post(simulation: &Simulation, model: &Model, random: &mut Rng) {
    for Posting { id, kind, created_at, starts_at, cancelled_at } in &model.events {
        let message = with(event(id, kind, *created_at), json!({ "starts_at": starts_at }));
        simulation.post_event(*created_at, message);
        if let Some(time) = cancelled_at {
            let closed = random.choice(["cancelled", "full"]);
            simulation.happen(*time, json!({ "event_id": id, "closed": closed }));
        }
    }
}
