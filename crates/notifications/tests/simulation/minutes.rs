//! The promises about single minutes: who goes first, how many, and at what cost.

use std::collections::{BTreeMap, BTreeSet};

use notifications::{Delivery, Failure, Member, Status, Stop};
use serde_json::{Value, json};

use crate::world::{START, Simulation, Weather, event, minutes, seconds};

/// People named by number, each with one device, put straight into the table.
fn crowd(size: usize, settings: Value) -> Simulation {
    let mut simulation = Simulation::new(0, settings);
    simulation.load(simulation.person("0", json!({})));
    let first = simulation.tables.borrow().members.values().next().unwrap().clone();
    for number in 1..size {
        let mut member = Member { user_id: number.to_string().parse().unwrap(), ..first.clone() };
        member.devices[0].token = format!("{number}/0");
        simulation.tables.borrow_mut().put_member(member, START - minutes(60));
    }
    simulation
}

fn befriend(simulation: &mut Simulation, count: usize) {
    let friend = |n: usize| simulation.record("friend", "creator", json!({ "other_id": n }));
    simulation.load((0..count).map(friend).collect::<Vec<_>>());
}

/// Posts an event so many seconds from the start.
fn post(simulation: &Simulation, id: &str, kind: &str, second: i64) {
    simulation.post_event(START + seconds(second), event(id, kind, START + seconds(second)));
}

fn counts<const N: usize>(counts: [(&str, usize); N]) -> BTreeMap<String, usize> {
    counts.into_iter().map(|(event, count)| (event.to_owned(), count)).collect()
}

#[test]
fn a_friends_event_overtakes_a_broadcast_to_100_000_in_the_next_minute() {
    let mut simulation = crowd(100_000, json!({}));
    befriend(&mut simulation, 13);
    post(&simulation, "broadcast", "PUBLIC", -5);
    post(&simulation, "friends", "FRIEND_ONLY", 2 * 60 + 30);
    simulation.run_until(START + minutes(6));
    assert_eq!(simulation.minute(2), counts([("broadcast", 10)]));
    assert_eq!(simulation.minute(3), counts([("friends", 10)]));
    assert_eq!(simulation.minute(4), counts([("friends", 3), ("broadcast", 7)]));
    assert_eq!(simulation.minute(5), counts([("broadcast", 10)]));
}

#[test]
fn equal_jobs_share_a_minute_oldest_first() {
    for (jobs_per_minute, expected) in
        [(10, counts([("c", 4), ("b", 3), ("a", 3)])), (2, counts([("c", 5), ("b", 5)]))]
    {
        let mut simulation = crowd(100, json!({ "jobs_per_minute": jobs_per_minute }));
        for (id, second) in [("c", -30), ("b", -20), ("a", -10)] {
            post(&simulation, id, "PUBLIC", second);
        }
        simulation.run_until(START + minutes(1));
        assert_eq!(simulation.minute(0), expected);
        assert_ne!(
            simulation.told("b")[..3],
            simulation.told("c")[..3],
            "the same people are first"
        );
    }
}

#[test]
fn dormant_people_are_told_last() {
    let mut simulation = crowd(25, json!({ "public": { "include_dormant": true } }));
    let dormant = |n| simulation.person(&format!("dormant{n}"), json!({ "last_login_at": null }));
    simulation.load((0..25).flat_map(dormant).collect::<Vec<_>>());
    post(&simulation, "e", "PUBLIC", -5);
    simulation.run_out(START);
    let told = simulation.told("e");
    assert_eq!(told.len(), 50);
    assert!(told.is_sorted_by_key(|user| user.starts_with("dormant")), "{told:?}");
}

#[test]
fn the_limit_holds_and_is_used_through_doubled_runs_stalls_and_outages() {
    let trouble = Some((START + minutes(2), START + minutes(7)));
    let doubled = Weather { repeats: 3, ..Weather::default() };
    for (weather, outage) in [
        (doubled, None),
        (Weather { fires_at: 57, ..doubled }, None),
        (Weather { dispatcher_stall: trouble, ..doubled }, None),
        (Weather { sender_stall: trouble, ..doubled }, None),
        (doubled, trouble),
    ] {
        let mut simulation = crowd(200, json!({}));
        simulation.weather.set(weather);
        simulation.fcm.borrow_mut().outage = outage;
        post(&simulation, "e", "PUBLIC", -5);
        simulation.run_out(START);
        let sent: Vec<usize> = (0..40).map(|it| simulation.minute(it).values().sum()).collect();
        assert!(sent.iter().all(|&people| people <= 10), "{weather:?}: {sent:?}");
        assert_eq!(sent[8..20], [10; 12], "{weather:?}");
        assert_eq!(simulation.told("e").len(), 200, "{weather:?}");
    }
}

