//! A report's views wait on disk, a file to a shard: a large day's are more than a function's memory.

use std::{
    fs::File,
    io::{self, Read, Seek, Write},
    sync::{Arc, Mutex},
};

use ad_networks::Sink;
use anyhow::{Context, Result};
use jiff::civil::Date;
use rewards::{
    Shards,
    settlement::{Parts, Sighting, ViewSplitter},
};

const VIEWS_IN_MEMORY: usize = 200_000;

/// One thread's share of the views.
pub struct Spill {
    views: ViewSplitter,
    held: usize,
    files: Arc<Mutex<Vec<File>>>,
    /// A sink cannot fail, so its first failure waits here.
    written: io::Result<()>,
}

impl Spill {
    pub fn for_threads(threads: usize, shards: Shards) -> Result<Vec<Self>> {
        let files = (0..shards.0).map(|_| tempfile::tempfile()).collect::<io::Result<_>>()?;
        let files = Arc::new(Mutex::new(files));
        let spill = |_| Self {
            views: ViewSplitter::new(shards),
            held: 0,
            files: Arc::clone(&files),
            written: Ok(()),
        };
        Ok((0..threads).map(spill).collect())
    }

    pub fn into_parts(spills: Vec<Self>) -> Result<Parts> {
        let mut files = Arc::default();
        for mut spill in spills {
            spill.write_out();
            spill.written.context("keeping the views on disk")?;
            files = spill.files;
        }
        let files = std::mem::take(&mut *files.lock().expect("no writer panics"));
        Ok(Box::new(files.into_iter().map(|mut file| {
            let mut part = Vec::new();
            file.rewind()?;
            file.read_to_end(&mut part)?;
            Ok(part)
        })))
    }

    fn add(&mut self, user: &str, sighting: Sighting) {
        self.views.add(user, sighting);
        self.held += 1;
        if self.held == VIEWS_IN_MEMORY {
            self.write_out();
        }
    }

    fn write_out(&mut self) {
        let (parts, mut files) = (self.views.take(), self.files.lock().expect("no writer panics"));
        self.held = 0;
        if self.written.is_ok() {
            self.written =
                files.iter_mut().zip(parts).try_for_each(|(file, part)| file.write_all(&part));
        }
    }
}

impl Sink for Spill {
    fn view(&mut self, user: &str, second: i64) {
        self.add(user, Sighting::At(second));
    }

    fn total(&mut self, user: &str, day: Date, views: u32) {
        self.add(user, Sighting::total(day, views));
    }
}
