//! What the reports of predicted and of imported points share.

use itertools::{Itertools, chain};

use super::document::{Note, Sheet};
use super::words;
use crate::format::Arithmetic;
use crate::record::{Origin, PlacedPoint, Record, Roofs};

/// The kinds of arithmetic whose missing peaks leave the point's bound open.
pub fn absent_peaks(point: &PlacedPoint) -> impl Iterator<Item = Arithmetic> {
    let operators = point.step.iter().flat_map(|step| &step.operators);
    let open = operators.filter(|operator| operator.bound.is_none()).map(|it| it.arithmetic);
    let own = point.arithmetic.filter(|_| point.step.is_none());
    open.chain(own).filter(|_| point.bound.is_none())
}

/// Where `roofs` came from.
pub fn origin(roofs: &Roofs) -> &'static str {
    match roofs.profile.as_ref().map(|profile| profile.origin) {
        Some(Origin::Measured) | None => "measured",
        Some(Origin::Saved) => "saved run",
        Some(Origin::BuiltIn) => "data sheet",
        Some(Origin::User) => "your file",
    }
}

/// The run's label and its devices. A lone device comes with its roofs.
pub fn machine_line(record: &Record) -> String {
    let names = record.roofs.iter().map(|roofs| words::long_name(&roofs.device));
    let lone = record.roofs.iter().exactly_one().ok().map(|roofs| {
        let threads = roofs.is_measured().then(|| words::count(roofs.threads, "thread"));
        chain!(threads, [format!("{} ({})", roofs.memory_bytes_per_second, origin(roofs))])
    });
    let label = record.label.as_deref().map(words::long_name);
    chain!(label, words::some_of(names), lone.into_iter().flatten()).join(" · ")
}

/// Warns of roofs whose probes differ so much that they are a poor standard for any other moment.
pub fn unsteady_roofs(all: &[Roofs]) -> Option<Note> {
    const UNSTEADY: f64 = 1.5;
    let moved = |roofs: &&Roofs| {
        let memory = roofs.spread.memory_bytes_per_second;
        let peaks = roofs.spread.flops_per_second.values().map(|band| band.high / band.low);
        chain!([memory.high / memory.low], peaks).any(|ratio| ratio > UNSTEADY)
    };
    let devices = words::some_of(all.iter().filter(moved).map(|it| words::name(&it.device)))?;
    Some(Note::warning(
        format!("The roofs of {devices} moved by over {UNSTEADY}× while they were probed."),
        "Measure them again on an idle machine.",
    ))
}

/// The columns that all such points have. A command joins its own to them.
pub fn sheet(record: &Record) -> Sheet {
    Sheet::of("points", record.placed.iter().map(|point| (point, &record.roofs[point.roofs])))
        .optional("label", |_| record.label.as_deref())
        .optional("model", |_| record.model.as_ref().map(|model| &model.name))
        .column("device", |(_, roofs)| &roofs.device)
        .optional("threads", |(_, roofs)| roofs.is_measured().then_some(roofs.threads))
        .column("source", |(point, _)| point.source)
        .column("kernel", |(point, _)| &point.kernel)
        .optional("format", |(point, _)| point.format.as_ref())
        .optional("kv_format", |(point, _)| Some(&point.step.as_ref()?.kv_format))
        .optional("arithmetic", |(point, _)| point.arithmetic)
        .optional("phase", |(point, _)| Some(point.step.as_ref()?.phase))
        .optional("batch", |(point, _)| point.batch)
        .optional("context", |(point, _)| Some(point.step.as_ref()?.context))
        .optional("new_tokens", |(point, _)| Some(point.step.as_ref()?.new_tokens))
        .column("flops", |(point, _)| point.cost.flops.0)
        .column("bytes", |(point, _)| point.cost.bytes.0)
        .column("intensity", |(point, _)| point.cost.intensity().0)
        .optional("bound", |(point, _)| point.bound)
        .optional("seconds", |(point, _)| Some(point.seconds?.0))
        .optional("efficiency", |(point, _)| point.efficiency)
        .optional("ceiling_tokens_per_second", |(point, _)| {
            point.step.as_ref()?.ceiling_tokens_per_second
        })
        .optional("tokens_per_second", |(point, _)| point.step.as_ref()?.tokens_per_second)
        .optional("roof_flops_per_second", |(point, roofs)| {
            Some(roofs.flops_per_second.get(&point.arithmetic?)?.0)
        })
        .column("roof_bytes_per_second", |(_, roofs)| roofs.memory_bytes_per_second.0)
        .finish()
}
