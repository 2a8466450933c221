//! The real steps on a simulated clock, over ports that misbehave as AWS and FCM can.
//!
//! `GOHOBI_SEEDS=10000` runs more seeds, and `GOHOBI_SEED=7` replays one.

mod audience;
mod directory;
mod fcm;
mod minutes;
mod model;
mod seeds;
mod store;
mod world;
