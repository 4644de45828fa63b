//! A chart as plain data. Renderers draw it, and know nothing about records.
//!
//! Positions are in the units of the axes. All text is printable, but not escaped.

mod axis;

pub use self::axis::Axis;

/// Panels on the same two axes.
pub struct Chart {
    pub title: String,
    pub subtitle: String,
    /// What the chart shows, for those who cannot see it.
    pub description: String,
    /// What to know about the marks, however they are drawn.
    pub note: Option<String>,
    /// How to read it.
    pub footnote: String,
    /// What a reader must know before trusting it.
    pub caveat: String,
    pub x: Axis,
    pub y: Axis,
    pub panels: Vec<Panel>,
}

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
}

impl Limit {
    pub fn is_flat(&self) -> bool {
        self.from.y == self.to.y
    }
}

/// Where two roofs meet.
pub struct Ridge {
    pub at: Spot,
    /// The longest wording first.
    pub labels: Vec<String>,
}

/// Marks of one kind.
pub struct Series {
    /// What its marker stands for, such as a kernel.
    pub kind: String,
    pub marker: Marker,
    /// What its hue stands for, such as a format.
    pub variant: String,
    pub hue: Hue,
    pub marks: Vec<Mark>,
    /// Whether a line joins the marks in their order.
    pub is_path: bool,
}

impl Series {
    pub fn name(&self) -> String {
        format!("{} {}", self.kind, self.variant)
    }
}

pub struct Mark {
    pub at: Spot,
    /// Left out if there is no room.
    pub label: Option<String>,
    /// Its figures in full, for a tooltip.
    pub detail: String,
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

/// Colours of the Okabe-Ito palette, which stay apart in colour-blind vision.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Hue {
    Blue,
    Vermilion,
    Green,
    Purple,
    Orange,
}

/// Words that point at a spot.
pub struct Annotation {
    pub at: Spot,
    pub text: String,
    /// A second line, where there is room for one.
    pub figures: Option<String>,
    /// Whether it would rather sit above its spot than below.
    pub above: bool,
}
