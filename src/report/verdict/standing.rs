//! Where a point stands under its roof, and where the ridge stands beside a GPU's.

use crate::format::Arithmetic;
use crate::record::Point;
use crate::report::series::Group;
use crate::report::words;
use crate::roofline::{Bound, Roofline};
use crate::units::{Bandwidth, FlopRate, three_digits};

/// Under this share of its roof, the roof is not what holds a point back.
const FAR_BELOW: f64 = 0.5;

/// The SXM part, in dense f16.
const H100: Roofline = Roofline { bandwidth: Bandwidth(3.35e12), peak: FlopRate(989e12) };

/// The arithmetic of the leading series, or else the first in use, over DRAM.
pub fn main_roofline(group: &Group) -> Option<(Arithmetic, Roofline)> {
    let leading = group.series.first().map(|series| series.first().arithmetic);
    let arithmetic = leading.or(group.pairings.first().map(|pairing| pairing.arithmetic))?;
    Some((arithmetic, group.roofs.roofline(arithmetic, None)))
}

/// The ridge on the most threads, and the words that say which ridge it is.
pub fn main_ridge(groups: &[Group]) -> Option<(Roofline, String)> {
    let group = groups.iter().max_by_key(|group| group.roofs.threads)?;
    let (arithmetic, roofline) = main_roofline(group)?;
    let threads = if groups.len() > 1 { format!(" on {}", group.threads()) } else { String::new() };
    Some((roofline, format!("in {arithmetic}{threads}")))
}

/// What limits a point, and how near it comes: the rest of a sentence that starts with its name.
pub fn standing(group: &Group, point: &Point) -> String {
    let roof = match point.bound {
        Bound::Memory => format!("{} bandwidth", group.memory_name(point.ceiling)),
        Bound::Compute => format!("the {} peak", point.arithmetic),
    };
    let doubt = if point.efficiency < FAR_BELOW { ", so something else holds it back" } else { "" };
    let (rate, share) = (point.flop_rate(), words::percent(point.efficiency));
    format!("is {}-bound: {rate}, at {share} of {roof}{doubt}", point.bound)
}

/// Warns that what is `particular` to this CPU does not hold on a GPU.
pub fn beside_a_gpu(groups: &[Group], particular: &str) -> Option<String> {
    let (roofline, which) = main_ridge(groups)?;
    Some(format!(
        "Do not carry this CPU's {particular} over to a GPU: the DRAM ridge here is {} {which}, and \
         an H100's is about {} ({} dense f16 TFLOP/s over {} TB/s).",
        roofline.ridge(),
        three_digits(H100.ridge().0),
        three_digits(H100.peak.0 / 1e12),
        three_digits(H100.bandwidth.0 / 1e12),
    ))
}
