//! The roofs and ceilings of one panel, and the regions under them.

use itertools::Itertools;

use super::spot;
use crate::record::Level;
use crate::report::chart::{Axis, Hue, Limit, Region, Ridge, Spot, Tint};
use crate::report::series::Group;
use crate::report::{figures, words};
use crate::roofline::Roofline;
use crate::units::{Bandwidth, FlopRate, Intensity, three_digits};

/// A memory roof whose peak is unknown stops about where a GPU's ridge is, so that it tops no known roof.
const OPEN_END: Intensity = Intensity(300.0);

/// A roof or ceiling, before it is cut to the axes.
pub(super) struct Line {
    pub name: Option<String>,
    pub is_roof: bool,
    pub is_slanted: bool,
    /// Its ridge is where a slanted line ends, or a flat one starts.
    pub meets: Roofline,
    pub band: Option<[f64; 2]>,
    pub hue: Option<Hue>,
}

impl Line {
    pub fn roof(name: &str, is_slanted: bool, meets: Roofline) -> Self {
        Self { name: Some(name.into()), is_roof: true, is_slanted, meets, band: None, hue: None }
    }
}

pub struct Skyline {
    pub(super) lines: Vec<Line>,
    /// The rooflines in use, and the name of each one's ridge.
    pub(super) ridges: Vec<(String, Roofline)>,
}

/// The highest bandwidth and the highest peak.
fn envelope(rooflines: impl Iterator<Item = Roofline>) -> Option<Roofline> {
    rooflines.reduce(|a, b| Roofline {
        bandwidth: Bandwidth(a.bandwidth.0.max(b.bandwidth.0)),
        peak: FlopRate(a.peak.0.max(b.peak.0)),
    })
}

fn rooflines(group: &Group) -> impl Iterator<Item = Roofline> {
    group.pairings.iter().map(|&pairing| group.roofline(pairing))
}

fn roofs(group: &Group) -> Vec<Line> {
    let spread = &group.roofs.spread;
    let by_memory = group.pairings.iter().into_group_map_by(|pairing| pairing.ceiling);
    let by_arithmetic = group.pairings.iter().into_group_map_by(|pairing| pairing.arithmetic);
    let slanted = by_memory.into_iter().sorted().filter_map(|(ceiling, pairings)| {
        let meets = envelope(pairings.into_iter().map(|&pairing| group.roofline(pairing)))?;
        let band = spread.memory_bytes_per_second;
        let band =
            ceiling.is_none().then(|| [band.low, band.high].map(|edge| edge / meets.bandwidth));
        Some(Line { band, ..Line::roof(&group.memory_name(ceiling), true, meets) })
    });
    let flat = by_arithmetic.into_iter().sorted().filter_map(|(arithmetic, pairings)| {
        let meets = envelope(pairings.into_iter().map(|&pairing| group.roofline(pairing)))?;
        let band = spread.flops_per_second.get(&arithmetic);
        let band = band.map(|band| [band.low, band.high].map(|edge| edge / meets.peak));
        Some(Line { band, ..Line::roof(&format!("{arithmetic} peak"), false, meets) })
    });
    slanted.chain(flat).collect()
}

/// The limits that no point is held against. In a hot run, DRAM is one of them.
fn ceilings(group: &Group, top: Roofline) -> Vec<Line> {
    let in_use = group.caches_in_use();
    let unused = group.roofs.ceilings.iter().enumerate().filter(|(i, _)| !in_use.contains(i));
    let named = unused.map(|(_, ceiling)| (words::name(&ceiling.name), ceiling.level));
    let dram =
        (group.memory_name(None), Level::BytesPerSecond(group.roofs.memory_bytes_per_second));
    let dram = group.pairings.iter().all(|pairing| pairing.ceiling.is_some()).then_some(dram);
    let lines = named.chain(dram).map(|(name, level)| {
        let (is_slanted, meets) = match level {
            Level::BytesPerSecond(bandwidth) => (true, Roofline { bandwidth, ..top }),
            Level::FlopsPerSecond(peak) => (false, Roofline { peak, ..top }),
        };
        Line { is_roof: false, ..Line::roof(&name, is_slanted, meets) }
    });
    let mut lines = lines.collect_vec();
    // Cache ceilings would end in mid-air unless the top roof were carried left to meet them.
    let fastest = envelope(lines.iter().map(|line| line.meets));
    if let Some(Roofline { bandwidth, .. }) = fastest.filter(|it| it.bandwidth > top.bandwidth) {
        let meets = Roofline { bandwidth, ..top };
        lines.push(Line { name: None, is_roof: false, ..Line::roof("", false, meets) });
    }
    lines
}

