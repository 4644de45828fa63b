//! Draws a document as text for a terminal: in brief, or in full.

mod bars;
mod brief;
mod canvas;
mod full;
mod grid;
mod page;
mod plot;
#[cfg(test)]
mod tests;

pub use self::brief::render as brief;
pub use self::full::render as full;

/// Narrower than this nothing is legible, so the terminal is left to wrap the lines.
const NARROWEST: usize = 40;
