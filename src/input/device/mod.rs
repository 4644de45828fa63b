//! What a DEVICE can be: this machine, a built-in name, a saved run, or a file of the user's own figures.

mod sheet;

use std::path::Path;

use itertools::Itertools;

pub use self::sheet::built_in_devices;
use super::saved_run::read_record;
use super::text::read_text;
use crate::error::{Error, Result};
use crate::record::{Origin, Profile, Record, Roofs};
use crate::units::Bytes;

const MAX_FILE: Bytes = Bytes::kib(64);

/// Something to predict for, or to draw measurements under.
#[derive(Clone, Debug, PartialEq)]
pub enum Device {
    /// This machine, which is yet to be measured.
    ThisMachine,
    /// One whose roofs are known, each with a `profile`. A saved run has roofs for each thread count.
    Known(Vec<Roofs>),
}

/// Reads `this`, a built-in name, `all` of those, a `.toml` file, a `run.json` or the folder that holds one.
///
/// ```
/// use ridgewalk::input::{Device, read_device};
/// let Device::Known(roofs) = read_device("H100")? else { unreachable!() };
/// assert_eq!(roofs[0].memory_bytes_per_second.0, 3.35e12);
/// # Ok::<(), ridgewalk::Error>(())
/// ```
pub fn read_device(name: impl AsRef<Path>) -> Result<Device> {
    let (path, table) = (name.as_ref(), built_in_devices());
    let key = |name: &str| name.to_lowercase().replace(['-', '_', ' '], "");
    let wanted = key(&path.to_string_lossy());
    if wanted == "this" {
        return Ok(Device::ThisMachine);
    }
    let named = table.iter().filter(|roofs| wanted == "all" || key(&roofs.device) == wanted);
    let named = named.cloned().collect_vec();
    let has_extension = |wanted| path.extension().is_some_and(|it| it.eq_ignore_ascii_case(wanted));
    Ok(Device::Known(if !named.is_empty() {
        named
    } else if has_extension("toml") {
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let roofs =
            read_text(path, MAX_FILE, "device file").and_then(|text| sheet::parse(&text, &stem));
        vec![roofs.map_err(|problem| Error::File { path: path.into(), problem })?]
    } else if has_extension("json") || path.exists() {
        saved_roofs(read_record(path)?)
    } else {
        return Err(Error::Invalid(format!(
            "{path:?} is neither a file nor a built-in device; give a run.json, a .toml file, \
             this (for this machine), all, or one of {}",
            table.iter().map(|roofs| &roofs.device).join(", ")
        )));
    }))
}

/// The roofs of a record, each with the memory of its own device.
fn saved_roofs(record: Record) -> Vec<Roofs> {
    let of_host = Profile::of_host(&record.machine);
    let saved = |roofs: Roofs| {
        let profile = match roofs.profile {
            Some(profile) if profile.origin != Origin::Measured => profile,
            _ => Profile {
                origin: Origin::Saved,
                description: record.label.clone(),
                ..of_host.clone()
            },
        };
        Roofs { profile: Some(profile), ..roofs }
    };
    record.roofs.into_iter().map(saved).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn known(name: &str) -> Vec<Roofs> {
        let Ok(Device::Known(roofs)) = read_device(name) else { panic!("{name}") };
        roofs
    }

    #[test]
    fn names_ignore_letter_case_and_hyphens() {
        assert_eq!(known("RTX4090")[0].device, "rtx-4090");
        assert_eq!([known("h100").len(), known("All").len()], [1, 15]);
        assert_eq!(read_device("This").unwrap(), Device::ThisMachine);
        assert!(matches!(read_device("h101"), Err(Error::Invalid(text)) if text.contains("h100")));
        assert!(matches!(read_device("absent.toml"), Err(Error::File { .. })));
    }

    #[test]
    fn a_saved_run_brings_the_memory_of_its_own_machine() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/records/schema-1-sweep.json");
        let host = read_record(path.as_ref()).unwrap().machine;
        let profile = known(path).remove(0).profile.unwrap();
        assert_eq!((profile.origin, profile.memory_bytes), (Origin::Saved, host.memory_bytes));
    }
}
