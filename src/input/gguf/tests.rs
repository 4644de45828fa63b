//! Headers are written here byte by byte, as `gguf.h` lays them out.

use std::fs;

use proptest::prelude::*;

use super::*;
use crate::format::Format;
use crate::input::read_model;
use crate::model::{Role, Weighing};

/// A type's number, and the values and bytes of its block, from ggml's `ggml-common.h`.
type Kind = (u32, u64, u64);
const F32: Kind = (0, 1, 4);
const Q8_0: Kind = (8, 32, 34);
const Q4_K: Kind = (12, 256, 144);
const Q6_K: Kind = (14, 256, 210);
const BF16: Kind = (30, 1, 2);
const MXFP4: Kind = (39, 32, 17);

#[derive(Clone)]
struct Draft {
    architecture: &'static str,
    keys: Vec<(String, u32)>,
    tensors: Vec<(String, Vec<u64>, Kind)>,
}

impl Draft {
    /// `keys` is like `block_count=16 general.file_type=15`.
    fn new(architecture: &'static str, keys: &str) -> Self {
        Self { architecture, keys: Vec::new(), tensors: Vec::new() }.with_keys(keys)
    }

    fn with_keys(mut self, keys: &str) -> Self {
        for (key, value) in keys.split_whitespace().map(|pair| pair.split_once('=').unwrap()) {
            let is_shared = key.starts_with("general.") || key.starts_with("split.");
            let key = if is_shared { key.into() } else { format!("{}.{key}", self.architecture) };
            self.keys.retain(|(other, _)| *other != key);
            self.keys.push((key, value.parse().unwrap()));
        }
        self
    }

    /// `tensors` is like `output_norm=2048 blk.#.attn_q=2048x2048`, with `#` for each of `layers`.
    fn with(mut self, kind: Kind, layers: std::ops::Range<u32>, tensors: &str) -> Self {
        for (name, sides) in tensors.split_whitespace().map(|pair| pair.split_once('=').unwrap()) {
            let suffix = if name.ends_with(".bias") { "" } else { ".weight" };
            let sides: Vec<_> = sides.split('x').map(|side| side.parse().unwrap()).collect();
            for layer in if name.contains('#') { layers.clone() } else { 0..1 } {
                let name = name.replace('#', &layer.to_string()) + suffix;
                self.tensors.push((name, sides.clone(), kind));
            }
        }
        self
    }

    fn tensor_bytes(&self) -> u64 {
        let of = |(_, sides, kind): &(_, Vec<u64>, Kind)| {
            sides.iter().product::<u64>() / kind.1 * kind.2
        };
        self.tensors.iter().map(of).sum()
    }

    fn bytes(&self) -> Vec<u8> {
        let long = |number: usize| (number as u64).to_le_bytes().to_vec();
        let short = |number: u32| number.to_le_bytes().to_vec();
        let text = |text: &str| [long(text.len()), text.into()].concat();
        let mut parts = vec![b"GGUF".to_vec(), short(3), long(self.tensors.len())];
        parts.push(long(self.keys.len() + 1));
        parts.extend([text("general.architecture"), short(8), text(self.architecture)]);
        parts
            .extend(self.keys.iter().flat_map(|(key, value)| [text(key), short(4), short(*value)]));
        for (name, sides, kind) in &self.tensors {
            parts.extend([text(name), short(sides.len() as u32)]);
            parts.extend(sides.iter().map(|&side| long(side as usize)));
            parts.extend([short(kind.0), long(0)]);
        }
        parts.concat()
    }

    fn read(&self) -> std::result::Result<Model, String> {
        from_bytes(&self.bytes())
    }
}

fn from_bytes(bytes: &[u8]) -> std::result::Result<Model, String> {
    describe(Header::read(bytes)?, "draft")
}

fn llama(layers: u32, narrow: Kind, wide: Kind) -> Draft {
    let keys = "embedding_length=2048 feed_forward_length=8192 context_length=131072
        attention.head_count=32 attention.head_count_kv=8 rope.dimension_count=64";
    let matrices = "blk.#.attn_q=2048x2048 blk.#.attn_k=2048x512 blk.#.attn_v=2048x512
        blk.#.attn_output=2048x2048 blk.#.ffn_gate=2048x8192 blk.#.ffn_up=2048x8192";
    Draft::new("llama", &format!("{keys} block_count={layers}"))
        .with(wide, 0..layers / 2, "token_embd=2048x128256 blk.#.ffn_down=8192x2048")
        .with(narrow, layers / 2..layers, "blk.#.ffn_down=8192x2048")
        .with(narrow, 0..layers, matrices)
        .with(
            F32,
            0..layers,
            "rope_freqs=32 output_norm=2048 blk.#.attn_norm=2048 blk.#.ffn_norm=2048",
        )
}

