//! How anything is timed: the sampler, the rotation that keeps data cold, and the roof probes.

mod breakdown;
mod matrix;
mod probe;
mod rotation;
mod sampler;
mod survey;
mod tuning;
mod watch;

pub(crate) use self::breakdown::{Breakdown, Share};
pub(crate) use self::matrix::Matrix;
pub(crate) use self::probe::{Probe, VectorAdd};
pub(crate) use self::rotation::{Demand, Pools, Rotation};
pub(crate) use self::sampler::{Checkpoint, Clock, Effort, Task, Timed};
pub(crate) use self::survey::{Subject, Survey};
pub(crate) use self::tuning::tune;
pub(crate) use self::watch::Watch;
