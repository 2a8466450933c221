//! The lines that a command refuses, while it goes on with the good ones.

use std::{fmt::Display, path::Path};

use serde::Serialize;

use crate::output::Exit;

/// After this many, they are only counted.
const LISTED: usize = 100;

#[derive(Default, Serialize)]
pub struct BadLines {
    pub refused: usize,
    #[serde(rename = "bad_lines")]
    listed: Vec<BadLine>,
}

#[derive(Serialize)]
struct BadLine {
    file: String,
    line: u64,
    cause: String,
}

impl BadLines {
    pub fn add(&mut self, file: &Path, line: u64, cause: impl Display) {
        self.refused += 1;
        if self.listed.len() < LISTED {
            let (file, cause) = (file.display().to_string(), cause.to_string());
            self.listed.push(BadLine { file, line, cause });
        }
    }

    pub fn warn(&self) {
        for BadLine { file, line, cause } in &self.listed {
            eprintln!("{file}, line {line}: {cause}");
        }
        if let more @ 1.. = self.refused - self.listed.len() {
            eprintln!("and {more} more bad lines");
        }
    }

    pub fn exit(&self) -> Exit {
        if self.refused == 0 { Exit::Done } else { Exit::BadInput }
    }
}