fn gpt_oss() -> Draft {
    let keys = "block_count=24 embedding_length=2880 feed_forward_length=2880 context_length=131072
        attention.head_count=64 attention.head_count_kv=8 attention.key_length=64
        attention.sliding_window=128 expert_count=32 expert_used_count=4 general.file_type=38";
    let dense = "token_embd=2880x201088 output=2880x201088 blk.#.attn_q=2880x4096
        blk.#.attn_k=2880x512 blk.#.attn_v=2880x512 blk.#.attn_output=4096x2880";
    let experts = "blk.#.ffn_gate_exps=2880x2880x32 blk.#.ffn_up_exps=2880x2880x32
        blk.#.ffn_down_exps=2880x2880x32";
    let floats = "output_norm=2880 blk.#.attn_norm=2880 blk.#.post_attention_norm=2880
        blk.#.attn_sinks=64 blk.#.attn_q.bias=4096 blk.#.attn_k.bias=512 blk.#.attn_v.bias=512
        blk.#.attn_output.bias=2880 blk.#.ffn_gate_inp=2880x32 blk.#.ffn_gate_inp.bias=32
        blk.#.ffn_gate_exps.bias=2880x32 blk.#.ffn_up_exps.bias=2880x32 blk.#.ffn_down_exps.bias=2880x32";
    let draft = Draft::new("gpt-oss", keys).with(Q8_0, 0..24, dense);
    draft.with(MXFP4, 0..24, experts).with(F32, 0..24, floats)
}

fn deepseek_v3() -> Draft {
    let keys =
        "block_count=61 embedding_length=7168 feed_forward_length=18432 context_length=163840
        attention.head_count=128 attention.head_count_kv=1 attention.key_length=576
        attention.value_length=512 attention.key_length_mla=192 attention.value_length_mla=128
        attention.q_lora_rank=1536 attention.kv_lora_rank=512 rope.dimension_count=64
        expert_count=256 expert_used_count=8 expert_shared_count=1 expert_feed_forward_length=2048
        leading_dense_block_count=3";
    let attention = "token_embd=7168x129280 output=7168x129280 blk.#.attn_q_a=7168x1536
        blk.#.attn_q_b=1536x24576 blk.#.attn_kv_a_mqa=7168x576 blk.#.attn_k_b=128x512x128
        blk.#.attn_v_b=512x128x128 blk.#.attn_output=16384x7168";
    let dense = "blk.#.ffn_gate=7168x18432 blk.#.ffn_up=7168x18432 blk.#.ffn_down=18432x7168";
    let routed = "blk.#.ffn_gate_up_exps=7168x4096x256 blk.#.ffn_down_exps=2048x7168x256
        blk.#.ffn_gate_shexp=7168x2048 blk.#.ffn_up_shexp=7168x2048 blk.#.ffn_down_shexp=2048x7168";
    let norms = "output_norm=7168 blk.#.attn_norm=7168 blk.#.ffn_norm=7168 blk.#.attn_q_a_norm=1536
        blk.#.attn_kv_a_norm=512";
    let draft = Draft::new("deepseek2", keys).with(Q8_0, 0..61, attention).with(Q6_K, 0..3, dense);
    let router = "blk.#.ffn_gate_inp=7168x256 blk.#.exp_probs_b.bias=256";
    draft.with(Q4_K, 3..61, routed).with(F32, 0..61, norms).with(F32, 3..61, router)
}

#[test]
fn a_header_gives_the_presets_model_and_its_own_bytes() {
    let drafts = [llama(16, Q4_K, Q6_K), gpt_oss(), deepseek_v3()];
    for (draft, preset) in drafts.iter().zip(["llama-3.2-1b", "gpt-oss-20b", "deepseek-v3"]) {
        let (model, preset) = (draft.read().unwrap(), read_model(preset).unwrap().architecture);
        let (program, expected) = (model.architecture.lower().unwrap(), preset.lower().unwrap());
        assert_eq!(model.architecture.family, preset.family);
        assert_eq!(program.stages, expected.stages, "{}", preset.family);
        let weights = Weighing::Stored(model.stored.as_ref().unwrap());
        assert_eq!(program.weight_bytes(weights).0, draft.tensor_bytes());
    }
}

#[test]
fn each_role_has_its_own_bits_and_a_tied_head_the_tables() {
    let stored =
        llama(16, Q4_K, Q6_K).with_keys("general.file_type=15").read().unwrap().stored.unwrap();
    let bits = [Role::MlpUp, Role::MlpDown, Role::Head].map(|role| stored.bits_per_weight[&role]);
    assert_eq!(bits, [4.5, 5.53125, 6.5625]);
    assert_eq!((stored.label.as_str(), stored.stand_in), ("Q4_K_M", Format::Q4_0));
    for (kind, label, stand_in) in [(Q6_K, "Q6_K", Format::Q8_0), (BF16, "BF16", Format::Bf16)] {
        let stored = llama(2, kind, kind).read().unwrap().stored.unwrap();
        assert_eq!((stored.label.as_str(), stored.stand_in), (label, stand_in));
    }
}

