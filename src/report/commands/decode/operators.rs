//! Where the time of a step goes.

use itertools::{Itertools, chain};

use crate::model::Role;
use crate::record::{OperatorTime, Phase};
use crate::report::chart::{Annotation, Bar, Bars, Body, Chart, Hue, Marker, Series, evenly};
use crate::report::document::Need::{Essential, Extra, Useful};
use crate::report::document::{Block, Section, Table};
use crate::report::roofline_chart::{self, Plotted, View};
use crate::report::series::{self, Group};
use crate::report::steps::{self, Step};
use crate::report::{figures, machine, words};
use crate::units::three_digits;

/// Of the first storage: the lightest decode step, the heaviest, and the longest prefill.
fn telling<'a>(group: &Group<'a>) -> Vec<Step<'a>> {
    let mut steps = group.steps().flatten().collect_vec();
    let storage = steps.first().map(|step| step.storage());
    steps.retain(|step| Some(step.storage()) == storage);
    let decodes = || steps.iter().copied().filter(|step| step.is_plain_decode());
    let size = |step: &Step| (step.model.context, step.point.batch, step.model.new_tokens);
    let prefills = steps.iter().copied().filter(|step| step.model.phase == Phase::Prefill);
    let ends = [decodes().min_by_key(size), decodes().max_by_key(size), prefills.max_by_key(size)];
    ends.into_iter().flatten().unique_by(|step| step.name()).collect()
}

pub fn sections(groups: &[Group]) -> Vec<Section> {
    machine::tables("The operators of every step", groups, |group| [table(group)])
}

fn table(group: &Group) -> Block {
    let runs = group.steps().flatten().map(|step| {
        let caption = format!("{}: {}", step.name(), step.marked(step.point.seconds));
        (caption, step.model.operators.iter().map(|operator| (step, operator)).collect())
    });
    let work = |operator| steps::work(operator, group.roofs);
    Table::captioned::<(Step, &OperatorTime)>(runs)
        .words("operator", Essential, |(_, it)| it.name.to_string())
        .figures("time", Essential, |(_, it)| it.seconds.to_string())
        .figures("of\nstep", Useful, |(step, it)| {
            format!("{:.0}%", 100.0 * figures::ratio(it.seconds, step.point.seconds))
        })
        .figures("bytes", Essential, |(_, it)| {
            (it.cost.bytes.0 > 0).then(|| it.cost.bytes.to_string())
        })
        .figures("FLOPs", Essential, |(_, it)| work(it).map(|_| words::prefixed(it.cost.flops.0)))
        .figures("of\nroof", Useful, |(_, it)| Some(work(it)?.share().to_string()))
        .figures("bound", Essential, |(_, it)| Some(work(it)?.bound().to_string()))
        .figures("overhead", Useful, |(_, it)| steps::overhead(it).to_string())
        .figures("FLOP\n/byte", Extra, |(_, it)| Some(three_digits(work(it)?.cost.intensity().0)))
        .block()
}

pub fn charts(groups: &[Group]) -> Vec<Chart> {
    let group = series::widest(groups);
    let telling = telling(group);
    let heaviest = telling.iter().rfind(|step| step.is_plain_decode()).or(telling.first());
    let on_threads = series::on_threads(groups, group);
    let charts = chain!(
        heaviest.map(|&step| on_roofline(group, step)),
        telling.first().map(|&step| times(group, step)),
        (group.steps().flatten().count() > 1).then(|| shares(group)),
    );
    let named = |chart: Chart| {
        let heading = chart.heading + &on_threads;
        Chart { title: heading.clone(), heading, ..chart }
    };
    charts.map(named).collect()
}

