//! Every family as a row: how it differs from its nearest relative.

use super::family::{Family, Mixture, Positions, Windows};
use super::key::{Key, fixed, key};
use crate::model::Activation::{Gelu, Relu, Silu};

pub(super) static FAMILIES: [Family; 18] = [
    LLAMA,
    MISTRAL,
    MINISTRAL,
    MIXTRAL,
    QWEN2,
    QWEN3,
    QWEN3_MOE,
    GEMMA,
    GEMMA2,
    GEMMA3,
    PHI3,
    GPT_OSS,
    DEEPSEEK_V2,
    DEEPSEEK_V3,
    GPT2,
    OPT,
    NEOX,
    FALCON,
];

const ATTENTION_BIAS: Key<bool> = key(&["attention_bias"], false);
const THETA: Key<f64> = key(&["rope_parameters.rope_theta", "rope_theta"], 1e4);

const fn rotary(theta: Key<f64>, share: Key<f64>) -> Positions {
    Positions::Rotary { theta, share, alibi: fixed(false) }
}

const EVERY_LAYER: Windows = Windows {
    on: fixed(true),
    size: key(&["sliding_window"], Some(4096)),
    listed: fixed(()),
    first: fixed(0),
    period: fixed(None),
};
const IF_GIVEN: Windows = Windows { size: EVERY_LAYER.size.or(None), ..EVERY_LAYER };
const AS_LISTED: Windows = Windows { listed: key(&["layer_types"], ()), ..EVERY_LAYER };
const ALTERNATE: Windows = Windows { period: fixed(Some(2)), ..AS_LISTED };
const USE_WINDOW: Key<bool> = key(&["use_sliding_window"], false);

const TOP_TWO: Mixture = Mixture {
    count: key(&["num_experts", "num_local_experts"], Some(8)),
    active: key(&["num_experts_per_tok"], Some(2)),
    width: fixed(None),
    shared: fixed(None),
    bias: false,
    renormalise: fixed(true),
    first: fixed(0),
    period: fixed(1),
    dense: fixed(()),
};
const NARROW: Mixture = Mixture {
    count: key(&["num_local_experts", "num_experts"], Some(128)),
    active: TOP_TWO.active.or(Some(8)),
    width: key(&["moe_intermediate_size"], Some(768)),
    renormalise: key(&["norm_topk_prob"], false),
    ..TOP_TWO
};
const WITH_SHARED: Mixture = Mixture {
    count: key(&["n_routed_experts"], Some(64)),
    active: NARROW.active.or(None),
    width: NARROW.width.or(Some(1407)),
    shared: key(&["n_shared_experts"], Some(2)),
    first: key(&["first_k_dense_replace"], 0),
    ..NARROW
};

const LLAMA: Family = Family {
    name: "llama",
    refused: fixed(false),
    layers: key(&["num_hidden_layers"], 32),
    hidden: key(&["hidden_size"], 4096),
    context: key(&["max_position_embeddings"], 2048),
    vocabulary: key(&["vocab_size"], 32000),
    embedding_width: fixed(None),
    tied: key(&["tie_word_embeddings"], false),
    scaled_embedding: false,
    positions: rotary(THETA, fixed(1.0)),
    centred: false,
    affine: fixed(true),
    epsilon: key(&["rms_norm_eps"], 1e-6),
    pre_norm: fixed(true),
    sandwich: false,
    parallel: fixed(false),
    parallel_norms: fixed(None),
    no_final_norm: fixed(false),
    heads: key(&["num_attention_heads"], 32),
    grouped: fixed(true),
    kv_heads: key(&["num_key_value_heads"], None),
    multi_query: fixed(false),
    head_dim: key(&["head_dim"], None),
    whole_heads: true,
    scaled_scores: fixed(true),
    score_scalar: None,
    input_bias: ATTENTION_BIAS,
    output_bias: ATTENTION_BIAS,
    qk_norm: false,
    sinks: false,
    latent: false,
    windows: None,
    mlp_width: key(&["intermediate_size"], Some(11008)),
    gated: true,
    activation: key(&["hidden_act"], Silu),
    mlp_bias: key(&["mlp_bias"], false),
    mixture: None,
};

const MISTRAL: Family = Family {
    name: "mistral",
    context: LLAMA.context.or(131_072),
    kv_heads: LLAMA.kv_heads.or(Some(8)),
    whole_heads: false,
    input_bias: fixed(false),
    output_bias: fixed(false),
    windows: Some(AS_LISTED),
    mlp_width: LLAMA.mlp_width.or(Some(14336)),
    mlp_bias: fixed(false),
    ..LLAMA
};

const MINISTRAL: Family = Family { name: "ministral", ..MISTRAL };

const MIXTRAL: Family = Family {
    name: "mixtral",
    positions: rotary(THETA.or(1e6), fixed(1.0)),
    epsilon: MISTRAL.epsilon.or(1e-5),
    windows: Some(IF_GIVEN),
    mixture: Some(TOP_TWO),
    ..MISTRAL
};

