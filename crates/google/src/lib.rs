//! FCM, Firestore and Pub/Sub.

pub mod auth;
pub mod fcm;
