//! Files that commands read.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

use anyhow::{Context, Result};
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::de::DeserializeOwned;
use tabular::Records;

use crate::output::bad_input;

/// A file, or standard input for `-`.
pub fn open(path: &Path) -> Result<Box<dyn Read + Send>> {
    if path == Path::new("-") {
        return Ok(Box::new(io::stdin()));
    }
    Ok(Box::new(File::open(path).with_context(|| path.display().to_string()).map_err(bad_input)?))
}

/// A small text file. One that is too long is refused unread.
pub fn text(path: &Path, max_bytes: usize) -> Result<String> {
    let (mut text, file) = (String::new(), open(path)?);
    let read = DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(file)
        .take(max_bytes as u64 + 1)
        .read_to_string(&mut text);
    match read {
        Ok(length) if length <= max_bytes => Ok(text),
        Ok(_) => Err(bad_input(format!("{} is longer than {max_bytes} bytes", path.display()))),
        Err(error) => Err(bad_input(format!("{}: {error}", path.display()))),
    }
}

/// The records of a JSON Lines or CSV file that has at least these columns.
pub fn records<T: DeserializeOwned>(path: &Path, columns: &[&str]) -> Result<Records<'static, T>> {
    Records::open(&path.display().to_string(), open(path)?, columns).map_err(bad_input)
}
