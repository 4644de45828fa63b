//! Colours, lines and markers.

use std::f64::consts::{FRAC_PI_2, TAU};

use itertools::Itertools;
use maud::{Markup, html};

use super::geometry::{Pixel, tenths};
use crate::report::chart::{Hue, Limit, Marker, Tint, Trace};

pub const INK: &str = "#1b1f24";
pub const MUTED: &str = "#57606a";
pub const ALERT: &str = "#a8200d";

pub const ROOF: Pen = Pen { colour: INK, width: 2.6, dash: None };
pub const CEILING: Pen = Pen { colour: MUTED, width: 1.4, dash: Some("8 5") };
pub const RIDGE: Pen = Pen { colour: MUTED, width: 1.3, dash: Some("2 4") };
pub const HAIRLINE: Pen = Pen { colour: MUTED, width: 1.1, dash: None };
pub const GRID: Pen = Pen { colour: "#e2e5e9", width: 1.0, dash: None };

/// Each colour that would not show on a dark page, and the one that stands in for it there.
pub const NIGHT: [(&str, &str); 14] = [
    ("white", "#14171c"),
    (INK, "#e9edf2"),
    (MUTED, "#a3adb8"),
    (GRID.colour, "#2f363f"),
    (shade(Tint::Cool), "#182431"),
    (shade(Tint::Neutral), "#1e2126"),
    (shade(Tint::Warm), "#2a2419"),
    (colour(Hue::Blue), "#3d8fe0"),
    (text_colour(Hue::Vermilion), "#f58a3c"),
    (text_colour(Hue::Green), "#2cc79c"),
    (text_colour(Hue::Purple), "#e39bc3"),
    (text_colour(Hue::Orange), "#f0b53a"),
    (text_colour(Hue::Sky), "#8fd0f5"),
    (text_colour(Hue::Olive), "#b9bf45"),
];

pub const fn colour(hue: Hue) -> &'static str {
    match hue {
        Hue::Blue => "#0072b2",
        Hue::Vermilion => "#d55e00",
        Hue::Green => "#009e73",
        Hue::Purple => "#cc79a7",
        Hue::Orange => "#e69f00",
        Hue::Sky => "#56b4e9",
        Hue::Olive => "#8a8f1c",
        Hue::Grey => "#8c959f",
    }
}

/// The pale hues are darkened, to be legible as small text.
pub const fn text_colour(hue: Hue) -> &'static str {
    match hue {
        Hue::Blue => colour(hue),
        Hue::Vermilion => "#c05400",
        Hue::Green => "#007f5c",
        Hue::Purple => "#a94f82",
        Hue::Orange => "#a06e00",
        Hue::Sky => "#1f7cb0",
        Hue::Olive => "#6f7314",
        Hue::Grey => MUTED,
    }
}

pub const fn shade(tint: Tint) -> &'static str {
    match tint {
        Tint::Cool => "#edf4fa",
        Tint::Neutral => "#f5f5f4",
        Tint::Warm => "#fdf5e8",
    }
}

#[derive(Clone, Copy)]
pub struct Pen {
    pub colour: &'static str,
    pub width: f64,
    pub dash: Option<&'static str>,
}

impl Pen {
    pub fn of(limit: &Limit) -> Self {
        let pen = if limit.is_roof { ROOF } else { CEILING };
        Self { colour: limit.hue.map_or(pen.colour, colour), ..pen }
    }

    pub fn draw(self, path: &[Pixel]) -> Markup {
        html! {
            polyline points=(path.iter().join(" ")) fill="none" stroke=(self.colour)
                stroke-width=(self.width) stroke-dasharray=[self.dash]
                stroke-linejoin=[(path.len() > 2).then_some("round")] {}
        }
    }
}

pub fn fill(outline: &[Pixel], colour: &str, opacity: f64) -> Markup {
    html! { polygon points=(outline.iter().join(" ")) fill=(colour) fill-opacity=[(opacity < 1.0).then_some(opacity)] {} }
}

/// How the marks of one series look.
#[derive(Clone, Copy)]
pub struct Stamp {
    pub marker: Marker,
    pub colour: &'static str,
    pub radius: f64,
}

impl Stamp {
    pub fn new(marker: Marker, colour: &'static str) -> Self {
        let radius = match marker {
            Marker::Dot | Marker::Diamond => 7.5,
            Marker::Ring => 11.0,
            Marker::Square | Marker::Triangle => 6.5,
        };
        Self { marker, colour, radius }
    }

    pub fn scaled(self, factor: f64) -> Self {
        Self { radius: self.radius * factor, ..self }
    }

    /// The pen for the line through the marks.
    pub fn pen(self, trace: Trace) -> Pen {
        let (width, dash) = match self.marker {
            _ if trace == Trace::Faint => (0.7, None),
            _ if trace == Trace::Dashed => (1.5, Some("7 5")),
            Marker::Dot => (2.2, None),
            Marker::Ring => (1.0, Some("1 3")),
            Marker::Square => (1.6, Some("6 4")),
            Marker::Triangle => (1.6, Some("2 3")),
            Marker::Diamond => (1.6, Some("8 3 2 3")),
        };
        Pen { colour: self.colour, width, dash }
    }

    pub fn draw(self, at: Pixel) -> Markup {
        let (x, y, radius) = (tenths(at.x), tenths(at.y), tenths(self.radius));
        let rim = tenths(self.radius / 8.0);
        let polygon = |sides: u8, first: f64| {
            let angles = (0..sides).map(|side| first + TAU * f64::from(side) / f64::from(sides));
            let corners = angles.map(|angle| at.moved(angle, self.radius)).join(" ");
            html! { polygon points=(corners) fill=(self.colour) stroke="white" stroke-width=(rim) {} }
        };
        match self.marker {
            Marker::Dot => {
                html! { circle cx=(x) cy=(y) r=(radius) fill=(self.colour) stroke="white" stroke-width=(rim) {} }
            }
            Marker::Ring => html! {
                circle cx=(x) cy=(y) r=(radius) fill="none" stroke=(self.colour) stroke-width="1.6" {}
            },
            Marker::Square => polygon(4, TAU / 8.0),
            Marker::Triangle => polygon(3, -FRAC_PI_2),
            Marker::Diamond => polygon(4, 0.0),
        }
    }
}
