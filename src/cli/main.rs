//! The command line: arguments in; progress, output and an exit code out.

mod args;
mod completions;
mod delivery;
mod redraw;
mod signals;
mod watching;

use std::process::ExitCode;

use clap::Parser;
use ridgewalk::experiment::{
    self, Attention, Decode, Place, Predict, Progress, Serve, Settings, Sweep,
};
use ridgewalk::machine::Machine;
use ridgewalk::record::Record;
use ridgewalk::report::Destination;
use ridgewalk::{Error, Result};

use self::args::{Cli, Command, Measuring, Output};
use self::delivery::{deliver, labelled, note};
use self::watching::{INTERRUPTED, watch};

fn main() -> ExitCode {
    run(Cli::parse().command()).unwrap_or_else(|error| {
        note(&format!("error: {error}"));
        ExitCode::from(match error {
            Error::Invalid(_) | Error::MissingIsa { .. } => 2,
            Error::Interrupted => INTERRUPTED,
            _ => 1,
        })
    })
}

fn run(command: Command) -> Result<ExitCode> {
    match command {
        Command::Sweep(args) => measure(&args.sweep(), Sweep::run, &args.measuring, &args.output),
        Command::Roofs { measuring, output } => {
            let run = |(): &(), machine: &_, settings: &_, progress: Progress| {
                experiment::roofs(machine, settings, progress)
            };
            measure(&(), run, &measuring, &output)
        }
        Command::Attention(args) => {
            measure(&args.attention(), Attention::run, &args.measuring, &args.output)
        }
        Command::Decode(args) => {
            measure(&args.decode()?, Decode::run, &args.measuring, &args.output)
        }
        Command::Serve(args) => measure(&args.serve()?, Serve::run, &args.measuring, &args.output),
        Command::Predict(args) => {
            measure(&args.predict()?, Predict::run, &args.measuring, &args.output)
        }
        Command::Place(args) => measure(&args.place()?, Place::run, &args.measuring, &args.output),
        Command::Report { runs, output } => redraw::run(&runs, &output).map(|()| ExitCode::SUCCESS),
        Command::Completions { shell } => completions::run(shell).map(|()| ExitCode::SUCCESS),
    }
}

fn measure<E>(
    experiment: &E,
    run: impl FnOnce(&E, &Machine, &Settings, Progress) -> Result<Record>,
    measuring: &Measuring,
    output: &Output,
) -> Result<ExitCode> {
    let machine = Machine::detect();
    let settings = measuring.settings(&machine)?;
    let destination = Destination::new(output.out.as_deref())?;
    let record = watch(&settings, |progress| run(experiment, &machine, &settings, progress))?;
    let code = if record.partial { INTERRUPTED.into() } else { ExitCode::SUCCESS };
    deliver(&labelled(record, output), &destination, output).map(|()| code)
}
