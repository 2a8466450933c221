//! FCM, Firestore and Pub/Sub.
