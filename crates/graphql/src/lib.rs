//! The API for apps and their back ends: HTTP routes in front of one GraphQL schema.

mod caller;
mod error;
mod http;
mod limits;
mod routes;
mod schema;
mod stores;

use std::sync::Arc;

use aws::Stack;
use config::Config;
use jiff::Timestamp;
use model::Calendar;
use oidc::Verifier;

pub use http::{Request, Response};
pub use schema::sdl;

use crate::{caller::Caller, schema::Schema, stores::Stores};

/// What lasts from one request to the next.
pub struct Api {
    schema: Schema,
    verifier: Verifier,
    calendar: Calendar,
    stores: Arc<Stores>,
}

impl Api {
    pub fn new(stack: &Stack, calendar: &Calendar, bucket: &str, rewards_are_on: bool) -> Self {
        Self {
            schema: schema::build(),
            verifier: Verifier::default(),
            calendar: calendar.clone(),
            stores: Arc::new(Stores::new(stack, bucket, rewards_are_on)),
        }
    }
}

/// What operators change without a deploy.
pub struct Live {
    pub config: Arc<Config>,
    pub conversion_is_paused: bool,
}

/// What the resolvers know of one request.
struct Visit {
    caller: Caller,
    /// From `Accept-Language`, best first.
    languages: Vec<String>,
    now: Timestamp,
    calendar: Calendar,
    live: Live,
    stores: Arc<Stores>,
}

impl Visit {
    fn of<'a>(context: &async_graphql::Context<'a>) -> &'a Self {
        context.data_unchecked()
    }

    fn bookkeeper(&self) -> rewards::Bookkeeper<'_> {
        self.live.config.bookkeeper(&self.calendar, self.now)
    }
}