#[test]
fn layers_that_only_draft_tokens_are_left_out() {
    let draft = llama(4, Q4_K, Q4_K).with_keys("nextn_predict_layers=1");
    let model = draft.with(Q4_K, 3..4, "blk.#.nextn.eh_proj=4096x2048").read();
    assert_eq!(model, llama(3, Q4_K, Q4_K).read());
}

#[test]
fn a_file_that_would_be_miscounted_is_refused() {
    let sound = || llama(2, Q4_K, Q6_K);
    let cases = [
        (sound().with_keys("block_count=3"), "weights for qkv, but its keys imply"),
        (sound().with_keys("attention.head_count_kv=4"), "weights for qkv"),
        (sound().with_keys("attention.head_count_kv=5"), "`llama.attention.head_count_kv` (5)"),
        (
            sound().with(Q4_K, 0..1, "blk.#.ssm_in=2048x64"),
            "does not know, \"blk.0.ssm_in.weight\"",
        ),
        (sound().with(F32, 0..1, "blk.#.ffn_gate_inp=2048x8"), "weights for router"),
        (sound().with(F32, 0..1, "stray=99999999"), "parameters, but its keys imply"),
        (sound().with((99, 1, 1), 0..1, "stray=8"), "too new"),
        (Draft::new("llama", ""), "has no token table"),
        (Draft::new("mamba", ""), "state-space"),
    ];
    for (draft, cause) in cases {
        let problem = draft.read().unwrap_err();
        assert!(problem.contains(cause), "{problem}");
    }
}

#[test]
fn the_first_bytes_are_checked() {
    let with = |at: usize, patch: &[u8]| {
        let mut bytes = llama(2, Q4_K, Q6_K).bytes();
        bytes[at..at + patch.len()].copy_from_slice(patch);
        from_bytes(&bytes).err().unwrap_or_default()
    };
    assert_eq!(with(4, &[2]), "");
    assert!(with(0, b"vers").contains("not a GGUF file"));
    assert!(with(4, &[1]).contains("version 1"));
    assert!(with(4, &[0, 0, 0, 3]).contains("big-endian"));
    assert!(with(8, &[255; 8]).contains("the limit is"));
    assert!(with(16, &[255; 8]).contains("past a limit"));
}

#[test]
fn any_part_of_a_split_model_opens_the_whole() {
    let (whole, folder) = (llama(2, Q4_K, Q6_K), tempfile::tempdir().unwrap());
    let path = |part: usize| folder.path().join(format!("draft-0000{part}-of-00003.gguf"));
    let open = |path: &Path| read_model(path.to_str().unwrap()).map_err(|error| error.to_string());
    let write = |index: usize, tensors: &[_]| {
        let keys = if index == 0 { whole.keys.clone() } else { Vec::new() };
        let split = format!("split.no={index} split.count=3 split.tensors.count=21");
        let part = Draft { keys, tensors: tensors.to_vec(), ..whole.clone() }.with_keys(&split);
        fs::write(path(index + 1), part.bytes()).unwrap();
    };
    whole.tensors.chunks(7).enumerate().for_each(|(index, tensors)| write(index, tensors));
    assert_eq!([open(&path(1)), open(&path(3))], [whole.read(), whole.read()]);

    write(1, &whole.tensors[..7]);
    assert!(open(&path(1)).unwrap_err().contains("hold 14 tensors of 21"));
    fs::copy(path(3), path(2)).unwrap();
    assert!(open(&path(1)).unwrap_err().contains("is not part 2 of 3"));
    let renamed = folder.path().join("sha256-0a1b");
    fs::rename(path(2), &renamed).unwrap();
    assert!(open(&path(1)).unwrap_err().contains("00002-of-00003.gguf: this part is missing"));
    assert!(open(&renamed).unwrap_err().contains("is one of 3 parts"));
}

proptest! {
    #![proptest_config(crate::seeded_cases(2048))]

    #[test]
    fn a_damaged_header_is_refused_or_weighs_what_its_tensors_do(
        changes in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..4),
    ) {
        let mut bytes = llama(1, Q4_K, Q6_K).bytes();
        for (at, byte) in changes {
            *at.get_mut(&mut bytes) = byte;
        }
        if let Ok(Model { architecture, stored, .. }) = from_bytes(&bytes) {
            let weighed = architecture.lower().unwrap().weight_bytes(Weighing::Stored(&stored.unwrap()));
            let listed: f64 = Header::read(&bytes[..]).unwrap().tensors.values().map(|it| it.bytes).sum();
            prop_assert!((weighed.0 as f64 - listed).abs() <= 1.0);
        }
    }

    #[test]
    fn a_header_that_is_cut_short_says_so(cut in any::<prop::sample::Index>()) {
        let bytes = llama(1, Q4_K, Q6_K).bytes();
        let problem = from_bytes(&bytes[..cut.index(bytes.len())]).unwrap_err();
        prop_assert!(problem.contains("ends inside"), "{problem}");
    }
}
