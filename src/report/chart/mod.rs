//! A chart as plain data. Renderers draw it, and know nothing about records.
//!
//! Positions are in the units of the axes. All text is printable, but not escaped.

mod axis;
mod bars;

use itertools::Itertools;
use strum::VariantArray;

pub use self::axis::{Axis, Scale};
pub use self::bars::{Bar, Bars};

#[derive(Clone)]
pub struct Chart {
    /// The stem of its SVG file's name. No two charts of a document share one.
    pub name: &'static str,
    /// What kind of chart it is, such as `Roofline`.
    pub heading: String,
    /// Its title as a slide, which may state the finding.
    pub title: String,
    /// What the chart shows, for those who cannot see it.
    pub description: String,
    /// What to know about the marks, however they are drawn.
    pub note: Option<String>,
    /// How to read the SVG.
    pub footnote: String,
    /// Every chart is saved, and is on the page. A short report draws the first that has this.
    pub in_terminal: bool,
    pub body: Body,
}

impl Chart {
    pub fn new(name: &'static str, heading: &str, body: Body) -> Self {
        let description = match &body {
            Body::Plot(plot) => format!("A chart of {} against {}.", plot.y.title, plot.x.title),
            Body::Bars(bars) => format!("Bars of {}.", bars.axis.title),
        };
        Self {
            name,
            heading: heading.into(),
            title: heading.into(),
            description,
            note: None,
            footnote: String::new(),
            in_terminal: true,
            body,
        }
    }
}

#[derive(Clone)]
pub enum Body {
    Plot(Plot),
    Bars(Bars),
}

impl Body {
    pub fn panels(&self) -> &[Panel] {
        match self {
            Self::Plot(plot) => &plot.panels,
            Self::Bars(_) => &[],
        }
    }
}

/// At most `most` of `items`, evenly spaced from the first to the last.
pub fn evenly<T>(items: &[T], most: usize) -> impl Iterator<Item = &T> {
    let kept = items.len().min(most);
    (0..kept).map(move |slot| &items[slot * (items.len() - 1) / (kept - 1).max(1)])
}

/// Panels on the same two axes.
#[derive(Clone)]
pub struct Plot {
    pub x: Axis,
    pub y: Axis,
    pub panels: Vec<Panel>,
    /// The panel to draw where there is room for only one.
    pub lead: usize,
}

impl Plot {
    /// More would be too small to read side by side.
    pub const MOST_PANELS: usize = 6;

    /// `panels`, on axes that hold all their marks. Each axis is given by its scale and title.
    pub fn around(panels: Vec<Panel>, x: (Scale, &str), y: (Scale, &str)) -> Self {
        let series = || panels.iter().flat_map(|panel| &panel.series);
        let spots = || series().flat_map(|series| &series.marks).map(|mark| mark.at);
        let x = Axis::around(x.0, x.1, spots().map(|at| at.x));
        let y = Axis::around(y.0, y.1, spots().map(|at| at.y));
        Self { x, y, panels, lead: 0 }
    }
}

#[derive(Clone, Default)]
pub struct Panel {
    /// What sets it apart, if there are several.
    pub heading: Option<String>,
    pub regions: Vec<Region>,
    pub limits: Vec<Limit>,
    pub ridges: Vec<Ridge>,
    /// The most important first.
    pub series: Vec<Series>,
    /// The most important first.
    pub annotations: Vec<Annotation>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spot {
    pub x: f64,
    pub y: f64,
}

/// A shaded area.
#[derive(Clone)]
pub struct Region {
    pub name: String,
    /// A second line, where there is room for one.
    pub hint: String,
    pub tint: Tint,
    /// Convex, and clockwise.
    pub outline: Vec<Spot>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tint {
    Cool,
    Neutral,
    Warm,
}

/// A straight line that points cannot pass.
#[derive(Clone)]
pub struct Limit {
    /// `None` if it only continues another line.
    pub name: Option<String>,
    /// Its name with its height, the longest wording first.
    pub labels: Vec<String>,
    /// A roof is what the points are held against. The rest are ceilings, shown for reference.
    pub is_roof: bool,
    pub from: Spot,
    pub to: Spot,
    /// The lower and upper edge of its spread, as multiples of its height.
    pub band: Option<[f64; 2]>,
    /// Whose it is, where several devices share a panel.
    pub hue: Option<Hue>,
}

impl Limit {
    pub fn is_flat(&self) -> bool {
        self.from.y == self.to.y
    }
}

/// A spot with a dotted line down to the axis, such as where two roofs meet.
#[derive(Clone)]
pub struct Ridge {
    pub at: Spot,
    /// The longest wording first.
    pub labels: Vec<String>,
}

/// Marks of one kind.
#[derive(Clone)]
pub struct Series {
    /// What its marker stands for, such as a kernel.
    pub kind: String,
    pub marker: Marker,
    /// What its hue stands for, such as a format.
    pub variant: String,
    pub hue: Hue,
    pub marks: Vec<Mark>,
    pub trace: Trace,
}

impl Series {
    /// A path of dots, whose name is `kind` alone.
    pub fn new(kind: impl Into<String>, hue: Hue, marks: Vec<Mark>) -> Self {
        let (kind, variant) = (kind.into(), String::new());
        Self { kind, marker: Marker::Dot, variant, hue, marks, trace: Trace::Path }
    }

