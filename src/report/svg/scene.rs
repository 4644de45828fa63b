//! One panel laid over its frame: where everything but the labels goes, and how it is drawn.

use itertools::Itertools;
use maud::{Markup, html};

use super::Medium;
use super::geometry::{Block, Pixel, Plot, Size};
use super::pen::{self, Pen, Stamp};
use super::placer::{Ink, Placer};
use crate::report::chart::{Limit, Marker, Panel, Series, Spot, Trace};

/// Longer series get smaller marks, so that their path still shows.
const DENSE: usize = 24;

/// A series on the page.
pub struct Trail<'a> {
    pub series: &'a Series,
    pub stamp: Stamp,
    /// Where its markers are.
    pub path: Vec<Pixel>,
    /// The corners of its line.
    pub route: Vec<Pixel>,
}

impl Trail<'_> {
    /// A line that has no markers answers to the pointer itself.
    fn draw_line(&self) -> Markup {
        let Series { trace, .. } = *self.series;
        let line = self.stamp.pen(trace).draw(&self.route);
        html! {
            g data-key=(self.series.name()) {
                @if trace.has_markers() {
                    (line)
                } @else {
                    g.mark.stroke { title { (self.series.summary()) } (line) }
                }
            }
        }
    }

    fn draw_marks(&self, medium: Medium) -> Markup {
        html! {
            g data-key=(self.series.name()) {
                @for (mark, &at) in self.series.marks.iter().zip(&self.path) {
                    @let stop = mark.stop.as_ref().filter(|_| medium != Medium::File);
                    @let working = stop.and_then(|stop| stop.working.as_ref());
                    // The script reads the figures from the wide chart alone.
                    @let figures = working.map(|it| if medium == Medium::WidePage { it.join("|") } else { String::new() });
                    g.mark data-batch=[stop.map(|stop| stop.batch)] data-working=[figures]
                        data-at=[working.map(|_| at)] data-track=[stop.and_then(|stop| stop.track.as_ref())] {
                        title { (mark.detail) }
                        (self.stamp.draw(at))
                    }
                }
            }
        }
    }
}

pub struct Scene<'a> {
    pub panel: &'a Panel,
    pub plot: Plot<'a>,
    /// The size of marks and text, where 1 suits a panel that has the page to itself.
    pub scale: f64,
    pub trails: Vec<Trail<'a>>,
}

impl<'a> Scene<'a> {
    pub fn new(panel: &'a Panel, plot: Plot<'a>, scale: f64) -> Self {
        let kinds = panel.series.chunk_by(|a, b| a.marker == b.marker);
        let trails = kinds.flat_map(|kind| kind.iter().enumerate()).map(|(layer, series)| {
            // Series of one kind often coincide. Each is smaller than the last, so that all show.
            let shrink = match series.marker {
                Marker::Ring => 1.0,
                // With no line to lead the eye to them, small marks would be lost.
                Marker::Triangle if series.trace == Trace::Scatter => 1.5,
                _ if series.trace == Trace::Scatter => [1.0, 0.85, 0.7][layer.min(2)],
                _ => [1.0, 0.68, 0.5][if layer < 3 { layer } else { 1 }],
            };
            let stamp = Stamp::new(series.marker, pen::colour(series.hue)).scaled(scale * shrink);
            let is_dense = series.marks.len() > DENSE && series.marker != Marker::Ring;
            let route = plot.outline(&series.route());
            let marks = series.marks.iter().filter(|_| series.trace.has_markers());
            let path = marks.map(|mark| plot.pixel(mark.at)).collect();
            Trail { series, stamp: stamp.scaled(if is_dense { 0.7 } else { 1.0 }), path, route }
        });
        Self { panel, plot, scale, trails: trails.collect() }
    }

    pub fn ends(&self, limit: &Limit) -> [Pixel; 2] {
        [limit.from, limit.to].map(|end| self.plot.pixel(end))
    }

    /// A placer that knows what `draw` covers.
    pub fn placer(&self) -> Placer {
        let mut placer = Placer::new(self.plot.frame);
        for limit in &self.panel.limits {
            let [from, to] = self.ends(limit);
            placer.cover(Block::stroke(from, to, pen::ROOF.width), Ink::Heavy);
        }
        for ridge in &self.panel.ridges {
            let line = Block::stroke(self.plot.pixel(ridge.at), self.plot.foot(ridge.at), 1.0);
            placer.cover(line, Ink::Faint);
        }
        for Trail { stamp, path, route, .. } in &self.trails {
            for (&from, &to) in route.iter().tuple_windows() {
                placer.cover(Block::stroke(from, to, 1.0), Ink::Faint);
            }
            let side = 1.8 * stamp.radius;
            for &at in path {
                placer.cover(Block::level(at, Size { width: side, height: side }), Ink::Solid);
            }
        }
        placer
    }

    pub fn draw_regions(&self) -> Markup {
        html! {
            @for region in &self.panel.regions {
                (pen::fill(&self.plot.outline(&region.outline), pen::shade(region.tint), 1.0))
            }
        }
    }

    pub fn draw(&self, medium: Medium) -> Markup {
        html! {
            @for ridge in &self.panel.ridges {
                (pen::RIDGE.draw(&[self.plot.pixel(ridge.at), self.plot.foot(ridge.at)]))
            }
            @for limit in &self.panel.limits {
                g data-key=[&limit.name] {
                    @if let Some(band) = limit.band { (self.draw_band(limit, band)) }
                    (Pen::of(limit).draw(&self.ends(limit)))
                }
            }
            // The most important line goes on top.
            @for trail in self.trails.iter().rev().filter(|trail| !trail.route.is_empty()) {
                (trail.draw_line())
            }
            @for trail in self.trails.iter().filter(|trail| !trail.path.is_empty()) {
                (trail.draw_marks(medium))
            }
        }
    }

    fn draw_band(&self, &Limit { from, to, .. }: &Limit, [low, high]: [f64; 2]) -> Markup {
        let corners = [(from, low), (from, high), (to, high), (to, low)];
        let corners = corners.map(|(end, factor)| Spot { y: end.y * factor, ..end });
        pen::fill(&self.plot.outline(&corners), pen::INK, 0.12)
    }
}
