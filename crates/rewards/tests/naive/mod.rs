//! The matching rule, written to be obviously right. It shares no code with the engine.

use std::collections::BTreeSet;

pub fn admits(claim: i64, view: i64) -> bool {
    claim - 3600 <= view && view <= claim + 300
}

/// The most rewards, each a list of attempts, that distinct views can pay. Tries every way.
pub fn most_payable(rewards: &[Vec<i64>], views: &BTreeSet<i64>) -> usize {
    // Each state is the set of spent views, and so says how many are paid.
    let mut states = BTreeSet::from([BTreeSet::new()]);
    for attempts in rewards {
        for spent in states.clone() {
            let usable = views
                .difference(&spent)
                .filter(|view| attempts.iter().any(|at| admits(*at, **view)));
            states.extend(usable.map(|view| &spent | &BTreeSet::from([*view])));
        }
    }
    states.iter().map(BTreeSet::len).max().unwrap_or(0)
}
