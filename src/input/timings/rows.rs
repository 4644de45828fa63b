//! CSV, JSON and JSON Lines, all as rows of named cells.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use itertools::Itertools;
use serde_json::Value;

use super::number::{self, DecimalMark};
use super::{MAX_ROWS, Problem};

/// How far down a table's header may be, under a title or an engine's log.
const MAX_HEADER_LINE: usize = 2000;

/// One row, or one JSON object.
pub struct Row {
    /// Where it is, such as `line 3`.
    pub place: String,
    cells: HashMap<String, String>,
    mark: Option<DecimalMark>,
}

impl Row {
    pub fn has(&self, column: &str) -> bool {
        self.cells.contains_key(column)
    }

    /// `None` if the column is missing or the cell is blank.
    pub fn text(&self, column: &str) -> Option<&str> {
        self.cells.get(column).map(String::as_str).filter(|text| !text.is_empty())
    }

    pub fn is_on(&self, column: &str) -> bool {
        self.text(column).is_some_and(|text| text == "1" || text.eq_ignore_ascii_case("true"))
    }

    pub fn number(&self, column: &str, allowed: RangeInclusive<f64>) -> Result<f64, Problem> {
        let text = self.text(column).ok_or_else(|| self.fault(column, "is missing; fill it in"))?;
        let number = number::read(text, self.mark).map_err(|why| self.fault(column, why))?;
        if allowed.contains(&number) {
            return Ok(number);
        }
        let limit = |n: &f64| {
            if (1e-3..1e9).contains(&n.abs()) || *n == 0.0 {
                format!("{n}")
            } else {
                format!("{n:e}")
            }
        };
        let (least, most) = (limit(allowed.start()), limit(allowed.end()));
        Err(self.fault(column, &format!("must be from {least} to {most}")))
    }

    pub fn count(&self, column: &str, allowed: RangeInclusive<usize>) -> Result<usize, Problem> {
        let number = self.number(column, *allowed.start() as f64..=*allowed.end() as f64)?;
        let whole = (number.fract() == 0.0).then_some(number as usize);
        whole.ok_or_else(|| self.fault(column, "must be a whole number"))
    }

    /// A count that older files, or simpler ones, leave out.
    pub fn optional_count(
        &self,
        column: &str,
        allowed: RangeInclusive<usize>,
    ) -> Result<Option<usize>, Problem> {
        self.text(column).map(|_| self.count(column, allowed)).transpose()
    }

    /// Names the row, the column and what the cell holds.
    pub fn fault(&self, column: &str, why: &str) -> Problem {
        let quoted = |text: &str| format!(" {:?}", text.chars().take(40).collect::<String>());
        format!(
            "{}: {column}{} {why}",
            self.place,
            self.text(column).map(quoted).unwrap_or_default()
        )
    }
}

/// The objects in a text, whether in arrays or one to a line. An engine's log may stand between them.
pub fn json(text: &str) -> Result<Vec<Row>, Problem> {
    let (mut rows, mut rest, mut line) = (Vec::new(), text, 1);
    while !rest.is_empty() {
        let mut used = rest.find('\n').map_or(rest.len(), |end| end + 1);
        if opens_json(rest, &rest[..used]) {
            let mut values = serde_json::Deserializer::from_str(rest).into_iter();
            let value = values.next().expect("a bracket was seen").map_err(|cause| {
                let line = line + cause.line() - 1;
                format!("line {line}: the JSON is broken or cut short; save the output again")
            })?;
            used = values.byte_offset();
            match value {
                Value::Array(tests) => {
                    for test in tests.into_iter().take(MAX_ROWS + 1) {
                        rows.push(object(format!("test {}", rows.len() + 1), test));
                    }
                }
                test => rows.push(object(format!("line {line}"), test)),
            }
            check_count(&rows)?;
        }
        line += rest[..used].matches('\n').count();
        rest = &rest[used..];
    }
    Ok(rows)
}

