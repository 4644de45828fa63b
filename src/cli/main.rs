//! The command line: arguments in; progress, output and an exit code out.

mod args;
mod delivery;
mod redraw;

use std::process::ExitCode;

use clap::Parser;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use ridgewalk::experiment::{self, Progress, Settings};
use ridgewalk::machine::Machine;
use ridgewalk::record::Record;
use ridgewalk::report::Destination;
use ridgewalk::{Error, Result};

use self::args::{Cli, Command, Measuring, Output};
use self::delivery::{deliver, labelled, note};

fn main() -> ExitCode {
    let Err(error) = run(Cli::parse().command()) else {
        return ExitCode::SUCCESS;
    };
    note(&format!("error: {error}"));
    ExitCode::from(if matches!(error, Error::Invalid(_) | Error::MissingIsa { .. }) {
        2
    } else {
        1
    })
}

fn run(command: Command) -> Result<()> {
    match command {
        Command::Sweep(args) => {
            measure(&args.measuring, &args.output, |machine, settings, progress| {
                args.sweep().run(machine, settings, progress)
            })
        }
        Command::Roofs { measuring, output } => measure(&measuring, &output, experiment::roofs),
        Command::Attention(args) => {
            measure(&args.measuring, &args.output, |machine, settings, progress| {
                args.attention().run(machine, settings, progress)
            })
        }
        Command::Serve(args) => {
            let serve = args.serve()?;
            measure(&args.measuring, &args.output, |machine, settings, progress| {
                serve.run(machine, settings, progress)
            })
        }
        Command::Decode(args) => {
            let decode = args.decode()?;
            measure(&args.measuring, &args.output, |machine, settings, progress| {
                decode.run(machine, settings, progress)
            })
        }
        Command::Predict(args) => {
            let predict = args.predict()?;
            measure(&args.measuring, &args.output, |machine, settings, progress| {
                predict.run(machine, settings, progress)
            })
        }
        Command::Place(args) => {
            let place = args.place()?;
            measure(&args.measuring, &args.output, |machine, settings, progress| {
                place.run(machine, settings, progress)
            })
        }
        Command::Report { runs, output } => redraw::run(&runs, &output),
    }
}

fn measure(
    measuring: &Measuring,
    output: &Output,
    experiment: impl FnOnce(&Machine, &Settings, Progress) -> Result<Record>,
) -> Result<()> {
    const TICKS: u64 = 1000;
    let machine = Machine::detect();
    let settings = measuring.settings(&machine)?;
    let destination = Destination::new(output.out.as_deref())?;

    let style = ProgressStyle::with_template("{msg:22} {wide_bar} {percent:>3}% {elapsed:>3}")
        .expect("a valid template");
    let bar = ProgressBar::new(TICKS).with_style(style).with_finish(ProgressFinish::AndClear);
    bar.set_message("Preparing and checking");
    let record = experiment(&machine, &settings, &|share| {
        let position = (share * TICKS as f64) as u64;
        // Drawing wakes the terminal, which competes for the cores, so it is kept rare.
        if position >= bar.position() + 10 {
            bar.set_message("Measuring");
            bar.set_position(position);
        }
    });
    drop(bar);
    deliver(&labelled(record?, output), &destination, output)
}
