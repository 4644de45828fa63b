//! Well-known models, which need no file.

use serde_json::{Map, Value};

use super::config;
use crate::model::Model;

const SIZES: [&str; 8] = [
    "num_hidden_layers",
    "hidden_size",
    "num_attention_heads",
    "num_key_value_heads",
    "head_dim",
    "intermediate_size",
    "vocab_size",
    "max_position_embeddings",
];

/// A name, a family, its [`SIZES`], and the options in which it differs from the family's defaults.
type Preset = (&'static str, &'static str, [usize; 8], &'static [Setting]);
/// A key, and its value as JSON.
type Setting = (&'static str, &'static str);

const TIED: Setting = ("tie_word_embeddings", "true");
const EPSILON: Setting = ("rms_norm_eps", "1e-5");
const fn theta(value: &'static str) -> Setting {
    ("rope_theta", value)
}

#[rustfmt::skip]
const PRESETS: [Preset; 13] = [
    ("smollm2-135m",     "llama",       [30,  576,   9,   3,  64,  1536,  49152,   8192], &[theta("1e5"), EPSILON, TIED]),
    ("qwen2.5-0.5b",     "qwen2",       [24,  896,  14,   2,  64,  4864, 151936,  32768], &[theta("1e6"), TIED]),
    ("gemma-3-1b",       "gemma3_text", [26, 1152,   4,   1, 256,  6912, 262144,  32768], &[("sliding_window", "512")]),
    ("llama-3.2-1b",     "llama",       [16, 2048,  32,   8,  64,  8192, 128256, 131072], &[theta("5e5"), EPSILON, TIED]),
    ("qwen3-4b",         "qwen3",       [36, 2560,  32,   8, 128,  9728, 151936,  40960], &[theta("1e6"), TIED]),
    ("mistral-7b-v0.1",  "mistral",     [32, 4096,  32,   8, 128, 14336,  32000,  32768], &[EPSILON]),
    ("llama-3.1-8b",     "llama",       [32, 4096,  32,   8, 128, 14336, 128256, 131072], &[theta("5e5"), EPSILON]),
    ("gpt-oss-20b",      "gpt_oss",     [24, 2880,  64,   8,  64,  2880, 201088, 131072], &[("num_local_experts", "32")]),
    ("gemma-3-27b",      "gemma3_text", [62, 5376,  32,  16, 128, 21504, 262208, 131072], &[("sliding_window", "1024"), ("query_pre_attn_scalar", "168")]),
    ("qwen3-30b-a3b",    "qwen3_moe",   [48, 2048,  32,   4, 128,  6144, 151936,  40960], &[theta("1e6"), ("norm_topk_prob", "true")]),
    ("mixtral-8x7b",     "mixtral",     [32, 4096,  32,   8, 128, 14336,  32000,  32768], &[]),
    ("llama-3.1-70b",    "llama",       [80, 8192,  64,   8, 128, 28672, 128256, 131072], &[theta("5e5"), EPSILON]),
    ("deepseek-v3",      "deepseek_v3", [61, 7168, 128, 128, 128, 18432, 129280, 163840], &[]),
];

/// The names of the built-in models, smallest first.
///
/// ```
/// assert!(ridgewalk::input::presets().any(|name| name == "llama-3.1-8b"));
/// ```
pub fn presets() -> impl Iterator<Item = &'static str> + Clone {
    PRESETS.iter().map(|preset| preset.0)
}

pub(super) fn find(name: &str) -> Option<Model> {
    let &(name, family, sizes, options) =
        PRESETS.iter().find(|preset| preset.0.eq_ignore_ascii_case(name))?;
    let options = options.iter().map(|&(key, value)| (key, value.parse().expect("JSON")));
    let keys = SIZES.into_iter().zip(sizes.map(Value::from)).chain(options);
    let keys = keys.chain([("model_type", family.into())]);
    let config: Map<_, _> = keys.map(|(key, value)| (key.to_owned(), value)).collect();
    Some(config::describe(&config.into(), name).expect("a sound preset"))
}

/// The preset that `name` is most like, if any is close.
pub(super) fn nearest(name: &str) -> Option<&'static str> {
    let plain = |name: &str| -> String {
        name.chars().filter(char::is_ascii_alphanumeric).take(64).collect::<String>().to_lowercase()
    };
    let typed = plain(name);
    let likeness = |preset| {
        let preset = plain(preset);
        let begins = typed.len() > 2 && (preset.starts_with(&typed) || typed.starts_with(&preset));
        strsim::normalized_damerau_levenshtein(&typed, &preset) + f64::from(begins)
    };
    let scored = presets().map(|preset| (likeness(preset), preset));
    scored.filter(|scored| scored.0 > 0.6).min_by(|a, b| b.0.total_cmp(&a.0)).map(|best| best.1)
}
