//! Words a GGUF header as a `config.json`, so that one reader knows the families.

use itertools::Itertools;
use serde_json::{Value, json};

use super::header::Header;
use crate::input::config;
use crate::model::Model;

/// A key after its architecture's prefix, and what the families' configs call it.
const KEYS: [(&str, &[&str]); 20] = [
    ("block_count", &["num_hidden_layers"]),
    ("embedding_length", &["hidden_size"]),
    ("context_length", &["max_position_embeddings"]),
    ("feed_forward_length", &["intermediate_size", "n_inner", "ffn_hidden_size"]),
    ("use_parallel_residual", &["use_parallel_residual"]),
    ("attention.head_count", &["num_attention_heads"]),
    ("attention.head_count_kv", &["num_key_value_heads", "num_kv_heads"]),
    ("attention.key_length", &["head_dim", "query_pre_attn_scalar"]),
    ("attention.layer_norm_rms_epsilon", &["rms_norm_eps"]),
    ("attention.layer_norm_epsilon", &["layer_norm_eps", "layer_norm_epsilon"]),
    ("attention.q_lora_rank", &["q_lora_rank"]),
    ("attention.kv_lora_rank", &["kv_lora_rank"]),
    ("rope.freq_base", &["rope_theta", "rotary_emb_base"]),
    ("rope.dimension_count", &["qk_rope_head_dim"]),
    ("expert_count", &["num_local_experts", "n_routed_experts"]),
    ("expert_used_count", &["num_experts_per_tok"]),
    ("expert_feed_forward_length", &["moe_intermediate_size"]),
    ("expert_shared_count", &["n_shared_experts"]),
    ("expert_weights_norm", &["norm_topk_prob"]),
    ("leading_dense_block_count", &["first_k_dense_replace"]),
];

/// The model that a header describes, without its weights.
pub fn model(header: &Header, name: &str) -> Result<Model, String> {
    let prefix = header.architecture().ok_or("has no `general.architecture`, so it is no model")?;
    let family = family(header, prefix)?;
    let value = |key: &str| header.keys.get(&format!("{prefix}.{key}"));
    let has = |tensor: &str| header.tensors.contains_key(tensor);
    if value("attention.causal").and_then(Value::as_bool) == Some(false) {
        return Err("is an encoder; ridgewalk runs only causal decoders".into());
    }
    let vocabulary = header.tensors.get("token_embd.weight").and_then(|table| table.sides.get(1));
    let vocabulary = vocabulary.ok_or(
        "has no token table, so it is a vocabulary, an adapter or a projector; name the model's own file",
    )?;

    // What a file leaves out is off, where a config would take its family's default.
    let mut config = json!({
        "model_type": family,
        "vocab_size": vocabulary,
        "tie_word_embeddings": !has("output.weight"),
        "attention_bias": has("blk.0.attn_q.bias") || has("blk.0.attn_qkv.bias"),
        "mlp_bias": has("blk.0.ffn_up.bias"),
        "num_key_value_heads": null,
        "head_dim": null,
        "q_lora_rank": null,
        "first_k_dense_replace": 0,
        "new_decoder_architecture": true,
        "num_ln_in_parallel_attn": 1 + usize::from(has("blk.0.attn_norm_2.weight")),
    });
    for (key, names) in KEYS {
        for (name, value) in names.iter().cartesian_product(value(key)) {
            config[name] = plain(value);
        }
    }
    let count = |key: &str| header.own_count(key);
    if count("attention.q_lora_rank") == Some(0) {
        config["q_lora_rank"] = Value::Null;
    }
    heads(&mut config, &count);

    let window = count("attention.sliding_window");
    // Gemma 2 alone has a window that early files do not mention.
    if window.is_some() || family != "gemma2" {
        config["sliding_window"] = json!(window.filter(|&tokens| tokens > 0));
    }
    match value("attention.sliding_window_pattern") {
        Some(Value::Array(slides)) => {
            let is_on = |it: &Value| it.as_bool().unwrap_or(it.as_u64() > Some(0));
            let kind = |it| if is_on(it) { "sliding_attention" } else { "full_attention" };
            config["layer_types"] = slides.iter().map(kind).collect();
        }
        Some(period) => config["sliding_window_pattern"] = plain(period),
        None => {}
    }
    config::describe(&config, name).map_err(|problem| in_own_keys(problem, prefix))
}

/// llama.cpp spells most families as transformers does, but for punctuation. It merges a few.
fn family(header: &Header, architecture: &str) -> Result<&'static str, String> {
    let has_router_bias = header.tensors.keys().any(|name| name.ends_with("exp_probs_b.bias"));
    match architecture {
        "llama" if header.own_count("expert_count") > Some(0) => Ok("mixtral"),
        "deepseek2" if has_router_bias => Ok("deepseek_v3"),
        "deepseek2" => Ok("deepseek_v2"),
        "gemma3" => Ok("gemma3_text"),
        "mistral3" => Ok("mistral"),
        _ => config::family_spelled(architecture)
            .ok_or_else(|| config::refusal("`general.architecture`", architecture)),
    }
}

/// A config gives the parts of a head where a file gives the whole.
fn heads(config: &mut Value, count: &dyn Fn(&str) -> Option<u64>) {
    // Newer files of MLA give the latent's widths under the plain keys.
    let width = |key: &str| count(&format!("{key}_mla")).or(count(key));
    let share = || count("embedding_length")?.checked_div(count("attention.head_count")?);
    let key = width("attention.key_length").or_else(share);
    if let Some((key, rotated)) = key.zip(count("rope.dimension_count")) {
        config["qk_nope_head_dim"] = key.saturating_sub(rotated).into();
        config["rope_parameters"] = json!({"partial_rotary_factor": rotated as f64 / key as f64});
    }
    if let Some(value) = width("attention.value_length") {
        config["v_head_dim"] = value.into();
    }
}

/// A size may be given for each layer. One that varies stays a list, which the reader refuses.
fn plain(value: &Value) -> Value {
    let same = value.as_array().and_then(|items| items.iter().all_equal_value().ok());
    same.unwrap_or(value).clone()
}

fn in_own_keys(problem: String, prefix: &str) -> String {
    let renamings = KEYS.iter().flat_map(|(key, names)| names.iter().map(move |name| (name, key)));
    renamings.fold(problem, |problem, (name, key)| {
        problem.replace(&format!("`{name}`"), &format!("`{prefix}.{key}`"))
    })
}
