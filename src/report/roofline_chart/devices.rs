//! The roofs of several devices in one panel.

use super::skyline::{Line, Skyline};
use crate::report::chart::Hue;
use crate::roofline::Roofline;
use crate::units::{Bandwidth, FlopRate};

pub struct DeviceRoof {
    pub name: String,
    pub hue: Hue,
    pub bandwidth: Bandwidth,
    /// Where it is unknown, the memory roof is dashed and has an open end.
    pub peak: Option<FlopRate>,
}

impl Skyline {
    /// Each device in its own hue. Only a lone device gets its ridge and regions.
    pub fn of_devices(devices: &[DeviceRoof]) -> Self {
        let lines = devices.iter().flat_map(|device| {
            let peak = device.peak.unwrap_or(FlopRate(f64::INFINITY));
            let line = |is_slanted| Line {
                hue: Some(device.hue),
                is_roof: device.peak.is_some(),
                ..Line::roof(
                    &device.name,
                    is_slanted,
                    Roofline { bandwidth: device.bandwidth, peak },
                )
            };
            [line(true)].into_iter().chain(device.peak.map(|_| line(false)))
        });
        let ridges = match *devices {
            [DeviceRoof { bandwidth, peak: Some(peak), .. }] => {
                vec![("ridge".into(), Roofline { bandwidth, peak })]
            }
            _ => vec![],
        };
        Self { lines: lines.collect(), ridges }
    }
}
