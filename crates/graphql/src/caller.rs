use model::UserId;

use crate::error::{Code, Result};

/// Who is asking. No field takes a user as an argument: this is the only source of one.
#[derive(Debug)]
pub enum Caller {
    Guest,
    /// The subject of a verified token.
    User(UserId),
    /// A principal that IAM let through, and the user whom it named.
    BackEnd {
        principal: String,
        user: Option<UserId>,
    },
}

impl Caller {
    pub fn user(&self) -> Option<&UserId> {
        match self {
            Self::Guest => None,
            Self::User(user) => Some(user),
            Self::BackEnd { user, .. } => user.as_ref(),
        }
    }

    pub fn signed_in(&self) -> Result<&UserId> {
        self.user().ok_or_else(|| match self {
            Self::BackEnd { .. } => Code::Unauthenticated.because("name a user with ?user_id="),
            _ => Code::Unauthenticated.because("sign in first"),
        })
    }

    /// The principal, and the user whom it is helping.
    pub fn support(&self) -> Result<(&str, &UserId)> {
        match self {
            Self::BackEnd { principal, .. } => Ok((principal, self.signed_in()?)),
            _ => Err(Code::Forbidden.because("this field is for the back-end route only")),
        }
    }
}
