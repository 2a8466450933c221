//! The real rules and steps, over simulated days on a world that fails on purpose.
//!
//! Everything follows from one seed. `GOHOBI_SEEDS=10000` runs that many, and `GOHOBI_SEED=n`
//! replays one.

mod app;
#[path = "../naive/mod.rs"]
mod naive;
mod oracle;
mod scenario;
mod store;
mod workflow;
mod world;

use std::{env, ops::Range};

use futures::executor::block_on;
use world::Sabotage;

fn seeds() -> Range<u64> {
    let setting = |name| env::var(name).ok().map(|number| number.parse::<u64>().expect("a number"));
    setting("GOHOBI_SEED").map_or(0..setting("GOHOBI_SEEDS").unwrap_or(60), |seed| seed..seed + 1)
}

#[test]
fn no_coin_is_lost_invented_or_paid_twice() {
    for seed in seeds() {
        if let Err(broken) = block_on(scenario::play(seed, None)) {
            panic!("replay with GOHOBI_SEED={seed}: {broken:#}");
        }
    }
}

/// A check that cannot fail proves nothing.
#[test]
fn each_planted_fault_is_caught() {
    for sabotage in Sabotage::ALL {
        let caught = (0..500).find_map(|seed| block_on(scenario::play(seed, Some(sabotage))).err());
        println!(
            "{sabotage:?}: {:#}",
            caught.unwrap_or_else(|| panic!("{sabotage:?} went unnoticed"))
        );
    }
}
