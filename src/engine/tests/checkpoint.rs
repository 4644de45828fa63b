//! Reads a checkpoint of transformers into the engine's names and orders of rows.

use std::collections::HashMap;

use half::bf16;
use itertools::{Itertools, iproduct};
use ndarray::{Array2, Axis, concatenate};
use safetensors::{Dtype, SafeTensors, tensor::TensorView};

use crate::engine::source::{Row, RowName, Source};
use crate::model::{Architecture, Tensor};

/// What each tensor may be called, in order of preference. `+` stacks matrices.
const NAMES: [(Tensor, &str); 26] = [
    (Tensor::Tokens, "embed_tokens wte embed_in word_embeddings"),
    (Tensor::Positions, "wpe embed_positions"),
    (Tensor::ProjectIn, "project_in"),
    (Tensor::AttentionNorm, "input_layernorm ln_1 ln_attn self_attn_layer_norm"),
    (Tensor::Qkv, "q_proj+k_proj+v_proj qkv_proj c_attn query_key_value"),
    (Tensor::QueryNorm, "q_norm"),
    (Tensor::KeyNorm, "k_norm"),
    (Tensor::QueryDown, "q_a_proj"),
    (Tensor::QueryDownNorm, "q_a_layernorm"),
    (Tensor::QueryUp, "q_b_proj q_proj"),
    (Tensor::LatentDown, "kv_a_proj_with_mqa"),
    (Tensor::LatentNorm, "kv_a_layernorm"),
    (Tensor::KeyUp, "kv_b_proj"),
    (Tensor::ValueUp, "kv_b_proj"),
    (Tensor::AttentionOutput, "o_proj out_proj dense attn.c_proj"),
    (Tensor::AttentionOutputNorm, "post_attention_layernorm self_attn_layer_norm"),
    (
        Tensor::MlpNorm,
        "pre_feedforward_layernorm post_attention_layernorm ln_2 ln_mlp final_layer_norm",
    ),
    (Tensor::Up, "gate_proj+up_proj mlp.gate_up_proj c_fc fc1 dense_h_to_4h"),
    (Tensor::Down, "mlp.down_proj shared_experts.down_proj mlp.c_proj fc2 dense_4h_to_h"),
    (Tensor::MlpOutputNorm, "post_feedforward_layernorm final_layer_norm"),
    (Tensor::Router, "gate router"),
    (Tensor::ExpertUp, "experts.gate_up_proj"),
    (Tensor::ExpertDown, "experts.down_proj"),
    (Tensor::FinalNorm, "norm ln_f final_layer_norm"),
    (Tensor::ProjectOut, "project_out"),
    (Tensor::Head, "lm_head embed_out embed_tokens wte word_embeddings"),
];

/// A tensor's layer, the last one or two words of its module's name, and whether it is a bias.
type Stored<'a> = HashMap<(Option<usize>, String, bool), TensorView<'a>>;

pub struct Checkpoint {
    /// By layer, tensor and whether it is the bias: a matrix for each head or expert. A vector is a column.
    tensors: HashMap<(Option<usize>, Tensor, bool), Vec<Array2<f32>>>,
}

impl Source for Checkpoint {
    fn read(&self, name: RowName, values: &mut [f32]) {
        let matrices = self.tensors.get(&(name.layer, name.tensor, name.row == Row::Bias));
        let matrix =
            &matrices.unwrap_or_else(|| panic!("the checkpoint has no {name:?}"))[name.index];
        let stored = match name.row {
            Row::Weights(row) => matrix.row(row),
            Row::Gain | Row::Bias => matrix.column(0),
        };
        values.iter_mut().zip_eq(stored).for_each(|(value, stored)| *value = *stored);
    }
}

