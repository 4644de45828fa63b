//! Work as marks on the roofline.

use super::spot;
use crate::format::Format;
use crate::record::{Point, Roofs};
use crate::report::chart::{self, Hue, Mark, Marker, Spot, Stop};
use crate::report::series::{Role, Series};
use crate::report::words;
use crate::roofline::{Bound, Cost, Roofline};
use crate::units::Seconds;

/// Anything that has a cost and a time. It must have both FLOPs and bytes.
#[derive(Clone, Copy)]
pub struct Work {
    pub cost: Cost,
    pub seconds: Seconds,
    pub roofline: Roofline,
    /// Its share of its roof.
    pub efficiency: f64,
    /// Where the page's slider stops at it, if it is one of a range of batches.
    pub batch: Option<usize>,
}

impl Work {
    pub fn of(point: &Point, roofs: &Roofs) -> Self {
        let Point { cost, seconds, efficiency, batch, .. } = *point;
        let roofline = roofs.roofline(point.arithmetic, point.ceiling);
        Self { cost, seconds, roofline, efficiency, batch: Some(batch) }
    }

    pub fn mark(self, name: &str) -> Mark {
        self.mark_under(name, self.roofline.least_time(self.cost), self.roofline.bound(self.cost))
    }

    /// For work whose parts lie under different roofs, which allow it no less than `least`.
    pub fn mark_under(self, name: &str, least: Seconds, bound: Bound) -> Mark {
        let Self { cost, seconds, efficiency, batch, .. } = self;
        let (rate, intensity) = (cost.flops / seconds, cost.intensity());
        let share = words::percent(efficiency);
        let stop = batch.map(|batch| Stop {
            working: Some([
                format!(
                    "{} ÷ {} = {intensity}",
                    words::flops(cost.flops),
                    words::bytes(cost.bytes)
                ),
                format!("{} ({bound})", cost.flops / least),
                format!("{rate}, {share}"),
            ]),
            ..Stop::at(batch)
        });
        let detail = format!("{name}: {rate} at {intensity}, {share} of its {bound} roof");
        Mark { stop, ..Mark::new(spot(intensity, rate), detail) }
    }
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
