//! Reads a config by its family's row. No family is named here.

use super::family::{Family, Mixture, Positions, Windows};
use super::key::{Read, Section, key};
use crate::model::{
    Architecture, Embedding, Experts, Heads, Latent, LayerKind, Mlp, Norm, Rope, SelfAttention,
    Wiring,
};
use crate::roofline::Shape;

const LAYERS: usize = Architecture::MAX_LAYERS;
const WIDTH: usize = Architecture::MAX_WIDTH;
const EXPERTS: usize = Architecture::MAX_EXPERTS;
/// Of a trained context or a window. Neither allocates, and some configs use a huge one to mean none.
const TOKENS: usize = u32::MAX as usize;

pub(super) fn architecture(config: Section, family: &Family) -> Read<Architecture> {
    if config.flag(family.refused)? {
        let key = config.name(family.refused);
        return Err(format!(
            "{key} is on, so this is not a causal decoder, and ridgewalk runs only those"
        ));
    }
    let essential = [family.hidden, family.layers, family.heads, family.vocabulary];
    essential.into_iter().try_for_each(|key| config.require(key))?;
    let hidden = config.count(family.hidden, 1..=WIDTH)?;
    let depth = config.count(family.layers, 1..=LAYERS)?;
    Reader { config, family, hidden, depth }.architecture()
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    config: Section<'a>,
    family: &'a Family,
    hidden: usize,
    depth: usize,
}