    pub fn name(&self) -> String {
        format!("{} {}", self.kind, self.variant).trim().into()
    }

    /// For the tooltip of a line without markers: the detail that all its marks share, or else its name.
    pub fn summary(&self) -> String {
        let shared = self.marks.iter().map(|mark| &mark.detail).all_equal_value().ok();
        shared.filter(|detail| !detail.is_empty()).cloned().unwrap_or_else(|| self.name())
    }

    /// The corners of its line.
    pub fn route(&self) -> Vec<Spot> {
        let spots = self.marks.iter().map(|mark| mark.at);
        match self.trace {
            Trace::Scatter => vec![],
            Trace::Path | Trace::Line | Trace::Dashed | Trace::Faint => spots.collect(),
            Trace::Steps => {
                let ends = spots.clone().skip(1).map(Some).chain([None]);
                let level =
                    |(at, end): (Spot, Option<Spot>)| [at, Spot { y: at.y, ..end.unwrap_or(at) }];
                spots.zip(ends).flat_map(level).collect()
            }
        }
    }
}

/// How the marks of a series are drawn.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trace {
    /// Markers alone.
    Scatter,
    /// Markers, joined in their order.
    Path,
    /// A line alone.
    Line,
    /// A thin, broken line alone, for what was predicted.
    Dashed,
    /// A pale line alone, as one of a crowd. A slide has no key for it.
    Faint,
    /// A line that holds each height until the next mark.
    Steps,
}

impl Trace {
    pub fn has_markers(self) -> bool {
        matches!(self, Self::Scatter | Self::Path)
    }
}

#[derive(Clone)]
pub struct Mark {
    pub at: Spot,
    /// Left out if there is no room.
    pub label: Option<String>,
    /// Its figures in full, for a tooltip.
    pub detail: String,
    pub stop: Option<Stop>,
}

impl Mark {
    pub fn new(at: Spot, detail: impl Into<String>) -> Self {
        Self { at, label: None, detail: detail.into(), stop: None }
    }
}

/// Where the page's slider stops at a mark.
#[derive(Clone)]
pub struct Stop {
    pub batch: usize,
    /// On a roofline: FLOPs ÷ bytes, the roof that limits it, and what was reached.
    pub working: Option<[String; 3]>,
    /// The marks that the slider walks along, where they are not those of its series.
    pub track: Option<String>,
}

impl Stop {
    pub fn at(batch: usize) -> Self {
        Self { batch, working: None, track: None }
    }
}

/// A marker, and the dash of the path that goes with it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Marker {
    Dot,
    /// Hollow and large, for marks that share a spot with others.
    Ring,
    Square,
    Triangle,
    Diamond,
}

impl Marker {
    /// The solid markers in turn.
    pub fn nth(index: usize) -> Self {
        [Self::Dot, Self::Square, Self::Triangle, Self::Diamond][index % 4]
    }
}

/// Colours after Okabe and Ito's, which stay apart in colour-blind vision.
#[derive(Clone, Copy, PartialEq, Eq, Hash, VariantArray)]
pub enum Hue {
    Blue,
    Vermilion,
    Green,
    Purple,
    Orange,
    Sky,
    Olive,
    Grey,
}

impl Hue {
    pub const COUNT: usize = Self::VARIANTS.len();

    /// The hues in turn.
    pub fn nth(index: usize) -> Self {
        Self::VARIANTS[index % Self::COUNT]
    }
}

/// Words that point at a spot.
#[derive(Clone)]
pub struct Annotation {
    pub at: Spot,
    pub text: String,
    /// A second line, where there is room for one.
    pub figures: Option<String>,
    /// Whether it would rather sit above its spot than below.
    pub above: bool,
}
