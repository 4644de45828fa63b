use itertools::{Itertools, chain, iproduct};
use unicode_width::UnicodeWidthStr;

use super::{NARROWEST, brief, full};
use crate::record::RunSet;
use crate::report::commands::{describe, overlay};
use crate::report::document::{Block, Document, Weight};
use crate::report::fixtures::{self, Sweep, check_text, on_one_line, plain};

/// Of every record in the gallery, and of overlays of one, two, all and 300 of them.
fn documents() -> Vec<(String, Document)> {
    let gallery = fixtures::gallery();
    let measured = gallery.iter().filter(|(_, record)| record.roofs[0].is_measured());
    let small = measured.filter(|(_, record)| record.points.len() < 100).cycle();
    let overlays = [1, 2, gallery.len(), 300].map(|count| {
        let runs =
            small.clone().take(count).map(|(name, record)| (name.to_string(), record.clone()));
        let skipped = (0..count / 2).map(|n| (format!("{n:070}"), "is damaged ".repeat(40)));
        let set = RunSet { label: None, runs: runs.collect(), skipped: skipped.collect() };
        (format!("{count} runs"), overlay::describe(&set))
    });
    let singles = gallery.iter().map(|(name, record)| (name.to_string(), describe(record)));
    chain!(singles, overlays).collect()
}

#[test]
fn a_short_report_ends_with_its_table_and_answer_on_one_screen() {
    for ((name, document), columns) in iproduct!(&documents(), [80, 200]) {
        let text = plain(&brief(document, columns));
        let lines = text.lines().collect_vec();
        assert!(lines.len() <= 56 && lines.iter().all(|it| it.width() <= 80), "{name}:\n{text}");
        assert!(lines[1].is_empty(), "{name}: the machine takes one line");

        let (answer, table) = text.rsplit("\n\n").next_tuple().unwrap();
        assert!(answer.starts_with("Verdict: ") && answer.lines().count() <= 6, "{name}:\n{text}");
        assert!(on_one_line(table).starts_with(&document.summary.heading[..8]), "{name}:\n{text}");
        // With the gap between them, the line of the saved folder and the prompt, that is 24.
        assert!(table.lines().count() + answer.lines().count() <= 21, "{name}:\n{text}");
    }
}

/// Long words are broken across lines.
fn squeezed(text: &str) -> String {
    text.split_whitespace().collect()
}

#[test]
fn shortening_hides_no_warning_or_caveat_and_says_what_it_leaves_out() {
    let mut cut = 0;
    for (name, document) in documents() {
        let text = plain(&brief(&document, 80));
        let table = text.rsplit("\n\n").nth(1).unwrap();
        for note in document.notes.iter().filter(|note| note.weight != Weight::Detail) {
            assert!(squeezed(table).contains(&squeezed(&note.brief)), "{name}:\n{text}");
        }
        let (figures, _) = table.split_once("--verbose").unwrap();
        let rows = document.summary.table.rows();
        if figures.lines().count() < rows {
            assert!(figures.contains(&format!("of {rows} rows.")), "{name}:\n{text}");
            cut += 1;
        }
    }
    assert!(cut > 10);
}

#[test]
fn a_verbose_report_has_every_table_note_and_sentence() {
    for (name, document) in documents() {
        let text = plain(&full(&document, 80));
        let (all, notes) = (squeezed(&text), document.notes.iter().map(|note| note.in_full()));
        let headings = document.sections.iter().map(|section| section.heading.clone());
        for words in chain!(notes, headings, document.answer.clone(), document.rounds.clone()) {
            assert!(all.contains(&squeezed(&words)), "{name}: {words}");
        }
        let rows =
            document.sections.iter().flat_map(|it| &it.blocks).map(Block::rows).sum::<usize>();
        assert!(text.lines().count() > rows + document.summary.table.rows(), "{name}");
        assert!(!text.contains(" rows."), "{name}");
    }
}

#[test]
fn every_report_fits_its_terminal() {
    for ((name, document), columns) in iproduct!(&documents(), [0, 60, 80, usize::MAX]) {
        let text = plain(&(brief(document, columns) + &full(document, columns)));
        let most = columns.clamp(NARROWEST, full::WIDEST);
        text.lines().for_each(|it| assert!(it.width() <= most, "{name} in {columns}: {it}"));
    }
}

#[test]
fn a_column_that_does_not_fit_is_named() {
    let document = describe(&Sweep::default().record());
    let [narrow, wide] = [80, 110].map(|columns| plain(&full(&document, columns)));
    check_text(&narrow, &["room for: rows/s.", "512 205 45.9 ms 1.83 4.6% 374 91% compute"], &[]);
    check_text(&wide, &["1 0.500 1.72 ms 580 38.9 97% 19.5 4.8% memory"], &["room for: rows/s"]);
}

#[test]
fn series_differ_without_colour() {
    let text = fixtures::brief(&Sweep::all_formats().record());
    let legend = text.split_once("(FLOP/byte)").unwrap().1.split_once("Numbers").unwrap().0;
    assert_eq!(legend.split_whitespace().step_by(3).unique().count(), 11, "{legend}");
}

#[test]
fn names_cannot_steer_the_terminal() {
    let document = describe(&fixtures::named("\x1b]0;x\x07\x1b[2J\r\u{9b}\u{202e}"));
    let text = brief(&document, 80) + &full(&document, 80);
    for sequence in text.split('\x1b').skip(1) {
        let rest =
            sequence.strip_prefix('[').unwrap().trim_start_matches(|c: char| c.is_ascii_digit());
        assert!(rest.starts_with('m'), "{sequence:?}");
    }
    assert!(!text.contains(['\x07', '\r', '\u{9b}', '\u{202e}']));
}
