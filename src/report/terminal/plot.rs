//! Draws a chart in characters.

use anstyle::{AnsiColor, Style};
use itertools::Itertools;

use super::canvas::{Canvas, Position};
use super::page::{BOLD, DIM, PLAIN, Page, styled};
use crate::report::chart::{
    self, Annotation, Hue, Limit, Marker, Panel, Scale, Series, Spot, Trace,
};
use crate::report::words;

const ROWS: usize = 20;
/// Room for the longest tick label.
const TICK_WIDTH: usize = 6;
const COLUMNS_PER_TICK: usize = 9;
const ROWS_PER_TICK: usize = 3;

/// Every series has a glyph of its own, since colour may be off.
fn glyph(chart: &chart::Plot, series: &Series) -> char {
    let all = chart.panels.iter().flat_map(|panel| &panel.series);
    let hues = all.filter(|other| other.marker == series.marker).map(|other| other.hue as usize);
    let by_hue = match series.marker {
        Marker::Dot => ['●', '▲', '■', '◆', '▼', '◀', '▶', '▪'],
        Marker::Ring => ['○', '△', '□', '◇', '▽', '◁', '▷', '▫'],
        Marker::Square => ['x', 'y', 'z', 'v', 'w', 'u', 's', 'n'],
        Marker::Triangle => ['+', '#', '%', '&', '=', '<', '>', '~'],
        Marker::Diamond => ['*', '@', '$', '^', '!', '?', '/', '"'],
    };
    by_hue[hues.filter(|&hue| hue < series.hue as usize).unique().count()]
}

fn style(series: &Series) -> Style {
    colour(series.hue)
}

pub fn colour(hue: Hue) -> Style {
    let colour = match hue {
        Hue::Blue => AnsiColor::BrightBlue,
        Hue::Vermilion => AnsiColor::Red,
        Hue::Green => AnsiColor::Cyan,
        Hue::Purple => AnsiColor::Magenta,
        Hue::Orange => AnsiColor::Yellow,
        Hue::Sky => AnsiColor::BrightCyan,
        Hue::Olive => AnsiColor::Green,
        Hue::Grey => AnsiColor::BrightBlack,
    };
    colour.on_default()
}

/// Without the lines that characters are too coarse to keep apart.
fn uncrowded(panel: &Panel) -> Panel {
    const MOST_CEILINGS: usize = 2;
    let mut panel = panel.clone();
    if panel.limits.iter().filter(|limit| !limit.is_roof).count() > MOST_CEILINGS {
        panel.limits.retain(|limit| limit.is_roof);
    }
    panel.series.retain(|series| series.trace != Trace::Faint);
    panel
}

/// One panel of `chart`.
pub fn draw(page: &mut Page, heading: &str, chart: &chart::Plot, full: &Panel) {
    let is_log = [&chart.x, &chart.y].iter().all(|axis| axis.scale != Scale::Linear);
    let scales = if is_log { " (log-log)" } else { "" };
    let panel = &uncrowded(full);
    let which = panel.heading.as_ref().map(|heading| format!(": {heading}"));
    page.heading(&format!("{heading}{}{scales}", which.unwrap_or_default()));
    let columns = page.columns() - TICK_WIDTH - 2;
    let mut plot = Plot { chart, columns, canvas: Canvas::new(columns, ROWS) };
    plot.paint(panel);
    plot.print(page);
    let key = |one: &Series| {
        let name = words::clip(&one.name(), columns);
        format!("{} {name}", styled(style(one), &glyph(chart, one).to_string()))
    };
    page.flow(panel.series.iter().map(key).unique());
    if panel.limits.len() + panel.series.len() < full.limits.len() + full.series.len() {
        page.paragraph(DIM, "The page has the lines that would not be legible here.");
    }
}

struct Plot<'a> {
    chart: &'a chart::Plot,
    columns: usize,
    canvas: Canvas,
}

