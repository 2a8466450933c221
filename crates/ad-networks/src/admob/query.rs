//! A callback's query: `ad_network=…&ad_unit=…&…&user_id=…&signature=…&key_id=…`.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use jiff::Timestamp;
use percent_encoding::percent_decode_str;

const MAX_BYTES: usize = 16 << 10;

pub struct SignedQuery<'a> {
    /// Still percent-encoded.
    content: &'a str,
    signature: Vec<u8>,
    pub key_id: u64,
}

pub struct Fields {
    pub ad_unit: String,
    pub time: Timestamp,
    pub transaction_id: String,
    pub user: Option<String>,
}

impl<'a> SignedQuery<'a> {
    pub fn parse(raw: &'a str) -> Option<Self> {
        let (content, rest) = raw.rsplit_once("&signature=").filter(|_| raw.len() <= MAX_BYTES)?;
        let (signature, key_id) = rest.split_once("&key_id=")?;
        let signature =
            BASE64_URL_SAFE_NO_PAD.decode(decode(signature)?.trim_end_matches('=')).ok()?;
        Some(Self { content, signature, key_id: key_id.parse().ok()? })
    }

    /// The fields, if the signature is good. Google signs the decoded text, and real callbacks
    /// differ on whether `+` stands for a space.
    pub fn fields(&self, verify: impl Fn(&[u8], &[u8]) -> bool) -> Option<Fields> {
        let with_spaces = self.content.contains('+').then(|| self.content.replace('+', "%20"));
        [Some(self.content), with_spaces.as_deref()].into_iter().flatten().find_map(|content| {
            let signed = decode(content).filter(|text| verify(text.as_bytes(), &self.signature))?;
            Fields::read(content, &signed)
        })
    }
}

impl Fields {
    fn read(content: &str, signed: &str) -> Option<Self> {
        let field = |name: &str| {
            decode(content.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))?)
        };
        let (ad_unit, milliseconds) = (field("ad_unit")?, field("timestamp")?);
        let (transaction_id, user) = (field("transaction_id")?, field("user_id"));

        // The signature does not say which `&` were encoded, and the app's user writes some of the
        // text, so one signed text could be sent again cut into other fields. Only one cut passes.
        let user_pair = user.as_ref().map(|user| format!("&user_id={user}")).unwrap_or_default();
        let ending =
            format!("&timestamp={milliseconds}&transaction_id={transaction_id}{user_pair}");
        let is_the_only_cut = signed.split_once("ad_unit=")?.1.split('&').next() == Some(&ad_unit)
            && signed.ends_with(&ending)
            && signed.matches("&transaction_id=").count() == 1
            && !transaction_id.contains('&');

        let time = Timestamp::from_millisecond(milliseconds.parse().ok()?).ok()?;
        is_the_only_cut.then_some(Self { ad_unit, time, transaction_id, user })
    }
}

fn decode(text: &str) -> Option<String> {
    Some(percent_decode_str(text).decode_utf8().ok()?.into_owned())
}
