use async_graphql::{Value, value};
use jiff::Timestamp;
use missions::CountingRules;
use model::UserId;
use oidc::Issuer;
use serde::Deserialize;

use crate::{
    Api, Live, Request, Response, Visit,
    caller::Caller,
    error::{Code, Result, parsed},
    limits,
};

impl Api {
    pub async fn answer(
        &self,
        request: Request,
        live: anyhow::Result<Live>,
        now: Timestamp,
    ) -> Response {
        let answer = async {
            let live = live?;
            let caller = match request.route_key.as_str() {
                "POST /graphql" => self.app_caller(&request, &live).await?,
                "POST /backend/graphql" => back_end_caller(&request)?,
                "GET /counting-rules" => return self.counting_rules(&request, &live).await,
                _ => return Err(Code::BadRequest.because("there is no such route")),
            };
            let (calendar, stores) = (self.calendar.clone(), self.stores.clone());
            let visit =
                Visit { caller, languages: request.languages(), now, calendar, live, stores };
            let mut reply = self.schema.execute(limits::read(&request)?.data(visit)).await;
            restore_empty_objects(&mut reply.data);
            for error in &mut reply.errors {
                // Those without a code are the library's own, about the query.
                let code = error.source().copied().unwrap_or(Code::BadRequest);
                error.extensions.get_or_insert_default().set("code", value!(code));
                self.count_failure(code);
            }
            Ok(Response::json(200, &reply))
        };
        let answer = answer.await.inspect_err(|error| self.count_failure(error.code));
        answer.unwrap_or_else(Response::refusal)
    }

    fn count_failure(&self, code: Code) {
        if code == Code::Unavailable {
            aws::metrics::emit(&self.stores.stack, &[], &[("ApiFailures", 1.0)]);
        }
    }

    /// A bad token is an error, never a guest: the app must learn that it has to sign in again.
    async fn app_caller(&self, request: &Request, live: &Live) -> Result<Caller> {
        #[derive(Deserialize)]
        struct Claims {
            sub: UserId,
        }
        if request.named_user().is_some() {
            return Err(Code::Forbidden.because("only the back-end route takes a user_id"));
        }
        let Some(token) = request.header("authorization") else { return Ok(Caller::Guest) };
        let Some(issuer) = &live.config.api.sign_in else {
            return Err(Code::Unauthenticated.because("[api.sign_in] is not configured"));
        };
        match self.verifier.claims(issuer, token).await? {
            Ok(Claims { sub }) => Ok(Caller::User(sub)),
            Err(cause) => Err(Code::Unauthenticated.because(cause)),
        }
    }

    async fn counting_rules(&self, request: &Request, live: &Live) -> Result<Response> {
        let config = &live.config;
        let Some(firestore) = &config.progress.firestore else {
            return Err(Code::Forbidden.because("[progress.firestore] is not configured"));
        };
        let google = Issuer::google(CountingRules::AUDIENCE, firestore.keys_url.as_deref());
        let token = request.header("authorization").unwrap_or_default();
        let verdict = self.verifier.service_account(&google, &firestore.service_account, token);
        verdict.await?.map_err(|cause| Code::Unauthenticated.because(cause))?;
        let rules = CountingRules::new(&config.missions, &config.progress.fields, &self.calendar);
        Ok(Response::json(200, &rules))
    }
}

/// Asks for IAM's word too, so that a route that lost its authoriser fails closed.
fn back_end_caller(request: &Request) -> Result<Caller> {
    let principal = request.principal().ok_or(Code::Forbidden.because("sign the request"))?;
    let user = request.named_user().map(|id| parsed("user_id", id)).transpose()?;
    Ok(Caller::BackEnd { principal: principal.to_owned(), user })
}

/// async-graphql gives null for an object with no fields selected, as a guest's mission has under
/// `... on OwnMission`. Clients expect `{}`, and no list in this schema may hold a null.
fn restore_empty_objects(value: &mut Value) {
    match value {
        Value::Object(fields) => fields.values_mut().for_each(restore_empty_objects),
        Value::List(items) => items.iter_mut().for_each(|item| match item {
            Value::Null => *item = value!({}),
            _ => restore_empty_objects(item),
        }),
        _ => {}
    }
}