/// Each operator's path as the batch grows, in the series of `member`.
fn on_roofline(group: &Group, member: Step) -> Chart {
    let steps = group.steps().flatten().filter(|it| it.series_name() == member.series_name());
    let placed = steps.flat_map(|step| {
        step.model.operators.iter().filter_map(move |operator @ &OperatorTime { name, .. }| {
            let batch = step.is_plain_decode().then_some(step.point.batch);
            let plotted = Plotted::new(steps::work(operator, group.roofs)?, batch);
            Some((name, plotted.mark(&format!("{name} ({})", step.name()))))
        })
    });
    let by_role =
        placed.into_group_map().into_iter().sorted_by_key(|(role, _)| (role.attends(), *role));
    let series = by_role.enumerate().map(|(index, (role, marks))| {
        let marker = if role.attends() { Marker::Ring } else { Marker::Dot };
        Series { marker, ..Series::new(role.to_string(), Hue::nth(index), marks) }
    });
    let series = series.collect_vec();
    let attention =
        series.iter().find(|series| series.marker == Marker::Ring).map(|series| Annotation {
            at: series.marks[0].at,
            text: series.kind.clone(),
            figures: None,
            above: false,
        });
    let heading = format!("Operators on the roofline: {}", member.series_name());
    let chart = roofline_chart::measured(&heading, std::slice::from_ref(group), |group| View {
        series: series.clone(),
        annotations: attention.iter().cloned().collect(),
        ..View::of(group)
    });
    let note = series
        .iter()
        .any(|series| series.marks.len() > 1 && member.is_plain_decode())
        .then(|| "Matmuls move right as sequences are added. Attention stays where it is.".into());
    Chart { name: "operator-roofline", heading, note, ..chart }
}

fn times(group: &Group, step: Step) -> Chart {
    let slowest_first =
        step.model.operators.iter().sorted_by(|a, b| b.seconds.0.total_cmp(&a.seconds.0));
    let bars = slowest_first.map(|operator| {
        let overhead = steps::overhead(operator).0.max(0.0);
        let share = steps::work(operator, group.roofs)
            .map(|work| format!(", {} of its {} roof", work.share(), work.bound()));
        Bar {
            name: operator.name.to_string(),
            lengths: vec![(operator.seconds.0 - overhead) * 1e3, overhead * 1e3],
            label: step.marked(operator.seconds) + &share.unwrap_or_default(),
        }
    });
    let parts = vec![("explained by its roof".into(), Hue::Blue), ("overhead".into(), Hue::Orange)];
    let bars = Bars::new("time (ms)", parts, bars.collect());
    let heading = format!("Time per operator: {}", step.name());
    Chart { in_terminal: false, ..Chart::new("operator-times", &heading, Body::Bars(bars)) }
}

const FAMILIES: [(&str, Hue); 6] = [
    ("projections", Hue::Sky),
    ("MLP", Hue::Blue),
    ("experts", Hue::Green),
    ("head", Hue::Purple),
    ("attention", Hue::Vermilion),
    ("element-wise", Hue::Grey),
];

fn family(role: Role) -> &'static str {
    let index = match role {
        Role::MlpUp | Role::MlpDown => 1,
        Role::Router | Role::Experts | Role::SharedExperts => 2,
        Role::Head => 3,
        _ if role.multiplies() => 0,
        _ if role.attends() => 4,
        _ => 5,
    };
    FAMILIES[index].0
}

fn shares(group: &Group) -> Chart {
    let roles = group.steps().flatten().flat_map(|step| &step.model.operators).map(|it| it.name);
    let present = roles.map(family).unique().collect_vec();
    let families = FAMILIES.into_iter().filter(|(name, _)| present.contains(name)).collect_vec();
    // Of too many steps, the two ends of each series say the most.
    let each = if group.steps().flatten().count() > Bars::MOST { 2 } else { Bars::MOST };
    let steps = group.steps().flat_map(|steps| evenly(&steps, each).copied().collect_vec());
    let bars = steps.map(|step| {
        let share = |&(name, _): &(&str, Hue)| 100.0 * step.share(|it| family(it.name) == name);
        let lengths = families.iter().map(share).collect();
        Bar { name: step.name(), lengths, label: step.marked(step.point.seconds) }
    });
    let parts = families.iter().map(|&(name, hue)| (name.into(), hue)).collect();
    let bars = Bars::new("share of the step (%)", parts, bars.collect());
    Chart {
        in_terminal: false,
        ..Chart::new("time-shares", "Where each step's time goes", Body::Bars(bars))
    }
}
