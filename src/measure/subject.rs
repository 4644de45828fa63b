//! What a timed task is, as the record will describe it.

use itertools::{Itertools, chain};

use crate::format::{Arithmetic, Format};
use crate::record::{AttentionStep, ModelStep, Point, Residence, Source};
use crate::roofline::{Bound, Cost, Shape};
use crate::units::Seconds;

/// A point before it is timed.
#[derive(Clone)]
pub(crate) struct Subject {
    pub kernel: String,
    pub format: Format,
    pub arithmetic: Arithmetic,
    /// That of a model's attention, which may differ from that of its products.
    pub attention_arithmetic: Option<Arithmetic>,
    pub shape: Option<Shape>,
    pub batch: usize,
    /// Its speed is filled in from the samples.
    pub attention: Option<AttentionStep>,
    /// So are its speeds and operators, from the task's breakdowns.
    pub model: Option<ModelStep>,
    /// Of a model, only what is run. The point then takes the whole model's from the breakdowns.
    pub cost: Cost,
    /// The ceiling that stands in for DRAM, from [`Survey::add_ceiling`]. `None` for cold data.
    pub ceiling: Option<usize>,
}

impl Subject {
    /// One row or sequence of cold data, with no shape, layer or model.
    pub fn new(kernel: impl ToString, format: Format, arithmetic: Arithmetic, cost: Cost) -> Self {
        Self {
            kernel: kernel.to_string(),
            format,
            arithmetic,
            attention_arithmetic: None,
            shape: None,
            batch: 1,
            attention: None,
            model: None,
            cost,
            ceiling: None,
        }
    }

    /// Each compute roof that it needs.
    pub(super) fn arithmetics(&self) -> impl Iterator<Item = Arithmetic> + use<> {
        chain!([self.arithmetic], self.attention_arithmetic).unique()
    }

    /// Its point, with no samples or operators, and yet to be held against its roofs.
    pub(super) fn point(&self, seconds: Seconds) -> Point {
        let Self { format, arithmetic, shape, batch, cost, ceiling, .. } = *self;
        Point {
            roofs: 0,
            ceiling,
            source: Source::Measured,
            kernel: self.kernel.clone(),
            format,
            arithmetic,
            shape,
            cache: if ceiling.is_some() { Residence::Hot } else { Residence::Cold },
            batch,
            attention: self.attention.map(|step| AttentionStep {
                tokens_per_second: (batch * step.span.new_tokens) as f64 / seconds.0,
                ..step
            }),
            service: None,
            model: None,
            cost,
            seconds,
            preempted: false,
            extra: false,
            efficiency: 0.0,
            bound: Bound::Memory,
            spread: 0.0,
            samples: Vec::new(),
            roof_samples: Vec::new(),
            counted: Vec::new(),
        }
    }
}
