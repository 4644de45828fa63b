//! A device's figures in TOML: a user's file, or a row of the built-in table.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use serde::Deserialize;

use crate::format::Arithmetic;
use crate::record::{Backend, Band, Origin, Profile, Roofs, Spread};
use crate::units::{Bandwidth, Bytes, FlopRate};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Sheet {
    name: Option<String>,
    description: Option<String>,
    source: Option<String>,
    backend: Option<Backend>,
    memory_gb: f64,
    bandwidth_gbs: f64,
    #[serde(alias = "fp32_tflops")]
    f32_tflops: Option<f64>,
    #[serde(alias = "fp16_tflops")]
    f16_tflops: Option<f64>,
    bf16_tflops: Option<f64>,
    fp8_tflops: Option<f64>,
    int8_tops: Option<f64>,
}

/// Every built-in device.
pub fn built_in_devices() -> Vec<Roofs> {
    let mut table: BTreeMap<String, Vec<Sheet>> =
        toml::from_str(include_str!("table.toml")).expect("the table is tested");
    let rows = table.remove("device").into_iter().flatten();
    rows.map(|row| row.roofs(Origin::BuiltIn, "").expect("the table is tested")).collect()
}

/// Reads a user's file. The device is called `fallback` unless the file names it.
pub(super) fn parse(text: &str, fallback: &str) -> Result<Roofs, String> {
    let table: toml::Table = toml::from_str(text).map_err(|cause| {
        let before = &text.as_bytes()[..cause.span().map_or(0, |span| span.start)];
        let line = 1 + before.iter().filter(|&&byte| byte == b'\n').count();
        format!("line {line} is not TOML: {}; write it like memory_gb = 24", cause.message())
    })?;
    let count = table.len();
    let table: toml::Table =
        table.into_iter().map(|(key, value)| (key.to_lowercase(), value)).collect();
    if table.len() < count {
        return Err("has a key twice, in different letter case; remove one".into());
    }
    let sheet: Sheet = table.try_into().map_err(|cause: toml::de::Error| {
        format!(
            "is not a device file: {}. It needs memory_gb and bandwidth_gbs, as plain numbers",
            cause.to_string().trim().replace('\n', " ")
        )
    })?;
    sheet.roofs(Origin::User, fallback)
}

/// The ranges are wide, but catch a figure in base units.
fn within(key: &str, figure: f64, range: RangeInclusive<f64>) -> Result<f64, String> {
    let (low, high) = (range.start(), range.end());
    let problem = || format!("{key} must be from {low} to {high}, not {figure:?}; check its unit");
    range.contains(&figure).then_some(figure).ok_or_else(problem)
}

impl Sheet {
    fn roofs(self, origin: Origin, fallback: &str) -> Result<Roofs, String> {
        // Makers sell memory in powers of two, and call a GiB a GB.
        let memory = within("memory_gb", self.memory_gb, 0.01..=1e6)? * f64::from(1 << 30);
        let bandwidth = Bandwidth(within("bandwidth_gbs", self.bandwidth_gbs, 0.01..=1e8)? * 1e9);
        let peaks = [
            (Arithmetic::F32, "f32_tflops", self.f32_tflops),
            (Arithmetic::F16, "f16_tflops", self.f16_tflops),
            (Arithmetic::Bf16, "bf16_tflops", self.bf16_tflops),
            (Arithmetic::Fp8, "fp8_tflops", self.fp8_tflops),
            (Arithmetic::Int8, "int8_tops", self.int8_tops),
        ];
        let peaks = peaks.into_iter().filter_map(|(arithmetic, key, figure)| {
            Some(within(key, figure?, 1e-4..=1e7).map(|tera| (arithmetic, FlopRate(tera * 1e12))))
        });
        Ok(Roofs {
            device: self.name.filter(|name| !name.trim().is_empty()).unwrap_or(fallback.into()),
            threads: 0,
            isa: String::new(),
            extensions: Vec::new(),
            streaming: None,
            memory_bytes_per_second: bandwidth,
            flops_per_second: peaks.collect::<Result<_, _>>()?,
            ceilings: Vec::new(),
            spread: Spread {
                memory_bytes_per_second: Band { low: bandwidth, high: bandwidth },
                flops_per_second: BTreeMap::new(),
            },
            rounds: Vec::new(),
            cpu_share: None,
            preempted: false,
            undisturbed_threads: None,
            profile: Some(Profile {
                origin,
                memory_bytes: Bytes(memory as u64),
                description: self.description,
                source: self.source,
                backend: self.backend,
            }),
        })
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn every_built_in_device_has_its_own_name_and_a_source() {
        let devices = built_in_devices();
        assert_eq!(devices.iter().map(|roofs| &roofs.device).unique().count(), 15);
        assert!(devices.iter().all(|roofs| roofs.profile.as_ref().unwrap().source.is_some()));
    }

    #[test]
    fn an_h100_has_its_ridge_at_295_and_fp8_doubles_it() {
        let h100 = &built_in_devices()[0];
        let ridge = |arithmetic| h100.roofline(arithmetic, None).ridge().0.round();
        assert_eq!([Arithmetic::F16, Arithmetic::Fp8].map(ridge), [295.0, 591.0]);
    }

    #[test]
    fn a_file_is_read_in_any_letter_case_and_gains_no_peak() {
        let text = "# Mine\r\n\r\nMemory_GB = 24\r\nbandwidth_gbs = 1008.5\r\nFP16_tflops = 165";
        let roofs = parse(text, "box").unwrap();
        assert_eq!((&*roofs.device, roofs.memory_bytes_per_second.0), ("box", 1008.5e9));
        assert_eq!(roofs.flops_per_second, [(Arithmetic::F16, FlopRate(165e12))].into());
        assert_eq!(roofs.profile.unwrap().memory_bytes, Bytes::mib(24 << 10));
    }

    #[test]
    fn a_bad_file_names_its_fault() {
        for (text, fault) in [
            ("", "missing field `memory_gb`"),
            ("memory_gb = 24\nbandwidth_gbs = 1,008", "line 2"),
            ("memory_gb = '24 GB'\nbandwidth_gbs = 1", "`memory_gb`"),
            ("memory_gb = 24\nbandwidth_gbs = 1e12", "bandwidth_gbs must be from"),
            ("memory_gb = nan\nbandwidth_gbs = 1", "memory_gb must be from"),
            ("memory_gb = 1\nbandwidth_gbs = 1\nint8_tops = 0", "int8_tops must be from"),
            ("memory_gb = 1\nbandwidth_gbs = 1\ntflops = 3", "unknown field `tflops`"),
            ("memory_gb = 1\nMEMORY_GB = 2\nbandwidth_gbs = 1", "a key twice"),
        ] {
            let message = parse(text, "box").unwrap_err();
            assert!(message.contains(fault), "{message}");
        }
    }
}
