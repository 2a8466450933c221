//! Charts of plain boxes, each with its figure beside it.

use maud::{Markup, html};

pub struct Datum {
    pub label: String,
    pub value: f64,
    pub text: String,
    pub stands_out: bool,
}

impl Datum {
    pub fn count(label: impl ToString, count: u64) -> Self {
        Self {
            label: label.to_string(),
            value: count as f64,
            text: grouped(count),
            stands_out: true,
        }
    }

    fn share_of(&self, full: f64) -> String {
        format!("--share: {:.3}", self.value / full.max(1.0))
    }
}

/// The scale runs from zero to `full`, or to the largest value.
pub fn columns(data: &[Datum], full: Option<f64>) -> Markup {
    let full = full.unwrap_or_else(|| largest(data));
    html! { ol.columns { @for datum in data {
        li { b { (datum.text) } i.faint[!datum.stands_out] style=(datum.share_of(full)) {} span { (datum.label) } }
    } } }
}

pub fn bars(data: impl Iterator<Item = Datum>) -> Markup {
    let data: Vec<_> = data.collect();
    html! {
        @if data.is_empty() { p.note { "None." } }
        ol.bars { @for datum in &data {
            li { span { (datum.label) } i style=(datum.share_of(largest(&data))) {} b { (datum.text) } }
        } }
    }
}

fn largest(data: &[Datum]) -> f64 {
    data.iter().map(|datum| datum.value).fold(0.0, f64::max)
}

/// `1,234,567`.
pub fn grouped(number: u64) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", grouped(thousands), number % 1000),
    }
}
