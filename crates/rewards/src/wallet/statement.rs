use std::ops::Range;

use jiff::Timestamp;
use model::Coins;
use serde::Serialize;

use crate::{Books, Overview, Posting, PostingKind};

/// A period's totals, by posting time, so that a period that is over never changes:
/// opening + issued - converted - expired + adjusted = closing.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Statement {
    pub opening: i64,
    pub issued: i64,
    pub converted: i64,
    pub expired: i64,
    pub adjusted: i64,
    pub closing: i64,
    /// Claimed and not yet settled, as of now. It is in none of the other figures.
    pub pending: Coins,
}

impl Statement {
    /// Adds one user, and gives their postings within the period, oldest first.
    pub fn add(&mut self, books: &Books, period: &Range<Timestamp>) -> Vec<Posting> {
        self.pending += Overview::of(&books.wallet, &books.rewards, period.end).pending_coins;
        let mut within = Vec::new();
        for posting in books.postings().filter(|posting| posting.posted_at < period.end) {
            self.closing += posting.coins;
            if posting.posted_at < period.start {
                self.opening += posting.coins;
                continue;
            }
            match posting.kind {
                PostingKind::Issued => self.issued += posting.coins,
                PostingKind::Converted => self.converted -= posting.coins,
                PostingKind::Expired => self.expired -= posting.coins,
                PostingKind::Adjusted => self.adjusted += posting.coins,
            }
            within.push(posting);
        }
        within.sort_by_key(|posting| posting.posted_at);
        within
    }
}
