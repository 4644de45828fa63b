use super::chart::*;
use super::document::Document;
use super::fixtures::{Attention, Sweep};
use super::roofline_chart::{self, DeviceRoof, Skyline, View};
use super::{commands, svg, terminal};
use crate::record::{Command, Record};
use crate::units::{Bandwidth, Bytes, FlopRate};

#[test]
fn a_saved_tour_reads_back_unless_it_is_damaged() {
    let read_back = |damage: fn(&mut Record)| {
        let mut record = Attention::tour();
        damage(&mut record);
        super::fixtures::read_back(&record)
    };
    assert_eq!(read_back(|_| ()).unwrap().points[0].attention.unwrap().span.context, 2048);
    let damages: [fn(&mut Record); 7] = [
        |record| record.command = Command::Sweep,
        |record| record.points[0].attention = None,
        |record| record.points[0].attention.as_mut().unwrap().layer.kv_heads = 0,
        |record| record.points[0].attention.as_mut().unwrap().span.new_tokens = 4096,
        |record| record.points[0].attention.as_mut().unwrap().score_bytes = Bytes(u64::MAX),
        |record| record.findings.contrasts[0].base = record.points.len(),
        |record| record.findings.contrasts[0].speed_up = 0.0,
    ];
    for damage in damages {
        assert!(read_back(damage).unwrap_err().contains("is damaged"));
    }
}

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
    let view = View { heading: None, skyline, series: vec![], annotations: vec![] };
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
    let text = anstream::adapter::strip_str(&terminal::render(&document, 80)).to_string();
    let bars =
        format!("head {}{} 1 ms\n  norm {} 1 ms", "█".repeat(51), "░".repeat(17), "░".repeat(34));
    assert!(text.contains(&bars) && text.contains("● static"), "{text}");
    for (chart, words) in document.charts.iter().zip(["known: 100 TFLOP/s", "static", "overhead"]) {
        let slide = svg::render(&document, chart);
        assert!(slide.contains(&format!(">{words}</text>")) && !slide.contains("NaN"), "{slide}");
    }
}
