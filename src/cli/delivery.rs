//! Hands a report to the user: on standard output, in files, and in the browser.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use ridgewalk::record::Record;
use ridgewalk::report::{self, Destination, Terminal};
use ridgewalk::{Error, Result};

use crate::args::Output;

pub fn labelled(record: Record, output: &Output) -> Record {
    Record { label: output.label.clone().or(record.label), ..record }
}

/// Saves and prints. Neither's failure stops the other.
pub fn deliver(record: &Record, destination: &Destination, output: &Output) -> Result<()> {
    let mut text = match output {
        Output { json: true, .. } => report::json(record),
        Output { verbose: true, .. } => report::verbose_text(record, Terminal::detect()),
        _ => report::text(record, Terminal::detect()),
    };
    let saved = destination.save(record).inspect_err(|_| {
        // The measurement must outlive a disk that filled up while it ran.
        match rescue(record) {
            Some(folder) => note(&format!("The run is saved in {} instead.", folder.display())),
            None if output.json => {}
            None => {
                text += &format!(
                    "\nNo folder can be written, so here is run.json:\n{}",
                    report::json(record)
                )
            }
        }
    });
    announce(&text, saved, output)
}

fn rescue(record: &Record) -> Option<PathBuf> {
    let folder = tempfile::TempDir::with_prefix("ridgewalk-").ok()?;
    Destination::new(Some(folder.path())).ok()?.save(record).ok()?;
    Some(folder.keep())
}

/// Prints `text`, and says where the files were `saved`.
pub fn announce(text: &str, saved: Result<PathBuf>, output: &Output) -> Result<()> {
    let printed = print(text);
    let folder = saved?;
    note(&format!("Saved report.html and its data in {}", folder.display()));
    if output.open {
        open_page(&folder.join(Destination::PAGE));
    }
    printed
}

/// A reader that has gone, as `head` does, is no failure.
pub fn print(text: &str) -> Result<()> {
    match anstream::stdout().write_all(text.as_bytes()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::File { path: "standard output".into(), problem: cause.to_string() })
        }
        _ => Ok(()),
    }
}

/// The run is saved by now, so a missing browser does not fail it.
fn open_page(page: &Path) {
    if let Err(cause) = std::path::absolute(page).and_then(open::that_detached) {
        note(&format!("warning: no browser could be started ({cause}); open {}", page.display()));
    }
}

/// Writes a line to standard error. It may quote a file or its name, so control characters are escaped.
pub fn note(text: &str) {
    let shown = |c: char| {
        if c.is_control() && c != '\n' { c.escape_default().collect() } else { String::from(c) }
    };
    let _ = writeln!(io::stderr(), "{}", text.chars().map(shown).collect::<String>());
}
