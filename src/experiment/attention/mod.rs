//! What moves attention on the roofline, given that batching does not?

mod case;
mod plan;
mod workload;

use itertools::{Itertools, iproduct};

pub use self::case::AttentionCase;
use self::plan::Plan;
pub use self::workload::AttentionWorkload;
use super::session::{self, Progress, Session, Settings};
use crate::error::Result;
use crate::format::Format;
use crate::machine::{Machine, Team};
use crate::measure::Timed;
use crate::model::{Heads, KvHeads, Span};
use crate::record::{AttentionKernel, Command, Phase, Record};

const BATCHES: [usize; 3] = [1, 4, 16];
const CONTEXT: usize = 2048;
/// Prefill's time grows with the square of the context, so past this it runs only when asked for.
const LONGEST_UNASKED_PREFILL: usize = 4096;

/// One attention layer, with its KV cache cold in DRAM.
///
/// The lists are crossed. With none given it is a tour that changes one thing at a time.
///
/// ```
/// use ridgewalk::experiment::Attention;
/// let long = Attention { contexts: Some(vec![32_768]), batches: Some(vec![1]), ..Attention::default() };
/// assert_eq!(long.cases()?[0].cost().flops.0, 2 * 256 * 32 * 32_768);
/// # Ok::<(), ridgewalk::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Attention {
    /// Query heads.
    pub heads: usize,
    /// `None` is a quarter of the query heads, or all of them if that does not divide.
    pub kv_heads: Option<Vec<KvHeads>>,
    /// The width of a head, MLA aside.
    pub head_dim: usize,
    /// How many positions a query sees. `None` is all.
    pub window: Option<usize>,
    /// `None` is 2048.
    pub contexts: Option<Vec<usize>>,
    /// Sequences in a decode step. `None` is 1, 4 and 16. Prefill always takes one.
    pub batches: Option<Vec<usize>>,
    /// `None` is f16.
    pub formats: Option<Vec<Format>>,
    /// `None` is `flash` and `paged`.
    pub kernels: Option<Vec<AttentionKernel>>,
    /// `None` is decode, and prefill at contexts up to 4096.
    pub phases: Option<Vec<Phase>>,
    /// Queries for each sequence in a decode step: 1, or a few as in speculation.
    pub new_tokens: usize,
    /// Tokens in a page of the cache. Smaller pages cost more: the CPU's prefetcher overruns each.
    pub page_tokens: usize,
}

impl Default for Attention {
    fn default() -> Self {
        Self {
            heads: 32,
            kv_heads: None,
            head_dim: 128,
            window: None,
            contexts: None,
            batches: None,
            formats: None,
            kernels: None,
            phases: None,
            new_tokens: 1,
            page_tokens: 256,
        }
    }
}

impl Attention {
    /// Checks every kernel against the reference, and then times it between probes of its roofs.
    pub fn run(
        &self,
        machine: &Machine,
        settings: &Settings,
        progress: Progress,
    ) -> Result<Record> {
        let plan = Plan::new(machine, settings, self.page_tokens, self.cases()?)?;
        Session::new(Command::Attention, machine, settings, plan.pools, progress).for_each_team(
            |session, team, cold| {
                let workload = AttentionWorkload::new(team, &plan)?;
                let mut survey = session.survey(team, cold);
                for &case in &plan.cases {
                    let workload = &workload;
                    let task = Timed {
                        step: move || workload.step(team, case),
                        verify: move || workload.verify(team, case),
                        warm_up_steps: 0,
                    };
                    survey.add_point(plan.subject(case), task);
                }
                session.take(survey)
            },
        )
    }

    /// Fills the caches, for a caller that does its own timing.
    pub fn prepare(
        &self,
        machine: &Machine,
        settings: &Settings,
        team: &Team,
    ) -> Result<AttentionWorkload> {
        let plan = Plan::new(machine, settings, self.page_tokens, self.cases()?)?;
        settings.tune(machine, team)?;
        AttentionWorkload::new(team, &plan)
    }

    /// Every point that will run, or why there can be none.
    pub fn cases(&self) -> Result<Vec<AttentionCase>> {
        let given = [
            self.kv_heads.is_some(),
            self.contexts.is_some(),
            self.batches.is_some(),
            self.formats.is_some(),
            self.kernels.is_some(),
            self.phases.is_some(),
        ];
        let cases = if given.contains(&true) { self.crossed()? } else { self.tour()? };
        for case in &cases {
            case.layer.validate()?;
            case.span.validate()?;
            session::check_batch(case.batch)?;
        }
        Ok(cases)
    }

    fn usual_kv_heads(&self) -> KvHeads {
        KvHeads::Count(if self.heads.is_multiple_of(4) { self.heads / 4 } else { self.heads })
    }

    fn tour(&self) -> Result<Vec<AttentionCase>> {
        let base = Self {
            kernels: Some(vec![AttentionKernel::Flash]),
            phases: Some(vec![Phase::Decode]),
            ..self.clone()
        };
        let layouts = vec![
            KvHeads::Count(self.heads),
            self.usual_kv_heads(),
            KvHeads::Count(1),
            KvHeads::Latent,
        ];
        let every_kernel =
            vec![AttentionKernel::Flash, AttentionKernel::Paged, AttentionKernel::Naive];
        let stops = [
            Self { kv_heads: Some(layouts), ..base.clone() },
            Self { formats: Some(vec![Format::Q8_0]), ..base.clone() },
            Self { kernels: Some(vec![AttentionKernel::Paged]), ..base.clone() },
            Self { kernels: Some(every_kernel), phases: Some(vec![Phase::Prefill]), ..base },
        ];
        stops.iter().map(Self::crossed).flatten_ok().collect()
    }

    fn crossed(&self) -> Result<Vec<AttentionCase>> {
        fn or<T: Copy + Eq + std::hash::Hash>(list: &Option<Vec<T>>, default: &[T]) -> Vec<T> {
            list.as_deref().unwrap_or(default).iter().copied().unique().collect()
        }
        let layer = |kv_heads| match kv_heads {
            KvHeads::Count(count) => {
                Heads { window: self.window, ..Heads::grouped(self.heads, count, self.head_dim) }
            }
            KvHeads::Latent => Heads { window: self.window, ..Heads::mla(self.heads) },
        };
        let batches = or(&self.batches, &BATCHES);
        let mut steps = Vec::new();
        for (phase, context) in iproduct!(
            or(&self.phases, &[Phase::Decode, Phase::Prefill]),
            or(&self.contexts, &[CONTEXT])
        ) {
            match phase {
                Phase::Decode => {
                    steps.extend(batches.iter().map(|&batch| {
                        (phase, Span { context, new_tokens: self.new_tokens }, batch)
                    }))
                }
                Phase::Prefill if self.phases.is_none() && context > LONGEST_UNASKED_PREFILL => {}
                Phase::Prefill => steps.push((phase, Span { context, new_tokens: context }, 1)),
            }
            session::check_points(steps.len().max(1))?;
        }
        let layers: Vec<_> =
            or(&self.kv_heads, &[self.usual_kv_heads()]).into_iter().map(layer).collect();
        let (formats, kernels) = (
            or(&self.formats, &[Format::F16]),
            or(&self.kernels, &[AttentionKernel::Flash, AttentionKernel::Paged]),
        );
        session::check_points(layers.len() * formats.len() * kernels.len() * steps.len())?;
        let case = |(layer, format, kernel, (phase, span, batch))| AttentionCase {
            kernel,
            format,
            layer,
            span,
            phase,
            batch,
        };
        Ok(iproduct!(layers, formats, kernels, steps).map(case).collect())
    }
}