impl Skyline {
    /// The measured roofs of `group`, with their bands and ceilings.
    pub fn new(group: &Group) -> Self {
        let mut skyline = Self::without_ceilings(group);
        let ceilings = envelope(rooflines(group)).into_iter().flat_map(|top| ceilings(group, top));
        skyline.lines.extend(ceilings);
        skyline
    }

    pub fn without_ceilings(group: &Group) -> Self {
        let ridges = group.pairings.iter().map(|&pairing| {
            let name = match group.pairings.len() {
                1 => "ridge".into(),
                _ => format!("{} ridge", group.pairing_name(pairing)),
            };
            (name, group.roofline(pairing))
        });
        Self { lines: roofs(group), ridges: ridges.collect() }
    }

    /// The intensities at which lines start or end.
    pub fn corners(&self) -> impl Iterator<Item = f64> {
        self.lines.iter().map(|line| line.meets.ridge().0).filter(|x| x.is_finite())
    }

    pub fn limits(&self, x: &Axis) -> Vec<Limit> {
        let (left, right) = (Intensity(x.low), Intensity(x.high));
        let limits = self.lines.iter().map(|line| {
            let Roofline { bandwidth, peak } = line.meets;
            let corner = spot(line.meets.ridge(), peak);
            let (from, to, heights) = if line.is_slanted {
                let open = Intensity(right.0.min(OPEN_END.0));
                let end = if peak.0.is_finite() { corner } else { spot(open, bandwidth * open) };
                (spot(left, bandwidth * left), end, vec![bandwidth.to_string()])
            } else {
                // Where its unit is that of the axis, it can be left out.
                let bare = (peak.unit().0 == 1e9).then(|| words::giga(peak.0));
                (corner, spot(right, peak), [peak.to_string()].into_iter().chain(bare).collect())
            };
            let labels = line.name.iter().cartesian_product(heights);
            let labels = labels.map(|(name, height)| format!("{name}: {height}")).collect();
            Limit {
                name: line.name.clone(),
                labels,
                is_roof: line.is_roof,
                from,
                to,
                band: line.band,
                hue: line.hue,
            }
        });
        limits.collect()
    }

    pub fn into_ridges(self) -> Vec<Ridge> {
        let ridges = self.ridges.into_iter().map(|(name, roofline)| {
            let ridge = figures::ridge(roofline);
            let labels =
                vec![format!("{name}: {ridge}"), format!("{name}: {}", three_digits(ridge.0))];
            Ridge { at: spot(roofline.ridge(), roofline.peak), labels }
        });
        ridges.collect()
    }

    /// Between the first ridge and the last, the bound depends on which roofs a point is under.
    pub fn regions(&self, x: &Axis, y: &Axis) -> Vec<Region> {
        let rooflines = || self.ridges.iter().map(|&(_, roofline)| roofline);
        let ridges = rooflines().map(|roofline| roofline.ridge().0).minmax().into_option();
        let (Some((first, last)), Some(top)) = (ridges, envelope(rooflines())) else {
            return vec![];
        };
        let on_roof = |x| spot(Intensity(x), FlopRate(top.peak.0.min(top.bandwidth.0 * x)));
        let spans = [
            (x.low, first, Tint::Cool, "memory-bound", "fewer bytes or more reuse help"),
            (last, x.high, Tint::Warm, "compute-bound", "faster arithmetic helps"),
            (first, last, Tint::Neutral, "either", "by format"),
        ];
        let regions = spans.into_iter().filter(|(from, to, ..)| from < to);
        let regions = regions.map(|(from, to, tint, name, hint)| {
            let corner = Some(top.ridge().0).filter(|&corner| from < corner && corner < to);
            let mut outline = vec![Spot { x: from, y: y.low }];
            outline.extend([from].into_iter().chain(corner).chain([to]).map(on_roof));
            outline.push(Spot { x: to, y: y.low });
            Region { name: name.into(), hint: hint.into(), tint, outline }
        });
        regions.collect()
    }
}
