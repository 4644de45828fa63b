use itertools::{Itertools, iproduct};
use unicode_width::UnicodeWidthStr;

use super::{NARROWEST, WIDEST};
use crate::record::Record;
use crate::report::fixtures::{self, Attention, Sweep};

fn render(record: &Record, columns: usize) -> String {
    super::render(&crate::report::commands::describe(record), columns)
}

fn plain(record: &Record, columns: usize) -> String {
    anstream::adapter::strip_str(&render(record, columns)).to_string()
}

fn has_row(text: &str, cells: &str) -> bool {
    text.lines().any(|line| line.split_whitespace().join(" ") == cells)
}

#[test]
fn every_report_fits_its_terminal() {
    for ((name, record), columns) in iproduct!(&fixtures::gallery(), [0, 60, 80, usize::MAX]) {
        for line in plain(record, columns).lines() {
            assert!(
                line.width() <= columns.clamp(NARROWEST, WIDEST),
                "{name} in {columns}: {line}"
            );
        }
    }
}

#[test]
fn the_verdict_comes_last() {
    let text = plain(&Sweep::default().record(), 80);
    let headings =
        text.lines().filter_map(|line| line.split(' ').next()).filter(|word| !word.is_empty());
    assert_eq!(
        headings.collect_vec(),
        ["Machine", "Roofs", "4096×4096", "By", "Roofline", "Verdict"]
    );
}

#[test]
fn eighty_columns_hold_every_figure_and_more_add_the_speed_per_sequence() {
    let record = Sweep::default().record();
    let (narrow, wide) = (plain(&record, 80), plain(&record, 110));
    assert!(has_row(&narrow, "512 205 45.9 ms 374 1.83 91% ~19× compute ±2%"), "{narrow}");
    assert!(has_row(&narrow, "f16 2.00 869 µs 8 10 9.7 375 0.021%"), "{narrow}");
    assert!(has_row(&wide, "1 0.500 1.72 ms 580 580 19.5 38.9 97% 1.0× memory ±2%"), "{wide}");
    for words in
        ["~ matvec did not run", "repacks its weights", "decode, batch 1", "matvec, any batch"]
    {
        assert!(narrow.contains(words), "{words}: {narrow}");
    }
}

#[test]
fn a_share_above_the_roof_is_shown_as_it_is() {
    let mut record = Sweep::default().record();
    record.points[0].efficiency = 1.37;
    assert!(plain(&record, 80).contains("137%"));
}

#[test]
fn series_differ_without_colour() {
    let text = plain(&Sweep::all_formats().record(), 80);
    let legend = text.rsplit_once("(FLOP/byte)").unwrap().1.lines().take(4).join(" ");
    assert_eq!(legend.split_whitespace().step_by(3).unique().count(), 11, "{legend}");
}

#[test]
fn names_cannot_steer_the_terminal() {
    let text = render(&fixtures::named("\x1b]0;x\x07\x1b[2J\r\u{9b}\u{202e}"), 80);
    for sequence in text.split('\x1b').skip(1) {
        let rest =
            sequence.strip_prefix('[').unwrap().trim_start_matches(|c: char| c.is_ascii_digit());
        assert!(rest.starts_with('m'), "{sequence:?}");
    }
    assert!(!text.contains(['\x07', '\r', '\u{9b}', '\u{202e}']));
}

#[test]
fn eighty_columns_hold_every_figure_of_attention() {
    let text = plain(&Attention::tour(), 80);
    assert!(
        has_row(&text, "context seqs cache /byte step GFLOP/s GB/s roof bound spread"),
        "{text}"
    );
    assert!(has_row(&text, "2048 16 512 MiB 0.999 13.9 ms 38.6 38.7 97% memory ±2%"), "{text}");
    assert!(has_row(&text, "Prefill: GQA 32:8, f16, naive (logical bytes)"), "{text}");
    assert!(!text.contains("By format") && !text.contains("rows of X"), "{text}");
}
