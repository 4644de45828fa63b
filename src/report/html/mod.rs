//! Draws a document as one HTML page that needs no other file.
//!
//! Everything is drawn here, so the page is whole without its script. The script only adds controls.

mod abridge;
mod figure;
mod glossary;
mod sections;
#[cfg(test)]
mod tests;

use itertools::Itertools;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::document::{Document, Note, Sheet, Weight};
use super::{spreadsheet, svg};

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");
/// Nothing is fetched, whatever a record holds.
const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:";

/// A page stays under this many bytes, so that it can be mailed.
const LARGEST: usize = 500_000;
/// A larger sheet is not embedded, and the page links to its file.
const LARGEST_SHEET: usize = 80_000;
/// The first allowance that is tried. A page with more of anything could not fit.
const MOST_ITEMS: usize = 2048;

/// The fullest page that is small enough.
pub fn render(document: &Document) -> String {
    let sheets = downloads(&document.sheets);
    let mut allowance = MOST_ITEMS;
    loop {
        let page = page(&abridge::to(document, allowance), &sheets).into_string() + "\n";
        if page.len() < LARGEST || allowance == 1 {
            return page;
        }
        allowance = (allowance / (page.len() / LARGEST).max(2)).max(1);
    }
}

fn page(document: &Document, downloads: &Markup) -> Markup {
    let report = report(document);
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                link rel="icon" href="data:,";
                title { (document.headline) " · ridgewalk" }
                style { (PreEscaped(STYLE)) (PreEscaped(night_colours())) }
            }
            body {
                (report)
                (glossary::draw(&report))
                footer { p.downloads { (downloads) } p { "Drawn by ridgewalk " (env!("CARGO_PKG_VERSION")) } }
                script { (PreEscaped(SCRIPT)) }
            }
        }
    }
}

/// The answer, the roofline and the summary, and then all the rest.
fn report(document: &Document) -> Markup {
    let mut figures = document.charts.iter().map(|chart| figure::draw(document, chart));
    let caveats = document.notes_of(Weight::Caveat).map(Note::in_full).join(" ");
    let details = document.notes_of(Weight::Detail).map(Note::in_full);
    let details = details.chain(document.rounds.clone()).collect_vec();
    html! {
        header {
            h1 { (document.headline) }
            p.subtitle { (document.subtitle()) }
            @for note in document.notes_of(Weight::Warning) { p.notice { "Warning: " (note.in_full()) } }
            p.answer { (document.answer.join(" ")) }
            @if !caveats.is_empty() { p.note { (caveats) } }
        }
        main {
            @if let Some(roofline) = figures.next() { (roofline) }
            (sections::draw(&document.summary.section()))
            @if !details.is_empty() { section { h2 { "Notes" } @for text in &details { p { (text) } } } }
            @for figure in figures { (figure) }
            @for section in &document.sections { (sections::draw(section)) }
        }
    }
}

/// A link to each sheet's file, which the script turns to the embedded copy if there is one.
fn downloads(sheets: &[Sheet]) -> Markup {
    let mut room = LARGEST_SHEET;
    html! {
        @for sheet in sheets {
            @let file = format!("{}.csv", sheet.name);
            @let text = spreadsheet::render(sheet);
            @let left = room.checked_sub(html! { (text) }.0.len()).inspect(|&left| room = left);
            a.button href=(file) download=(file) data-csv=[left.map(|_| &text)] { "Save " (file) }
            @if left.is_none() { span.note { "It is too large for the page, and lies beside it." } }
        }
    }
}

/// Charts keep their colours as attributes, which these rules override on a dark screen.
fn night_colours() -> String {
    let mut rules = svg::NIGHT
        .iter()
        .cartesian_product(["fill", "stroke"])
        .map(|((day, night), paint)| format!("[{paint}=\"{day}\"]{{{paint}:{night}}}"));
    format!("@media screen and (prefers-color-scheme: dark){{{}}}", rules.join(""))
}
