//! Every error has a code to act on, and a message that is safe to show to the caller.

use std::sync::Arc;

use missions::ClaimRefusal;
use rewards::AdjustmentRefusal;
use serde::Serialize;

pub type Result<T, E = ApiError> = std::result::Result<T, E>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Code {
    BadRequest,
    TooLarge,
    Unauthenticated,
    Forbidden,
    Unavailable,
    RewardsOff,
    UnknownMission,
    MissionEnded,
    PeriodOver,
    NotAchieved,
    AlreadyConfirmed,
    BadAmount,
    NotEnoughCoins,
    KeyReused,
    ConversionPaused,
    UserErased,
}

impl Code {
    pub fn because(self, message: impl ToString) -> ApiError {
        ApiError { code: self, message: message.to_string() }
    }
}

/// It has no `Display`, or async-graphql would convert it by that and drop the code.
#[derive(Debug, Clone)]
pub struct ApiError {
    pub code: Code,
    pub message: String,
}

impl From<ApiError> for async_graphql::Error {
    fn from(ApiError { code, message }: ApiError) -> Self {
        Self { message, source: Some(Arc::new(code)), extensions: None }
    }
}

/// What broke goes to the log, and never to the caller.
impl From<anyhow::Error> for ApiError {
    fn from(error: anyhow::Error) -> Self {
        tracing::error!(error = format!("{error:#}"), "a request failed");
        Code::Unavailable.because("something went wrong on our side; it is safe to try again")
    }
}

impl From<ClaimRefusal> for ApiError {
    fn from(refusal: ClaimRefusal) -> Self {
        let code = match refusal {
            ClaimRefusal::UnknownMission => Code::UnknownMission,
            ClaimRefusal::Ended => Code::MissionEnded,
            ClaimRefusal::WrongPeriod => Code::BadRequest,
            ClaimRefusal::PeriodOver => Code::PeriodOver,
            ClaimRefusal::NotAchieved => Code::NotAchieved,
            ClaimRefusal::CountUnavailable => Code::Unavailable,
            ClaimRefusal::AlreadyConfirmed => Code::AlreadyConfirmed,
        };
        code.because(refusal)
    }
}

impl From<AdjustmentRefusal> for ApiError {
    fn from(refusal: AdjustmentRefusal) -> Self {
        let code = match refusal {
            AdjustmentRefusal::BadAmount => Code::BadAmount,
            AdjustmentRefusal::BadText => Code::BadRequest,
            AdjustmentRefusal::NotEnough { .. } => Code::NotEnoughCoins,
            AdjustmentRefusal::KeyReused => Code::KeyReused,
            AdjustmentRefusal::UserErased => Code::UserErased,
        };
        code.because(refusal)
    }
}

/// Reads an argument into the type that it stands for.
pub fn parsed<T: std::str::FromStr<Err: std::fmt::Display>>(name: &str, text: &str) -> Result<T> {
    text.parse().map_err(|cause| Code::BadRequest.because(format!("{name}: {cause}")))
}
