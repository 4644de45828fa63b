//! Shortens a document that is too large for the page. Each cut says what it left out.

use itertools::Itertools;

use crate::report::chart::{Body, Chart, Plot, evenly};
use crate::report::document::{Block, Document, Section, Summary};

/// A section takes about as many bytes as so many marks or rows.
const BULK: usize = 4;

/// With about `allowance` marks in each chart, and as many rows in all tables. It has no sheets.
pub fn to(document: &Document, allowance: usize) -> Document {
    let most = allowance.div_ceil(BULK);
    let mut sections = document.sections.iter().take(most).cloned().collect_vec();
    let Summary { heading, table } = &document.summary;
    let rows = fair_share(sections.iter().map(Section::rows).chain([table.rows()]), allowance);
    sections.iter_mut().for_each(|section| shorten(section, rows));
    if document.sections.len() > most {
        let rest = Block::Footnote("The CSV files and --verbose have the other tables.".into());
        sections.push(Section::new("Left out", [rest]));
    }
    let cut = (rows < table.rows()).then(|| format!(". {}", cut(rows, table.rows())));
    Document {
        headline: document.headline.clone(),
        machine: document.machine.clone(),
        workload: document.workload.clone(),
        summary: Summary {
            heading: format!("{heading}{}", cut.unwrap_or_default()),
            table: table.shortened(rows),
        },
        answer: document.answer.clone(),
        notes: document.notes.clone(),
        rounds: document.rounds.clone(),
        sections,
        charts: document.charts.iter().map(|chart| thinned(chart, allowance)).collect(),
        sheets: vec![],
    }
}

fn cut(kept: usize, all: usize) -> String {
    format!("Showing {kept} of {all} rows. The CSV files have every point.")
}

/// The most that any of `sizes` may keep, if together they may keep `total`. Small ones stay whole.
fn fair_share(sizes: impl Iterator<Item = usize>, mut total: usize) -> usize {
    let sizes = sizes.sorted().collect_vec();
    for (index, &size) in sizes.iter().enumerate() {
        let share = total / (sizes.len() - index);
        if size > share {
            return share.max(1);
        }
        total -= size;
    }
    usize::MAX
}

fn shorten(section: &mut Section, most: usize) {
    let all = section.rows();
    if all <= most {
        return;
    }
    let lengths = section.blocks.iter().map(Block::rows);
    let most = fair_share(lengths, most);
    for block in &mut section.blocks {
        match block {
            Block::Table(table) => *table = table.shortened(most),
            Block::Facts(rows) => rows.truncate(most),
            Block::Text(_) | Block::Footnote(_) => {}
        }
    }
    section.blocks.insert(0, Block::Text(cut(section.rows(), all)));
}

fn marks(plot: &Plot) -> usize {
    let series = plot.panels.iter().flat_map(|panel| &panel.series);
    series.map(|series| series.marks.len()).sum()
}

fn thinned(chart: &Chart, allowance: usize) -> Chart {
    let mut chart = chart.clone();
    let Body::Plot(plot) = &mut chart.body else { return chart };
    let all = marks(plot);
    let each = allowance.div_ceil(plot.panels.len().clamp(1, Plot::MOST_PANELS));
    for panel in &mut plot.panels {
        // A series keeps at least both its ends.
        panel.series.truncate(each.div_ceil(3));
        panel.limits.truncate(allowance);
        let most = fair_share(panel.series.iter().map(|series| series.marks.len()), each).max(2);
        for series in &mut panel.series {
            series.marks = evenly(&series.marks, most).cloned().collect();
        }
    }
    let kept = marks(plot);
    if kept < all {
        let cut = format!(
            "Showing {kept} of {all} points; {}.svg beside this page has more.",
            chart.name
        );
        chart.note = Some([cut].into_iter().chain(chart.note).join(" "));
    }
    chart
}
