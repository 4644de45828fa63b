//! The roofs and ceilings as bars, which a terminal can show where it cannot show their lines.

use itertools::{Itertools, chain};

use crate::record::Level;
use crate::report::chart::{Bar, Bars, Body, Chart, Hue};
use crate::report::series::Group;
use crate::report::words;

/// One chart of bandwidths and one of peaks.
pub fn charts(group: &Group) -> Vec<Chart> {
    let roofs = group.roofs;
    let peaks = roofs.flops_per_second.iter();
    let levels = chain!(
        [(group.memory_name(None), Level::BytesPerSecond(roofs.memory_bytes_per_second))],
        peaks
            .map(|(arithmetic, &peak)| (format!("{arithmetic} peak"), Level::FlopsPerSecond(peak))),
        roofs.ceilings.iter().map(|ceiling| (words::name(&ceiling.name), ceiling.level)),
    );
    let highest_first = levels.sorted_by(|a, b| b.1.per_second().total_cmp(&a.1.per_second()));
    let (slanted, flat): (Vec<_>, _) =
        highest_first.partition(|(_, level)| matches!(level, Level::BytesPerSecond(_)));
    let kinds = [
        ("bandwidths", "Read bandwidth", "GB/s", Hue::Blue, slanted),
        ("peaks", "Arithmetic", "GFLOP/s", Hue::Orange, flat),
    ];
    let charts = kinds.into_iter().filter(|(.., levels)| levels.len() > 1);
    let charts = charts.map(|(name, what, unit, hue, levels)| {
        let bars = levels.into_iter().map(|(name, level)| Bar {
            name,
            lengths: vec![level.per_second() / 1e9],
            label: words::giga(level.per_second()),
        });
        let bars = Bars::new(unit, vec![(what.to_lowercase(), hue)], bars.collect());
        Chart::new(name, &format!("{what} on {} ({unit})", group.threads()), Body::Bars(bars))
    });
    charts.collect()
}
