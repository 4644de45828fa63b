//! What the ridge and the ceilings mean.

use itertools::Itertools;

use crate::record::Level;
use crate::report::series::{Group, Role};
use crate::report::verdict::{main_ridge, main_roofline};
use crate::report::words;

pub fn headline(groups: &[Group]) -> String {
    main_ridge(groups).map_or("no roofs were measured".into(), |(roofline, which)| {
        format!("memory is the limit below {} {which}", roofline.ridge())
    })
}

pub fn answer(group: &Group, doubtful: bool) -> String {
    let Some((arithmetic, roofline)) = main_roofline(group) else {
        return "No compute roof was measured.".into();
    };
    format!(
        "The ridge {} at {}: {} of {arithmetic} arithmetic over {} from DRAM. Work that does fewer \
         operations than that for each byte it moves is memory-bound, and work that does more is \
         compute-bound.",
        if doubtful { "seems to be" } else { "is" },
        roofline.ridge(),
        roofline.peak,
        roofline.bandwidth,
    )
}

pub fn details(group: &Group) -> Vec<String> {
    [other_ridges(group), caches(group), lower_ceilings(group), landmark(group)]
        .into_iter()
        .flatten()
        .collect()
}

fn other_ridges(group: &Group) -> Option<String> {
    let ridges = group.pairings.iter().skip(1).map(|&pairing| {
        format!("{} in {}", group.roofline(pairing).ridge(), group.pairing_name(pairing))
    });
    (group.pairings.len() > 1)
        .then(|| format!("Each kind of arithmetic has its own ridge: {}.", words::list(ridges)))
}

/// The ceilings with a working set, or else those without, each as a ratio to its roof.
fn ratios(group: &Group, of_caches: bool) -> Option<Vec<(String, f64, Level)>> {
    let (_, roofline) = main_roofline(group)?;
    let ceilings = group.roofs.ceilings.iter();
    let chosen = ceilings.filter(|ceiling| ceiling.working_set_bytes.is_some() == of_caches);
    let ratios = chosen.map(|ceiling| {
        let ratio = match ceiling.level {
            Level::BytesPerSecond(bandwidth) => bandwidth / roofline.bandwidth,
            Level::FlopsPerSecond(rate) => rate / roofline.peak,
        };
        (words::name(&ceiling.name), ratio, ceiling.level)
    });
    Some(ratios.collect_vec()).filter(|ratios| !ratios.is_empty())
}

fn caches(group: &Group) -> Option<String> {
    let ratios = ratios(group, true)?;
    let speeds =
        ratios.iter().map(|(name, ratio, _)| format!("{name} gives {}", words::times(*ratio)));
    Some(format!(
        "As a multiple of DRAM's bandwidth, {}. A real model's weights do not fit in cache, so DRAM is the \
         roof that counts for decode.",
        words::list(speeds)
    ))
}

fn lower_ceilings(group: &Group) -> Option<String> {
    let shares = ratios(group, false)?.into_iter().map(|(name, ratio, level)| {
        let roof = if matches!(level, Level::BytesPerSecond(_)) { "memory" } else { "compute" };
        format!("{} of the {roof} roof ({name})", words::percent(ratio))
    });
    Some(format!(
        "Code that gives up threads or SIMD meets a ceiling of its own: {}.",
        words::list(shares)
    ))
}

fn landmark(group: &Group) -> Option<String> {
    let series = group.series.iter().find(|series| series.role == Role::Other)?;
    let point = series.first();
    let writes = if point.efficiency < 1.0 {
        " The roof is for reads alone; this also writes, and a write usually costs a read too."
    } else {
        " The roof is for reads alone; this also writes, and some CPUs can do both at once."
    };
    Some(format!(
        "As a landmark, {} does {} and is {}-bound: {}, at {} of its roof.{writes}",
        series.kernel(),
        point.cost.intensity(),
        point.bound,
        point.flop_rate(),
        words::percent(point.efficiency),
    ))
}