#[test]
fn sends_are_spread_through_the_minute() {
    let mut simulation = crowd(5_000, json!({ "people_per_minute": 5_000 }));
    post(&simulation, "e", "PUBLIC", -5);
    simulation.run_until(START + minutes(1));
    let mut by_ten_seconds = [0; 6];
    for attempt in &simulation.fcm.borrow().log {
        by_ten_seconds[attempt.at.duration_since(START).as_secs() as usize / 10] += 1;
    }
    assert_eq!(by_ten_seconds.iter().sum::<usize>(), 5_000);
    assert!(by_ten_seconds.iter().all(|&sends| sends <= 1_500), "{by_ten_seconds:?}");
}

#[test]
fn a_minute_reads_as_much_of_a_large_directory_as_of_a_small_one() {
    let reads = [1_000, 50_000].map(|size| {
        let mut simulation = crowd(size, json!({}));
        simulation.tables.borrow_mut().reads = 0;
        post(&simulation, "e", "PUBLIC", -5);
        simulation.run_until(START + seconds(59));
        assert_eq!(simulation.told("e").len(), 10);
        simulation.tables.borrow().reads
    });
    assert!(reads[0] == reads[1] && reads[0] < 50, "{reads:?}");
}

#[test]
fn a_crash_at_any_step_loses_nobody() {
    let play = |crash_at| {
        let mut simulation = crowd(14, json!({}));
        befriend(&mut simulation, 2);
        simulation.fcm.borrow_mut().dead.insert("12/0".into());
        simulation.fcm.borrow_mut().broken.insert("13/0".into());
        simulation.half_calls.set(0);
        simulation.weather.set(Weather { crash_at, ..Weather::default() });
        post(&simulation, "public", "PUBLIC", -50);
        post(&simulation, "friends", "FRIEND_ONLY", -50);
        simulation.run_out(START);
        for (id, sent, examined) in [("public", 12, 14), ("friends", 2, 2)] {
            let job = simulation.report(id);
            let counts = (job.status, job.sent, job.examined, job.sent + job.failed + job.left_out);
            assert_eq!(counts, (Status::Completed, sent, examined, examined), "{crash_at:?}");
            assert_eq!(BTreeSet::from_iter(simulation.told(id)).len() as u64, sent, "{crash_at:?}");
        }
        simulation.half_calls.get()
    };
    let steps = play(None);
    assert!(steps > 200);
    for step in 0..steps {
        play(Some(step));
    }
}

#[test]
fn a_failing_device_alone_is_retried_three_times() {
    let mut simulation = crowd(1, json!({}));
    simulation.load([simulation.record("device", "0", json!({ "token": "0/broken" }))]);
    simulation.fcm.borrow_mut().broken.insert("0/broken".into());
    post(&simulation, "e", "PUBLIC", -5);
    simulation.run_out(START);
    let log = simulation.fcm.borrow().log.clone();
    let (accepted, failed): (Vec<_>, Vec<_>) =
        log.iter().partition(|it| it.delivery == Delivery::Accepted);
    assert_eq!((accepted.len(), failed.len(), simulation.report("e").sent), (1, 4, 1));
    assert!(failed.is_sorted_by(|a, b| b.at.duration_since(a.at) >= seconds(30)), "{failed:?}");
}

#[test]
fn tokens_are_kept_when_a_whole_batch_is_called_dead() {
    let mut simulation = crowd(200, json!({ "people_per_minute": 200 }));
    simulation.fcm.borrow_mut().dead.extend((0..200).map(|number| format!("{number}/0")));
    post(&simulation, "e", "PUBLIC", -5);
    simulation.run_out(START);
    let job = simulation.report("e");
    assert_eq!(
        (job.status, job.failed_by_cause),
        (Status::Failed, [(Failure::DeadToken, 200)].into())
    );
    // The top of the ring may cut off one batch that is too small to look suspicious.
    let kept =
        simulation.tables.borrow().members.values().filter(|it| it.devices.len() == 1).count();
    assert!(kept > 150, "{kept}");
}

#[test]
fn a_job_stops_when_its_event_is_a_day_old() {
    let mut simulation = crowd(1_500, json!({ "people_per_minute": 1 }));
    post(&simulation, "e", "PUBLIC", -5);
    simulation.run_out(START);
    let job = simulation.report("e");
    assert_eq!((job.stopped_because, job.sent), (Some(Stop::Expired), 24 * 60));
}
