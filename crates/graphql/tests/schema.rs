use std::{env, fs};

#[test]
fn the_committed_schema_is_the_one_that_is_served() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/schema.graphql");
    if env::var_os("UPDATE_SCHEMA").is_some() {
        fs::write(path, graphql::sdl()).unwrap();
    }
    let is_current = fs::read_to_string(path).unwrap() == graphql::sdl();
    assert!(is_current, "run this test with UPDATE_SCHEMA=1, and review the change");
}
