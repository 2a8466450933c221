//! The Lambda functions: wiring only.
