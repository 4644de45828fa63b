use itertools::Itertools;

use super::geometry::Pixel;
use super::*;
use crate::record::Record;
use crate::report::chart::{self, Spot};
use crate::report::document::Weight;
use crate::report::fixtures::{self, Attention, Sweep};
use crate::report::{commands, svg};

fn roofline(record: &Record) -> chart::Plot {
    match commands::describe(record).charts.remove(0).body {
        Body::Plot(plot) => plot,
        Body::Bars(_) => panic!("the first chart is the roofline"),
    }
}

fn texts(record: &Record) -> Vec<String> {
    let svg = svg(record);
    let document = roxmltree::Document::parse(&svg).unwrap();
    let texts = document.descendants().filter(|node| node.has_tag_name("text"));
    texts.filter_map(|node| node.text()).map(String::from).collect()
}

fn assert_shows(record: &Record, expected: &[&str]) {
    let texts = texts(record);
    for expected in expected {
        assert_eq!(
            texts.iter().filter(|text| text == expected).count(),
            1,
            "{expected}: {texts:?}"
        );
    }
}

/// Two convex outlines are apart if some edge has all of the other on its outer side.
fn are_apart(a: [Pixel; 4], b: [Pixel; 4]) -> bool {
    let separates = |own: [Pixel; 4], other: [Pixel; 4]| {
        own.into_iter().circular_tuple_windows().any(|(p, q): (Pixel, Pixel)| {
            other.iter().all(|r| (q.x - p.x) * (r.y - p.y) < (q.y - p.y) * (r.x - p.x))
        })
    };
    separates(a, b) || separates(b, a)
}

#[test]
fn the_default_chart_names_everything_once() {
    let expected = [
        "Batching is nearly free up to batch 16 in f32 and batch 8 in f16",
        "DRAM: 40.0 GB/s",
        "f32 peak: 410 GFLOP/s",
        "ridge: 10.2 FLOP/byte",
        "memory-bound",
        "compute-bound",
        "decode, batch 1",
        "prefill or a large batch",
        "matvec, any batch",
        "matrixmultiply f32",
    ];
    assert_shows(&Sweep::default().record(), &expected);
}

#[test]
fn the_tour_of_attention_names_every_spot_once() {
    let decode = ["MHA", "GQA 32:8", "GQA 32:8, q8_0", "MQA", "MLA", "16 KiB a token"];
    let rest = ["prefill, flash", "prefill, naive", "GQA 32:8, 1.07 GiB (logical)", "paged f16"];
    assert_shows(&Attention::tour(), &[&decode[..], &rest].concat());
}

#[test]
fn every_roof_and_ceiling_is_labelled() {
    let roofs = ["bf16 peak: 850", "int8 peak: 1750 GFLOP/s", "int8 ridge: 43.8 FLOP/byte"];
    assert_shows(&Sweep::all_formats().record(), &roofs);
    let document = commands::describe(&fixtures::roofs_run(&[2]));
    let ceilings = ["L1: 820 GB/s", "DRAM, 1 thread: 27.0 GB/s", "f32, no SIMD: 26.0"];
    fixtures::check_text(
        &fixtures::words_of(&render(&document, &document.charts[1])),
        &ceilings,
        &[],
    );
}

#[test]
fn a_chart_carries_its_own_caveats() {
    let record =
        Record { quick: true, ..Sweep { threads: (1..=8).collect(), ..Sweep::default() }.record() };
    let expected =
        ["A quick run: the figures are rough. Showing 6 of 8 panels.", "1 thread", "8 threads"];
    assert_shows(&record, &expected);
}

#[test]
fn no_warning_or_caveat_is_cut_from_a_slide() {
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    for (name, record) in fixtures::gallery() {
        let document = commands::describe(&record);
        let slide = squeezed(&fixtures::words_of(&render(&document, &document.charts[0])));
        for note in document.notes.iter().filter(|note| note.weight != Weight::Detail) {
            assert!(slide.contains(&squeezed(&note.brief)), "{name}: {}", note.brief);
        }
    }
}

#[test]
fn every_chart_is_well_formed_and_finite() {
    for (name, record) in fixtures::gallery() {
        let svg = svg(&record);
        let document = roxmltree::Document::parse(&svg).expect(name);
        let first = document.root_element().children().take(2).map(|node| node.tag_name().name());
        assert_eq!(first.collect_vec(), ["title", "desc"]);
        let mut values =
            document.descendants().flat_map(|node| node.attributes()).map(|it| it.value());
        assert!(values.all(|value| !value.contains("NaN") && !value.contains("inf")), "{name}");
    }
}

#[test]
fn markup_in_a_name_stays_text() {
    let texts = texts(&fixtures::named("<b>\"A&B\"</b>"));
    assert!(texts.contains(&"<b>\"A&B\"</b> f16".into()), "{texts:?}");
}

#[test]
fn labels_keep_clear_of_each_other_the_marks_and_the_frame() {
    for (name, record) in fixtures::gallery() {
        let chart = roofline(&record);
        let area = Frame { left: 40.0, top: 138.0, right: 1240.0, bottom: 622.0 };
        for scene in panels::scenes(&chart, area, Medium::File) {
            let boxes =
                labels::place(&scene).iter().map(|label| label.block.corners()).collect_vec();
            assert!(!boxes.is_empty(), "{name}");
            for (index, &label) in boxes.iter().enumerate() {
                let mut marks = scene.trails.iter().flat_map(|trail| &trail.path);
                assert!(boxes[..index].iter().all(|&other| are_apart(label, other)), "{name}");
                assert!(!marks.any(|mark| mark.is_within(&label)), "{name}");
                assert!(label.iter().all(|&corner| scene.plot.frame.contains(corner)), "{name}");
            }
        }
    }
}

#[test]
fn thousands_of_points_are_each_drawn_at_their_own_median() {
    let record = Sweep { batches: (1..=1700).collect(), ..Sweep::default() }.record();
    let chart = roofline(&record);
    let drawn = chart.panels[0].series.iter().flat_map(|series| &series.marks).map(|mark| mark.at);
    let measured = record
        .points
        .iter()
        .map(|point| Spot { x: point.cost.intensity().0, y: point.flop_rate().0 / 1e9 });
    assert!(drawn.eq(measured));
    assert_eq!(svg(&record).matches("<title>").count(), record.points.len() + 1);
}
