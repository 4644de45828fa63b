//! A table for people to read.

use itertools::Itertools;

#[derive(Clone)]
pub struct Table {
    /// None is empty, and each has a cell for every row.
    pub columns: Vec<Column>,
    /// The rows in runs: each run's caption, and its length.
    pub runs: Vec<(Option<String>, usize)>,
    /// The rows' indices, from the one to keep longest to the one to leave out first.
    by_importance: Vec<usize>,
}

#[derive(Clone)]
pub struct Column {
    /// A title above it and its neighbours, such as the name of their series.
    pub span: Option<String>,
    /// A terminal breaks it at a `\n`.
    pub title: String,
    pub need: Need,
    /// Words are set flush left, and figures flush right.
    pub is_words: bool,
    /// `None` where the figure does not apply.
    pub cells: Vec<Option<String>>,
}

impl Column {
    pub fn title_on_one_line(&self) -> String {
        self.title.replace("\n/", "/").replace('\n', " ")
    }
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
    span: Option<String>,
    table: Table,
}

impl Table {
    /// The cell of a figure that does not apply.
    pub const ABSENT: &str = "-";

    pub fn of<Row>(rows: impl IntoIterator<Item = Row>) -> Draft<Row> {
        let rows = rows.into_iter().collect_vec();
        Draft::new(vec![(None, rows.len())], rows)
    }

    /// Runs of rows that share their columns, each under a caption.
    pub fn captioned<Row>(runs: impl IntoIterator<Item = (String, Vec<Row>)>) -> Draft<Row> {
        let (runs, rows): (_, Vec<_>) =
            runs.into_iter().map(|(caption, rows)| ((Some(caption), rows.len()), rows)).unzip();
        Draft::new(runs, rows.into_iter().flatten().collect())
    }

    /// Its `most` most important rows, in their order.
    pub fn shortened(&self, most: usize) -> Self {
        let kept = self.by_importance.iter().copied().take(most).sorted().collect_vec();
        let place = |row: usize| kept.partition_point(|&other| other < row);
        let columns = self.columns.iter().map(|column| Column {
            span: column.span.clone(),
            title: column.title.clone(),
            cells: kept.iter().map(|&row| column.cells[row].clone()).collect(),
            ..*column
        });
        let runs = self.runs.iter().scan(0, |end, (caption, length)| {
            *end += length;
            Some((caption.clone(), place(*end) - place(*end - length)))
        });
        Self {
            columns: columns.collect(),
            runs: runs.filter(|(_, length)| *length > 0).collect(),
            by_importance: self.by_importance.iter().take(most).map(|&row| place(row)).collect(),
        }
    }

    pub fn rows(&self) -> usize {
        self.by_importance.len()
    }
}

impl<Row> Draft<Row> {
    fn new(runs: Vec<(Option<String>, usize)>, rows: Vec<Row>) -> Self {
        let table = Table { columns: vec![], runs, by_importance: (0..rows.len()).collect() };
        Self { rows, span: None, table }
    }

    /// A shortened table keeps the rows of the lowest `rank`, and the first among equals.
    pub fn ranked<Rank: Ord>(mut self, rank: impl Fn(&Row) -> Rank) -> Self {
        self.table.by_importance.sort_by_cached_key(|&row| rank(&self.rows[row]));
        self
    }

    /// Puts the columns that follow under one title.
    pub fn spanning(self, title: impl Into<String>) -> Self {
        Self { span: Some(title.into()), ..self }
    }

    /// Adds a column of figures, unless it would be empty. A cell is a `String`, or an `Option` of one.
    pub fn figures<Cell: Into<Option<String>>>(
        mut self,
        title: &str,
        need: Need,
        cell: impl Fn(&Row) -> Cell,
    ) -> Self {
        let cells = self.rows.iter().map(|row| cell(row).into()).collect_vec();
        if cells.iter().any(Option::is_some) {
            let (span, title) = (self.span.clone(), title.into());
            self.table.columns.push(Column { span, title, need, is_words: false, cells });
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

    /// A column that tells the rows apart. It is left out if all of them agree.
    pub fn key<Cell: Into<Option<String>>>(self, title: &str, cell: impl Fn(&Row) -> Cell) -> Self {
        if self.rows.iter().map(|row| cell(row).into()).all_equal() {
            return self;
        }
        self.words(title, Need::Essential, cell)
    }

    pub fn block(self) -> super::Block {
        super::Block::Table(self.table)
    }

    pub fn summary(self, heading: impl Into<String>) -> super::Summary {
        super::Summary { heading: heading.into(), table: self.table }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shortened_table_keeps_its_most_important_rows_in_their_order() {
        let runs = [("odd", vec![1, 3]), ("even", vec![2, 4, 6]), ("none", vec![0])];
        let table = Table::captioned(runs.map(|(caption, rows)| (caption.into(), rows)))
            .ranked(|&row| -row)
            .figures("n", Need::Essential, i32::to_string)
            .table;
        let cells = |table: &Table| table.columns[0].cells.iter().flatten().join(" ");
        let three = table.shortened(3);
        assert_eq!(cells(&three), "3 4 6");
        assert_eq!(three.runs, [(Some("odd".into()), 1), (Some("even".into()), 2)]);
        assert_eq!(cells(&three.shortened(1)), "6");
    }
}
