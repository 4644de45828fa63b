//! How the runs of an overlay differ.

use itertools::{Itertools, chain};

use super::runs::{Measure, Run, Runs};
use super::shared_points::SharedPoint;
use crate::record::RunSet;
use crate::report::document::Note;
use crate::report::{figures, words};
use crate::statistics::median;
use crate::units::three_digits;

/// Further files are only counted.
const MOST_NAMED: usize = 100;

pub fn headline(runs: &Runs) -> String {
    match &runs.all[..] {
        [first, second] => {
            let ratios = [Measure::Bandwidth, Measure::Peak].into_iter().filter_map(|measure| {
                let ratio = figures::times(second.value(measure)?, first.value(measure)?);
                Some(format!("{ratio} the {}", measure.name()))
            });
            format!("Against {}, {} has {}", first.name, second.name, words::list(ratios))
        }
        all => match &runs.ranked(Measure::Bandwidth)[..] {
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

pub fn sentences(runs: &Runs, shared: &[SharedPoint]) -> Vec<String> {
    let spans = [Measure::Ridge, Measure::FreeBatch].into_iter().filter_map(|it| span(runs, it));
    chain!([headline(runs) + "."], speeds(runs, shared), spans).collect()
}

fn span(runs: &Runs, measure: Measure) -> Option<String> {
    let ranked = runs.ranked(measure);
    let [top, .., bottom] = &ranked[..] else { return None };
    let end = |&(run, value): &(&Run, f64)| {
        let equals = ranked.iter().filter(|(_, other)| *other == value).count();
        let whose = if equals > 1 { words::count(equals, "run") } else { run.name.clone() };
        Some(format!("{} in {whose}", run.figure(measure)?))
    };
    let name = format!("{} ({})", measure.name(), measure.unit());
    Some(match top.1 == bottom.1 {
        true => format!("The {name} is {}.", end(top)?),
        false => format!("The {name} ranges from {} to {}.", end(bottom)?, end(top)?),
    })
}

fn speeds(runs: &Runs, shared: &[SharedPoint]) -> Option<String> {
    let ratios = shared.iter().map(SharedPoint::speed_up);
    let (least, most) = ratios.clone().minmax().into_option()?;
    Some(format!(
        "On the {} that both ran, {} has {} the speed of {} at the median, and from {} to {}.",
        words::count(shared.len(), "point"),
        runs.all.last()?.name,
        words::times(median(ratios)),
        runs.all.first()?.name,
        words::times(least),
        words::times(most),
    ))
}

/// The files that could not be drawn, and what keeps the runs from being like for like.
pub fn notes(set: &RunSet, runs: &Runs) -> Vec<Note> {
    let files = words::some_of(set.skipped.iter().map(|(file, _)| words::long_name(file)));
    let skipped = files.map(|files| Note::warning(format!("{files} could not be drawn."), ""));
    let problems = set.skipped.iter().take(MOST_NAMED).map(|(file, problem)| {
        let problem = words::clip(&words::printable(problem), 160);
        Note::detail(format!("{} {problem}.", words::long_name(file)))
    });
    let doubts = ["partial", "disturbed", "quick"].into_iter().filter_map(|doubt| {
        let count = runs.all.iter().filter(|run| run.doubt() == Some(doubt)).count();
        let (all, verb) = (runs.all.len(), if count == 1 { "was" } else { "were" });
        let brief = format!("{count} of {all} runs {verb} {doubt} (marked {}).", Run::sign(doubt));
        (count > 0).then(|| match doubt {
            "quick" => Note::caveat(brief, "Their figures are rough."),
            _ => Note::warning(brief, "Repeat such runs before quoting them."),
        })
    });
    let threads = words::range(runs.all.iter().map(|run| run.group.roofs.threads));
    let threads = threads.filter(|_| runs.threads_differ());
    let threads = threads.map(|range| Note::caveat(format!("The runs used {range} threads."), ""));
    let setups = (runs.setups.len() > 1).then(|| {
        let brief = format!(
            "The runs have {} setups, which differ in command, shape or format.",
            runs.setups.len()
        );
        Note::caveat(brief, "Free batches are ranked only within the commonest.")
    });
    let drift = "Each run was timed at its own moment, so small differences may be drift.";
    chain!(skipped, problems, doubts, threads, setups, [Note::detail(drift)]).collect()
}
