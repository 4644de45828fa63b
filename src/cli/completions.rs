//! `completions`: a script that teaches a shell the commands, the flags and their names.

use clap::builder::PossibleValuesParser;
use clap::{Arg, CommandFactory};
use clap_complete::Shell;
use ridgewalk::Result;
use ridgewalk::format::Format;
use ridgewalk::input::{built_in_devices, presets};
use ridgewalk::kernel::Isa;
use ridgewalk::record::{AttentionKernel, Kernel, Phase, Policy, Residence};
use strum::VariantArray;

use crate::args::Cli;
use crate::delivery::print;

pub fn run(shell: Shell) -> Result<()> {
    let suggesting = |command: clap::Command| {
        let name = command.get_name().to_owned();
        command.mut_args(|arg| suggest(shell, &name, arg))
    };
    let mut command = suggesting(<Cli as CommandFactory>::command()).mut_subcommands(suggesting);
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "ridgewalk", &mut script);
    print(&String::from_utf8_lossy(&script))
}

/// The real parsers take lists and aliases too, so they name no values themselves.
fn suggest(shell: Shell, command: &str, arg: Arg) -> Arg {
    let names = match (command, arg.get_id().as_str()) {
        (_, "format") => names::<Format>(),
        (_, "kv_format") => names::<Format>().into_iter().filter(|it| it != "q4_0").collect(),
        (_, "isa") => names::<Isa>(),
        (_, "cache") => names::<Residence>(),
        (_, "phase") => names::<Phase>(),
        (_, "policy") => names::<Policy>(),
        ("attention", "kernel") => names::<AttentionKernel>(),
        (_, "kernel") => names::<Kernel>(),
        ("predict", "device") => built_in_devices().into_iter().map(|it| it.device).collect(),
        // Only bash goes on to file names when no name matches.
        (_, "model" | "draft") if shell == Shell::Bash => presets().map(String::from).collect(),
        _ => return arg,
    };
    arg.value_parser(PossibleValuesParser::new(names))
}

fn names<T: VariantArray + ToString>() -> Vec<String> {
    T::VARIANTS.iter().map(T::to_string).collect()
}
