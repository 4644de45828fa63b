//! The questions that ridgewalk answers. Each runs on this machine and returns a [`Record`](crate::record::Record).
//!
//! ```
//! use ridgewalk::experiment::{Settings, Sweep};
//! use ridgewalk::{format::Format, machine::Machine, record::Kernel};
//!
//! let machine = Machine::detect();
//! let sweep = Sweep {
//!     formats: vec![Format::F16],
//!     kernels: vec![Kernel::Matmul],
//!     batches: Some(vec![1, 8]),
//!     ..Sweep::default()
//! };
//! let settings = Settings { quick: true, ..Settings::for_machine(&machine) };
//! let record = sweep.run(&machine, &settings, &|_| ())?;
//! assert_eq!(record.points[1].cost.bytes.0, 33_816_576);
//! # Ok::<(), ridgewalk::Error>(())
//! ```

mod attention;
mod custom;
mod decode;
mod devices;
mod estimate;
mod place;
mod predict;
mod roofs;
mod serve;
mod session;
mod sweep;

pub use self::attention::{Attention, AttentionCase, AttentionWorkload};
pub use self::custom::{CustomKernel, custom};
pub use self::decode::{Decode, DecodeCase, DecodeWorkload, Layers, Speculate};
pub use self::estimate::Estimate;
pub use self::place::Place;
pub use self::predict::Predict;
pub use self::roofs::roofs;
pub use self::serve::{Arrivals, Serve, simulate};
pub use self::session::{Interrupt, Progress, Settings};
pub use self::sweep::{Case, Sweep, Workload};
