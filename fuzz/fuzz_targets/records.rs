//! Any bytes as a file of records. Reading on one thread or on two gives the same.
#![no_main]

use serde_json::Value;
use tabular::Records;

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let open = || Records::<Value>::open("f", file, &["user_id"]);
    let Ok(records) = open() else { return };
    let one_by_one: Result<Vec<_>, _> =
        records.map(|record| record.map(|it| (it.line, it.value))).collect();

    let mut in_batches = Vec::new();
    let ending = open().unwrap().read_all(2, |batch| {
        in_batches.extend(batch.iter().map(|it| (it.line, it.value.clone())));
    });
    assert!(in_batches.is_sorted_by_key(|(line, _)| *line));
    assert_eq!(one_by_one, ending.map(|()| in_batches));
});
