//! The marks of attention. All batches of a configuration share a spot, so spots are named.

use std::collections::BTreeMap;

use itertools::{Itertools, chain};

use crate::format::Format;
use crate::record::{Phase, Record};
use crate::report::attention::Case;
use crate::report::chart::{self, Annotation, Trace};
use crate::report::figures::Work;
use crate::report::roofline_chart::{Plotted, position, styled};
use crate::report::series::{Group, Role};

/// More names than this would bury the marks. The legend still tells the rest apart.
const MOST_NAMES: usize = 8;

/// One series for each kernel and format. Its marks are different layers, so no path joins them.
pub fn series(group: &Group) -> Vec<chart::Series> {
    let kinds = group.series.iter().into_group_map_by(|it| (it.role, it.kernel(), it.format));
    let kinds = kinds.into_iter().sorted_by_key(|((role, kernel, format), _)| {
        (*role, kernel.clone(), *format != Format::F16, *format)
    });
    let described = kinds.map(|(_, all)| {
        let cases = all.iter().flat_map(|series| series.points()).filter_map(Case::of);
        let mark = |case: Case| {
            let work = Work::of(case.point, group.roofs);
            let mut mark = Plotted::new(work, Some(case.point.batch)).mark(&case.full_name());
            let track = format!(
                "{}: {}, context {}",
                case.phase(),
                case.configuration(),
                case.step.span.context
            );
            mark.stop.iter_mut().for_each(|stop| stop.track = Some(track.clone()));
            mark
        };
        chart::Series { trace: Trace::Scatter, ..styled(all[0], cases.map(mark).collect()) }
    });
    described.collect()
}

/// Names each configuration at its largest size, the usual kernel and format first.
pub fn annotations(group: &Group) -> Vec<Annotation> {
    let tops = group.series.iter().filter_map(|it| Some((it.role, Case::of(it.top())?)));
    // Paged attention lies on flash, and its ring says which it is.
    let has_flash = group.series.iter().any(|series| series.role == Role::Flash);
    let tops = tops.filter(|&(role, _)| !(has_flash && role == Role::Paged)).map(|(_, case)| case);
    let tops = tops.collect_vec();
    let mut ranks = BTreeMap::<_, Vec<_>>::new();
    for phase in tops.chunk_by(|a, b| a.step.phase == b.step.phase) {
        let Some(&usual) = phase.iter().max_by_key(|case| case.prominence()) else { continue };
        for &case in phase {
            let oddities = oddities(case, usual);
            ranks.entry(oddities.len()).or_default().push(annotation(case, oddities));
        }
    }
    // A rank is named whole or not at all, or a reader would wonder at the gaps.
    let mut named = Vec::new();
    for rank in ranks.into_values() {
        if !named.is_empty() && named.len() + rank.len() > MOST_NAMES {
            break;
        }
        named.extend(rank.into_iter().take(MOST_NAMES));
    }
    named
}

/// How `case` differs from the usual one of its phase. In decode, every layout is usual.
fn oddities(case @ Case { point, step }: Case, usual: Case) -> Vec<String> {
    let is_odd_layout = step.phase == Phase::Prefill && step.layer != usual.step.layer;
    let oddities = [
        is_odd_layout.then(|| step.layer.to_string()),
        (point.format != usual.point.format).then(|| point.format.to_string()),
        (point.kernel != usual.point.kernel).then(|| case.kernel()),
    ];
    oddities.into_iter().flatten().collect()
}

/// Its name, and the bytes that put it where it is.
fn annotation(case @ Case { point, step }: Case, oddities: Vec<String>) -> Annotation {
    let (name, figures) = match step.phase {
        Phase::Decode => {
            let tokens = case.speculation().map(|tokens| format!("{tokens} tokens"));
            let name = chain!([step.layer.to_string()], tokens, oddities).join(", ");
            (name, format!("{} a token", step.layer.bytes_per_token(point.format)))
        }
        Phase::Prefill => {
            let name = chain!([case.phase()], oddities, [case.kernel()]).unique().join(", ");
            let logical = if case.has_logical_bytes() { " (logical)" } else { "" };
            (name, format!("{}, {}{logical}", step.layer, point.cost.bytes))
        }
    };
    let above = step.phase == Phase::Decode;
    Annotation { at: position(point), text: name, figures: Some(figures), above }
}

/// How to read the marks.
pub fn note(record: &Record) -> Option<String> {
    let cases = || record.points.iter().filter_map(Case::of);
    let notes = [
        (cases().any(|case| case.step.phase == Phase::Decode), "A layout alone means decode."),
        (!cases().map(|case| case.point.batch).all_equal(), "All batches share one intensity."),
        (
            !cases().map(|case| case.step.span.context).all_equal(),
            "Names are at the longest context.",
        ),
        (cases().any(Case::has_logical_bytes), "Naive's bytes are logical."),
    ];
    let mut notes = notes.into_iter().filter_map(|(applies, note)| applies.then_some(note));
    Some(notes.join(" ")).filter(|text| !text.is_empty())
}