impl Plot<'_> {
    fn position(&self, spot: Spot) -> Position {
        // The far end of an axis belongs to the last cell.
        let scale = |share: f64, cells: usize| share * (cells as f64 - 0.01);
        Position {
            column: scale(self.chart.x.share(spot.x), self.columns),
            row: scale(1.0 - self.chart.y.share(spot.y), ROWS),
        }
    }

    fn paint(&mut self, panel: &Panel) {
        for limit in &panel.limits {
            let (pitch, style) = if limit.is_roof { (0.25, PLAIN) } else { (1.5, DIM) };
            let style = limit.hue.map_or(style, colour);
            self.canvas.line(self.position(limit.from), self.position(limit.to), pitch, style);
        }
        for ridge in &panel.ridges {
            self.canvas.drop_guide(self.position(ridge.at), '┊', DIM);
        }
        // The first series goes on top, except that rings would never show under it.
        for series in
            panel.series.iter().rev().sorted_by_key(|series| series.marker == Marker::Ring)
        {
            if !series.trace.has_markers() {
                self.follow(series);
                continue;
            }
            for mark in &series.marks {
                self.canvas.put(self.position(mark.at), glyph(self.chart, series), style(series));
            }
        }
        panel.limits.iter().for_each(|limit| self.name_limit(limit));
        panel.annotations.iter().for_each(|annotation| self.annotate(annotation));
        self.name_floor(panel);
        self.number(panel.series.first());
    }

    /// A line that has no markers. Its glyph stands on it here and there, to say whose it is.
    fn follow(&mut self, series: &Series) {
        const COLUMNS_PER_GLYPH: f64 = 12.0;
        let route = series.route().into_iter().map(|spot| self.position(spot)).collect_vec();
        for (&from, &to) in route.iter().tuple_windows() {
            self.canvas.line(from, to, 0.25, style(series));
        }
        for &at in route.iter().unique_by(|at| (at.column / COLUMNS_PER_GLYPH) as usize) {
            self.canvas.put(at, glyph(self.chart, series), style(series));
        }
    }

    /// Writes `text` at the first of `starts` that has room.
    fn write(
        &mut self,
        text: &str,
        style: Style,
        starts: impl IntoIterator<Item = Position>,
    ) -> bool {
        starts.into_iter().any(|start| self.canvas.write(start, text, style))
    }

    /// As close to its spot as there is room, with an arrow that points at it. Without room it is left out.
    fn annotate(&mut self, Annotation { at, text, above, .. }: &Annotation) {
        let at = self.position(*at);
        let back = -(text.chars().count() as f64 + 1.0);
        let vertical = |down: f64| {
            let arrow = if down < 0.0 { '↓' } else { '↑' };
            [(format!("{arrow} {text}"), 0.0, down), (format!("{text} {arrow}"), back, down)]
        };
        let side = if *above { -1.0 } else { 1.0 };
        let near = [side, -side].into_iter().flat_map(vertical);
        let level = [2.0, 3.0, 4.0].map(|right| (format!("← {text}"), right, 0.0));
        let far = [-2.0, 2.0, -3.0].into_iter().flat_map(vertical);
        near.chain(level).chain(far).any(|(words, right, down)| {
            self.canvas.write(
                Position { column: at.column + right, row: at.row + down },
                &words,
                BOLD,
            )
        });
    }

    /// Above its line if there is room. Otherwise its name alone goes on the line itself.
    fn name_limit(&mut self, limit: &Limit) {
        let (Some(name), Some(label)) = (&limit.name, limit.labels.first()) else { return };
        let (from, to) = (self.position(limit.from), self.position(limit.to));
        let style = if limit.is_roof { PLAIN } else { DIM };
        let length = |text: &str| text.chars().count() as f64;
        let (beside, upon) = if limit.is_flat() {
            let ending = |text, row| Position { column: to.column + 1.0 - length(text), row };
            (vec![ending(label, to.row - 1.0)], vec![ending(name, to.row)])
        } else {
            let crossings = (to.row as usize + 2..from.row as usize).map(|row| {
                let share = (row as f64 + 0.5 - from.row) / (to.row - from.row);
                Position {
                    column: from.column + share * (to.column - from.column),
                    row: row as f64,
                }
            });
            let left = |at: Position| Position { column: at.column - length(label) - 3.0, ..at };
            // Ceilings run too close together for words between them to be told apart.
            (crossings.clone().filter(|_| limit.is_roof).map(left).collect(), crossings.collect())
        };
        // A name across a bundle of devices' roofs could be any one's, so the key must do.
        if !self.write(label, style, beside) && limit.hue.is_none() {
            upon.into_iter().any(|start| self.canvas.write_over(start, name, style));
        }
    }

    /// Names the regions and the ridges along the bottom.
    fn name_floor(&mut self, panel: &Panel) {
        let upwards =
            |column| (ROWS - 5..ROWS).rev().map(move |row| Position { column, row: row as f64 });
        for region in &panel.regions {
            let columns = region.outline.iter().map(|&corner| self.position(corner).column);
            let (left, right) = columns.minmax().into_option().unwrap_or_default();
            let slack = right - left - region.name.len() as f64;
            if slack >= 2.0 {
                self.write(&region.name, DIM, upwards(left + 0.6 * slack));
            }
        }
        for ridge in panel.ridges.iter().rev() {
            let Some(label) = ridge.labels.last() else { continue };
            let starts = upwards(self.position(ridge.at).column).skip(1);
            self.write(
                &format!("← {label}"),
                PLAIN,
                starts.map(|at| Position { column: at.column + 1.0, ..at }),
            );
        }
    }

    /// Cells are too coarse to tell whose number is whose, so only one series gets any.
    fn number(&mut self, series: Option<&Series>) {
        let Some(series) = series else { return };
        for mark in series.marks.iter().rev() {
            let Some(label) = &mark.label else { continue };
            let at = self.position(mark.at);
            let column = at.column - (label.len() / 2) as f64;
            self.write(
                label,
                style(series),
                [1.0, -1.0].map(|step| Position { column, row: at.row + step }),
            );
        }
    }

    fn print(&self, page: &mut Page) {
        let mut beside = vec![None; ROWS];
        for tick in self.chart.y.ticks(ROWS / ROWS_PER_TICK) {
            beside[self.position(Spot { x: self.chart.x.low, y: tick.value }).row as usize] =
                Some(tick.label);
        }
        page.paragraph(DIM, &self.chart.y.title);
        for (label, line) in beside.into_iter().zip(self.canvas.lines()) {
            let edge = if label.is_some() { '┤' } else { '│' };
            page.line(PLAIN, &format!("{:>TICK_WIDTH$} {edge}{line}", label.unwrap_or_default()));
        }

        let mut rule = vec!['─'; self.columns];
        let mut below = Canvas::new(self.columns, 2);
        for tick in self.chart.x.ticks(self.columns / COLUMNS_PER_TICK) {
            let column = self.position(Spot { x: tick.value, y: self.chart.y.low }).column;
            rule[column as usize] = '┬';
            let last_start = self.columns.saturating_sub(tick.label.len()) as f64;
            let column = (column - (tick.label.len() / 2) as f64).clamp(0.0, last_start);
            below.write(Position { column, row: 0.0 }, &tick.label, PLAIN);
        }
        let column = self.columns.saturating_sub(self.chart.x.title.len()) as f64 / 2.0;
        below.write(Position { column, row: 1.0 }, &self.chart.x.title, DIM);
        page.line(PLAIN, &format!("{:TICK_WIDTH$} └{}", "", String::from_iter(rule)));
        below.lines().for_each(|line| page.line(PLAIN, &format!("{:TICK_WIDTH$}  {line}", "")));
    }
}
