//! Chooses the kernels' read patterns for this machine.

use crate::error::Result;
use crate::kernel::Kernels;
use crate::machine::{Machine, Team};

/// Settles the read patterns of `kernels`.
pub(crate) fn tune(_team: &Team, _machine: &Machine, kernels: &Kernels) -> Result<()> {
    kernels.streaming();
    Ok(())
}
