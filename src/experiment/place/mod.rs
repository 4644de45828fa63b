//! How far is someone else's measurement from the roof?

mod passes;
mod points;
mod site;
mod subject;
#[cfg(test)]
mod tests;

use itertools::Itertools;

pub(super) use self::points::judged;
use self::site::{Site, Whereabouts};
use self::subject::Subject;
use super::devices::record_under;
use super::session::{Progress, Settings};
use crate::error::{Error, Result};
use crate::format::Encoding;
use crate::input::timings::{EngineTest, KernelTiming, Measurements};
use crate::input::{Device, Timings};
use crate::machine::Machine;
use crate::model::Model;
use crate::record::{Command, ModelSummary, PlacedPoint, Record, Remark, Roofs};

/// Other people's measurements under a device's roofs.
///
/// ```
/// use ridgewalk::experiment::{Place, Settings};
/// use ridgewalk::input::{read_device, read_timings};
///
/// let file = tempfile::NamedTempFile::new()?;
/// std::fs::write(&file, "name,flops,bytes,seconds\nadd,1e9,3.35e9,0.002")?;
/// let place = Place { device: read_device("h100")?, ..Place::new(read_timings(file.path())?) };
/// let machine = ridgewalk::machine::Machine::detect();
/// let record = place.run(&machine, &Settings::for_machine(&machine), &|_| ())?;
/// assert_eq!(record.placed[0].efficiency, Some(0.5));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Place {
    /// What was measured.
    pub timings: Timings,
    /// Where.
    pub device: Device,
    /// The model that an engine ran.
    pub model: Option<Model>,
    /// How its weights were stored, if the timings do not say. `None` is as in the model's file, or else f16.
    pub format: Option<Encoding>,
    /// How its cache was, if they do not say. `None` is f16.
    pub kv_format: Option<Encoding>,
    /// The threads of kernels that give none. `None` is this machine's cores, or the most in a saved run.
    pub threads: Option<usize>,
}

/// A row of the file that is ready for its roofs.
enum Candidate<'a> {
    Kernel(&'a KernelTiming),
    Test(&'a EngineTest, Box<Subject>),
}

/// One that belongs under the device's roofs.
struct Admitted<'a> {
    candidate: Candidate<'a>,
    site: Site,
}

impl Place {
    /// On this machine, with no model.
    pub fn new(timings: Timings) -> Self {
        let device = Device::ThisMachine;
        Self { timings, device, model: None, format: None, kv_format: None, threads: None }
    }

    /// Leaves out what ran on another device or model, and fails if that is everything.
    ///
    /// Only this machine's roofs are measured, on the timings' own thread counts and not those of `settings`.
    pub fn run(
        &self,
        machine: &Machine,
        settings: &Settings,
        progress: Progress,
    ) -> Result<Record> {
        let mut remarks = self.unused_options();
        let rows = self.sift(machine, &mut remarks)?;
        let (admitted, refused): (Vec<_>, Vec<_>) = rows.into_iter().partition_result();
        let left_out = left_out(&refused);
        if let ([], [(place, reason), ..]) = (&admitted[..], &refused[..]) {
            let others = if left_out.len() > 1 { "; no other test fits either" } else { "" };
            return Err(Error::Invalid(format!("{place} of the file {reason}{others}")));
        }

        let sites = admitted.iter().map(|row| row.site).sorted().dedup().collect_vec();
        let threads = sites.iter().map(|site| site.threads).collect();
        let device = match &self.device {
            Device::ThisMachine => Device::ThisMachine,
            Device::Known(all) => {
                Device::Known(sites.iter().map(|it| all[it.entry].clone()).collect())
            }
        };
        let settings = Settings { threads, ..settings.clone() };
        let mut record = record_under(Command::Place, &[device], (machine, &settings), progress)?;
        for Admitted { candidate, site } in &admitted {
            let index = sites.binary_search(site).expect("every site was listed");
            // An interrupted run may not have come to every thread count.
            let Some(roofs) = record.roofs.get(index) else { continue };
            record.placed.push(candidate.point(index, roofs));
            if let (Candidate::Test(_, subject), Some(model)) = (candidate, &self.model) {
                record.model.get_or_insert_with(|| ModelSummary::new(model, &subject.program));
            }
        }
        record.findings.remarks = left_out.into_iter().chain(remarks).unique().collect();
        Ok(record)
    }

