//! The machine and its roofs.

use itertools::Itertools;
use unicode_width::UnicodeWidthStr;

use super::page::{PLAIN, Page};
use crate::record::{Level, Record};
use crate::report::series::Group;
use crate::report::words;

pub fn host(page: &mut Page, record: &Record) {
    let host = &record.machine;
    page.heading("Machine");
    if let Some(label) = &record.label {
        page.paragraph(PLAIN, &format!("Run: {}", words::long_name(label)));
    }
    let (architecture, os) = (words::name(&host.architecture), words::name(&host.os));
    page.paragraph(PLAIN, &format!("{} ({architecture}, {os})", words::long_name(&host.cpu)));
    let (cores, cpus) =
        (words::count(host.cores, "core"), words::count(host.logical_cpus, "logical CPU"));
    page.paragraph(PLAIN, &format!("{cores}, {cpus}, {} of memory", host.memory_bytes));
    let mut caches = host.caches.iter().map(|cache| match cache.instances {
        1 => format!("{} of L{}", cache.bytes, cache.level),
        instances => format!("{instances} × {} of L{}", cache.bytes, cache.level),
    });
    if !host.caches.is_empty() {
        page.paragraph(PLAIN, &caches.join(", "));
    }
}

pub fn roofs(page: &mut Page, group: &Group) {
    page.heading(&format!("Roofs on {} ({})", group.threads(), group.instructions()));
    let rows = rows(group);
    let widest = |column: usize| rows.iter().map(|row| row[column].width()).max().unwrap_or(0);
    let (names, values) = (widest(0), widest(1));
    for [name, value, remark] in &rows {
        let padding = " ".repeat(names - name.width());
        page.paragraph(PLAIN, &format!("{name}{padding}  {value:values$}  {remark}"));
    }
}

/// The name, the height and a remark for each roof, ridge and ceiling.
fn rows(group: &Group) -> Vec<[String; 3]> {
    let roofs = group.roofs;
    let range =
        |low, high| format!("{} to {} in 80% of probes", words::giga(low), words::giga(high));
    let band = roofs.spread.memory_bytes_per_second;
    let memory = roofs.memory_bytes_per_second.to_string();
    let mut rows = vec![[group.memory_name(None), memory, range(band.low.0, band.high.0)]];
    rows.extend(roofs.flops_per_second.iter().map(|(arithmetic, peak)| {
        let band = roofs.spread.flops_per_second.get(arithmetic);
        let remark = band.map(|band| range(band.low.0, band.high.0)).unwrap_or_default();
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
        let ridge = group.roofline(pairing).ridge().to_string();
        [format!("{arithmetic} ridge"), ridge, format!("{arithmetic} peak ÷ {memory}")]
    }));
    rows
}
