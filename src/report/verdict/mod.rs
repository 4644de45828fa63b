//! The parts of a verdict that commands share, in sentences that can be read aloud.

mod cautions;
mod standing;

pub use self::cautions::{caveats, doubt, is_doubtful, notes, warnings};
pub use self::standing::{beside_a_gpu, main_ridge, main_roofline, standing};
use super::document::Passage;
use super::series::Group;
use super::words;
use crate::record::Record;

/// A clause such as `batching is free`, as a headline.
pub fn headline(record: &Record, finding: &str) -> String {
    match doubt(record) {
        Some(doubt) => format!("In a {doubt} run, {finding}"),
        None => words::capitalised(finding),
    }
}

/// An answer and its details for each thread count, and then the `closing` remarks.
///
/// Warnings come first, so that nobody reads an answer without them.
pub fn passages<'a>(
    record: &Record,
    groups: &[Group<'a>],
    answer: impl Fn(&Group<'a>) -> (String, Vec<String>),
    closing: impl IntoIterator<Item = String>,
) -> Vec<Passage> {
    let mut passages: Vec<_> = warnings(record).into_iter().map(Passage::Warning).collect();
    let several = groups.len() > 1;
    for group in groups {
        passages.extend(several.then(|| Passage::Heading(format!("On {}", group.threads()))));
        let (answer, details) = answer(group);
        passages.push(Passage::Answer(answer));
        passages.extend(details.into_iter().map(Passage::Detail));
    }
    let closing: Vec<_> = closing.into_iter().chain(notes(record)).map(Passage::Detail).collect();
    if several && !closing.is_empty() {
        passages.push(Passage::Heading("On any number of threads".into()));
    }
    passages.extend(closing);
    passages
}
