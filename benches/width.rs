//! `cargo bench --bench width [-- NAME]`: each command at a tenth of its usual size, at that size and at ten
//! times it, through the library and the command line.
//!
//! The times include set-up, drawing and saving. Sampling is that of `--quick`, so that it hides none of them.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use ridgewalk::Result;
use ridgewalk::experiment::{self, Attention, Decode, Place, Predict, Serve, Settings, Sweep};
use ridgewalk::input::{self, read_device, read_model};
use ridgewalk::machine::Machine;
use ridgewalk::record::Record;
use ridgewalk::report::{self, Destination, Terminal};

const TERMINAL: Terminal = Terminal { columns: 80 };

/// A command line up to its last word, and that word for each size.
const CASES: [(&str, &[&str]); 8] = [
    ("sweep --quick --shape", &["1280x1280", "4096x4096", "12800x12800"]),
    ("roofs --quick --threads", &["1", "2", "20"]),
    ("attention --quick --context", &["200", "2048", "20480"]),
    ("decode --quick", &["llama-3.2-1b", "llama-3.1-8b", "llama-3.1-70b"]),
    ("serve --quick llama-3.2-1b --requests", &["3", "32", "320"]),
    ("predict llama-3.1-8b --device all --batch", &["1-2", "1-20", "1-200"]),
    ("place --device h100", &["20.csv", "200.csv", "2000.csv"]),
    ("report", &["3", "30", "300"]),
];

fn main() {
    let (flags, names): (Vec<_>, Vec<_>) =
        std::env::args().skip(1).partition(|it| it.starts_with('-'));
    // `cargo test` runs this file without `--bench`.
    if !flags.iter().any(|flag| flag == "--bench") {
        return;
    }
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("reports/example/run.json");
    let folder = tempfile::tempdir().expect("a temporary folder");
    std::env::set_current_dir(&folder)
        .and_then(|()| write_inputs(&example))
        .expect("room for the inputs");

    println!("{:56} {:>9} {:>13}", "seconds", "library", "command line");
    let is_wanted =
        |line: &str| names.is_empty() || names.iter().any(|name| line.starts_with(name));
    for (line, sizes) in CASES.into_iter().filter(|(line, _)| is_wanted(line)) {
        let name = line.split(' ').next().unwrap_or(line);
        for size in sizes {
            let library = seconds(|| through_library(name, size).expect("a run"));
            let mut command = Command::new(env!("CARGO_BIN_EXE_ridgewalk"));
            command.args(line.split(' ')).arg(size);
            let binary = seconds(|| assert!(command.output().expect("a run").status.success()));
            println!("{:56} {library:9.2} {binary:13.2}", format!("{line} {size}"));
        }
    }
}

fn seconds(run: impl FnOnce()) -> f64 {
    let start = Instant::now();
    run();
    start.elapsed().as_secs_f64()
}

fn write_inputs(example: &Path) -> std::io::Result<()> {
    for runs in [3, 30, 300] {
        fs::create_dir(runs.to_string())?;
        (0..runs).try_for_each(|run| fs::copy(example, format!("{runs}/{run}.json")).map(drop))?;
    }
    [20, 200, 2000].into_iter().try_for_each(|rows| {
        let lines: String = (1..=rows).map(|row| format!("k{row},{row}e9,1e9,0.{row}\n")).collect();
        fs::write(format!("{rows}.csv"), format!("name,flops,bytes,seconds\n{lines}"))
    })
}

fn through_library(name: &str, size: &str) -> Result<()> {
    let destination = Destination::new(None)?;
    if name == "report" {
        let set = input::read_runs(&input::find_runs(&[size.into()])?)?;
        report::overlay_text(&set, TERMINAL);
        return destination.save_overlay(&set).map(drop);
    }
    let record = measure(name, size)?;
    report::text(&record, TERMINAL);
    destination.save(&record).map(drop)
}

fn measure(name: &str, size: &str) -> Result<Record> {
    let machine = &Machine::detect();
    let settings = &Settings { quick: true, ..Settings::for_machine(machine) };
    let (counts, silent) = (|| input::counts(size).expect("a list"), &|_| ());
    match name {
        "sweep" => {
            Sweep { shape: size.parse().ok(), ..Sweep::default() }.run(machine, settings, silent)
        }
        "roofs" => {
            experiment::roofs(machine, &Settings { threads: counts(), ..settings.clone() }, silent)
        }
        "attention" => Attention { contexts: Some(counts()), ..Attention::default() }
            .run(machine, settings, silent),
        "decode" => Decode::new(read_model(size)?).run(machine, settings, silent),
        "serve" => Serve { requests: size.parse().ok(), ..Serve::new(read_model("llama-3.2-1b")?) }
            .run(machine, settings, silent),
        "predict" => {
            let (devices, usual) =
                (vec![read_device("all")?], Predict::new(read_model("llama-3.1-8b")?));
            Predict { devices, batches: counts(), ..usual }.run(machine, settings, silent)
        }
        _ => {
            let usual = Place::new(input::read_timings(size.as_ref())?);
            Place { device: read_device("h100")?, ..usual }.run(machine, settings, silent)
        }
    }
}
