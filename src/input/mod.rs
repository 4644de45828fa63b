//! What users bring: lists on the command line, models, and saved records.

pub(crate) mod config;
mod device;
mod gguf;
mod hub;
mod list;
mod model;
mod preset;
mod run_set;
mod saved_placed;
mod saved_run;
mod saved_serving;
mod text;
pub(crate) mod timings;

pub use self::device::{Device, built_in_devices, read_device};
pub use self::list::{ListError, counts, kv_heads, names};
pub use self::model::read_model;
pub use self::preset::presets;
pub use self::run_set::{find_runs, read_runs};
pub use self::saved_run::read_record;
pub use self::timings::{Timings, read_timings};
