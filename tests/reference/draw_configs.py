"""Draws random configs of every family, and counts each one's parameters and KV bytes with transformers.

Writes configs-4.tsv or configs-5.tsv, after the installed major version. Needs torch and transformers.
Usage: draw_configs.py [ROWS_PER_FAMILY [SEED]]
"""

import json
import random
import re
import sys
import tempfile
from pathlib import Path

import torch
import transformers
from transformers import AutoConfig, AutoModelForCausalLM, DynamicCache

CONTEXT = 8192
FLAG = [True, False]
WINDOW = [None, 100, 4096, 9000]
# Keys that no count depends on, dropped from saved configs to keep the table small.
NOISE = re.compile(
    r"token_i|drop|^init|use_cache|^summary|router_|_version|pretraining|vision_config|mm_tokens|softcap"
)


def llama_like(rng, layers, heads):
    """The options of each family, with the values to draw from. Some are keys that the family must ignore."""
    kinds = [[rng.choice(["full_attention", "sliding_attention"]) for _ in range(layers)], None]
    plain = {
        "num_key_value_heads": [None, 1, heads // 4, heads // 2, heads],
        "head_dim": [None, 32, 80, 128],
        "attention_bias": FLAG,
        "mlp_bias": FLAG,
        "rope_theta": [1e4, 5e5],
    }
    sliding = {**plain, "sliding_window": WINDOW}
    listed = {**sliding, "layer_types": kinds}
    switch = {"use_sliding_window": [True, True, False], "max_window_layers": [0, 2, layers, 99]}
    top_k = {"num_local_experts": [8, 20], "num_experts_per_tok": [1, 3]}
    narrow = {"num_experts_per_tok": [1, 6], "moe_intermediate_size": [96, 200]}
    deepseek = {
        **narrow,
        "attention_bias": FLAG,
        # transformers 4 gives DeepSeek-V2's routed experts this bias too. ridgewalk follows 5.
        "mlp_bias": [False] if transformers.__version__.startswith("4") else FLAG,
        "n_routed_experts": [16, 72],
        "n_shared_experts": [None, 1, 3],
        "first_k_dense_replace": [0, 1, 2, 99],
        "q_lora_rank": [None, 96],
        "kv_lora_rank": [64, 160],
        "qk_nope_head_dim": [32, 96],
        "qk_rope_head_dim": [16, 32],
        "v_head_dim": [48, 64],
    }
    return {
        "llama": plain,
        "mistral": listed,
        "ministral": listed,
        "mixtral": {**sliding, **top_k},
        "qwen2": {**listed, **switch},
        "qwen3": {**listed, **switch},
        "qwen3_moe": {
            **sliding,
            **switch,
            **narrow,
            "num_experts": [0, 8, 60],
            "decoder_sparse_step": [1, 2, 3],
            "mlp_only_layers": [None, [], [0], [1, 3, 99]],
        },
        "gemma": plain,
        "gemma2": listed,
        "gemma3_text": {**listed, "sliding_window_pattern": [1, 2, 4]},
        "phi3": {**sliding, "partial_rotary_factor": [0.5, 1.0]},
        "gpt_oss": {**listed, **top_k},
        "deepseek_v2": deepseek,
        "deepseek_v3": deepseek,
    }


OLDER = {
    "gpt2": {"n_inner": [None, 700], "n_positions": [512, 2048], "scale_attn_weights": FLAG},
    "opt": {
        "word_embed_proj_dim": [None, 128, 512],
        "do_layer_norm_before": FLAG,
        "_remove_final_layer_norm": FLAG,
        "enable_bias": FLAG,
        "layer_norm_elementwise_affine": FLAG,
    },
    "gpt_neox": {"use_parallel_residual": FLAG, "attention_bias": FLAG, "rotary_pct": [0.25, 1.0]},
    "falcon": {
        "new_decoder_architecture": FLAG,
        "multi_query": FLAG,
        "parallel_attn": FLAG,
        "num_ln_in_parallel_attn": [None, 1, 2],
        "num_kv_heads": [None, 2, 4],
        "bias": FLAG,
        "alibi": FLAG,
        "ffn_hidden_size": [None, 900],
    },
}
# None marks a size that the family works out.
SPELLINGS = {
    "gpt2": {"hidden_size": "n_embd", "num_hidden_layers": "n_layer", "num_attention_heads": "n_head", "intermediate_size": None},
    "opt": {"intermediate_size": "ffn_dim"},
    "falcon": {"intermediate_size": None},
}
FAMILIES = [*llama_like(random, 1, 4), *OLDER, "gemma3"]


def draw(rng, family):
    """A config as a person might write it: each option is there or not."""
    if family == "gemma3":
        text = {key: value for key, value in draw(rng, "gemma3_text").items() if rng.random() < 0.8}
        return {"model_type": family, "text_config": text}
    layers, heads = rng.choice([1, 2, 3, 5, 7, 13, 30]), rng.choice([4, 8, 12, 32, 64])
    sizes = {
        "hidden_size": heads * rng.choice([16, 64, 96]),
        "num_hidden_layers": layers,
        "num_attention_heads": heads,
        "intermediate_size": rng.randrange(64, 9000),
        "vocab_size": rng.randrange(51000, 270000),
    }
    spelled = {SPELLINGS.get(family, {}).get(key, key): size for key, size in sizes.items()}
    spelled.pop(None, None)
    options = {
        "tie_word_embeddings": FLAG,
        "max_position_embeddings": [777, 32768],
        **(OLDER.get(family) or llama_like(rng, layers, heads)[family]),
    }
    drawn = {key: rng.choice(values) for key, values in options.items() if rng.random() < 0.65}
    return {"model_type": family, **spelled, **drawn}


def load(config):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.json").write_text(json.dumps(config))
        return AutoConfig.from_pretrained(folder)


def saved(config):
    """The config as transformers writes it."""

    def trimmed(section):
        kept = {key: value for key, value in section.items() if not NOISE.search(key)}
        return {key: trimmed(value) if key == "text_config" else value for key, value in kept.items()}

    return trimmed(json.loads(load(config).to_json_string()))


def cached_values(layer, config):
    """What one token adds to a layer's cache, from the layer's own projections."""
    outputs = {
        name.rsplit(".", 1)[-1]: getattr(module, "out_features", None) or getattr(module, "nf", None)
        for name, module in layer.named_modules()
    }
    if "kv_a_proj_with_mqa" in outputs:
        return outputs["kv_a_proj_with_mqa"]
    if "k_proj" in outputs:
        return outputs["k_proj"] + outputs["v_proj"]
    if "qkv_proj" in outputs:
        return outputs["qkv_proj"] - layer.self_attn.o_proj.in_features
    return (outputs.get("c_attn") or outputs["query_key_value"]) - config.hidden_size


def runs(config):
    """False for what transformers builds, and would fail on at the first token."""
    heads = config.num_attention_heads
    if config.model_type == "falcon":
        new, two = config.new_decoder_architecture, config.num_ln_in_parallel_attn == 2
        if new:
            return config.parallel_attn
        return not (two and config.parallel_attn) and (config.multi_query or config.num_kv_heads == heads)
    if config.model_type.startswith("deepseek"):
        return config.num_experts_per_tok is not None
    return heads % getattr(config, "num_key_value_heads", heads) == 0


def count(config):
    """Parameters and KV bytes, or None if transformers cannot run the config."""
    try:
        config = load(config).get_text_config()
        with torch.device("meta"):
            model = AutoModelForCausalLM.from_config(config)
        caches = DynamicCache(config=config).layers
        held = [min(CONTEXT, cache.sliding_window if cache.is_sliding else CONTEXT) for cache in caches]
    except Exception:  # Its refusals are of many types.
        return None
    if not runs(config):
        return None
    layers = next(module for module in model.modules() if isinstance(module, torch.nn.ModuleList))
    values = sum(cached_values(layer, config) * tokens for layer, tokens in zip(layers, held, strict=True))
    return sum(parameter.numel() for parameter in model.parameters()), 2 * values


def main(rows=12, seed=1):
    transformers.logging.set_verbosity(transformers.logging.CRITICAL)
    version = transformers.__version__
    lines = [f"parameters\tkv_bytes_f16_context_{CONTEXT}\tconfig, counted by transformers {version}"]
    for family in FAMILIES:
        rng, found = random.Random(f"{family} {version[0]} {seed}"), 0
        for _ in range(100 * rows):
            config = draw(rng, family)
            counts = count(config)
            if counts and found % 2:
                config = saved(config)
                counts = count(config)
            if counts:
                lines.append("{}\t{}\t{}".format(*counts, json.dumps(config, separators=(",", ":"))))
                found += 1
            if found == rows:
                break
        else:
            sys.exit(f"transformers {version} builds too few configs of {family}")
    Path(__file__).with_name(f"configs-{version[0]}.tsv").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
