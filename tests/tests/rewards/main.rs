//! Rewards on the deployed stack, from a claim on the queue to coins in a wallet.
//! Every test that moves coins ends with a clean audit.

mod brake;
mod claims;
mod faults;
mod finance;
mod html;
mod matching;
mod reports;
mod scene;
mod sources;
mod support;
