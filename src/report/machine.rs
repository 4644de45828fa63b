//! What a run ran on: the machine, its roofs and the model.

use itertools::{Itertools, chain};

use super::document::{Block, Section};
use super::series::{self, Group};
use super::{figures, words};
use crate::record::{Level, Record};
use crate::units::three_digits;

/// The run's label, its processor, its threads and its instructions.
pub fn line(record: &Record, groups: &[Group]) -> String {
    let threads = match groups {
        [only] => Some(only.threads()),
        _ => words::range(groups.iter().map(|it| it.roofs.threads)).map(|it| it + " threads"),
    };
    let parts = [
        record.label.as_deref().map(words::long_name),
        Some(words::long_name(&record.machine.cpu)),
        threads,
        Some(series::widest(groups).instructions()),
    ];
    parts.into_iter().flatten().join(" · ")
}

/// A clause such as `the ridge is 4.17 FLOP/byte (204 GFLOP/s ÷ 48.9 GB/s)`, for the leading series.
pub fn ridge(group: &Group) -> Option<String> {
    let roofline = group.roofline(group.main_pairing()?);
    if group.roofs.preempted {
        return Some("the ridge is inconclusive, since a roof's probes were preempted".into());
    }
    let ridge = figures::ridge(roofline);
    Some(format!("the ridge is {ridge} ({} ÷ {})", roofline.peak, roofline.bandwidth))
}

/// The host, and the roofs on each thread count.
pub fn sections(record: &Record, groups: &[Group]) -> Vec<Section> {
    chain!([host(record)], groups.iter().map(roofs)).collect()
}

/// A section under `heading` for each thread count that has points.
pub fn tables<'a, Blocks: IntoIterator<Item = Block>>(
    heading: &str,
    groups: &[Group<'a>],
    blocks: impl Fn(&Group<'a>) -> Blocks,
) -> Vec<Section> {
    let section =
        |group| Section::new(format!("{heading}, on {}", Group::threads(group)), blocks(group));
    groups.iter().filter(|group| !group.series.is_empty()).map(section).collect()
}

pub fn model(record: &Record) -> Option<Section> {
    let model = record.model.as_ref()?;
    let experts = model.experts.zip(model.experts_per_token).map(|(all, each)| {
        let active = words::parameters(model.active_parameters);
        format!("{each} of {all} experts and {active} parameters for each token")
    });
    let (name, family) = (words::long_name(&model.name), words::name(&model.family));
    let (layers, attention) = (words::count(model.layers, "layer"), words::name(&model.attention));
    let lines = [
        Some(format!(
            "{name} ({family}){}",
            if record.command.places_points() { "" } else { ", with seeded random weights" }
        )),
        Some(format!(
            "{} parameters, {layers} of width {}, {attention}",
            words::parameters(model.parameters),
            model.hidden
        )),
        experts,
    ];
    Some(Section::new("Model", lines.into_iter().flatten().map(Block::Text)))
}

fn host(record: &Record) -> Section {
    let host = &record.machine;
    let (architecture, os) = (words::name(&host.architecture), words::name(&host.os));
    let (cores, cpus) =
        (words::count(host.cores, "core"), words::count(host.logical_cpus, "logical CPU"));
    let mut caches = host.caches.iter().map(|cache| match cache.instances {
        1 => format!("{} of L{}", cache.bytes, cache.level),
        instances => format!("{instances} × {} of L{}", cache.bytes, cache.level),
    });
    let lines = [
        record.label.as_deref().map(|label| format!("Run: {}", words::long_name(label))),
        Some(format!("{} ({architecture}, {os})", words::long_name(&host.cpu))),
        Some(format!("{cores}, {cpus}, {} of memory", host.memory_bytes)),
        (!host.caches.is_empty()).then(|| caches.join(", ")),
    ];
    Section::new("Machine", lines.into_iter().flatten().map(Block::Text))
}

pub fn roofs(group: &Group) -> Section {
    let heading = format!("Roofs on {} ({})", group.threads(), group.instructions());
    Section::new(heading, [Block::Facts(rows(group))])
}

/// The name, the height and a remark for each roof, ridge and ceiling, and how the kernels read.
fn rows(group: &Group) -> Vec<[String; 3]> {
    let roofs = group.roofs;
    let range = |ends: [f64; 2], unit: f64| {
        let [low, high] = ends.map(|end| three_digits(end / unit));
        roofs.is_measured().then(|| format!("{low} to {high} in 80% of probes"))
    };
    let band = roofs.spread.memory_bytes_per_second;
    let remark = range([band.low.0, band.high.0], 1e9).unwrap_or_default();
    let mut rows =
        vec![[group.memory_name(None), roofs.memory_bytes_per_second.to_string(), remark]];
    rows.extend(roofs.flops_per_second.iter().map(|(arithmetic, peak)| {
        let band = roofs.spread.flops_per_second.get(arithmetic);
        let remark = band.and_then(|band| range([band.low.0, band.high.0], peak.unit().0));
        let remark = remark.unwrap_or_default();
        [format!("{arithmetic} peak"), peak.to_string(), remark]
    }));
    rows.extend(roofs.ceilings.iter().map(|ceiling| {
        let height = match ceiling.level {
            Level::BytesPerSecond(bandwidth) => bandwidth.to_string(),
            Level::FlopsPerSecond(rate) => rate.to_string(),
        };
        let over =
            ceiling.working_set_bytes.map(|bytes| format!(", reading {bytes} over and over"));
        [words::name(&ceiling.name), height, format!("ceiling{}", over.unwrap_or_default())]
    }));
    rows.extend(group.pairings.iter().map(|&pairing| {
        let (arithmetic, memory) = (pairing.arithmetic, group.memory_name(pairing.ceiling));
        let ridge = figures::ridge(group.roofline(pairing)).to_string();
        [format!("{arithmetic} ridge"), ridge, format!("{arithmetic} peak ÷ {memory}")]
    }));
    rows.extend(roofs.streaming.map(|streaming| {
        let chosen = if streaming.timed { "the fastest here" } else { "not chosen by timing" };
        ["read pattern".into(), streaming.to_string(), format!("{chosen}; --streams sets it")]
    }));
    rows
}
