//! The one reader and writer of CSV, JSON Lines and gzip.
