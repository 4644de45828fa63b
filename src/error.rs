//! Why a request cannot be carried out. Each message names the cause and the remedy.

use crate::units::Bytes;

/// The result of anything that can be refused or can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// A refusal or a failure.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The request makes no sense, or is past a limit.
    #[error("{0}")]
    Invalid(String),
    /// The CPU lacks the instruction set that was asked for.
    #[error("this CPU has no {wanted}; the instruction sets that it runs are {available}")]
    MissingIsa {
        /// What was asked for.
        wanted: String,
        /// What the CPU has.
        available: String,
    },
    /// The job does not fit in memory.
    #[error(
        "this job needs at least {needed} of memory, but only {available} is available; {remedy}"
    )]
    TooBig {
        /// What the job takes.
        needed: Bytes,
        /// What this process may still take.
        available: Bytes,
        /// How to ask for less.
        remedy: &'static str,
    },
    /// The system refused an allocation.
    #[error(
        "the system refused {0} of memory ({1}); raise the process's limit or run a smaller job"
    )]
    Allocation(Bytes, std::io::Error),
    /// The system refused to start the threads.
    #[error("cannot start {0} threads ({1}); ask for fewer")]
    Threads(usize, rayon::ThreadPoolBuildError),
    /// The kernels were compiled without optimisation.
    #[error(
        "this is a debug build, whose timings would describe the compiler and not the machine; \
         add --release, as in `cargo run --release`"
    )]
    DebugBuild,
    /// A kernel's output differs from the f64 reference.
    #[error(
        "{0} disagrees with the f64 reference, so no figure is reported; this is a bug in ridgewalk or a hardware fault"
    )]
    WrongResult(String),
    /// A model's activations left the range of ordinary floats.
    #[error(
        "the model's activations are no longer ordinary numbers, so no figure is reported; check the scales in its config"
    )]
    NotFinite,
    /// The run was told to stop, and had nothing to show yet.
    #[error("interrupted before any point was measured, so nothing is saved")]
    Interrupted,
    /// A model cannot be had from Hugging Face.
    #[error("{id}: {problem}")]
    Hub {
        /// Its id.
        id: String,
        /// Why not.
        problem: String,
    },
    /// A file cannot be read, or holds something else.
    #[error("{}: {problem}", path.display())]
    File {
        /// The file.
        path: std::path::PathBuf,
        /// What is wrong with it.
        problem: String,
    },
}