const QWEN2: Family = Family {
    name: "qwen2",
    context: MISTRAL.context.or(32768),
    vocabulary: MISTRAL.vocabulary.or(151_936),
    kv_heads: MISTRAL.kv_heads.or(Some(32)),
    input_bias: fixed(true),
    windows: Some(Windows { on: USE_WINDOW, first: key(&["max_window_layers"], 28), ..AS_LISTED }),
    mlp_width: MISTRAL.mlp_width.or(Some(22016)),
    ..MISTRAL
};

const QWEN3: Family = Family {
    name: "qwen3",
    head_dim: QWEN2.head_dim.or(Some(128)),
    input_bias: ATTENTION_BIAS,
    output_bias: ATTENTION_BIAS,
    qk_norm: true,
    ..QWEN2
};

const QWEN3_MOE: Family = Family {
    name: "qwen3_moe",
    layers: QWEN3.layers.or(24),
    hidden: QWEN3.hidden.or(2048),
    kv_heads: QWEN3.kv_heads.or(Some(4)),
    head_dim: QWEN3.head_dim.or(None),
    windows: Some(Windows { on: USE_WINDOW, ..EVERY_LAYER }),
    mlp_width: QWEN3.mlp_width.or(Some(6144)),
    mixture: Some(Mixture {
        period: key(&["decoder_sparse_step"], 1),
        dense: key(&["mlp_only_layers"], ()),
        ..NARROW
    }),
    ..QWEN3
};

const GEMMA: Family = Family {
    name: "gemma",
    refused: key(&["use_bidirectional_attention"], false),
    layers: LLAMA.layers.or(28),
    hidden: LLAMA.hidden.or(3072),
    context: LLAMA.context.or(8192),
    vocabulary: LLAMA.vocabulary.or(256_000),
    tied: LLAMA.tied.or(true),
    scaled_embedding: true,
    heads: LLAMA.heads.or(16),
    kv_heads: LLAMA.kv_heads.or(Some(16)),
    head_dim: LLAMA.head_dim.or(Some(256)),
    mlp_width: LLAMA.mlp_width.or(Some(24576)),
    activation: LLAMA.activation.or(Gelu),
    mlp_bias: fixed(false),
    ..LLAMA
};

const GEMMA2: Family = Family {
    name: "gemma2",
    layers: GEMMA.layers.or(26),
    hidden: GEMMA.hidden.or(2304),
    sandwich: true,
    heads: GEMMA.heads.or(8),
    kv_heads: GEMMA.kv_heads.or(Some(4)),
    score_scalar: Some(key(&["query_pre_attn_scalar"], 256.0)),
    windows: Some(ALTERNATE),
    mlp_width: GEMMA.mlp_width.or(Some(9216)),
    activation: key(&["hidden_activation"], Gelu),
    ..GEMMA
};

const GEMMA3: Family = Family {
    name: "gemma3_text",
    context: GEMMA2.context.or(131_072),
    vocabulary: GEMMA2.vocabulary.or(262_208),
    positions: rotary(
        key(&["rope_parameters.full_attention.rope_theta", "rope_theta"], 1e6),
        fixed(1.0),
    ),
    qk_norm: true,
    windows: Some(Windows { period: key(&["sliding_window_pattern"], Some(6)), ..AS_LISTED }),
    ..GEMMA2
};

const PHI3: Family = Family {
    name: "phi3",
    hidden: MISTRAL.hidden.or(3072),
    context: MISTRAL.context.or(4096),
    vocabulary: MISTRAL.vocabulary.or(32064),
    positions: rotary(
        THETA,
        key(&["rope_parameters.partial_rotary_factor", "partial_rotary_factor"], 1.0),
    ),
    epsilon: MISTRAL.epsilon.or(1e-5),
    kv_heads: MISTRAL.kv_heads.or(None),
    windows: Some(IF_GIVEN),
    mlp_width: MISTRAL.mlp_width.or(Some(8192)),
    ..MISTRAL
};

const GPT_OSS: Family = Family {
    name: "gpt_oss",
    layers: MIXTRAL.layers.or(36),
    hidden: MIXTRAL.hidden.or(2880),
    vocabulary: MIXTRAL.vocabulary.or(201_088),
    positions: rotary(THETA.or(1.5e5), fixed(1.0)),
    heads: MIXTRAL.heads.or(64),
    head_dim: MIXTRAL.head_dim.or(Some(64)),
    input_bias: ATTENTION_BIAS.or(true),
    output_bias: ATTENTION_BIAS.or(true),
    sinks: true,
    windows: Some(Windows { size: ALTERNATE.size.or(Some(128)), ..ALTERNATE }),
    mlp_width: MIXTRAL.mlp_width.or(Some(2880)),
    activation: fixed(Silu),
    mixture: Some(Mixture {
        count: TOP_TWO.count.or(Some(128)),
        active: TOP_TWO.active.or(Some(4)),
        bias: true,
        ..TOP_TWO
    }),
    ..MIXTRAL
};

