//! The engine against independent references, and against itself.

mod running;
