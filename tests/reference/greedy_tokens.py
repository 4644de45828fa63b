"""Downloads SmolLM2-135M-Instruct, saves its greedy tokens in f32 to smollm2.json, and prints the model's folder.

Needs torch and transformers.
"""

import json
from pathlib import Path

import torch
from huggingface_hub import snapshot_download
from transformers import AutoModelForCausalLM, AutoTokenizer

QUESTION = "Why is the sky blue? Explain it to a child."
NEW_TOKENS = 32

folder = snapshot_download(
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    allow_patterns=["config.json", "model.safetensors", "tokenizer*.json", "special_tokens_map.json"],
)
tokenizer = AutoTokenizer.from_pretrained(folder)
model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
chat = [{"role": "user", "content": QUESTION}]
inputs = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_dict=True, return_tensors="pt")
prompt = inputs["input_ids"][0].tolist()
answer = model.generate(**inputs, do_sample=False, max_new_tokens=NEW_TOKENS)[0, len(prompt) :].tolist()
assert len(answer) == NEW_TOKENS, "the answer ended early"
reference = {"prompt": prompt, "answer": answer, "text": tokenizer.decode(answer)}
Path(__file__).with_name("smollm2.json").write_text(json.dumps(reference) + "\n")
print(folder)
