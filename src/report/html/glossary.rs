//! The entries of the manual's glossary that a page needs.

use maud::{Markup, html};

const GLOSSARY: &str = include_str!("../../../docs/glossary.md");

/// Each term, and what it means. The manual writes them as `| **Term** | Meaning |`.
fn entries() -> impl Iterator<Item = (&'static str, &'static str)> {
    GLOSSARY.lines().filter_map(|line| {
        line.trim_end().strip_prefix("| **")?.strip_suffix(" |")?.split_once("** | ")
    })
}

/// The terms that occur in `report`.
pub fn draw(report: &Markup) -> Markup {
    let report = report.0.to_lowercase();
    html! {
        section #glossary {
            h2 { "How to read this" }
            dl {
                @for (term, meaning) in entries() {
                    @if report.contains(&term.to_lowercase()) {
                        dt { (term) }
                        dd { (meaning.replace('`', "")) }
                    }
                }
            }
        }
    }
}
