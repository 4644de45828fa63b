//! How the runs of an overlay differ.

use std::collections::HashMap;

use itertools::{Itertools, chain};
use strum::VariantArray;

use super::entrant::{Entrant, Field, Measure};
use crate::record::{Point, RunSet};
use crate::report::attention::Case;
use crate::report::document::Passage;
use crate::report::steps::Step;
use crate::report::words;
use crate::statistics::median;
use crate::units::three_digits;

/// Further files are only counted.
const MOST_NAMED: usize = 10;

pub fn headline(field: &Field) -> String {
    match &field.entrants[..] {
        [first, second] => {
            let ratios = [Measure::Bandwidth, Measure::Peak].into_iter().filter_map(|measure| {
                let ratio = second.value(measure)? / first.value(measure)?;
                Some(format!("{ratio:.2}× the {}", measure.name()))
            });
            format!("Against {}, {} has {}", first.name, second.name, words::list(ratios))
        }
        all => match &field.ranked(Measure::Bandwidth)[..] {
            [(_, most), .., (_, least)] => format!(
                "Over {} runs, DRAM bandwidth ranges from {} to {} GB/s",
                all.len(),
                three_digits(*least),
                three_digits(*most)
            ),
            _ => format!("Only {} could be drawn", words::count(all.len(), "run")),
        },
    }
}

pub fn caveats(field: &Field) -> Vec<String> {
    let threads = field.entrants.iter().map(|entrant| entrant.group.roofs.threads);
    let threads = threads.minmax().into_option().filter(|(least, most)| least < most);
    let doubts = ["partial", "disturbed", "quick"].map(|doubt| {
        let runs = field.entrants.iter().filter(|entrant| entrant.doubt() == Some(doubt)).count();
        (runs > 0).then(|| {
            format!(
                "{runs} of {} runs {} {doubt}.",
                field.entrants.len(),
                if runs == 1 { "was" } else { "were" }
            )
        })
    });
    let unlike = [
        threads.map(|(least, most)| format!("The runs used from {least} to {most} threads.")),
        (field.setups.len() > 1).then(|| {
            format!(
                "The runs come from {} setups, which differ in shape, format or command.",
                field.setups.len()
            )
        }),
    ];
    chain!(unlike, doubts).flatten().collect()
}

pub fn passages(set: &RunSet, field: &Field) -> Vec<Passage> {
    let named = set.skipped.iter().take(MOST_NAMED).map(|(file, problem)| {
        let problem = words::clip(&words::printable(problem), 160);
        format!("{} was left out: it {problem}.", words::long_name(file))
    });
    let unnamed = set.skipped.len().checked_sub(MOST_NAMED).filter(|&rest| rest > 0);
    let unnamed = unnamed.map(|rest| format!("So were {rest} more."));
    let mut spans = Measure::VARIANTS.iter().filter_map(|&measure| span(field, measure));
    let answer = spans.next().map(|span| {
        format!(
            "{span} Decode at batch 1 is memory-bound, so its speed should follow this ranking."
        )
    });
    let like_for_like = Some(caveats(field).join(" ")).filter(|text| !text.is_empty());
    let unpaired =
        "Each run was timed at its own moment, so small differences may be the machine's drift.";
    let details = chain!(same_points(field), spans, like_for_like, [unpaired.into()]);
    chain!(
        chain!(named, unnamed).map(Passage::Warning),
        answer.map(Passage::Answer),
        details.map(Passage::Detail)
    )
    .collect()
}

fn span(field: &Field, measure: Measure) -> Option<String> {
    let ranked = field.ranked(measure);
    let (top, bottom) = (ranked.first()?, ranked.last()?);
    let end = |&(entrant, value): &(&Entrant, f64)| {
        let equals = ranked.iter().filter(|(_, other)| *other == value).count();
        let whose = if equals > 1 { words::count(equals, "run") } else { entrant.name.clone() };
        Some(format!("{} {} ({whose})", entrant.figure(measure)?, measure.unit()))
    };
    if top.1 == bottom.1 {
        return Some(format!("The {} is {}.", measure.name(), end(top)?));
    }
    let middle = (ranked.len() > 2 && measure != Measure::FreeBatch).then(|| {
        format!(
            ", with a median of {}",
            three_digits(median(ranked.iter().map(|&(_, value)| value)))
        )
    });
    Some(format!(
        "The {} ranges from {} to {}{}.",
        measure.name(),
        end(bottom)?,
        end(top)?,
        middle.unwrap_or_default()
    ))
}

/// Of two runs, how the points that both have compare.
fn same_points(field: &Field) -> Option<String> {
    let [first, second] = &field.entrants[..] else { return None };
    let timed = |entrant: &Entrant| -> HashMap<_, _> {
        let model = entrant.record.model.as_ref().map(|model| model.name.clone());
        let points = entrant.group.series.iter().flat_map(|series| series.points());
        let identity = |point: &Point| {
            let case = Case::of(point).map(Case::full_name).or(Step::of(point).map(Step::name));
            let work =
                format!("{} {} {:?} {}", point.kernel, point.format, point.shape, point.cache);
            (model.clone(), case, work, point.batch, point.cost.flops.0)
        };
        points.map(|point| (identity(point), point.seconds)).collect()
    };
    let (before, after) = (timed(first), timed(second));
    let ratios =
        before.iter().filter_map(|(key, &time)| Some(time / *after.get(key)?)).collect_vec();
    let (least, most) = ratios.iter().minmax().into_option()?;
    Some(format!(
        "On the {} that both ran, {} has {:.2}× the speed of {} at the median, and from {least:.2}× to {most:.2}×.",
        words::count(ratios.len(), "point"),
        second.name,
        median(ratios.iter().copied()),
        first.name,
    ))
}
