//! Says why a `model_type` cannot be run.

use itertools::Itertools;
use serde_json::Value;

use super::families::FAMILIES;
use super::key::quote;

/// Kinds of model that no row could describe, and the `model_type`s of each.
const OTHER_KINDS: [(&str, &str); 4] = [
    (
        "an encoder",
        "albert bert camembert clip deberta deberta-v2 distilbert electra modernbert mpnet \
         nomic_bert roberta siglip vit wav2vec2 xlm-roberta",
    ),
    (
        "an encoder-decoder",
        "bart longt5 m2m_100 marian mbart mt5 pegasus switch_transformers t5 t5gemma umt5 whisper",
    ),
    ("a state-space or recurrent model", "falcon_mamba mamba mamba2 rwkv rwkv5 rwkv6 rwkv7 xlstm"),
    (
        "a hybrid of attention and state-space, linear or convolutional layers",
        "bamba falcon_h1 granitemoehybrid jamba kimi_linear lfm2 lfm2_moe minimax nemotron_h \
         olmo_hybrid plamo2 qwen3_5 qwen3_5_moe qwen3_5_moe_text qwen3_5_text qwen3_next \
         recurrent_gemma zamba zamba2",
    ),
];

/// What to tell someone whose `model_type` is no family's.
pub(crate) fn refusal(key: &str, model_type: &str) -> String {
    let quoted = quote(&Value::from(model_type));
    let kind = OTHER_KINDS.iter().find(|kind| kind.1.split(' ').any(|name| name == model_type));
    match kind {
        Some((kind, _)) => {
            format!("{key} is {quoted}, {kind}; ridgewalk runs only decoder-only transformers")
        }
        None => format!(
            "{key} is {quoted}, a family that ridgewalk does not know and will not guess at; it knows {}",
            FAMILIES.iter().map(|family| family.name).format(", ")
        ),
    }
}
