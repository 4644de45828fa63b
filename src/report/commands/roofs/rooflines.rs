//! The roofline twice: bare for a first look, and then with everything that was probed.

use crate::record::Record;
use crate::report::chart::{Annotation, Chart};
use crate::report::figures::Work;
use crate::report::roofline_chart::{self, Plotted, Skyline, View, position, styled};
use crate::report::series::{self, Group};

/// The memory roof, one compute roof and their ridge.
pub fn two_roofs(title: &str, record: &Record) -> Chart {
    let mut groups = series::groups(record);
    groups.iter_mut().for_each(|group| group.pairings = group.main_pairing().into_iter().collect());
    let view = |group: &_| View::under(Skyline::without_ceilings(group));
    let footnote = "Roofs are medians; bands span their 10th to 90th percentile.".into();
    Chart { footnote, ..roofline_chart::measured(title, &groups, view) }
}

/// Every roof and ceiling, and the landmark.
pub fn with_ceilings(groups: &[Group]) -> Chart {
    let heading = "Every roof, and the ceilings above and below them";
    let chart = roofline_chart::measured(heading, groups, |group| {
        let mut view = View::of(group);
        for series in &group.series {
            let (point, name) = (series.first(), series.kernel());
            let mark = Plotted::new(Work::of(point, group.roofs), None).mark(&name);
            view.series.push(styled(series, vec![mark]));
            let figures = Some(point.flop_rate().to_string());
            view.annotations.push(Annotation {
                at: position(point),
                text: name,
                figures,
                above: false,
            });
        }
        view
    });
    Chart { name: "ceilings", heading: heading.into(), in_terminal: false, ..chart }
}
