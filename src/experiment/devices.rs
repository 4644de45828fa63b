//! From the devices that a user names to a record of their roofs.

use itertools::Itertools;
use strum::VariantArray;

use super::session::{Progress, Session, Settings, blank_record};
use crate::analysis;
use crate::error::{Error, Result};
use crate::format::Format;
use crate::input::Device;
use crate::machine::Machine;
use crate::measure::Pools;
use crate::record::{Command, Profile, Record, Roofs};
use crate::units::Bytes;

/// The most sets of roofs in a record.
const MAX_ROOFS: usize = 64;

/// A record with no points yet, and the roofs of each device in order. Only this machine is measured.
pub(super) fn record_under(
    command: Command,
    devices: &[Device],
    (machine, settings): (&Machine, &Settings),
    progress: Progress,
) -> Result<Record> {
    let mut record = blank_record(command, machine, settings);
    let mut measured = false;
    for device in devices {
        match device {
            Device::Known(roofs) => {
                let new = roofs.iter().filter(|roofs| !record.roofs.contains(roofs));
                record.roofs.extend(new.cloned().collect_vec());
            }
            Device::ThisMachine if measured => {}
            Device::ThisMachine => {
                let own = measure(command, machine, settings, progress)?;
                let profile = Some(Profile::of_host(&own.machine));
                let profiled = |roofs| Roofs { profile: profile.clone(), ..roofs };
                record.roofs.extend(own.roofs.into_iter().map(profiled));
                record.findings.disturbances = own.findings.disturbances;
                record.partial = own.partial;
                measured = true;
            }
        }
        if record.roofs.len() > MAX_ROOFS {
            return Err(Error::Invalid(format!(
                "a run takes at most {MAX_ROOFS} devices, counting each thread count; name fewer"
            )));
        }
    }
    record.quick &= measured;
    // Other devices may have come before this machine, and moved its entries.
    analysis::conclude(&mut record);
    Ok(record)
}

/// DRAM's bandwidth and the peak of every arithmetic that the kernels use.
fn measure(
    command: Command,
    machine: &Machine,
    settings: &Settings,
    progress: Progress,
) -> Result<Record> {
    settings.validate()?;
    let pools = Pools::plan_with(machine, "free some memory, or name a --device", |_| Bytes(0))?;
    Session::new(command, machine, settings, pools, progress).for_each_team(
        |session, team, cold| {
            let mut survey = session.survey(team, cold);
            for &format in Format::VARIANTS {
                survey.add_peak(settings.kernels.arithmetic(format));
            }
            session.take(survey)
        },
    )
}
