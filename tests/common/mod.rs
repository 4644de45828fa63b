//! Runs the binary in a folder of its own, and reads what it leaves.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use assert_cmd::prelude::*;
use serde_json::Value;
use tempfile::TempDir;

const FILES: [&str; 3] = ["points.csv", "roofline.svg", "run.json"];

/// An empty working directory to run ridgewalk in.
pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn with_record(contents: impl AsRef<[u8]>) -> Self {
        let folder = Self::new();
        fs::write(folder.path("saved.json"), contents).unwrap();
        folder
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: impl AsRef<Path>) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn list(&self, name: impl AsRef<Path>) -> Vec<String> {
        let entries = fs::read_dir(self.path(name)).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub fn files_of(&self, run: impl AsRef<Path>) -> [String; 3] {
        let is_output = |name: &String| {
            [".csv", ".svg", ".json", ".html"].iter().any(|end| name.ends_with(end))
        };
        assert!(self.list(&run).iter().all(is_output), "a temporary file was left");
        FILES.map(|name| self.read(run.as_ref().join(name)))
    }

    pub fn command(&self, args: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ridgewalk"));
        command.current_dir(&self.0).args(args.split_whitespace()).env("NO_COLOR", "1");
        command
    }

    /// The standard output of a run that succeeds.
    pub fn run(&self, args: &str) -> String {
        String::from_utf8(self.command(args).assert().success().get_output().stdout.clone())
            .unwrap()
    }

    /// The same, where all that the user sees must fit in 60 lines and end with a table and an answer.
    pub fn briefly(&self, args: &str) -> String {
        let output = self.command(args).assert().success().get_output().clone();
        let [text, notes] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        let rows = |text: &str| -> usize {
            text.lines().map(|line| line.chars().count().div_ceil(80).max(1)).sum()
        };
        let parts: Vec<_> = text.rsplit("\n\n").collect();
        let (answer, table, saved) = (parts[0], parts[1], notes.lines().last().unwrap());
        let fits = rows(&text) == text.lines().count()
            && rows(&text) + rows(&notes) <= 60
            && answer.starts_with("Verdict: ")
            && rows(answer) <= 6
            && rows(table) + 1 + rows(answer) + rows(saved) < 24;
        assert!(fits, "{args}:\n{text}{notes}");
        text
    }

    /// Parsing fails if anything but the record is printed.
    pub fn record(&self, args: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{args} --json"))).unwrap()
    }

    /// Expects `code`, one message that says `cause`, no output and no new file.
    pub fn refuses(&self, args: &str, code: i32, cause: &str) {
        let before = self.list(".");
        let refusal = self.command(args).assert().code(code).stdout("");
        let message = String::from_utf8_lossy(&refusal.get_output().stderr);
        let errors = message.lines().filter(|line| line.starts_with("error: ")).count();
        assert!(errors == 1 && message.contains(cause), "{args}: {message}");
        assert_eq!(self.list("."), before, "{args}");
    }
}

/// What one real run printed and saved.
pub struct Measured {
    pub text: String,
    pub files: [String; 3],
}

impl Measured {
    pub fn new(args: &str) -> Self {
        let folder = Folder::new();
        let text = folder.briefly(args);
        let [run] = &folder.list("reports")[..] else { panic!("one run makes one folder") };
        Self { text, files: folder.files_of(Path::new("reports").join(run)) }
    }

    /// Whether its report has `words`, however the lines break.
    #[allow(dead_code, reason = "not every test reads the report")]
    pub fn says(&self, words: &str) -> bool {
        self.text.split_whitespace().collect::<Vec<_>>().join(" ").contains(words)
    }

    pub fn record_text(&self) -> &str {
        &self.files[2]
    }

    pub fn record(&self) -> Value {
        serde_json::from_str(self.record_text()).unwrap()
    }

    pub fn assert_report_draws_it_again(&self) {
        let folder = Folder::with_record(self.record_text());
        assert_eq!(folder.run("report saved.json --out again"), self.text);
        assert_eq!(folder.files_of("again"), self.files);
        assert_eq!(folder.run("report again --json"), self.record_text());
        let chart = roxmltree::Document::parse(&self.files[1]).unwrap();
        assert!(chart.root_element().has_tag_name("svg"));
    }
}

pub fn column(rows: &Value, key: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}
