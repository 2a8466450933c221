//! A settlement as one HTML page that needs no network and runs no script. Markup is built with
//! `maud`, which escapes every value, so a user's id stays text.

mod charts;

use maud::{DOCTYPE, Markup, PreEscaped, html};
use rewards::settlement::{DELAY_BUCKETS_S, DaySummary, Summary, Tally};

use crate::charts::{Datum, bars, columns, grouped};

pub fn render(summary: &Summary) -> String {
    let (day, title) = (summary.own_day(), format!("Settlement of {}", summary.date));
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { (title) }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                h1 { (title) @if summary.dry_run { " (dry run)" } }
                p.ending.held[!day.is_settled()] { (day.ending) }
                (figures(&day.tally))
                main {
                    section { h2 { "Match rate" } (match_rates(summary)) }
                    section { h2 { "Coins issued" } (coins_issued(summary)) }
                    section { h2 { "Why rewards were not paid" } (reasons(&day.tally)) }
                    section { h2 { "Time from view to claim" } (delays(&day.tally)) }
                    section { h2 { "Users with the most unmatched claims" } (suspects(&day.tally)) }
                    section { h2 { "Evidence" } (evidence(day)) }
                    @if summary.days.len() > 1 {
                        section.wide { h2 { "Other days in this run" } (other_days(summary)) }
                    }
                }
                footer { "Run " (summary.run_id) ", as of " (format!("{:.0}", summary.written_at)) }
            }
        }
    };
    page.into_string()
}

fn figures(tally: &Tally) -> Markup {
    let figures = [
        ("coins issued", tally.coins.0),
        ("confirmed", tally.confirmed),
        ("skipped", tally.skipped),
        ("pending", tally.pending),
    ];
    html! { dl { @for (name, figure) in figures { div { dt { (name) } dd { (grouped(figure)) } } } } }
}

/// A column for each recent day, and last for the run's own.
fn by_day(summary: &Summary, measure: impl Fn(&Tally) -> (f64, String)) -> Vec<Datum> {
    let recent = summary.recent.iter().map(|record| (record.day, &record.tally));
    let days = recent.chain([(summary.date, &summary.own_day().tally)]);
    days.map(|(day, tally)| {
        let (value, text) = measure(tally);
        Datum {
            label: day.strftime("%m-%d").to_string(),
            value,
            text,
            stands_out: day == summary.date,
        }
    })
    .collect()
}

fn match_rates(summary: &Summary) -> Markup {
    let rate = |tally: &Tally| {
        tally.rate.percent().map_or((0.0, "–".to_owned()), |it| (it, format!("{it:.0}%")))
    };
    let platforms = summary.own_day().tally.platforms.iter();
    html! {
        (columns(&by_day(summary, rate), Some(100.0)))
        p.note { @for (platform, rate) in platforms {
            span { (platform.as_str()) ": " (grouped(rate.matched)) " of " (grouped(rate.rewards)) }
        } }
    }
}

fn coins_issued(summary: &Summary) -> Markup {
    columns(&by_day(summary, |tally| (tally.coins.0 as f64, grouped(tally.coins.0))), None)
}

fn reasons(tally: &Tally) -> Markup {
    bars(tally.reasons.iter().map(|(reason, count)| Datum::count(reason.in_words(), *count)))
}

fn suspects(tally: &Tally) -> Markup {
    bars(tally.suspects.iter().map(|(user, count)| Datum::count(user, *count)))
}

fn delays(tally: &Tally) -> Markup {
    let label = |bucket: usize| match DELAY_BUCKETS_S.get(bucket) {
        Some(..0) => "claim first".to_owned(),
        Some(seconds @ ..60) => format!("≤{seconds} s"),
        Some(seconds) => format!("≤{} min", seconds / 60),
        None => "longer".to_owned(),
    };
    let buckets =
        tally.delays.iter().enumerate().map(|(bucket, count)| Datum::count(label(bucket), *count));
    columns(&buckets.collect::<Vec<_>>(), None)
}

fn evidence(day: &DaySummary) -> Markup {
    html! { table {
        tr { th { "Report" } th.number { "Rows" } th { "Left out" } }
        @for file in &day.files { tr {
            td { (file.name) }
            td.number { (grouped(file.rows)) }
            td { @for (reason, rows) in &file.ignored { div { (grouped(*rows)) " " (reason) } } }
        } }
    } }
}

fn other_days(summary: &Summary) -> Markup {
    html! { table {
        tr { th { "Day" } th.number { "Coins in this run" } th.number { "Pending" } th { "Outcome" } }
        @for day in summary.days.iter().filter(|day| day.day != summary.date) { tr {
            td { (day.day) }
            td.number { (grouped(day.tally.new_coins.0)) }
            td.number { (grouped(day.tally.pending)) }
            td { (day.ending) }
        } }
    } }
}
