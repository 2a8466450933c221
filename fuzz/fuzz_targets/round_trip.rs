//! Whatever the writer writes is read back as it was, or refused. It is never misread.
#![no_main]

use serde::Deserialize;
use tabular::{Records, Writer};

#[derive(Deserialize)]
struct Row {
    first: String,
    second: String,
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let cells: Vec<_> =
        text.split('\0').map(str::trim_ascii).filter(|cell| !cell.is_empty()).collect();
    let rows = cells.as_chunks::<2>().0;
    let mut writer = Writer::new(Vec::new(), &["first", "number", "second"]).unwrap();
    rows.iter().for_each(|[first, second]| writer.row([first, "1", second]).unwrap());
    let file = writer.finish().unwrap();

    let records: Vec<_> = Records::<Row>::open("f", &file[..], &["first"]).unwrap().collect();
    assert_eq!(records.len(), rows.len());
    for (record, written) in records.into_iter().zip(rows) {
        match record.unwrap().value {
            Ok(Row { first, second }) => assert_eq!([&first, &second], *written),
            Err(cause) => assert!(cause.contains("look like rows"), "{cause}"),
        }
    }
});
