//! Finds the roofs that a measurement belongs under, or says why the device has none.

use itertools::Itertools;

use crate::input::timings::{EngineTest, Offload};
use crate::input::{Device, built_in_devices};
use crate::machine::Host;
use crate::model::Model;
use crate::record::{Origin, Remark, Roofs};

/// Words that make a GPU another product, with other roofs.
const VARIANTS: [&str; 9] = ["ti", "super", "laptop", "mobile", "d", "nvl", "pcie", "40gb", "mig"];
/// Built-in devices whose GPU goes by another name.
const GPU_NAMES: [(&str, &str); 2] = [("dgx-spark", "gb10"), ("ryzen-ai-max-395", "8060s")];

/// One set of a device's roofs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Site {
    /// Which of a known device's.
    pub entry: usize,
    /// Their thread count.
    pub threads: usize,
}

/// What a file says of where a measurement was made.
pub struct Whereabouts<'a> {
    processor: Processor<'a>,
    threads: Option<usize>,
}

#[derive(Clone, Copy)]
enum Processor<'a> {
    /// The user's own kernel, which is taken to have run on the device that they name.
    Trusted,
    Unknown,
    /// The name may be empty.
    Cpu(&'a str),
    Gpu(&'a str),
}

impl<'a> Whereabouts<'a> {
    pub fn of_kernel(threads: Option<usize>) -> Self {
        Self { processor: Processor::Trusted, threads }
    }

    /// Fails if the work was shared between processors.
    pub fn of_test(test: &'a EngineTest, model: &Model) -> Result<Self, String> {
        let processor = match test.setting.as_ref().map(|setting| (&setting.gpu, &setting.cpu)) {
            None => Processor::Unknown,
            Some((None, cpu)) => Processor::Cpu(cpu),
            Some((Some(Offload { name, layers, shared: false }), _))
                if layers.is_none_or(|held| held > model.architecture.layers.len()) =>
            {
                Processor::Gpu(name)
            }
            Some(_) => {
                return Err(
                    "shared its work between a GPU and the CPU, or several GPUs, so no one \
                    roof holds it; run it with -ngl 999 on one GPU, or with -dev none"
                        .into(),
                );
            }
        };
        Ok(Self { processor, threads: Some(test.threads) })
    }

    /// The roofs, and a remark if it cannot be shown that they are the right ones.
    pub fn site(&self, device: &Device, host: &Host) -> Result<(Site, Option<Remark>), String> {
        let Device::Known(all) = device else { return self.on_this_machine(host) };
        let fitting = all.iter().enumerate().filter_map(|(entry, roofs)| {
            Some((Site { entry, threads: roofs.threads }, roofs, self.suits(roofs)?))
        });
        let fitting = fitting.collect_vec();
        let names = fitting.iter().map(|(_, roofs, _)| &roofs.device).unique().collect_vec();
        match names[..] {
            [_] => {}
            [] => return Err(self.elsewhere(&all.iter().map(|it| &it.device).unique().join(", "))),
            _ => return Err("could have run on several of these devices; name one".into()),
        }
        let has_threads = |roofs: &Roofs| {
            !roofs.is_measured() || self.threads.is_none_or(|threads| threads == roofs.threads)
        };
        let found = fitting.iter().filter(|(_, roofs, _)| has_threads(roofs));
        let found = found.max_by_key(|(site, ..)| site.threads);
        found.map(|&(site, _, certain)| (site, self.doubt(certain))).ok_or_else(|| {
            let saved = fitting.iter().map(|(site, ..)| site.threads).join(",");
            let wanted = self.threads.unwrap_or_default();
            format!(
                "has a thread count of {wanted}, but the saved run has roofs for {saved}; \
                 save `ridgewalk roofs --threads {wanted}` on that machine"
            )
        })
    }

    fn on_this_machine(&self, host: &Host) -> Result<(Site, Option<Remark>), String> {
        let this = format!("this machine's CPU ({})", host.cpu);
        let certain = self.is_cpu(&host.cpu).ok_or_else(|| self.elsewhere(&this))?;
        let (threads, cpus) = (self.threads.unwrap_or(host.cores), host.logical_cpus);
        if threads > cpus {
            return Err(format!(
                "ran on {threads} threads, more than this machine's {cpus}; save `ridgewalk roofs \
                 --threads {threads}` where it ran, and give that run.json as --device"
            ));
        }
        Ok((Site { entry: 0, threads }, self.doubt(certain)))
    }

    /// `None` if it did not run on the device of `roofs`, and otherwise whether it surely did.
    fn suits(&self, roofs: &Roofs) -> Option<bool> {
        let origin = roofs.profile.as_ref().map(|profile| profile.origin);
        match (origin, self.processor) {
            _ if roofs.is_measured() => self.is_cpu(&roofs.device),
            (_, Processor::Trusted) => Some(true),
            (_, Processor::Unknown) => Some(false),
            (Some(Origin::BuiltIn), Processor::Gpu(name)) => is_gpu(roofs, name).then_some(true),
            (Some(Origin::BuiltIn), Processor::Cpu(_)) => None,
            // Users name their own files as they like.
            (_, Processor::Cpu(name) | Processor::Gpu(name)) => Some(is_gpu(roofs, name)),
        }
    }

    /// The same for a measured CPU.
    fn is_cpu(&self, cpu: &str) -> Option<bool> {
        match self.processor {
            Processor::Trusted => Some(true),
            Processor::Unknown | Processor::Cpu("") => Some(false),
            // A BLAS library is listed beside the CPU.
            Processor::Cpu(names) => {
                names.split(", ").chain([names]).any(|it| words(it) == words(cpu)).then_some(true)
            }
            Processor::Gpu(_) => None,
        }
    }

    fn doubt(&self, certain: bool) -> Option<Remark> {
        let ran_on = match self.processor {
            Processor::Cpu(name) | Processor::Gpu(name) if !name.is_empty() => Some(name.into()),
            _ => None,
        };
        (!certain).then_some(Remark::UncheckedDevice { ran_on })
    }

    fn elsewhere(&self, device: &str) -> String {
        match self.processor {
            Processor::Gpu(name) => {
                let built_in = built_in_devices().into_iter().find(|roofs| is_gpu(roofs, name));
                let own_file = "a TOML file of its figures as --device".into();
                let remedy = built_in.map_or(own_file, |it| format!("--device {}", it.device));
                format!("ran on a GPU ({name}), not on {device}; give {remedy}")
            }
            Processor::Cpu(name) if !name.is_empty() => format!(
                "ran on another CPU ({name}), not on {device}; save `ridgewalk roofs` there, and \
                 give that run.json as --device"
            ),
            _ => format!("ran on a CPU, not on {device}; give its machine's run.json as --device"),
        }
    }
}

/// Whether a driver's `name` has each word of the device's, and none that makes it a variant.
fn is_gpu(roofs: &Roofs, name: &str) -> bool {
    let alias = GPU_NAMES.iter().find(|(device, _)| *device == roofs.device);
    let (own, theirs) = (words(alias.map_or(&roofs.device, |alias| alias.1)), words(name));
    own.iter().all(|word| theirs.contains(word))
        && theirs.iter().all(|word| own.contains(word) || !VARIANTS.contains(&word.as_str()))
}

fn words(name: &str) -> Vec<String> {
    let words = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.map(str::to_lowercase).collect()
}
