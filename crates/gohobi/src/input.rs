//! Files that commands read.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use tabular::Records;

use crate::output::bad_input;

/// After this many, bad lines are only counted.
const BAD_LINES_SHOWN: u64 = 100;

/// A file, or standard input for `-`.
pub fn open(path: &Path) -> Result<Box<dyn Read + Send>> {
    if path == Path::new("-") {
        return Ok(Box::new(io::stdin()));
    }
    Ok(Box::new(File::open(path).with_context(|| path.display().to_string()).map_err(bad_input)?))
}

/// The records of a JSON Lines or CSV file that has at least these columns.
pub fn records<T: DeserializeOwned>(path: &Path, columns: &[&str]) -> Result<Records<'static, T>> {
    Records::open(&path.display().to_string(), open(path)?, columns).map_err(bad_input)
}

/// Reports bad lines by number, while the command goes on with the good ones.
pub struct BadLines<'a> {
    path: &'a Path,
    pub count: u64,
}

impl<'a> BadLines<'a> {
    pub fn of(path: &'a Path) -> Self {
        Self { path, count: 0 }
    }

    pub fn report(&mut self, line: u64, cause: impl std::fmt::Display) {
        self.count += 1;
        if self.count <= BAD_LINES_SHOWN {
            eprintln!("{}, line {line}: {cause}", self.path.display());
        }
    }
}
