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
    let saved = destination.save(record);
    let text =
        if output.json { report::json(record) } else { report::text(record, Terminal::detect()) };
    announce(&text, saved, output)
}

/// Prints `text`, and says where the files were `saved`.
pub fn announce(text: &str, saved: Result<PathBuf>, output: &Output) -> Result<()> {
    let printed = anstream::stdout().write_all(text.as_bytes());
    let folder = saved?;
    note(&format!("\nSaved report.html, with its data and charts, in {}", folder.display()));
    if output.open {
        open_page(&folder.join(Destination::PAGE));
    }
    match printed {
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
