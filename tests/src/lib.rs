//! The local stack, the demo and the tests that run on it.