impl Checkpoint {
    pub fn new(file: &SafeTensors, model: &Architecture) -> Self {
        let mut stored = Stored::new();
        for (name, view) in file.tensors() {
            let module = name.trim_end_matches("weight").trim_end_matches("bias");
            let words = module.trim_end_matches(['.', '_']).split('.').collect_vec();
            let layer = words.iter().find_map(|word| word.parse().ok());
            for first in words.len().saturating_sub(2)..words.len() {
                stored.insert(
                    (layer, words[first..].join("."), name.ends_with("bias")),
                    view.clone(),
                );
            }
        }
        let layers = (0..model.layers.len()).map(Some).chain([None]);
        let tensors =
            iproduct!(layers, NAMES, [false, true]).filter_map(|(layer, (tensor, names), bias)| {
                let find = |name: &str| stored.get(&(layer, name.to_owned(), bias));
                let (name, parts) = names.split(' ').find_map(|name| {
                    Some((name, name.split('+').map(find).collect::<Option<Vec<_>>>()?))
                })?;
                let of_part = |view| matrices(view, bias);
                let matrices = parts
                    .into_iter()
                    .map(of_part)
                    .reduce(|above, below| vec![concatenate![Axis(0), above[0], below[0]]])?;
                let arranged = matrices
                    .into_iter()
                    .flat_map(|matrix| arrange(model, (tensor, name, bias), matrix));
                Some(((layer, tensor, bias), arranged.collect()))
            });
        Self { tensors: tensors.collect() }
    }
}

pub fn floats(view: &TensorView) -> Vec<f32> {
    let data = view.data();
    match view.dtype() {
        Dtype::F32 => data.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect(),
        Dtype::BF16 => {
            data.as_chunks().0.iter().map(|&bytes| bf16::from_le_bytes(bytes).into()).collect()
        }
        other => panic!("a checkpoint in {other:?}"),
    }
}

fn matrices(view: &TensorView, bias: bool) -> Vec<Array2<f32>> {
    let shape = match *view.shape() {
        [.., rows, columns] if !bias => (rows, columns),
        [.., rows] => (rows, 1),
        [] => panic!("a scalar"),
    };
    let matrix = |values: &[f32]| Array2::from_shape_vec(shape, values.to_vec()).unwrap();
    floats(view).chunks(shape.0 * shape.1).map(matrix).collect()
}

/// Undoes a family's own way of storing a matrix.
fn arrange(
    model: &Architecture,
    (tensor, name, bias): (Tensor, &str, bool),
    mut matrix: Array2<f32>,
) -> Vec<Array2<f32>> {
    let (attention, family) = (model.attention, model.family.as_str());
    let conv1d = name.starts_with("c_") || name.ends_with(".c_proj");
    if !bias && (conv1d || family == "gpt_oss" && name.starts_with("experts")) {
        matrix = matrix.reversed_axes();
    }
    let (rows, head_dim) = (matrix.nrows(), attention.head_dim);
    // The rows, stably sorted by a key.
    let sorted = |key: &dyn Fn(usize) -> (usize, usize)| {
        matrix.select(Axis(0), &(0..rows).sorted_by_key(|&row| key(row)).collect_vec())
    };
    // DeepSeek turns neighbours, where the engine turns the two halves.
    let unweave = |head: usize| {
        sorted(&|row| {
            (
                row / head,
                (row % head).checked_sub(head - attention.rope_width()).map_or(0, |at| at % 2),
            )
        })
    };
    vec![match tensor {
        Tensor::KeyUp | Tensor::ValueUp => {
            let heads = matrix.axis_chunks_iter(Axis(0), rows / attention.heads);
            let split = heads.map(|head| head.split_at(Axis(0), head_dim));
            return split
                .map(|(keys, values)| {
                    if tensor == Tensor::KeyUp { keys.reversed_axes() } else { values }.to_owned()
                })
                .collect();
        }
        Tensor::QueryUp => unweave(rows / attention.heads),
        Tensor::LatentDown => unweave(rows),
        // Each group of query heads is followed by its key and its value.
        Tensor::Qkv if name == "query_key_value" => {
            let group = attention.heads / attention.kv_heads;
            sorted(&|row| ((row / head_dim % (group + 2) + 1).saturating_sub(group), 0))
        }
        // Gates and ups alternate, and one is added to each up.
        Tensor::ExpertUp if family == "gpt_oss" => {
            let mut halves = sorted(&|row| (row % 2, 0));
            halves.slice_mut(ndarray::s![rows / 2.., ..]).mapv_inplace(|up| up + f32::from(bias));
            halves
        }
        // The spare rows come first.
        Tensor::Positions => sorted(&|row| (usize::from(row < rows - model.trained_context), 0)),
        _ if family.starts_with("gemma") && name.ends_with("norm") => matrix + 1.0,
        _ => matrix,
    }]
}
