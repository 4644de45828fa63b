//! Draws a chart as SVG: as a 16:9 slide, and for the page as a slide and a narrow column.
//!
//! Styles are attributes and not CSS, which slide programs read only in part. The page's script finds
//! what it may hide by `data-key`, which is the name of a series or a limit.

mod bars;
mod captions;
mod geometry;
mod labels;
mod legend;
mod panels;
mod pen;
mod placer;
mod scene;
#[cfg(test)]
mod tests;
mod text;

use maud::{Markup, html};

pub use self::captions::omission;
use self::captions::{Captions, MARGIN, SLIDE};
use self::geometry::{Frame, Size, tenths};
pub use self::legend::switches;
pub use self::pen::NIGHT;
use super::chart::{Body, Chart};
use super::document::Document;

/// The width of a chart on a phone.
const NARROW: f64 = 420.0;
/// The room under a body for its ticks and the title of its axis.
const AXIS_ROOM: f64 = 60.0;

/// What a chart is drawn for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Medium {
    File,
    WidePage,
    NarrowPage,
}

pub fn render(document: &Document, chart: &Chart) -> String {
    let Size { width, height } = SLIDE;
    let slide = html! {
        svg xmlns="http://www.w3.org/2000/svg" viewBox={ "0 0 " (width) " " (height) } width=(width)
            height=(height) role="img" font-family=(text::FAMILY) {
            title { (chart.title) }
            desc { (chart.description) }
            (slide(&Captions::new(document, chart), chart, Medium::File).0)
        }
    };
    slide.into_string() + "\n"
}

/// The chart twice, for a wide window and for a narrow one.
///
/// The wide one is the whole slide, so that it can be saved, but shows only its body.
pub fn embed(document: &Document, chart: &Chart) -> Markup {
    let captions = Captions::new(document, chart);
    let (wide, bottom) = slide(&captions, chart, Medium::WidePage);
    let top = captions.body.top - 10.0;
    let column = Frame { left: 0.0, top: 10.0, right: NARROW - 12.0, bottom: 320.0 };
    let (narrow, foot) = body(chart, column, Medium::NarrowPage);
    let views = [
        (
            "wide",
            [MARGIN - 10.0, top, SLIDE.width - 2.0 * MARGIN + 30.0, bottom + AXIS_ROOM - top],
            wide,
        ),
        ("narrow", [0.0, 0.0, NARROW, foot + AXIS_ROOM], narrow),
    ];
    html! {
        @for (class, view, content) in views {
            svg class=(class) viewBox=(view.map(|side| tenths(side).to_string()).join(" "))
                role="group" aria-label=(chart.description) font-family=(text::FAMILY) { (content) }
        }
    }
}

/// What the slide holds, and where its body ends.
fn slide(captions: &Captions, chart: &Chart, medium: Medium) -> (Markup, f64) {
    let (drawn, bottom) = body(chart, captions.body, medium);
    let markup = html! {
        g.captions { rect width=(SLIDE.width) height=(SLIDE.height) fill="white" {} (captions.markup) }
        (drawn)
    };
    (markup, bottom)
}

/// The body, and where it ends. That is the bottom of `area`, unless it needs less or is a column.
fn body(chart: &Chart, area: Frame, medium: Medium) -> (Markup, f64) {
    match &chart.body {
        Body::Plot(plot) => panels::draw(plot, area, medium),
        Body::Bars(bars) => bars::draw(bars, area, medium),
    }
}
