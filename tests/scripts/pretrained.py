"""What `from_pretrained` knows, where it looks, and what it refuses."""

import json
import os

import torch
import transformers as hf
from peft import LoraConfig, get_peft_model  # noqa: F401  The calls below use them.

for name, count, dtype in [
    ("meta-llama/Meta-Llama-3-8B", 8_030_261_248, torch.bfloat16),
    ("Qwen/Qwen2.5-0.5B-Instruct", 494_032_768, torch.bfloat16),
    ("gpt2", 124_439_808, torch.float32),
]:
    torch.manual_seed(0)
    before = torch.cuda.memory_allocated()
    model = hf.AutoModelForCausalLM.from_pretrained(name, device_map="auto")
    assert (model.num_parameters(), model.dtype, model.training) == (count, dtype, False), name
    assert torch.cuda.memory_allocated() - before >= count * dtype.itemsize, name
    assert torch.rand(1).item() == torch.rand(1, generator=torch.Generator().manual_seed(0)).item(), "loading drew numbers"
    del model

assert hf.AutoConfig.from_pretrained("/models/Mistral-7B-Instruct-v0.3/").vocab_size == 32768

SMALL = dict(model_type="llama", vocab_size=32, hidden_size=16, intermediate_size=16, num_hidden_layers=1, num_attention_heads=2)
for folder, settings in {
    ".": SMALL | {"vocab_size": 48},
    "small": SMALL | {"torch_dtype": "float16"},
    "t5": {"model_type": "t5"},
    "gptq": SMALL | {"quantization_config": {"quant_method": "gptq"}},
}.items():
    os.makedirs(folder, exist_ok=True)
    with open(f"{folder}/config.json", "w") as file:
        json.dump(settings, file)

load = hf.AutoModelForCausalLM.from_pretrained
model, ids = load("acme/small"), torch.ones(1, 4, dtype=torch.long)
assert (model.config.vocab_size, model.dtype, model.device.type) == (32, torch.float16, "cpu")
assert load("acme/first").config.vocab_size == 48
assert load("small", dtype=torch.bfloat16, use_cache=False)(ids).past_key_values is None
assert load("small", load_in_4bit=True).model.layers[0].mlp.up_proj.weight.shape == (128, 1)
assert hf.AutoImageProcessor.from_pretrained("google/vit-base-patch16-224")([0, 0], "pt").pixel_values.shape == (2, 3, 224, 224)

OURS = """
    load("acme/second") -> second/config.json
    load("t5") -> 't5'
    load("gptq") -> gptq
    load("small", attn_implementation="flex_attention") -> flex_attention
    load("small", device_map={"model": 0, "lm_head": "cpu"}) -> several devices
    load("small", device_map="auto", max_memory={0: "1KiB"}) -> offloading
    load("small", use_kernels=True) -> use_kernels
    hf.AutoModelForMaskedLM.from_pretrained("small") -> AutoModelForMaskedLM
    hf.BertModel(hf.BertConfig(is_decoder=True)) -> is_decoder
    model(ids, is_causal=False) -> is_causal
    model.generate(ids, cache_implementation="static") -> static
    model.generate(ids, assistant_model=model) -> assistant_model
    model.model.layers[0].self_attn.num_key_value_groups -> num_key_value_groups
    LoraConfig(layer_replication=[(0, 1)]) -> layer_replication
    get_peft_model(load("small"), LoraConfig(init_lora_weights="loftq")) -> loftq
"""
THEIRS = """
    model() -> exactly one
    model.generate(ids, max_length=2) -> max_length
    get_peft_model(load("small"), LoraConfig(target_modules=["query"])) -> not found
    hf.AutoModelForSequenceClassification.from_pretrained("small")(ids.repeat(2, 1)) -> padding token
"""

for calls, is_gap in ((OURS, True), (THEIRS, False)):
    for call, words in (line.strip().split(" -> ") for line in calls.strip().splitlines()):
        try:
            eval(call)
            print(f"{call}: no error")
        except Exception as error:
            if hasattr(error, "<gap>") != is_gap or words not in str(error):
                print(f"{call}: {error!r}")
print("done")
