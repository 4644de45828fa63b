//! Positions and boxes on the page, in pixels, with y running down.

use std::fmt;

use itertools::Itertools;

use crate::report::chart::{Axis, Spot};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pixel {
    pub x: f64,
    pub y: f64,
}

impl Pixel {
    pub fn shifted(self, right: f64, down: f64) -> Self {
        Self { x: self.x + right, y: self.y + down }
    }

    /// The pixel `distance` away, at `angle` radians clockwise from the right.
    pub fn moved(self, angle: f64, distance: f64) -> Self {
        self.shifted(distance * angle.cos(), distance * angle.sin())
    }

    pub fn distance_to(self, other: Self) -> f64 {
        (other.x - self.x).hypot(other.y - self.y)
    }

    pub fn angle_to(self, other: Self) -> f64 {
        (other.y - self.y).atan2(other.x - self.x)
    }

    /// Whether it is inside a convex, clockwise outline.
    pub fn is_within(self, outline: &[Self]) -> bool {
        let mut edges = outline.iter().circular_tuple_windows();
        edges.all(|(a, b)| (b.x - a.x) * (self.y - a.y) >= (b.y - a.y) * (self.x - a.x))
    }
}

impl fmt::Display for Pixel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{},{}", tenths(self.x), tenths(self.y))
    }
}

/// A coordinate, as precise as is worth writing.
pub fn tenths(value: f64) -> f64 {
    (value * 10.0).round() / 10.0
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Size {
    pub width: f64,
    pub height: f64,
}

/// A rectangle, turned about its centre by `angle` radians.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Block {
    pub centre: Pixel,
    pub size: Size,
    pub angle: f64,
}

impl Block {
    pub fn level(centre: Pixel, size: Size) -> Self {
        Self { centre, size, angle: 0.0 }
    }

    /// What a line of this thickness covers.
    pub fn stroke(from: Pixel, to: Pixel, thickness: f64) -> Self {
        let (angle, width) = (from.angle_to(to), from.distance_to(to));
        Self {
            centre: from.moved(angle, width / 2.0),
            size: Size { width, height: thickness },
            angle,
        }
    }

    /// Clockwise from the top left.
    pub fn corners(self) -> [Pixel; 4] {
        let locate = self.locator();
        [(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)].map(|(u, v)| locate(u, v))
    }

    /// Pixels all over it, edges included, at most `step` apart.
    pub fn samples(self, step: f64) -> impl Iterator<Item = Pixel> {
        let shares = |length: f64| {
            let steps = (length / step).ceil().max(1.0);
            (0..=steps as usize).map(move |index| index as f64 / steps - 0.5)
        };
        let locate = self.locator();
        shares(self.size.width)
            .cartesian_product(shares(self.size.height))
            .map(move |(u, v)| locate(u, v))
    }

    /// Turns shares of the width and height, counted from the centre, into a pixel.
    fn locator(self) -> impl Fn(f64, f64) -> Pixel {
        let (sin, cos) = self.angle.sin_cos();
        move |u, v| {
            let (along, across) = (u * self.size.width, v * self.size.height);
            self.centre.shifted(along * cos - across * sin, along * sin + across * cos)
        }
    }

    /// The pixel of a level block that is closest to `other`.
    pub fn nearest(self, other: Pixel) -> Pixel {
        let [low, _, high, _] = self.corners();
        Pixel { x: other.x.clamp(low.x, high.x), y: other.y.clamp(low.y, high.y) }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Frame {
    pub left: f64,
    pub top: f64,
    pub right: f64,
    pub bottom: f64,
}

impl Frame {
    pub fn width(self) -> f64 {
        self.right - self.left
    }

    pub fn height(self) -> f64 {
        self.bottom - self.top
    }

    pub fn contains(self, pixel: Pixel) -> bool {
        (self.left..=self.right).contains(&pixel.x) && (self.top..=self.bottom).contains(&pixel.y)
    }
}

/// Two axes laid over a frame.
#[derive(Clone, Copy)]
pub struct Plot<'a> {
    pub frame: Frame,
    pub x: &'a Axis,
    pub y: &'a Axis,
}

impl Plot<'_> {
    pub fn pixel(self, spot: Spot) -> Pixel {
        Pixel {
            x: self.frame.left + self.x.share(spot.x) * self.frame.width(),
            y: self.frame.bottom - self.y.share(spot.y) * self.frame.height(),
        }
    }

    /// The pixel on the x axis under `spot`.
    pub fn foot(self, spot: Spot) -> Pixel {
        Pixel { y: self.frame.bottom, ..self.pixel(spot) }
    }

    pub fn outline(self, spots: &[Spot]) -> Vec<Pixel> {
        spots.iter().map(|&spot| self.pixel(spot)).collect()
    }
}
