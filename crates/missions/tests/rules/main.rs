//! The rules of missions, on a clock of the test's choosing.

mod catalog;
mod claims;
mod counting;

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
};

use anyhow::{Result, ensure};
use jiff::Timestamp;
use missions::{Catalog, Marks, ProgressReader, ProgressStore, UserDay};

fn parse(toml: &str) -> Result<Catalog, toml::de::Error> {
    #[derive(serde::Deserialize)]
    struct File {
        missions: Catalog,
    }
    toml::from_str(toml).map(|file: File| file.missions)
}

/// `10T23:59:59` is that time on 10 December 2026 in Tokyo.
fn at(day_and_time: &str) -> Timestamp {
    format!("2026-12-{day_and_time}+09:00").parse().unwrap()
}

#[derive(Default)]
struct Memory {
    days: RefCell<BTreeMap<UserDay, Marks>>,
    calls: Cell<usize>,
    writes: Cell<usize>,
}

impl ProgressReader for Memory {
    async fn marks(&self, of: &UserDay) -> Result<Marks> {
        self.calls.update(|calls| calls + 1);
        ensure!(of.user.as_str() != "unreachable", "the store is down");
        Ok(self.days.borrow().get(of).cloned().unwrap_or_default())
    }
}

impl ProgressStore for Memory {
    async fn add_marks(&self, to: &UserDay, marks: &Marks) -> Result<()> {
        self.calls.update(|calls| calls + 1);
        self.writes.update(|writes| writes + 1);
        self.days.borrow_mut().entry(to.clone()).or_default().0.extend(marks.0.clone());
        Ok(())
    }
}