/// A log's lines start with brackets too, but not with a bracket and a key.
fn opens_json(rest: &str, line: &str) -> bool {
    line.trim_start().starts_with(['[', '{']) && {
        let start: String = rest.chars().filter(|c| !c.is_whitespace()).take(3).collect();
        start.starts_with("{\"") || start == "[{\""
    }
}

fn object(place: String, value: Value) -> Row {
    let plain = |value: &Value| match value {
        Value::String(text) => text.trim().to_owned(),
        Value::Null => String::new(),
        other => other.to_string(),
    };
    let cells = value.as_object().into_iter().flatten();
    let cells = cells.map(|(key, value)| (key.to_lowercase(), plain(value))).collect();
    Row { place, cells, mark: Some(DecimalMark::Point) }
}

/// The rows under the first line that names at least two of `known` columns. `None` if no line does.
pub fn table(text: &str, known: &[&str]) -> Option<Result<Vec<Row>, Problem>> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let mut start = 0;
    for (lines_above, line) in text.split_inclusive('\n').take(MAX_HEADER_LINE).enumerate() {
        let score = |delimiter: u8| {
            let names = line.split(char::from(delimiter)).map(column_name);
            (names.filter(|name| known.contains(&name.as_str())).count(), delimiter)
        };
        if let Some((2.., delimiter)) = b",;\t|".map(score).into_iter().max() {
            return Some(read_table(&text[start..], delimiter, lines_above, known));
        }
        start += line.len();
    }
    None
}

fn column_name(cell: &str) -> String {
    cell.trim().trim_matches('"').trim().to_lowercase()
}

fn read_table(
    text: &str,
    delimiter: u8,
    lines_above: usize,
    known: &[&str],
) -> Result<Vec<Row>, Problem> {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true).trim(csv::Trim::All);
    let mut records = builder.from_reader(text.as_bytes()).into_records().flatten();
    let names = |record: &csv::StringRecord| record.iter().map(column_name).collect_vec();
    let columns = records.next().as_ref().map(names).unwrap_or_default();
    if let Some(twice) =
        columns.iter().filter(|name| known.contains(&name.as_str())).duplicates().next()
    {
        return Err(format!("line {}: two columns are called {twice}; keep one", lines_above + 1));
    }
    let mut rows = Vec::new();
    for record in records {
        // The header comes again where one run's output was appended to another's.
        if record.iter().all(str::is_empty) || names(&record) == columns {
            continue;
        }
        // A record's position is that of the empty lines before it.
        let position = record.position().expect("a record that was read has a position");
        let empty = text[position.byte() as usize..].bytes().take_while(|&byte| byte == b'\n');
        let place = format!("line {}", lines_above + position.line() as usize + empty.count());
        if record.iter().skip(columns.len()).any(|cell| !cell.is_empty()) {
            return Err(format!(
                "{place}: there are more cells than columns; put quotes around any that holds {:?}",
                char::from(delimiter)
            ));
        }
        let cells = columns
            .iter()
            .cloned()
            .zip(record.iter().chain(std::iter::repeat("")).map(String::from));
        rows.push(Row { place, cells: cells.collect(), mark: None });
        check_count(&rows)?;
    }
    let mark = decimal_mark(&rows, delimiter);
    Ok(rows.into_iter().map(|row| Row { mark, ..row }).collect())
}

/// The mark that the figures agree on. Where none shows it, commas between cells imply points in numbers.
fn decimal_mark(rows: &[Row], delimiter: u8) -> Option<DecimalMark> {
    let figures = rows.iter().flat_map(|row| &row.cells).filter(|(column, _)| *column != "name");
    match figures.filter_map(|(_, text)| DecimalMark::shown_by(text)).unique().at_most_one() {
        Ok(shown) => shown.or((delimiter == b',').then_some(DecimalMark::Point)),
        Err(_) => None,
    }
}

fn check_count(rows: &[Row]) -> Result<(), Problem> {
    if rows.len() > MAX_ROWS {
        return Err(format!("has more than {MAX_ROWS} rows; split it"));
    }
    Ok(())
}
