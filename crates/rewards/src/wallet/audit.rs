//! Every balance equals its ledger, and no view is spent twice.

use std::{collections::BTreeSet, pin::pin};

use anyhow::Result;
use futures::TryStreamExt;
use model::{Coins, UserId};
use serde::Serialize;

use crate::{Books, Ledger, Reward};

/// A scan is no snapshot, so books that look wrong are read again up to this often.
const SECOND_LOOKS: usize = 5;

#[derive(Debug, Clone, Default, Serialize)]
pub struct Audit {
    pub wallets: u64,
    pub rewards: u64,
    pub entries: u64,
    pub coins: Coins,
    pub findings: Vec<Finding>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Finding {
    pub user_id: UserId,
    pub problem: String,
}

pub async fn audit(ledger: &impl Ledger, on_user: impl Fn()) -> Result<Audit> {
    let mut audit = Audit::default();
    let mut all_books = pin!(ledger.all_books());
    while let Some(mut books) = all_books.try_next().await? {
        let mut found = problems(&books);
        for _ in 0..SECOND_LOOKS {
            if !found.is_empty() {
                books = ledger.books(&books.wallet.user).await?;
                found = problems(&books);
            }
        }
        audit.wallets += u64::from(books.wallet.version > 0);
        audit.rewards += books.rewards.len() as u64;
        audit.entries += books.entries.len() as u64;
        audit.coins += books.wallet.booked();
        let finding = |problem| Finding { user_id: books.wallet.user.clone(), problem };
        audit.findings.extend(found.into_iter().map(finding));
        on_user();
    }
    Ok(audit)
}

fn problems(books: &Books) -> Vec<String> {
    if books.wallet.erasure.as_ref().is_some_and(|erasure| erasure.alias.is_some()) {
        return vec!["the erasure is unfinished; run it again".to_owned()];
    }
    let mut problems = Vec::new();
    let ledger: i128 = books.postings().map(|posting| i128::from(posting.coins)).sum();
    let balance = books.wallet.booked();
    if ledger != i128::from(balance.0) {
        problems.push(format!("the balance is {balance}, and the ledger adds up to {ledger}"));
    }
    let mut spent = BTreeSet::new();
    for view in books.rewards.iter().filter_map(Reward::view) {
        if !spent.insert(view) {
            problems.push(format!("the view {view} pays for more than one reward"));
        }
    }
    problems
}
