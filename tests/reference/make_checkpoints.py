"""Makes tiny random checkpoints, each with the logits that transformers 5 gives for one prompt.

Each file in checkpoints/ holds the weights as bf16, `tokens` and `logits`, and the config as metadata.
Needs torch and transformers.
"""

import json
import math
from pathlib import Path

import torch
from safetensors.torch import save_file
from transformers import AutoConfig, AutoModelForCausalLM

# Two pages of 32, and part of a third.
TOKENS = 70
# No size is a multiple of a block or a panel, so every remainder is run.
SIZES = dict(vocab_size=37, hidden_size=40, num_hidden_layers=2, num_attention_heads=4, max_position_embeddings=TOKENS)
PLAIN = dict(intermediate_size=48, num_key_value_heads=2, head_dim=12)
TANH = "gelu_pytorch_tanh"
GEMMA = dict(PLAIN, sliding_window=9, query_pre_attn_scalar=7, attn_logit_softcapping=None, final_logit_softcapping=None)
DEEPSEEK = dict(
    intermediate_size=48, moe_intermediate_size=16, n_routed_experts=5, num_experts_per_tok=2, first_k_dense_replace=1,
    kv_lora_rank=24, qk_nope_head_dim=16, qk_rope_head_dim=8, v_head_dim=10,
)
CHECKPOINTS = {
    "llama": ("llama", dict(PLAIN, rope_theta=500.0, rms_norm_eps=0.01)),
    "llama-biased": ("llama", dict(intermediate_size=16, attention_bias=True, mlp_bias=True, tie_word_embeddings=True)),
    "mistral": ("mistral", dict(PLAIN, sliding_window=11)),
    "mixtral": ("mixtral", dict(PLAIN, intermediate_size=16, num_local_experts=4)),
    "qwen2": ("qwen2", dict(PLAIN, use_sliding_window=True, sliding_window=33, max_window_layers=1)),
    "qwen3": ("qwen3", PLAIN),
    "qwen3-moe": ("qwen3_moe", dict(PLAIN, moe_intermediate_size=16, num_experts=7, num_experts_per_tok=3, mlp_only_layers=[0], norm_topk_prob=True)),
    "gemma": ("gemma", dict(PLAIN, num_key_value_heads=1)),
    "gemma2": ("gemma2", GEMMA),
    "gemma3": ("gemma3_text", dict(GEMMA, sliding_window_pattern=2, rope_theta=1e3, rope_local_base_freq=1e3)),
    "phi3": ("phi3", dict(PLAIN, partial_rotary_factor=0.5)),
    "gpt-oss": ("gpt_oss", dict(PLAIN, intermediate_size=16, num_local_experts=4, num_experts_per_tok=2, sliding_window=9, rope_parameters={"rope_type": "default"})),
    "deepseek-v2": ("deepseek_v2", dict(DEEPSEEK, q_lora_rank=16, attention_bias=True)),
    "deepseek-v2-lite": ("deepseek_v2", dict(DEEPSEEK, q_lora_rank=None, n_shared_experts=1)),
    "gpt2": ("gpt2", dict(n_inner=48)),
    "opt": ("opt", dict(ffn_dim=48, layer_norm_elementwise_affine=False)),
    "opt-post-norm": ("opt", dict(ffn_dim=48, do_layer_norm_before=False, word_embed_proj_dim=24)),
    "neox": ("gpt_neox", dict(intermediate_size=48, hidden_act=TANH, rotary_pct=0.4)),
    "falcon": ("falcon", dict(ffn_hidden_size=48, activation=TANH)),
    "falcon-grouped": ("falcon", dict(ffn_hidden_size=48, activation=TANH, new_decoder_architecture=True, num_kv_heads=2, bias=True)),
}


def four_bit(shape):
    """Weights that f16, bf16 and q4_0 hold exactly: small integers times a power of two.

    Each tile of 8x8 has a -8 in every row and column, which fixes the scale of every block.
    """
    rows, columns = shape[-2:]
    tiles = torch.rand(math.ceil(rows / 8), math.ceil(columns / 8), 8).argsort()
    peaks = torch.eye(8, dtype=torch.bool)[tiles].transpose(1, 2).flatten(2).flatten(0, 1)
    steps = torch.randint(-5, 8, shape).float().masked_fill(peaks[:rows, :columns], -8)
    return steps / 32


def randomise(model):
    """transformers starts gains at one and biases at zero, where a mistake in either would not show."""
    for name, parameter in model.named_parameters():
        if parameter.dim() > 1 and not name.endswith("bias"):
            parameter.copy_(four_bit(parameter.shape))
        else:
            parameter.add_(0.25 * torch.randn_like(parameter))
            parameter.copy_(parameter.bfloat16())


def leave_out_sinks_and_clamps(model):
    """The parts of gpt-oss that the engine does not compute."""
    for layer in model.model.layers:
        layer.self_attn.sinks.fill_(-1024)
        layer.mlp.experts.alpha, layer.mlp.experts.limit = 1.0, math.inf


@torch.no_grad()
def make(path, family, options):
    torch.manual_seed(1)
    no_special_tokens = dict(pad_token_id=None, bos_token_id=None, eos_token_id=None)
    config = AutoConfig.for_model(family, **SIZES, **options, **no_special_tokens)
    model = AutoModelForCausalLM.from_config(config, attn_implementation="eager", experts_implementation="eager").eval()
    randomise(model)
    if family == "gpt_oss":
        leave_out_sinks_and_clamps(model)
    tokens = torch.randint(config.vocab_size, (TOKENS,))
    tensors = {name: parameter.bfloat16() for name, parameter in model.named_parameters()}
    tensors.update(tokens=tokens.float(), logits=model(tokens[None]).logits[0])
    save_file(tensors, path, {"config": json.dumps(json.loads(config.to_json_string()), separators=(",", ":"))})


if __name__ == "__main__":
    folder = Path(__file__).with_name("checkpoints")
    folder.mkdir(exist_ok=True)
    for name, (family, options) in CHECKPOINTS.items():
        make(folder / f"{name}.safetensors", family, options)
