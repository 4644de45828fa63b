//! The parts of a transformer, and what each costs. Pure.

mod attention;

pub use self::attention::{Heads, KvHeads, Span};