impl Reader<'_> {
    fn architecture(self) -> Read<Architecture> {
        let Self { config, family, hidden, depth } = self;
        let windows = family.windows.map_or(Ok(vec![None; depth]), |rule| self.windows(rule))?;
        let routed = family.mixture.map_or(Ok(vec![false; depth]), |rule| self.routed(rule))?;
        let mixture = family.mixture.filter(|_| routed.contains(&true));
        let experts = mixture.map(|rule| self.experts(rule)).transpose()?;
        let (affine, wiring) = (config.flag(family.affine)?, self.wiring()?);
        Ok(Architecture {
            family: family.name.to_owned(),
            hidden,
            trained_context: config.count(family.context, 1..=TOKENS)?,
            embedding: self.embedding()?,
            norm: Norm {
                centred: family.centred,
                gain: affine,
                bias: affine && family.centred,
                epsilon: config.number(family.epsilon, 0.0..=1.0)? as f32,
            },
            wiring,
            final_norm: wiring != Wiring::PostNorm && !config.flag(family.no_final_norm)?,
            attention: self.attention()?,
            mlp: match experts {
                Some(experts) if !routed.contains(&false) => experts.mlp,
                _ => self.mlp(None)?,
            },
            experts,
            layers: windows
                .into_iter()
                .zip(routed)
                .map(|(window, routed)| LayerKind { window, routed })
                .collect(),
        })
    }

    fn embedding(self) -> Read<Embedding> {
        let Self { config, family, hidden, .. } = self;
        Ok(Embedding {
            vocabulary: config.count(family.vocabulary, 1..=Shape::MAX_SIDE)?,
            width: config.optional(family.embedding_width, 1..=WIDTH)?.unwrap_or(hidden),
            tied: config.flag(family.tied)?,
            scale: if family.scaled_embedding { (hidden as f32).sqrt() } else { 1.0 },
            positions: match family.positions {
                Positions::Learned { spare_rows } => Some(
                    config.count(family.context, 1..=Shape::MAX_SIDE - spare_rows)? + spare_rows,
                ),
                Positions::Rotary { .. } => None,
            },
        })
    }

    fn wiring(self) -> Read<Wiring> {
        let Self { config, family, .. } = self;
        Ok(if family.sandwich {
            Wiring::Sandwich
        } else if !config.flag(family.pre_norm)? {
            Wiring::PostNorm
        } else if !config.flag(family.parallel)? {
            Wiring::PreNorm
        } else {
            let norms = config.optional(family.parallel_norms, 1..=2)?;
            let two = norms.map_or(config.flag(family.grouped)?, |norms| norms == 2);
            if two { Wiring::Parallel } else { Wiring::ParallelSharedNorm }
        })
    }

    fn attention(self) -> Read<SelfAttention> {
        let Self { config, family, .. } = self;
        let heads = config.count(family.heads, 1..=Heads::MAX_HEADS)?;
        let head_dim = self.head_dim(heads)?;
        let rope = self.rope(head_dim)?;
        let latent = family.latent.then(|| self.latent()).transpose()?;
        let query_width = head_dim + latent.and(rope).map_or(0, |rope| rope.width);
        let scalar = match family.score_scalar {
            Some(key) => config.number(key, 1e-3..=1e9)?,
            None if config.flag(family.scaled_scores)? => query_width as f64,
            None => 1.0,
        };
        Ok(SelfAttention {
            heads,
            kv_heads: self.kv_heads(heads)?,
            head_dim,
            scale: scalar.sqrt().recip() as f32,
            rope,
            input_bias: config.flag(family.input_bias)?,
            output_bias: config.flag(family.output_bias)?,
            qk_norm: family.qk_norm,
            sinks: family.sinks,
            latent,
        })
    }

    fn head_dim(self, heads: usize) -> Read<usize> {
        let Self { config, family, hidden, .. } = self;
        let (share, limit) = (hidden / heads, Heads::MAX_WIDTH);
        let problem = match config.optional(family.head_dim, 1..=limit)? {
            Some(stated) => return Ok(stated),
            None if family.whole_heads && !hidden.is_multiple_of(heads) => {
                "be a whole number".into()
            }
            None if !(1..=limit).contains(&share) => format!("be from 1 to {limit}"),
            None => return Ok(share),
        };
        let (hidden_key, heads_key) = (config.name(family.hidden), config.name(family.heads));
        Err(format!(
            "{hidden_key} ({hidden}) over {heads_key} ({heads}) is a head's width, and must {problem}"
        ))
    }

    fn kv_heads(self, heads: usize) -> Read<usize> {
        let Self { config, family, .. } = self;
        if !config.flag(family.grouped)? {
            return Ok(if config.flag(family.multi_query)? { 1 } else { heads });
        }
        let kv_heads = config.optional(family.kv_heads, 1..=Heads::MAX_HEADS)?.unwrap_or(heads);
        heads.is_multiple_of(kv_heads).then_some(kv_heads).ok_or_else(|| {
            let (kv_key, heads_key) = (config.name(family.kv_heads), config.name(family.heads));
            format!("{kv_key} ({kv_heads}) must divide {heads_key} ({heads})")
        })
    }

    fn rope(self, head_dim: usize) -> Read<Option<Rope>> {
        let Self { config, family, .. } = self;
        let Positions::Rotary { theta, share, alibi } = family.positions else { return Ok(None) };
        let width = if family.latent {
            config.count(key(&["qk_rope_head_dim"], 64), 0..=Heads::MAX_WIDTH / 4)?
        } else {
            // Values turn in pairs.
            let width = (head_dim as f64 * config.number(share, 0.0..=1.0)?) as usize;
            2 * width.div_ceil(2).min(head_dim / 2)
        };
        let theta = config.number(theta, 1.0..=1e30)? as f32;
        Ok((width > 0 && !config.flag(alibi)?).then_some(Rope { width, theta }))
    }

    fn latent(self) -> Read<Latent> {
        let config = self.config;
        Ok(Latent {
            query_rank: config.optional(key(&["q_lora_rank"], Some(1536)), 1..=WIDTH)?,
            // The cached key is this and the rotated part.
            rank: config.count(key(&["kv_lora_rank"], 512), 1..=Heads::MAX_WIDTH / 4 * 3)?,
            value_dim: config.count(key(&["v_head_dim"], 128), 1..=Heads::MAX_WIDTH)?,
        })
    }

    /// Each layer's window.
    fn windows(self, rule: Windows) -> Read<Vec<Option<usize>>> {
        let Self { config, family, depth, .. } = self;
        let size =
            if config.flag(rule.on)? { config.optional(rule.size, 1..=TOKENS)? } else { None };
        let listed = config.list(rule.listed, "full_attention or sliding_attention", |kind| {
            match kind.as_str()? {
                "full_attention" => Some(None),
                "sliding_attention" => Some(size),
                _ => None,
            }
        })?;
        match listed {
            Some(listed) if listed.len() == depth => Ok(listed),
            Some(listed) => Err(format!(
                "{} lists {} layers, but {} is {depth}",
                config.name(rule.listed),
                listed.len(),
                config.name(family.layers)
            )),
            None if size.is_none() => Ok(vec![None; depth]),
            None => {
                let first = config.count(rule.first, 0..=TOKENS)?;
                let period = config.optional(rule.period, 1..=TOKENS)?;
                let slides = |layer: usize| {
                    layer >= first
                        && period.is_none_or(|period| !(layer + 1).is_multiple_of(period))
                };
                Ok((0..depth).map(|layer| size.filter(|_| slides(layer))).collect())
            }
        }
    }

    /// Whether each layer has experts.
    fn routed(self, rule: Mixture) -> Read<Vec<bool>> {
        let config = self.config;
        let any = config.optional(rule.count, 0..=EXPERTS)?.is_some_and(|count| count > 0);
        let first = config.count(rule.first, 0..=TOKENS)?;
        let period = config.count(rule.period, 1..=TOKENS)?;
        let by_rule = |layer: usize| any && layer >= first && (layer + 1).is_multiple_of(period);
        let mut routed: Vec<_> = (0..self.depth).map(by_rule).collect();
        let dense = config.list(rule.dense, "layers by number", |layer| layer.as_u64())?;
        for layer in dense.into_iter().flatten().filter(|&layer| layer < self.depth as u64) {
            routed[layer as usize] = false;
        }
        Ok(routed)
    }

    fn experts(self, rule: Mixture) -> Read<Experts> {
        let config = self.config;
        let count =
            config.optional(rule.count, 1..=EXPERTS)?.ok_or_else(|| config.missing(rule.count))?;
        let active = config.optional(rule.active, 1..=count)?.filter(|&active| active <= count);
        let active = active.ok_or_else(|| config.missing(rule.active))?;
        let mlp = self.mlp(config.optional(rule.width, 1..=WIDTH)?)?;
        let shared =
            config.optional(rule.shared, 0..=WIDTH / mlp.width)?.filter(|&shared| shared > 0);
        Ok(Experts {
            count,
            active,
            mlp: Mlp { bias: rule.bias, ..mlp },
            shared: shared.map(|shared| Mlp { width: shared * mlp.width, ..mlp }),
            router_bias: rule.bias,
            renormalise: config.flag(rule.renormalise)?,
        })
    }

    /// The family's MLP, at its own width unless one is given.
    fn mlp(self, width: Option<usize>) -> Read<Mlp> {
        let Self { config, family, hidden, .. } = self;
        let width = match width {
            Some(width) => width,
            None => match family.mlp_width.with_default() {
                Some(key) => config.require(key).and(config.count(key, 1..=WIDTH))?,
                None => config.optional(family.mlp_width, 1..=WIDTH)?.unwrap_or(4 * hidden),
            },
        };
        Ok(Mlp {
            width,
            gated: family.gated,
            activation: config.activation(family.activation)?,
            bias: config.flag(family.mlp_bias)?,
        })
    }
}