const DEEPSEEK_V2: Family = Family {
    name: "deepseek_v2",
    kv_heads: fixed(Some(1)),
    head_dim: key(&["qk_nope_head_dim"], Some(128)),
    latent: true,
    mixture: Some(WITH_SHARED),
    ..LLAMA
};

const DEEPSEEK_V3: Family = Family {
    name: "deepseek_v3",
    layers: DEEPSEEK_V2.layers.or(61),
    hidden: DEEPSEEK_V2.hidden.or(7168),
    context: DEEPSEEK_V2.context.or(4096),
    vocabulary: DEEPSEEK_V2.vocabulary.or(129_280),
    heads: DEEPSEEK_V2.heads.or(128),
    mlp_width: DEEPSEEK_V2.mlp_width.or(Some(18432)),
    mlp_bias: fixed(false),
    mixture: Some(Mixture {
        count: key(&["num_local_experts", "n_routed_experts"], Some(256)),
        active: NARROW.active,
        width: NARROW.width.or(Some(2048)),
        shared: WITH_SHARED.shared.or(Some(1)),
        renormalise: NARROW.renormalise.or(true),
        first: WITH_SHARED.first.or(3),
        ..WITH_SHARED
    }),
    ..DEEPSEEK_V2
};

const NEOX: Family = Family {
    name: "gpt_neox",
    layers: LLAMA.layers.or(44),
    hidden: LLAMA.hidden.or(6144),
    vocabulary: LLAMA.vocabulary.or(50432),
    positions: rotary(
        key(&["rope_parameters.rope_theta", "rotary_emb_base"], 1e4),
        key(&["rope_parameters.partial_rotary_factor", "rotary_pct"], 0.25),
    ),
    centred: true,
    epsilon: key(&["layer_norm_eps"], 1e-5),
    parallel: key(&["use_parallel_residual"], true),
    heads: LLAMA.heads.or(64),
    kv_heads: fixed(None),
    head_dim: fixed(None),
    input_bias: LLAMA.input_bias.or(true),
    output_bias: LLAMA.output_bias.or(true),
    mlp_width: LLAMA.mlp_width.or(Some(24576)),
    gated: false,
    activation: LLAMA.activation.or(Gelu),
    mlp_bias: fixed(true),
    ..LLAMA
};

const GPT2: Family = Family {
    name: "gpt2",
    refused: key(&["add_cross_attention"], false),
    layers: key(&["num_hidden_layers", "n_layer"], 12),
    hidden: key(&["hidden_size", "n_embd"], 768),
    context: key(&["max_position_embeddings", "n_positions"], 1024),
    vocabulary: NEOX.vocabulary.or(50257),
    tied: NEOX.tied.or(true),
    positions: Positions::Learned { spare_rows: 0 },
    epsilon: key(&["layer_norm_epsilon"], 1e-5),
    parallel: fixed(false),
    heads: key(&["num_attention_heads", "n_head"], 12),
    scaled_scores: key(&["scale_attn_weights"], true),
    input_bias: fixed(true),
    output_bias: fixed(true),
    mlp_width: key(&["n_inner"], None),
    activation: key(&["activation_function"], Gelu),
    ..NEOX
};

const OPT: Family = Family {
    name: "opt",
    layers: NEOX.layers.or(12),
    hidden: NEOX.hidden.or(768),
    vocabulary: NEOX.vocabulary.or(50272),
    embedding_width: key(&["word_embed_proj_dim"], None),
    tied: NEOX.tied.or(true),
    positions: Positions::Learned { spare_rows: 2 },
    affine: key(&["layer_norm_elementwise_affine"], true),
    epsilon: fixed(1e-5),
    pre_norm: key(&["do_layer_norm_before"], true),
    parallel: fixed(false),
    no_final_norm: key(&["_remove_final_layer_norm"], false),
    heads: NEOX.heads.or(12),
    input_bias: key(&["enable_bias"], true),
    output_bias: key(&["enable_bias"], true),
    mlp_width: key(&["ffn_dim"], Some(3072)),
    activation: GPT2.activation.or(Relu),
    mlp_bias: key(&["enable_bias"], true),
    ..NEOX
};

const FALCON: Family = Family {
    name: "falcon",
    layers: NEOX.layers.or(32),
    hidden: key(&["n_embed", "hidden_size"], 4544),
    vocabulary: NEOX.vocabulary.or(65024),
    tied: NEOX.tied.or(true),
    positions: Positions::Rotary { theta: THETA, share: fixed(1.0), alibi: key(&["alibi"], false) },
    epsilon: GPT2.epsilon,
    parallel: key(&["parallel_attn"], true),
    parallel_norms: key(&["num_ln_in_parallel_attn"], None),
    heads: NEOX.heads.or(71),
    grouped: key(&["new_decoder_architecture"], false),
    kv_heads: key(&["num_kv_heads"], None),
    multi_query: key(&["multi_query"], true),
    input_bias: key(&["bias"], false),
    output_bias: key(&["bias"], false),
    mlp_width: key(&["ffn_hidden_size"], None),
    activation: key(&["activation"], Gelu),
    mlp_bias: key(&["bias"], false),
    ..NEOX
};
