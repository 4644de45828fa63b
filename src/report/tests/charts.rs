//! Every kind of chart, through each renderer.

use crate::report::chart::*;
use crate::report::document::Document;
use crate::report::fixtures::{self, Sweep};
use crate::report::roofline_chart::{self, DeviceRoof, Skyline, View};
use crate::report::{commands, svg, terminal};
use crate::units::{Bandwidth, FlopRate};

/// A sweep's document, with one chart of each other kind in place of its own.
fn with_other_charts() -> Document {
    let marks = [(0.0, 1.0), (2.0, 4.0), (5.0, 2.0)].map(|(x, y)| Mark::new(Spot { x, y }, ""));
    let steps = Series { trace: Trace::Steps, ..Series::new("static", Hue::Blue, marks.into()) };
    let panel = Panel { series: vec![steps], ..Panel::default() };
    let timeline = Plot::around(vec![panel], (Scale::Linear, "seconds"), (Scale::Linear, "batch"));
    let bar = |name: &str, lengths: [f64; 2]| Bar {
        name: name.into(),
        lengths: lengths.into(),
        label: "1 ms".into(),
    };
    let parts = vec![("roof".into(), Hue::Blue), ("overhead".into(), Hue::Grey)];
    let bars = Bars::new("ms", parts, vec![bar("head", [3.0, 1.0]), bar("norm", [0.0, 2.0])]);
    let device = |name: &str, hue, peak| DeviceRoof {
        name: name.into(),
        hue,
        bandwidth: Bandwidth(1e12),
        peak,
    };
    let devices =
        [device("known", Hue::Blue, Some(FlopRate(1e14))), device("open", Hue::Green, None)];
    let skyline = Skyline::of_devices(&devices);
    let view = View::under(skyline);
    let charts = vec![
        roofline_chart::chart("Devices", vec![view]),
        Chart::new("timeline", "Timeline", Body::Plot(timeline)),
        Chart::new("operators", "Operators", Body::Bars(bars)),
    ];
    Document { charts, ..commands::describe(&Sweep::default().record()) }
}

#[test]
fn devices_lines_and_bars_are_drawn_by_each_renderer() {
    let document = with_other_charts();
    let text = fixtures::plain(&terminal::full(&document, 78));
    let bars =
        format!("head {}{} 1 ms\nnorm {} 1 ms", "█".repeat(51), "░".repeat(17), "░".repeat(34));
    assert!(text.contains(&bars) && text.contains("● static"), "{text}");
    for (chart, words) in document.charts.iter().zip(["known: 100 TFLOP/s", "static", "overhead"]) {
        let slide = svg::render(&document, chart);
        assert!(slide.contains(&format!(">{words}</text>")) && !slide.contains("NaN"), "{slide}");
    }
}
