//! The words inside a panel. Each takes its best free place, in order of importance.

use std::f64::consts::FRAC_PI_2;

use itertools::{Itertools, iproduct};
use maud::{Markup, html};
use textwrap::Options;

use super::geometry::{Block, Pixel, Size};
use super::pen::{self, INK, MUTED};
use super::placer::{Ink, Placer};
use super::scene::{Scene, Trail};
use super::text::{self, Anchor, Font};
use crate::report::chart::{Annotation, Limit, Marker, Region, Ridge, Series, Trace};

const NAME: Font = Font::bold(17.0, INK);
const ASIDE: Font = Font::regular(15.0, MUTED);
const REGION: Font = Font::bold(20.0, MUTED);
const NUMBER_SIZE: f64 = 14.0;

/// Directions from a spot, in degrees clockwise from the right, the best first.
const UPWARDS: [f64; 12] = [-110., -90., -135., -160., -60., 180., -35., 90., 60., 120., 30., 0.];
const DOWNWARDS: [f64; 12] = [90., 60., 35., 115., 140., 15., -90., -115., -65., -140., 165., 180.];
const NUMBER_ABOVE: [f64; 6] = [-115., -90., -150., 90., 55., 180.];
const NUMBER_BELOW: [f64; 7] = [65., 90., 30., 0., 120., -90., -115.];

/// Lengths of a leader line. The first leaves room for a mark's own number.
const LEADERS: [f64; 7] = [40.0, 54.0, 70.0, 90.0, 115.0, 145.0, 180.0];

type Lines = Vec<(String, Font)>;

pub struct Label {
    lines: Lines,
    pub block: Block,
    leader: Option<[Pixel; 2]>,
    /// Whether it lies across a line, which must then fade behind it.
    is_crossed: bool,
    /// The series or limit that it is hidden with.
    owner: Option<String>,
}

impl Label {
    pub fn draw(&self) -> Markup {
        let Block { centre, size, angle } = self.block;
        let mut top = centre.y - size.height / 2.0;
        let lines = self.lines.iter().map(|(text, font)| {
            top += font.line_height();
            font.write(text, Pixel { y: top - font.line_height() / 2.0, ..centre }, Anchor::Middle)
        });
        let lines = html! { @for line in lines { (line) } };
        html! {
            g data-key=[&self.owner] {
                @if let Some(leader) = self.leader { (pen::HAIRLINE.draw(&leader)) }
                @if self.is_crossed { (pen::fill(&self.block.corners(), "white", 0.85)) }
                (text::turned(lines, centre, angle))
            }
        }
    }
}

/// One place that a label might take.
#[derive(Clone, Copy)]
struct Place {
    block: Block,
    leader: Option<[Pixel; 2]>,
}

impl From<Block> for Place {
    fn from(block: Block) -> Self {
        Self { block, leader: None }
    }
}

/// A level block whose nearest edge is about `gap` from `spot`.
fn beside(spot: Pixel, degrees: f64, gap: f64, size: Size) -> Block {
    let angle = degrees.to_radians();
    let reach = |share: f64, side: f64| (1.6 * share).clamp(-1.0, 1.0) * side / 2.0;
    let edge = spot.moved(angle, gap);
    Block::level(
        edge.shifted(reach(angle.cos(), size.width), reach(angle.sin(), size.height)),
        size,
    )
}

/// Places around `spot`, each with a line back to within `clearance` of it.
fn callouts(
    spot: Pixel,
    clearance: f64,
    directions: &[f64],
    gaps: &[f64],
    size: Size,
) -> Vec<Place> {
    let places = iproduct!(gaps, directions).map(|(&gap, &degrees)| {
        let block = beside(spot, degrees, gap, size);
        let end = block.nearest(spot);
        Place { block, leader: Some([spot.moved(spot.angle_to(end), clearance), end]) }
    });
    places.collect()
}

/// Places along a line, from its start, at each of `gaps` above it. A negative gap is below.
fn alongside([from, to]: [Pixel; 2], backwards: bool, gaps: &[f64], size: Size) -> Vec<Place> {
    const INSET: f64 = 14.0;
    const STRIDE: usize = 12;
    let (angle, length) = (from.angle_to(to), from.distance_to(to));
    let slack = (length - size.width - INSET).max(0.0) as usize;
    let places = iproduct!(gaps, (0..=slack).step_by(STRIDE)).map(|(&gap, slid)| {
        let along = INSET + size.width / 2.0 + slid as f64;
        let on_line = from.moved(angle, if backwards { length - along } else { along });
        let centre = on_line.moved(angle - FRAC_PI_2, gap + gap.signum() * size.height / 2.0);
        Block { centre, size, angle }.into()
    });
    places.collect()
}

