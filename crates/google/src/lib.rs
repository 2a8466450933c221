//! FCM, Firestore and Pub/Sub.

pub mod auth;
pub mod fcm;
pub mod firestore;
pub mod pubsub;
mod rest;

pub use rest::Credentials;
