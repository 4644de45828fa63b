"""Writes the Llama-3.2-1B shape as an f16 GGUF file with random weights, whose values do not change llama.cpp's speed."""

import sys

import gguf
import numpy as np

LAYERS, HIDDEN, HEADS, KV_HEADS, HEAD, MLP, VOCABULARY = 16, 2048, 32, 8, 64, 8192, 128256
MATRICES = {
    "attn_q": (HEADS * HEAD, HIDDEN),
    "attn_k": (KV_HEADS * HEAD, HIDDEN),
    "attn_v": (KV_HEADS * HEAD, HIDDEN),
    "attn_output": (HIDDEN, HEADS * HEAD),
    "ffn_gate": (MLP, HIDDEN),
    "ffn_up": (MLP, HIDDEN),
    "ffn_down": (HIDDEN, MLP),
}

out = gguf.GGUFWriter(sys.argv[1], "llama")
out.add_block_count(LAYERS)
out.add_embedding_length(HIDDEN)
out.add_head_count(HEADS)
out.add_head_count_kv(KV_HEADS)
out.add_rope_dimension_count(HEAD)
out.add_feed_forward_length(MLP)
out.add_vocab_size(VOCABULARY)
out.add_context_length(131072)
out.add_layer_norm_rms_eps(1e-5)
out.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
out.add_tokenizer_model("no_vocab")

noise = np.random.default_rng(1).normal(0, 0.02, 1_000_003).astype(np.float16)
gain = np.ones(HIDDEN, np.float32)
# With no output tensor, the head is tied to this one.
out.add_tensor("token_embd.weight", np.resize(noise, (VOCABULARY, HIDDEN)))
out.add_tensor("output_norm.weight", gain)
weights = {name: np.resize(noise, shape) for name, shape in MATRICES.items()} | {"attn_norm": gain, "ffn_norm": gain}
for layer in range(LAYERS):
    for name, values in weights.items():
        out.add_tensor(f"blk.{layer}.{name}.weight", values)

out.write_header_to_file()
out.write_kv_data_to_file()
out.write_tensors_to_file()
out.close()
