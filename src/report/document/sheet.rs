//! A table for programs to read, in base units. It is saved as CSV.

#[derive(Clone)]
pub struct Sheet {
    /// The stem of its file's name.
    pub name: &'static str,
    /// The key of each column, and its cells. They may hold untrusted text.
    pub columns: Vec<(&'static str, Vec<String>)>,
}

/// A sheet that is being made from `Row`s, one column at a time.
pub struct Draft<Row> {
    rows: Vec<Row>,
    sheet: Sheet,
}

impl Sheet {
    pub fn of<Row>(name: &'static str, rows: impl IntoIterator<Item = Row>) -> Draft<Row> {
        Draft { rows: rows.into_iter().collect(), sheet: Self { name, columns: vec![] } }
    }

    /// With the columns of `other`, which has the same rows. Those of a key that it has replace its own.
    pub fn joined(mut self, other: Self) -> Self {
        for (key, cells) in other.columns {
            match self.columns.iter_mut().find(|(own, _)| *own == key) {
                Some((_, own)) => *own = cells,
                None => self.columns.push((key, cells)),
            }
        }
        self
    }
}

impl<Row> Draft<Row> {
    pub fn column<T: ToString>(self, key: &'static str, cell: impl Fn(&Row) -> T) -> Self {
        self.optional(key, |row| Some(cell(row)))
    }

    /// A column in which `None` leaves the cell empty.
    pub fn optional<T: ToString>(
        mut self,
        key: &'static str,
        cell: impl Fn(&Row) -> Option<T>,
    ) -> Self {
        let text = |row| cell(row).map(|value| value.to_string()).unwrap_or_default();
        self.sheet.columns.push((key, self.rows.iter().map(text).collect()));
        self
    }

    pub fn finish(self) -> Sheet {
        self.sheet
    }
}
