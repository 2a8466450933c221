//! Cumulative counts from PostgreSQL and MySQL.
