//! One chart on the page, with its switches and its slider.

use itertools::{Itertools, chain};
use maud::{Markup, html};

use crate::report::chart::{Body, Chart};
use crate::report::document::Document;
use crate::report::svg;

/// More switches than this are folded away.
const MOST_OPEN: usize = 36;

pub fn draw(document: &Document, chart: &Chart) -> Markup {
    let file = format!("{}.svg", chart.name);
    let switches = svg::switches(&chart.body);
    let omission = svg::omission(chart);
    let caption = chain!(&omission, &chart.note, [&chart.footnote]).join(" ");
    let keys = html! {
        ul.keys {
            @for (name, picture) in &switches {
                li {
                    label {
                        @if let Body::Plot(_) = chart.body { input.scripted type="checkbox" checked value=(name); }
                        (picture) (name)
                    }
                }
            }
        }
    };
    html! {
        figure id=(chart.name) data-title=(chart.title) {
            div.heading {
                h2 { (chart.heading) }
                a.button.save href=(file) download=(file) { "Save SVG" }
            }
            @if switches.len() > MOST_OPEN {
                details { summary { "All " (switches.len()) " keys" } (keys) }
            } @else {
                (keys)
            }
            (svg::embed(document, chart))
            @if can_be_walked(&chart.body) { (walker(chart.name)) }
            figcaption.note {
                (caption)
            }
        }
    }
}

/// Whether it is a roofline on which some series has several batches.
fn can_be_walked(body: &Body) -> bool {
    body.panels().iter().flat_map(|panel| &panel.series).any(|series| {
        let stops = series.marks.iter().filter_map(|mark| mark.stop.as_ref());
        let stops = stops.filter(|stop| stop.working.is_some());
        series.trace.has_markers() && !stops.map(|stop| stop.batch).all_equal()
    })
}

/// The script fills it from the marks.
fn walker(name: &str) -> Markup {
    let slider = format!("{name}-batch");
    html! {
        div.walker.scripted {
            div.controls {
                button.play type="button" { "Play" }
                label for=(slider) { "Batch " output {} }
                input id=(slider) type="range" min="0" value="0" autocomplete="off";
                select aria-label="Series to follow" {}
            }
            dl aria-live="polite" {
                @for term in ["FLOPs ÷ bytes = intensity", "The roof that limits it", "Reached, and share of roof"] {
                    div { dt { (term) } dd {} }
                }
            }
        }
    }
}
