//! What users bring: lists on the command line, and saved records.

mod list;
mod saved_run;

pub use self::list::{ListError, counts, kv_heads, names};
pub use self::saved_run::read_record;