struct Writer<'a> {
    scene: &'a Scene<'a>,
    placer: Placer,
    labels: Vec<Label>,
}

pub fn place(scene: &Scene) -> Vec<Label> {
    let mut writer = Writer { scene, placer: scene.placer(), labels: vec![] };
    let panel = scene.panel;
    panel.limits.iter().for_each(|limit| writer.owned(limit.name.clone(), |it| it.limit(limit)));
    for annotation in &panel.annotations {
        let mut series = panel.series.iter();
        let owner = series.find(|series| series.marks.iter().any(|mark| mark.at == annotation.at));
        writer.owned(owner.map(Series::name), |it| it.annotation(annotation));
    }
    panel.ridges.iter().for_each(|ridge| writer.ridge(ridge));
    panel.regions.iter().for_each(|region| writer.region(region));
    for (index, trail) in scene.trails.iter().enumerate() {
        writer.owned(Some(trail.series.name()), |it| it.numbers(trail, index == 0));
    }
    writer.labels
}

impl Writer<'_> {
    /// Gives `owner` to the labels that `write` adds.
    fn owned(&mut self, owner: Option<String>, write: impl FnOnce(&mut Self)) {
        let start = self.labels.len();
        write(self);
        self.labels[start..].iter_mut().for_each(|label| label.owner.clone_from(&owner));
    }

    /// Writes `lines` in the first of their places that has room, and says whether one had.
    fn write(
        &mut self,
        lines: &Lines,
        tolerated: Ink,
        places: impl Fn(Size) -> Vec<Place>,
    ) -> bool {
        const PADDING: f64 = 4.0;
        const OWN_MARKS: f64 = 7.0;
        let scaled = |(text, font): &(String, Font)| (text.clone(), font.scaled(self.scene.scale));
        let lines: Lines = lines.iter().map(scaled).collect();
        let width = lines.iter().map(|(text, font)| font.width(text)).fold(0.0, f64::max) + PADDING;
        let height = lines.iter().map(|(_, font)| font.line_height()).sum();
        let stroke = |[from, to]: [Pixel; 2]| Block::stroke(from, to, 1.0);
        let found = places(Size { width, height }).into_iter().find(|place| {
            // A leader starts among its own marks, but must not seem to point at any other.
            let beyond = |[from, to]: [Pixel; 2]| [from.moved(from.angle_to(to), OWN_MARKS), to];
            self.placer.has_room(place.block, tolerated)
                && place
                    .leader
                    .is_none_or(|line| self.placer.has_room(stroke(beyond(line)), Ink::Heavy))
        });
        let Some(Place { block, leader }) = found else { return false };
        self.placer.cover(block, Ink::Solid);
        leader.into_iter().for_each(|line| self.placer.cover(stroke(line), Ink::Heavy));
        self.labels.push(Label {
            lines,
            block,
            leader,
            is_crossed: tolerated > Ink::Blank,
            owner: None,
        });
        true
    }

    /// Tries each wording on blank page, and then each across faint lines.
    fn insist(&mut self, wordings: &[Lines], places: impl Fn(Size) -> Vec<Place>) -> bool {
        let mut attempts = iproduct!([Ink::Blank, Ink::Faint], wordings);
        attempts.any(|(tolerated, lines)| self.write(lines, tolerated, &places))
    }

    /// Under its line only as a last resort, where it could be taken for the next one's.
    fn limit(&mut self, limit: &Limit) {
        let font = if limit.is_roof { NAME } else { ASIDE };
        let font = Font { colour: limit.hue.map_or(font.colour, pen::text_colour), ..font };
        let wordings = iproduct!(&limit.labels, [1.0, 0.85]);
        let wordings =
            wordings.map(|(text, factor)| vec![(text.clone(), font.scaled(factor))]).collect_vec();
        let ends = self.scene.ends(limit);
        let above: &[f64] = if limit.is_roof { &[6.5, 4.0, 14.0] } else { &[4.5] };
        if !self.insist(&wordings, |size| alongside(ends, limit.is_flat(), above, size)) {
            self.insist(&wordings, |size| alongside(ends, limit.is_flat(), &[-4.5, -12.0], size));
        }
    }

    fn annotation(&mut self, annotation: &Annotation) {
        let Annotation { text, figures, .. } = annotation;
        let whole = vec![(text.clone(), NAME)];
        let folded =
            textwrap::wrap(text, Options::new(text.len() / 2 + 1).break_words(false)).into_iter();
        let folded = folded.map(|line| (line.into_owned(), NAME)).collect_vec();
        let figures = figures.iter().map(|figures| (figures.clone(), ASIDE)).collect_vec();
        let with_figures = |lines: &[_]| [lines, &figures].concat();
        let wordings = [with_figures(&whole), with_figures(&folded), whole, folded];
        let directions = if annotation.above { UPWARDS } else { DOWNWARDS };
        let (spot, scale) = (self.scene.plot.pixel(annotation.at), self.scene.scale);
        let gaps = LEADERS.map(|length| length * scale);
        self.insist(&wordings, |size| callouts(spot, 11.0 * scale, &directions, &gaps, size));
    }

    /// A lone ridge is named above its corner, and several up the lines that drop from them.
    fn ridge(&mut self, ridge: &Ridge) {
        let wordings =
            ridge.labels.iter().map(|text| vec![(text.clone(), Font { colour: INK, ..ASIDE })]);
        let (corner, foot) = (self.scene.plot.pixel(ridge.at), self.scene.plot.foot(ridge.at));
        // Scattered marks need the room above the roof for their own names.
        let has_room_above = self.scene.panel.ridges.len() == 1
            && self.scene.panel.series.iter().all(|series| series.trace != Trace::Scatter);
        let gaps = [30.0, 42.0].map(|length| length * self.scene.scale);
        self.insist(&wordings.collect_vec(), |size| {
            let above = callouts(corner, 4.0, &[-90.0, -115.0, -140.0], &gaps, size);
            let along = alongside([foot, corner], false, &[4.0, -4.0], size);
            if has_room_above { [above, along] } else { [along, above] }.concat()
        });
    }

    /// As low and as central as it can go, wholly inside its region.
    fn region(&mut self, region: &Region) {
        let name = (region.name.clone(), REGION);
        let small = (region.name.clone(), REGION.scaled(0.8));
        let wordings = [vec![name.clone(), (region.hint.clone(), ASIDE)], vec![name], vec![small]];
        let outline = self.scene.plot.outline(&region.outline);
        let Some((left, right)) = outline.iter().map(|at| at.x).minmax().into_option() else {
            return;
        };
        let frame = self.scene.plot.frame;
        self.insist(&wordings, |size| {
            let lifts = (12..frame.height() as usize).step_by(14);
            let blocks = iproduct!(lifts, [0.5, 0.6, 0.4, 0.7, 0.3, 0.8]).map(|(lift, share)| {
                let y = frame.bottom - lift as f64 - size.height / 2.0;
                Block::level(Pixel { x: left + share * (right - left), y }, size)
            });
            let is_inside = |block: &Block| block.corners().iter().all(|at| at.is_within(&outline));
            blocks.filter(is_inside).map(Place::from).collect()
        });
    }

    /// The first series is numbered above its path and the rest below, since paths often coincide.
    fn numbers(&mut self, trail: &Trail, above: bool) {
        let font = Font::regular(NUMBER_SIZE, pen::text_colour(trail.series.hue));
        let font = Font { bold: trail.series.marker == Marker::Dot, ..font };
        let directions: &[f64] = if above { &NUMBER_ABOVE } else { &NUMBER_BELOW };
        let gaps = [3.0, 6.0, 9.5].map(|gap| trail.stamp.radius + gap);
        // The top of a series says the most, so it goes first.
        for (mark, &at) in trail.series.marks.iter().zip(&trail.path).rev() {
            let Some(text) = &mark.label else { continue };
            self.write(&vec![(text.clone(), font)], Ink::Blank, |size| {
                let places = iproduct!(directions, gaps);
                places.map(|(&degrees, gap)| beside(at, degrees, gap, size).into()).collect()
            });
        }
    }
}
