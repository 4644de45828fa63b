//! The words above and below a slide's body, and the room that they leave it.

use itertools::{Itertools, chain};
use maud::{Markup, html};

use super::geometry::{Frame, Pixel, Size};
use super::text::Font;
use super::{legend, pen};
use crate::report::chart::{Bars, Body, Chart, Plot};
use crate::report::document::{Document, Weight};

pub const SLIDE: Size = Size { width: 1280.0, height: 720.0 };
pub const MARGIN: f64 = 40.0;

const ROOM: f64 = SLIDE.width - 2.0 * MARGIN;
const TITLE: Font = Font::bold(30.0, pen::INK);
const SUBTITLE: Font = Font::regular(17.0, pen::MUTED);
const FOOTNOTE: Font = Font::regular(13.5, pen::MUTED);
const CAVEAT: Font = Font::bold(13.5, pen::ALERT);
const FOOT_PITCH: f64 = 18.0;
const MOST_FOOT_LINES: usize = 6;

pub struct Captions {
    pub markup: Markup,
    /// The body, with the room for its y axis but not for its x axis.
    pub body: Frame,
}

impl Captions {
    pub fn new(document: &Document, chart: &Chart) -> Self {
        let line = |y| Pixel { x: MARGIN, y };
        let (keys, last_key) = legend::draw(&chart.body, line(113.0), ROOM);
        let omission = omission(chart);
        let notes = chain!(document.notes_of(Weight::Warning), document.notes_of(Weight::Caveat));
        let caveat = chain!(notes.map(|note| &note.brief), &omission).join(" ");
        let footnote = chain!(&document.rounds, &chart.note, [&chart.footnote]).join(" ");
        let foot = [(CAVEAT, caveat), (FOOTNOTE, footnote)].into_iter().flat_map(|(font, text)| {
            font.wrap(&text, ROOM).into_iter().take(MOST_FOOT_LINES).map(move |line| (font, line))
        });
        let foot = foot.collect_vec();
        let foot_top = SLIDE.height - 2.0 - FOOT_PITCH * foot.len().max(1) as f64;
        let markup = html! {
            (TITLE.write_within(&chart.title, line(42.0), ROOM))
            (SUBTITLE.write_within(&document.subtitle(), line(76.0), ROOM))
            (keys)
            @for (index, (font, text)) in foot.iter().enumerate() {
                (font.write_within(text, line(foot_top + FOOT_PITCH * index as f64), ROOM))
            }
        };
        let (top, bottom) = (last_key + 25.0, foot_top - 78.0);
        Self { markup, body: Frame { left: MARGIN, top, right: SLIDE.width - MARGIN, bottom } }
    }
}

/// What there is no room to draw.
pub fn omission(chart: &Chart) -> Option<String> {
    let (most, all, things) = match &chart.body {
        Body::Plot(plot) => (Plot::MOST_PANELS, plot.panels.len(), "panels"),
        Body::Bars(bars) => (Bars::MOST, bars.bars.len(), "bars"),
    };
    (all > most).then(|| format!("Showing {most} of {all} {things}."))
}
