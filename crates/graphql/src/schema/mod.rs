//! The schema. Doc comments here are its descriptions, and `schema.graphql` is its committed form.

mod missions;
mod support;
mod wallet;

use async_graphql::{EmptySubscription, MergedObject};

use crate::limits::{MAX_COMPLEXITY, MAX_DEPTH};

pub type Schema = async_graphql::Schema<Query, Mutation, EmptySubscription>;

#[derive(MergedObject, Default)]
pub struct Query(missions::MissionQuery, wallet::WalletQuery, support::SupportQuery);

#[derive(MergedObject, Default)]
pub struct Mutation(missions::MissionMutation, wallet::WalletMutation, support::SupportMutation);

pub fn build() -> Schema {
    Schema::build(Query::default(), Mutation::default(), EmptySubscription)
        .limit_depth(MAX_DEPTH)
        .limit_complexity(MAX_COMPLEXITY)
        .finish()
}

/// The schema, in GraphQL's own language.
pub fn sdl() -> String {
    build().sdl()
}
