//! How anything is timed: the sampler, the rotation that keeps data cold, and the roof probes.

mod breakdown;
mod clock;
mod effort;
mod fastest_read;
mod matrix;
mod probe;
mod retake;
mod rotation;
mod sampler;
mod subject;
mod survey;
mod tuning;
mod watch;

pub(crate) use self::breakdown::{Breakdown, Share};
pub(crate) use self::clock::{Clock, TeamClock, Timing};
pub(crate) use self::effort::{Checkpoint, Effort, Status};
pub(crate) use self::matrix::Matrix;
pub(crate) use self::probe::{Probe, VectorAdd};
pub(crate) use self::retake::Retakes;
pub(crate) use self::rotation::{Demand, Pools, Rotation};
pub(crate) use self::sampler::{Task, Timed};
pub(crate) use self::subject::Subject;
pub(crate) use self::survey::Survey;
pub(crate) use self::tuning::tune;
pub(crate) use self::watch::Watch;
