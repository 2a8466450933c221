//! However a signed text is cut into fields, it names the same view or none.
#![no_main]

#[allow(dead_code)]
#[path = "../../crates/ad-networks/src/admob/query.rs"]
mod query;

use query::SignedQuery;

fn view(raw: &str) -> Option<impl PartialEq + std::fmt::Debug + use<>> {
    let fields = SignedQuery::parse(raw)?.fields(|_text, _signature| true)?;
    Some((fields.ad_unit, fields.time, fields.transaction_id, fields.user))
}

libfuzzer_sys::fuzz_target!(|raw: &str| {
    // With every signature good, `+` would have two readings where a real one allows only one.
    let raw = raw.replace('+', "");
    let Some(first) = view(&raw) else { return };
    let joined = raw.match_indices('&').map(|(at, _)| [&raw[..at], "%26", &raw[at + 1..]].concat());
    let parted = raw.match_indices("%26").map(|(at, _)| [&raw[..at], "&", &raw[at + 3..]].concat());
    for other in joined.chain(parted).filter_map(|recut| view(&recut)) {
        assert_eq!(first, other);
    }
});
