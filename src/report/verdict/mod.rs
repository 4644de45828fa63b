//! What a record means, in sentences that can be read aloud.

mod attention;
mod cautions;
mod claim;
mod roofs;
mod sweep;
#[cfg(test)]
mod tests;

pub use self::cautions::{caveats, is_doubtful};
use super::series::Group;
use super::words;
use crate::record::{Command, Record};

/// One paragraph of the verdict.
pub enum Passage {
    /// Names the thread count that the next passages are about.
    Heading(String),
    /// The answer to the command's question.
    Answer(String),
    Detail(String),
    /// A reason to distrust the figures.
    Warning(String),
}

/// The finding in one line, without a full stop.
pub fn headline(record: &Record, groups: &[Group]) -> String {
    let finding = match record.command {
        Command::Sweep | Command::Decode => claim::headline(record, groups),
        Command::Roofs => roofs::headline(groups),
        Command::Attention => attention::headline(record, groups),
    };
    if is_doubtful(record) {
        format!("In a disturbed run, {finding}")
    } else {
        words::capitalised(&finding)
    }
}

/// The whole verdict. Warnings come first, so that nobody reads an answer without them.
pub fn passages(record: &Record, groups: &[Group]) -> Vec<Passage> {
    let mut passages: Vec<_> =
        cautions::warnings(record).into_iter().map(Passage::Warning).collect();
    let doubtful = is_doubtful(record);
    let several = groups.len() > 1;
    for group in groups {
        passages.extend(several.then(|| Passage::Heading(format!("On {}", group.threads()))));
        let (answer, details) = match record.command {
            Command::Sweep | Command::Decode => {
                (claim::answer(group, doubtful), sweep::details(group))
            }
            Command::Roofs => (roofs::answer(group, doubtful), roofs::details(group)),
            Command::Attention => attention::passages(group, doubtful),
        };
        passages.push(Passage::Answer(answer));
        passages.extend(details.into_iter().map(Passage::Detail));
    }
    passages.extend(several.then(|| Passage::Heading("On any number of threads".into())));
    let (remark, particular) = match record.command {
        Command::Sweep | Command::Decode => (Some(sweep::REMEDIES), "knee"),
        Command::Roofs => (None, "knee"),
        Command::Attention => (Some(attention::ONE_LAYER), "bounds"),
    };
    let closing =
        remark.map(String::from).into_iter().chain(roofs::beside_a_gpu(groups, particular));
    passages.extend(closing.chain(cautions::notes(record)).map(Passage::Detail));
    passages
}
