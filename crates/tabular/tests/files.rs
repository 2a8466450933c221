use std::io::{self, Read, Write};

use flate2::{Compression, write::GzEncoder};
use proptest::{prelude::*, test_runner::RngSeed};
use serde::{Deserialize, de::DeserializeOwned};
use tabular::{MAX_ROW_BYTES, Records, Table, Writer, check_id, whole_number};

#[derive(Debug, PartialEq, Deserialize)]
struct Balance {
    user_id: String,
    coins: i64,
    note: Option<String>,
}

/// Each record as `line: value` or `line! cause`, then the error that ended the file, if any.
fn read_as<T: DeserializeOwned>(file: impl Read + Send, show: fn(T) -> String) -> Vec<String> {
    let records = match Records::open("f", file, &["user_id"]) {
        Ok(records) => records,
        Err(error) => return vec![error.to_string()],
    };
    records
        .map(|record| match record.map(|record| (record.line, record.value)) {
            Ok((line, Ok(value))) => format!("{line}: {}", show(value)),
            Ok((line, Err(cause))) => format!("{line}! {cause}"),
            Err(error) => error.to_string(),
        })
        .collect()
}

fn read(file: impl AsRef<[u8]>) -> Vec<String> {
    read_as(file.as_ref(), |row: Balance| format!("{} {}", row.user_id, row.coins))
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// The rows of a file whose header starts with `a`, sorted, as three threads see them.
fn scan(file: impl Read + Send, width: usize) -> Result<Vec<Vec<String>>, String> {
    let mut workers = [vec![], vec![], vec![]];
    let table = Table::open("f", file, &["a"]).map_err(|error| error.to_string())?.unwrap();
    let scanned = table.scan(&mut workers, |rows, row| {
        let row = row.map_err(|flaw| flaw.to_string())?;
        rows.push((0..width).map(|at| String::from_utf8_lossy(&row.cell(at)).into()).collect());
        Ok(())
    });
    let mut rows = workers.concat();
    rows.sort();
    scanned.map(|()| rows).map_err(|error| error.to_string())
}

#[test]
fn csv_reads_the_same_however_it_was_saved() {
    let clean = "user_id,coins\n042,5\n7,-1\n";
    let utf16 = [0xfeff].into_iter().chain(clean.encode_utf16()).flat_map(u16::to_le_bytes);
    let files: [Vec<u8>; 11] = [
        clean.into(),
        clean.trim_end().into(),
        format!("\u{feff}{clean}").into(),
        utf16.collect(),
        clean.replace('\n', "\r\n").into(),
        clean.replace('\n', "\r").into(),
        clean.replace(',', ";").into(),
        clean.replace(',', "\t").into(),
        " User ID , COINS\n\"042\", \"5\"\n7 , -1\n".into(),
        "userId,coins,\n042,5,\n7,-1,\n".into(),
        [gzip(&clean.as_bytes()[..17]), gzip(&clean.as_bytes()[17..])].concat(),
    ];
    for file in files {
        assert_eq!(read(&file), ["2: 042 5", "3: 7 -1"], "{:?}", String::from_utf8_lossy(&file));
    }
}

#[test]
fn titles_and_empty_rows_keep_their_line_numbers() {
    let file = "Balances, \"final\n\nuser_id,coins\n\n,\n1,5\n  \r\n\n2,6\n";
    assert_eq!(read(file), ["6: 1 5", "9: 2 6"]);
}

#[test]
fn a_bad_row_is_reported_and_the_file_goes_on() {
    assert_eq!(
        read("user_id,coins,note\n1,x,\n2\n1.23E+11,1,\n3,1,\"two\nlines\"\n4,1,5\" tall\n5,1"),
        [
            "2! coins: `x` is not a whole number in range, in plain digits",
            "3! the row has 1 field(s) and the header has 3",
            "4! the id `1.23E+11` was turned into a number, as a spreadsheet does; use the \
             original file, or import the column as text",
            "5: 3 1",
            "7: 4 1",
            "8! the row has 2 field(s) and the header has 3: the file is cut short",
        ]
    );
}

#[test]
fn json_lines_name_the_line_and_the_field() {
    let file =
        "oops\n{\"user_id\":\"1\",\"coins\":1}\r\n\n{\"user_id\":\"2\",\"coins\":\"x\"}\n{\"us";
    assert_eq!(
        read(file),
        [
            "1! `oops` is not a JSON object",
            "2: 1 1",
            "4! coins: invalid type: string \"x\", expected i64",
            "5! the JSON is cut short",
        ]
    );
}

#[test]
fn a_json_array_is_streamed_and_must_end() {
    let element = "{\n \"user_id\": \"1\", \"coins\": 1\n}";
    let open = format!("[\n{}", vec![element; 30_000].join(",\n"));
    let whole = read(format!("{open}\n]\n"));
    assert_eq!((whole.len(), &*whole[29_999]), (30_000, "89999: 1 1"));
    assert_eq!(read(open).last().unwrap(), "f, line 90001: the JSON is cut short");
    assert!(read("[]").is_empty());
}

#[test]
fn a_tagged_record_reads_from_csv() {
    #[derive(Debug, Deserialize)]
    #[serde(tag = "kind", rename_all = "lowercase")]
    enum Entry {
        User { user_id: String, active: bool },
    }
    let file = &b"kind,user_id,active,token\nuser,042,TRUE,\nuser,true,false,\n"[..];
    let show = |Entry::User { user_id, active }| format!("{user_id} {active}");
    assert_eq!(read_as(file, show), ["2: 042 true", "3: true false"]);
}

#[test]
fn files_that_are_not_tables_say_so() {
    assert!(read(" \n").is_empty());
    assert_eq!(
        read("<html>\n"),
        [
            "f, line 1: there is no header with a column such as `user_id`: the file starts with `<html>`"
        ]
    );
    assert_eq!(read("user_id,User ID\n"), ["f, line 1: two columns are named `user_id`"]);
    assert!(read("PK\x03\x04")[0].contains("save it as CSV"));
}

#[test]
fn stray_quotes_never_swallow_rows() {
    let rows = |file: &str| scan(file.as_bytes(), 3).map(|rows| rows.len());
    assert_eq!(rows("a,b,c\n1,5\" x,y\n2,x,y\n3,7\" x,y\n"), Ok(3));
    assert_eq!(
        rows("a,b,c\n1,\"x,y\n2,x,y\n3,x\",y\n").unwrap_err(),
        "f, line 2: a quote here takes in the next 2 line(s), which look like rows of their own"
    );
    assert_eq!(
        rows("a,b,c\n1,\"x,y\n2,\"x\",y\n").unwrap_err(),
        "f, line 2: a stray quote here takes in the next 1 line(s)"
    );
    for cut in
        ["a,b,c\n1,x,\"y\n2,x,y\n", "a,b,c\n1,x,\"y\n", "a,b,c\n1,x,\"y", "a,b,c\n1,x,\"y\n\n"]
    {
        assert_eq!(rows(cut).unwrap_err(), "f, line 2: a quote opens here and never closes");
    }
    let long = format!("a,b,c\n1,5\" x,y\n{}", "2,some text,some more text\n".repeat(60_000));
    assert_eq!(rows(&long), Ok(60_001));
}

#[test]
fn a_row_reads_the_same_at_the_start_of_a_block() {
    for second in ["2", "5\" tall"] {
        let rows = scan(format!("a,b\n\u{feff}1,{second}\n").as_bytes(), 2);
        assert_eq!(rows.unwrap(), [["\u{feff}1", second]]);
    }
}

#[test]
fn a_row_never_passes_for_the_header() {
    assert_eq!(read("user_id,coins,note\n1,5,\n2,6,;;user_id;;\n"), ["2: 1 5", "3: 2 6"]);
}

#[test]
fn a_scan_reports_the_first_bad_line() {
    let good = "1,\"two\nlines\"\n".repeat(40_000);
    let file = format!("a,b\n{good}bad\n{good}bad\n");
    let error = scan(file.as_bytes(), 2).unwrap_err();
    assert_eq!(error, "f, line 80002: the row has 1 field(s) and the header has 2");
}

#[test]
fn broken_gzip_is_an_error() {
    let mut file = gzip(b"a,b\n1,2\n3,4\n");
    let cut = scan(&file[..file.len() - 3], 2).unwrap_err();
    assert_eq!(cut, "f, line 4: the gzip stream is cut short");
    let checksum = file.len() - 8;
    file[checksum] ^= 1;
    assert!(scan(&file[..], 2).unwrap_err().contains("the gzip stream is broken"));
}

#[test]
fn input_past_a_limit_is_refused() {
    let endless = b"a,b\n1,2\n".chain(io::repeat(b'x'));
    assert_eq!(
        scan(endless, 2).unwrap_err(),
        "f, line 3: the row is longer than the limit of 1 MiB"
    );
    let just_over = format!("a,b\n1,{}\n", "x".repeat(MAX_ROW_BYTES));
    assert!(scan(just_over.as_bytes(), 2).unwrap_err().contains("longer than the limit"));

    let spaces = gzip(format!("{},\n", " ".repeat(1_000_000)).as_bytes());
    let bomb = [gzip(b"a,b\n"), spaces.repeat(100)].concat();
    assert!(scan(&bomb[..], 2).unwrap_err().contains("500 times its size"));

    let nested = format!("{{\"user_id\":{}", "[".repeat(100_000));
    let causes = read_as(nested.as_bytes(), |value: serde_json::Value| value.to_string());
    assert_eq!(causes, ["1! this is not valid JSON: recursion limit exceeded"]);
}

#[test]
fn only_ids_rewritten_as_numbers_are_refused() {
    for id in ["1.23E+11", "1,23E+11", "1E+15", "1.2e+17", "42.0", "1,234", "12.345.678"] {
        assert!(check_id(id.as_bytes()).is_err(), "{id}");
    }
    for id in ["42", "12e45", "1e234", "1E5", "123e4567-e89b", "10.0.0.1", "1.5", "a.0", "1234,567"]
    {
        assert_eq!(check_id(id.as_bytes()), Ok(()), "{id}");
    }
}

#[test]
fn a_number_is_read_only_if_no_digit_can_be_lost() {
    for cell in ["12500", "12500.0", "12500.00", "1.2500E+04"] {
        assert_eq!(whole_number(cell), Ok(12_500), "{cell}");
    }
    for cell in ["12.500", "12,500", "12.000", "12.5", "1.25E+04", "1.25000E+04", "-1", "NaN"] {
        assert!(whole_number::<u64>(cell).is_err(), "{cell}");
    }
}

#[test]
fn formulas_are_written_as_text_and_numbers_as_numbers() {
    let mut writer = Writer::new(Vec::new(), &["a", "b", "c", "d"]).unwrap();
    writer.row(["=1+1", "-5", "-5+A1", "@x,y"]).unwrap();
    assert_eq!(writer.finish().unwrap(), b"a,b,c,d\n'=1+1,-5,'-5+A1,\"'@x,y\"\n");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), ..Default::default() })]

    #[test]
    fn what_is_written_reads_back(ids in prop::collection::vec("[-=+@'\",;a0é]{1,6}", 1..8)) {
        prop_assume!(ids.iter().all(|id| check_id(id.as_bytes()).is_ok()));
        let mut writer = Writer::new(Vec::new(), &["coins", "user_id"]).unwrap();
        for id in &ids {
            writer.row(["-1", id]).unwrap();
        }
        let expected: Vec<_> = (2..).zip(&ids).map(|(line, id)| format!("{line}: {id} -1")).collect();
        prop_assert_eq!(read(writer.finish().unwrap()), expected);
    }
}
