//! Where the ridge is, and what that means for decode.

use itertools::chain;

use crate::format::{Arithmetic, Format};
use crate::report::document::Note;
use crate::report::figures::{self, Work};
use crate::report::series::{self, Group};
use crate::report::{machine, words};

pub fn headline(groups: &[Group]) -> String {
    let group = series::widest(groups);
    match group.main_pairing().filter(|_| !group.roofs.preempted) {
        None => "the ridge is inconclusive".into(),
        Some(pairing) => format!(
            "memory is the limit below {} in {}{}",
            figures::ridge(group.roofline(pairing)),
            pairing.arithmetic,
            series::on_threads(groups, group),
        ),
    }
}

pub fn sentences(groups: &[Group]) -> Vec<String> {
    let group = series::widest(groups);
    let Some((pairing, ridge)) = group.main_pairing().zip(machine::ridge(group)) else {
        return vec!["No compute roof was measured.".into()];
    };
    let ridge = format!("In {}{} {ridge}.", pairing.arithmetic, series::on_threads(groups, group));
    let per_sequence = 2.0 / Format::F32.row_bytes(1).0 as f64;
    let batch = figures::ridge(group.roofline(pairing)).0 / per_sequence;
    let decode = (pairing.arithmetic == Arithmetic::F32 && !group.roofs.preempted).then(|| {
        format!(
            "Decode over f32 weights does {per_sequence} FLOP/byte for each sequence, so these roofs \
             predict that it is memory-bound below a batch of about {}.",
            words::two_digits(batch)
        )
    });
    chain!([ridge], decode).collect()
}

pub fn landmark(groups: &[Group]) -> Option<Note> {
    let group = series::widest(groups);
    let series = group.series.first()?;
    Some(Note::detail(format!(
        "As a landmark, {} does {} and reaches {}. It also writes, and the roof is for reads alone.",
        series.kernel(),
        series.first().cost.intensity(),
        Work::of(series.first(), group.roofs).standing(),
    )))
}
