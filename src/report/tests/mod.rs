//! What holds for the reports of every command.

mod agreement;
mod charts;
mod disturbances;
mod real_runs;
