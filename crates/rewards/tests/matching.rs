//! The engine against a naive model of the matching rule.

mod naive;

use std::collections::BTreeSet;

use proptest::{collection, prelude::*, test_runner::RngSeed};
use rewards::matching::{Matcher, Miss, View, Window};

/// Times on a five-minute grid, a second either way, so that windows' edges are often hit.
fn time() -> impl Strategy<Value = i64> {
    (0..40_i64, -1..=1_i64).prop_map(|(step, nudge)| 1_800_000_000 + step * 300 + nudge)
}

/// Settles each batch on its own, as runs on different nights would. Gives each reward's view.
fn settle<'a>(
    batches: impl Iterator<Item = &'a [Vec<i64>]>,
    views: &BTreeSet<i64>,
) -> Vec<(Vec<i64>, View)> {
    let (mut matcher, mut paid) = (Matcher::new(Window::default()), Vec::<(Vec<i64>, View)>::new());
    for batch in batches {
        matcher.reset(views.iter().rev().chain(views).map(|view| View::At(*view)));
        paid.iter().for_each(|(attempts, view)| matcher.enter_paid(attempts.clone(), *view));
        for attempts in batch {
            let _ = matcher.claim(attempts.clone());
        }
        let was_paid = paid.len();
        assert!((0..was_paid).all(|reward| matcher.view_of(reward).is_some()), "paid stays paid");
        let all = paid.into_iter().map(|(attempts, _)| attempts).chain(batch.iter().cloned());
        paid = all
            .enumerate()
            .filter_map(|(number, it)| Some((it, matcher.view_of(number)?)))
            .collect();
    }
    paid
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(2026),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn in_order_of_time_each_takes_the_earliest_unspent_view(
        mut claims in collection::vec(time(), 0..12),
        views in collection::btree_set(time(), 0..10),
    ) {
        claims.sort();
        let (mut unspent, mut expected) = (views.clone(), Vec::new());
        for &claim in &claims {
            if let Some(view) = unspent.iter().copied().find(|view| naive::admits(claim, *view)) {
                unspent.remove(&view);
                expected.push((vec![claim], View::At(view)));
            }
        }
        let rewards: Vec<_> = claims.iter().map(|claim| vec![*claim]).collect();
        prop_assert_eq!(settle([&*rewards].into_iter(), &views), expected);
    }

    #[test]
    fn the_order_of_arrival_does_not_change_how_many_are_paid(
        rewards in collection::vec(collection::vec(time(), 1..4), 0..8),
        views in collection::btree_set(time(), 0..7),
        seed: u64,
        batch_size in 1..9_usize,
    ) {
        let mut arriving = rewards.clone();
        fastrand::Rng::with_seed(seed).shuffle(&mut arriving);
        let paid = settle(arriving.chunks(batch_size), &views);
        prop_assert_eq!(paid.len(), naive::most_payable(&rewards, &views));
        prop_assert_eq!(paid.iter().map(|(_, view)| view).collect::<BTreeSet<_>>().len(), paid.len());
        for (attempts, view) in paid {
            prop_assert!(attempts.iter().any(|at| naive::admits(*at, *view.span().start())));
        }
    }
}

#[test]
fn a_total_serves_any_window_that_touches_its_utc_day() {
    let (day, midnight) = (20_000, 20_000 * 86_400);
    let mut matcher = Matcher::new(Window::default());
    matcher.reset([View::Counted(day, 0), View::Counted(day, 1)]);
    assert_eq!(matcher.claim([midnight - 301]), Err(Miss::OutsideWindow));
    assert_eq!(matcher.claim([midnight - 300]), Ok(()));
    assert_eq!(matcher.claim([midnight + 86_399 + 3601]), Err(Miss::OutsideWindow));
    assert_eq!(matcher.claim([midnight + 86_399 + 3600]), Ok(()));
    assert_eq!(matcher.claim([midnight + 40_000]), Err(Miss::ViewsSpent));
}
