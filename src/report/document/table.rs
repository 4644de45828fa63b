//! A table for people to read.

use itertools::Itertools;

#[derive(Clone)]
pub struct Table {
    /// None is empty, and each has a cell for every row.
    pub columns: Vec<Column>,
    /// The rows in runs: each run's caption, and its length.
    pub runs: Vec<(Option<String>, usize)>,
}

#[derive(Clone)]
pub struct Column {
    /// A terminal breaks it at a `\n`.
    pub title: String,
    pub need: Need,
    /// Words are set flush left, and figures flush right.
    pub is_words: bool,
    /// `None` where the figure does not apply.
    pub cells: Vec<Option<String>>,
}

/// In a narrow terminal, columns give way in this order, and from the right among equals.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    Extra,
    Useful,
    Essential,
}

/// A table that is being made from `Row`s, one column at a time.
pub struct Draft<Row> {
    rows: Vec<Row>,
    table: Table,
}

impl Table {
    /// The cell of a figure that does not apply.
    pub const ABSENT: &str = "-";

    pub fn of<Row>(rows: impl IntoIterator<Item = Row>) -> Draft<Row> {
        let rows = rows.into_iter().collect_vec();
        Draft { table: Self { columns: vec![], runs: vec![(None, rows.len())] }, rows }
    }

    /// Runs of rows that share their columns, each under a caption.
    pub fn captioned<Row>(runs: impl IntoIterator<Item = (String, Vec<Row>)>) -> Draft<Row> {
        let (runs, rows): (_, Vec<_>) =
            runs.into_iter().map(|(caption, rows)| ((Some(caption), rows.len()), rows)).unzip();
        Draft { rows: rows.into_iter().flatten().collect(), table: Self { columns: vec![], runs } }
    }

    /// Keeps the first `most` rows.
    pub fn truncate(&mut self, mut most: usize) {
        self.columns.iter_mut().for_each(|column| column.cells.truncate(most));
        self.runs.retain_mut(|(_, length)| {
            *length = most.min(*length);
            most -= *length;
            *length > 0
        });
    }

    pub fn rows(&self) -> usize {
        self.runs.iter().map(|(_, length)| length).sum()
    }
}

impl<Row> Draft<Row> {
    /// Adds a column of figures, unless it would be empty. A cell is a `String`, or an `Option` of one.
    pub fn figures<Cell: Into<Option<String>>>(
        mut self,
        title: &str,
        need: Need,
        cell: impl Fn(&Row) -> Cell,
    ) -> Self {
        let cells = self.rows.iter().map(|row| cell(row).into()).collect_vec();
        if cells.iter().any(Option::is_some) {
            self.table.columns.push(Column { title: title.into(), need, is_words: false, cells });
        }
        self
    }

    /// The same for a column of words.
    pub fn words<Cell: Into<Option<String>>>(
        self,
        title: &str,
        need: Need,
        cell: impl Fn(&Row) -> Cell,
    ) -> Self {
        let count = self.table.columns.len();
        let mut draft = self.figures(title, need, cell);
        draft.table.columns[count..].iter_mut().for_each(|column| column.is_words = true);
        draft
    }

    pub fn block(self) -> super::Block {
        super::Block::Table(self.table)
    }
}