    /// Each row with its roofs, or its place in the file and why it has none.
    fn sift(
        &self,
        machine: &Machine,
        remarks: &mut Vec<Remark>,
    ) -> Result<Vec<std::result::Result<Admitted<'_>, (&str, String)>>> {
        let mut admit = |candidate, whereabouts: Whereabouts| {
            let (site, doubt) = whereabouts.site(&self.device, machine.host())?;
            remarks.extend(doubt);
            if let Candidate::Test(_, subject) = &candidate {
                remarks.extend(subject.remarks.clone());
            }
            Ok(Admitted { candidate, site })
        };
        let mut rows = Vec::new();
        match &self.timings.0 {
            Measurements::Kernels(kernels) => {
                for kernel in kernels {
                    let whereabouts = Whereabouts::of_kernel(kernel.threads.or(self.threads));
                    let row = admit(Candidate::Kernel(kernel), whereabouts);
                    rows.push(row.map_err(|reason| (kernel.place.as_str(), reason)));
                }
            }
            Measurements::Engine(tests) => {
                let model = self.model.as_ref().ok_or_else(|| no_model(&tests[0]))?;
                passes::check_size(tests, &model.architecture.lower()?)?;
                for test in tests {
                    let row = Whereabouts::of_test(test, model).and_then(|whereabouts| {
                        let subject = Subject::of(test, model, [self.format, self.kv_format])?;
                        admit(Candidate::Test(test, subject.into()), whereabouts)
                    });
                    rows.push(row.map_err(|reason| (test.place.as_str(), reason)));
                }
            }
        }
        Ok(rows)
    }

    fn unused_options(&self) -> Vec<Remark> {
        let (is_engine, lacks_setting) = match &self.timings.0 {
            Measurements::Kernels(_) => (false, false),
            Measurements::Engine(tests) => (true, tests.iter().any(|test| test.setting.is_none())),
        };
        let options = [
            ("--model", self.model.is_some() && !is_engine),
            ("--format or --bits", self.format.is_some() && !lacks_setting),
            ("--kv-format", self.kv_format.is_some() && !lacks_setting),
            ("--threads", self.threads.is_some() && is_engine),
        ];
        let unused = options.into_iter().filter(|option| option.1);
        unused.map(|(option, _)| Remark::Unused { option: option.into() }).collect()
    }
}

impl Candidate<'_> {
    fn point(&self, index: usize, roofs: &Roofs) -> PlacedPoint {
        match self {
            Self::Kernel(kernel) => points::of_kernel(kernel, index, roofs),
            Self::Test(test, subject) => points::of_test(test, subject, index, roofs),
        }
    }
}

/// One remark for each reason.
fn left_out(refused: &[(&str, String)]) -> Vec<Remark> {
    let counts = refused.iter().counts_by(|(_, reason)| reason);
    let remark = |(first, reason): &(&str, String)| Remark::LeftOut {
        tests: counts[reason],
        first: (*first).to_owned(),
        reason: reason.clone(),
    };
    refused.iter().unique_by(|(_, reason)| reason).map(remark).collect()
}

fn no_model(test: &EngineTest) -> Error {
    let hint = test.setting.as_ref().map(|setting| format!(" ({:?})", setting.model));
    Error::Invalid(format!(
        "the file times a whole model{} without giving its shape; add --model with the GGUF file \
         that ran, a preset or a config.json",
        hint.unwrap_or_default()
    ))
}
