//! Level bars, each a stack of parts.

use super::{Axis, Hue};

#[derive(Clone)]
pub struct Bars {
    /// Linear.
    pub axis: Axis,
    /// What the parts of every bar stand for, from the left.
    pub parts: Vec<(String, Hue)>,
    /// From the top. Renderers that run out of room say how many they left out.
    pub bars: Vec<Bar>,
}

#[derive(Clone)]
pub struct Bar {
    pub name: String,
    /// One for each part, in the unit of the axis.
    pub lengths: Vec<f64>,
    /// A few words at its end, such as its total.
    pub label: String,
}

impl Bars {
    /// More would be too thin to name on a slide.
    pub const MOST: usize = 32;

    pub fn new(title: &str, parts: Vec<(String, Hue)>, bars: Vec<Bar>) -> Self {
        let totals = bars.iter().map(|bar| bar.lengths.iter().sum());
        Self { axis: Axis::linear(title, totals), parts, bars }
    }

    /// Where each part of `bar` starts and ends, as shares of the axis.
    pub fn spans(&self, bar: &Bar) -> impl Iterator<Item = [f64; 2]> {
        bar.lengths.iter().scan(0.0, |sum, length| {
            let start = *sum;
            *sum += length.max(0.0);
            Some([start, *sum].map(|value| self.axis.share(value)))
        })
    }
}
