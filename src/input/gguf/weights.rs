//! The true size of each role's matrices, held against those that the operator list expects.

use std::collections::BTreeMap;

use gguf_rs_lib::format::GGUFTensorType;
use itertools::Itertools;

use super::header::{Header, Tensor};
use crate::format::Format;
use crate::model::{Program, Role, StoredWeights, Weighing};

/// Files and configs differ by a few vectors, such as RoPE's factors, but by no more than this share of the parameters.
const STRAY_VECTORS: f64 = 0.005;

/// llama.cpp's names for the values of `general.file_type`, from 0 up. A dash is one that it has retired.
const FILE_TYPES: &str = "F32 F16 Q4_0 Q4_1 - - - Q8_0 Q5_0 Q5_1 Q2_K Q3_K_S Q3_K_M Q3_K_L Q4_K_S \
    Q4_K_M Q5_K_S Q5_K_M Q6_K IQ2_XXS IQ2_XS Q2_K_S IQ3_XS IQ3_XXS IQ1_S IQ4_NL IQ3_S IQ3_M IQ2_S \
    IQ2_M IQ4_XS IQ1_M BF16 - - - TQ1_0 TQ2_0 MXFP4_MOE NVFP4 Q1_0 Q2_0";

/// How the file stores `program`'s weights, or what it holds that the program does not.
pub fn stored(header: &Header, program: &Program) -> Result<StoredWeights, String> {
    let mut matrices = BTreeMap::<Role, Vec<&Tensor>>::new();
    for (name, tensor) in &header.tensors {
        match role(name) {
            Some(role) => matrices.entry(role).or_default().push(tensor),
            None if tensor.sides.len() == 1 || name.ends_with(".bias") => {}
            None => return Err(format!("holds a matrix that ridgewalk does not know, {name:?}")),
        }
    }
    if program.architecture().embedding.tied {
        let table = header.tensors.get("token_embd.weight");
        matrices.entry(Role::Head).or_default().extend(table);
    }

    let expected = program.matrix_weights();
    let mut bits_per_weight = BTreeMap::new();
    for &role in expected.keys().chain(matrices.keys()) {
        let held = matrices.get(&role).map_or(&[][..], Vec::as_slice);
        let (found, wanted) = (values(held), expected.get(&role).copied().unwrap_or(0.0));
        if found != wanted || wanted == 0.0 {
            return Err(format!("holds {found} weights for {role}, but its keys imply {wanted}"));
        }
        bits_per_weight.insert(role, bits(held));
    }
    let multiplied = matrices.iter().filter(|(role, _)| role.multiplies());
    let multiplied = multiplied.flat_map(|(_, tensors)| tensors).copied().collect_vec();
    let commonest = commonest_type(&multiplied);
    let mut stored = StoredWeights {
        label: label(header).unwrap_or(commonest.name()).to_owned(),
        bits_per_weight,
        stand_in: stand_in(bits(&multiplied), commonest),
    };

    // The stray vectors' bytes are put down to the token table, which a step hardly reads.
    let all = header.tensors.values().collect_vec();
    let stray = bytes(&all) - program.weight_bytes(Weighing::Stored(&stored)).0 as f64;
    let table_bits = stored.bits_per_weight.entry(Role::Embedding).or_default();
    *table_bits += 8.0 * stray / expected[&Role::Embedding];
    let (found, wanted) = (values(&all), program.parameters() as f64);
    if (found - wanted).abs() > STRAY_VECTORS * wanted || *table_bits <= 0.0 {
        return Err(format!("holds {found} parameters, but its keys imply {wanted}"));
    }
    Ok(stored)
}

/// The role of a matrix, from a name such as `blk.3.attn_q.weight`.
fn role(name: &str) -> Option<Role> {
    let name = name.strip_suffix(".weight")?;
    let name =
        name.strip_prefix("blk.").and_then(|rest| rest.split_once('.')).map_or(name, |n| n.1);
    // Early files of Mixtral have a tensor for each expert: `ffn_up.7`.
    if name.starts_with("ffn_") && (name.contains('.') || name.ends_with("_exps")) {
        return Some(Role::Experts);
    }
    Some(match name {
        "token_embd" | "position_embd" => Role::Embedding,
        "attn_q" | "attn_k" | "attn_v" | "attn_qkv" | "attn_q_a" | "attn_q_b" | "attn_kv_a_mqa"
        | "attn_kv_b" | "attn_k_b" | "attn_v_b" => Role::Qkv,
        "attn_output" => Role::AttentionOutput,
        "ffn_gate" | "ffn_up" => Role::MlpUp,
        "ffn_down" => Role::MlpDown,
        "ffn_gate_inp" => Role::Router,
        "ffn_gate_shexp" | "ffn_up_shexp" | "ffn_down_shexp" => Role::SharedExperts,
        "output" => Role::Head,
        _ => return None,
    })
}

fn values(tensors: &[&Tensor]) -> f64 {
    tensors.iter().fold(0.0, |sum, tensor| sum + tensor.values)
}

fn bytes(tensors: &[&Tensor]) -> f64 {
    tensors.iter().map(|tensor| tensor.bytes).sum()
}

fn bits(tensors: &[&Tensor]) -> f64 {
    8.0 * bytes(tensors) / values(tensors)
}

fn commonest_type(tensors: &[&Tensor]) -> GGUFTensorType {
    let share = |kind| tensors.iter().filter(|t| t.kind == kind).map(|t| t.values).sum::<f64>();
    let kinds = tensors.iter().map(|tensor| tensor.kind).unique();
    kinds.max_by(|&a, &b| share(a).total_cmp(&share(b))).expect("every model has a head")
}

fn label(header: &Header) -> Option<&'static str> {
    let index = header.count("general.file_type")?.try_into().ok()?;
    FILE_TYPES.split_whitespace().nth(index).filter(|&name| name != "-")
}

fn stand_in(bits: f64, commonest: GGUFTensorType) -> Format {
    match Format::nearest(bits) {
        Format::F16 if commonest == GGUFTensorType::BF16 => Format::Bf16,
        format => format,
    }
}
