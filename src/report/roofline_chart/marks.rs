//! Work as marks on the roofline.

use super::spot;
use crate::format::Format;
use crate::record::Point;
use crate::report::chart::{self, Hue, Mark, Marker, Spot, Stop};
use crate::report::figures::{Share, Work};
use crate::report::series::{Role, Series};
use crate::report::words;
use crate::roofline::{Bound, Cost};
use crate::units::Seconds;

/// Work as a mark. It must have both FLOPs and bytes.
#[derive(Clone, Copy)]
pub struct Plotted {
    pub cost: Cost,
    pub seconds: Seconds,
    pub bound: Bound,
    pub share: Share,
    /// Where the page's slider stops at it, if it is one of a range of batches.
    pub batch: Option<usize>,
}

impl Plotted {
    pub fn new(work: Work, batch: Option<usize>) -> Self {
        let Work { cost, seconds, .. } = work;
        Self { cost, seconds, bound: work.bound(), share: work.share(), batch }
    }

    pub fn mark(self, name: &str) -> Mark {
        let Self { cost, seconds, bound, share, batch } = self;
        let (rate, intensity) = (cost.flops / seconds, cost.intensity());
        let working = share.working();
        let stop = batch.map(|batch| {
            let (flops, bytes) =
                (five_digits(cost.flops.0, "FLOP"), five_digits(cost.bytes.0, "B"));
            Stop {
                working: Some([
                    format!("{flops} ÷ {bytes} = {intensity}"),
                    format!("{} ({bound})", share.roof()),
                    format!("{}, {share}", share.reached()),
                ]),
                ..Stop::at(batch)
            }
        });
        let detail =
            format!("{name}: {rate} at {intensity}, {share} of its {bound} roof ({working})");
        Mark { stop, ..Mark::new(spot(intensity, rate), detail) }
    }
}

/// Such as `268.44 MFLOP`: two digits more than a quotient has, so that it divides as it reads.
fn five_digits(count: u64, unit: &str) -> String {
    let (value, prefix) = words::with_prefix(count);
    let decimals = 4 - count.checked_ilog10().unwrap_or(0) as usize % 3;
    format!("{value:.*} {prefix}{unit}", if prefix.is_empty() { 0 } else { decimals })
}

pub fn position(point: &Point) -> Spot {
    spot(point.cost.intensity(), point.flop_rate())
}

/// A path through `marks`, with the marker of the series' kernel and the hue of its format.
pub fn styled(series: &Series, marks: Vec<Mark>) -> chart::Series {
    chart::Series {
        marker: marker(series.role),
        variant: series.format.to_string(),
        ..chart::Series::new(series.kernel(), hue(series.format), marks)
    }
}

fn marker(role: Role) -> Marker {
    match role {
        Role::Matmul | Role::Flash => Marker::Dot,
        Role::Control | Role::Paged => Marker::Ring,
        Role::Library => Marker::Square,
        Role::Naive => Marker::Triangle,
        Role::Other => Marker::Diamond,
    }
}

fn hue(format: Format) -> Hue {
    match format {
        Format::F32 => Hue::Blue,
        Format::F16 => Hue::Vermilion,
        Format::Bf16 => Hue::Green,
        Format::Q8_0 => Hue::Purple,
        Format::Q4_0 => Hue::Orange,
    }
}
