//! Where are this machine's roofs, and the ceilings above and below them?

use strum::VariantArray;

use super::session::{Progress, Session, Settings};
use crate::error::Result;
use crate::format::{Arithmetic, Format};
use crate::machine::{CacheLevel, Machine};
use crate::measure::{Demand, Pools, Probe, Subject, VectorAdd};
use crate::record::{Command, Record};
use crate::units::Bytes;

/// Measures every roof and ceiling, and a vector add as a landmark.
///
/// ```
/// use ridgewalk::experiment::{self, Settings};
///
/// let machine = ridgewalk::machine::Machine::detect();
/// let settings = Settings { quick: true, ..Settings::for_machine(&machine) };
/// let record = experiment::roofs(&machine, &settings, &|_| ())?;
/// println!("DRAM reads at {}", record.roofs[0].memory_bytes_per_second);
/// # Ok::<(), ridgewalk::Error>(())
/// ```
pub fn roofs(machine: &Machine, settings: &Settings, progress: Progress) -> Result<Record> {
    settings.validate()?;
    let fixed = working_sets(&machine.host().caches).map(|(_, bytes)| bytes).sum();
    let demand = Demand {
        rotating: vec![Pools::probe_step(machine.host().cores)],
        sparsity: 1,
        fixed,
        remedy: "free some memory",
    };
    let pools = Pools::plan(machine, &demand)?;
    let kernels = &settings.kernels;

    Session::new(Command::Roofs, machine, settings, pools, progress).for_each_team(
        |session, team, cold| {
            let mut survey = session.survey(team, cold.clone());
            Format::VARIANTS.iter().for_each(|&format| survey.add_peak(kernels.arithmetic(format)));
            for (level, working_set) in working_sets(&machine.caches_of(team.size())) {
                survey.add_ceiling(format!("L{level}"), Probe::cache(team, kernels, working_set)?);
            }
            if team.size() > 1 {
                survey
                    .add_ceiling("DRAM, 1 thread".into(), Probe::dram_alone(kernels, cold.clone()));
                survey.add_ceiling("f32, 1 thread".into(), Probe::peak_alone(kernels));
            }
            survey.add_ceiling("f32, no SIMD".into(), Probe::scalar_peak(team, kernels));
            let add = VectorAdd::new(team, kernels, cold, pools)?;
            let landmark = Subject::new("vector add", Format::F32, Arithmetic::F32, add.cost());
            survey.add_point(landmark, add);
            session.take(survey)
        },
    )
}

/// For each level, a size that overflows the level before it and leaves this one half empty.
fn working_sets(caches: &[CacheLevel]) -> impl Iterator<Item = (u8, Bytes)> {
    caches.iter().enumerate().map(|(index, cache)| {
        let half = Bytes(cache.total().0 / 2);
        let inner = index.checked_sub(1).map(|inner| caches[inner].total());
        (cache.level, inner.map_or(half, |inner| inner + half.min(inner * 3)))
    })
}
