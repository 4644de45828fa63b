//! Bandwidth against the size of what is read over and over.

use itertools::Itertools;

use crate::record::{Level, Record};
use crate::report::chart::{Body, Chart, Hue, Mark, Panel, Plot, Scale, Series, Spot, Trace};
use crate::report::series::Group;
use crate::report::words;
use crate::units::{Bandwidth, Bytes};

fn spot(size: Bytes, bandwidth: Bandwidth) -> Spot {
    Spot { x: size.0 as f64, y: bandwidth.0 / 1e9 }
}

/// `None` if no cache was probed.
pub fn chart(record: &Record, groups: &[Group]) -> Option<Chart> {
    let all_caches = record.machine.caches.iter().map(|it| it.bytes.0 as f64 * it.instances as f64);
    let all_caches: f64 = all_caches.sum();
    let series = groups.iter().enumerate().flat_map(|(index, group)| {
        let marks = group.roofs.ceilings.iter().filter_map(|ceiling| {
            let Level::BytesPerSecond(bandwidth) = ceiling.level else { return None };
            let (name, size) = (words::name(&ceiling.name), ceiling.working_set_bytes?);
            let detail = format!("{name} on {}: {bandwidth}, reading {size}", group.threads());
            let label = Some(format!("{name}: {}", words::giga(bandwidth.0)));
            Some(Mark { label, ..Mark::new(spot(size, bandwidth), detail) })
        });
        let marks = marks.sorted_by(|a, b| a.at.x.total_cmp(&b.at.x)).collect_vec();
        // The record does not say how much the DRAM probe read, so it is a line past the caches.
        let start = marks.last()?.at.x.max(all_caches);
        let dram = group.roofs.memory_bytes_per_second;
        let ends = [start, 8.0 * start].map(|x| Mark::new(Spot { x, y: dram.0 / 1e9 }, ""));
        let hue = Hue::nth(index);
        let past = Series::new(format!("DRAM on {}: {dram}", group.threads()), hue, ends.into());
        let caches = Series::new(format!("caches on {}", group.threads()), hue, marks);
        Some([caches, Series { trace: Trace::Line, ..past }])
    });
    let series = Some(series.flatten().collect_vec()).filter(|series| !series.is_empty())?;
    let panels = vec![Panel { series, ..Panel::default() }];
    let plot =
        Plot::around(panels, (Scale::Bytes, "working set"), (Scale::Log, "read bandwidth (GB/s)"));
    Some(Chart {
        footnote: "One size was probed in each cache. The DRAM line starts where the caches end."
            .into(),
        in_terminal: false,
        ..Chart::new("working-set", "Bandwidth against working-set size", Body::Plot(plot))
    })
}
