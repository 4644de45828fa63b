//! What users bring: lists on the command line, and saved records.

mod device;
mod list;
mod saved_placed;
mod saved_run;

pub use self::device::{Device, built_in_devices, read_device};
pub use self::list::{ListError, counts, kv_heads, names};
pub use self::saved_run::read_record;
