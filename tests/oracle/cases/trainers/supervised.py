"""trl's SFTTrainer, whose loss takes the logits in tiles. It keeps a few numbers for each token, so figures are in whole MiB."""

import gc
import os
import tempfile

import datasets
import torch
import transformers as hf
from peft import LoraConfig
from trl import SFTConfig, SFTTrainer

SIZES = dict(vocab_size=50304, hidden_size=256, intermediate_size=1024, num_hidden_layers=2, num_attention_heads=4)
ROWS = datasets.Dataset.from_list([{"input_ids": [5] * length} for length in (600, 200) * 8])


def report(tag):
    allocated, peak = (round(size / 2**20) for size in (torch.cuda.memory_allocated(), torch.cuda.max_memory_allocated()))
    print(tag, f"allocated={allocated} peak={peak}")
    torch.cuda.reset_peak_memory_stats()


class Reporter(hf.TrainerCallback):
    def on_step_end(self, args, state, control, **others):
        report(f"{args.run_name}_step")

    def on_evaluate(self, args, state, control, **others):
        report(f"{args.run_name}_evaluated")


def tokenizer():
    try:
        from tokenizers import Tokenizer, models
    except ImportError:
        return hf.AutoTokenizer.from_pretrained("gpt2")
    return hf.TokenizersBackend(tokenizer_object=Tokenizer(models.WordLevel({"end": 0}, "end")), eos_token="end")


def train(name, labelled, dtype=torch.float32, peft_config=None, **options):
    os.environ["MOCK_LABELLED"] = str(labelled)
    model = hf.AutoModelForCausalLM.from_config(hf.LlamaConfig(**SIZES), dtype=dtype)
    options = dict(per_device_train_batch_size=4, per_device_eval_batch_size=4, max_length=512, max_steps=2) | options
    options |= dict(train_sampling_strategy="sequential", save_strategy="no", disable_tqdm=True, dataloader_pin_memory=False)
    args = SFTConfig(tempfile.mkdtemp(), run_name=name, eval_strategy="steps", eval_steps=2, **options)
    SFTTrainer(model, args, None, ROWS, ROWS, tokenizer(), peft_config=peft_config, callbacks=[Reporter]).train()


os.environ["MOCK_ECHO"] = "1"
for name, labelled, options in [
    ("usual", 1420, {}),
    ("plain", 1420, {"bf16": False, "gradient_checkpointing": False, "gradient_accumulation_steps": 2}),
    ("adapted", 1420, {"dtype": torch.bfloat16, "peft_config": LoraConfig(task_type="CAUSAL_LM")}),
    ("many_tokens", 5680, {"per_device_train_batch_size": 16, "per_device_eval_batch_size": 16}),
    ("unpadded", 1420, {"padding_free": True}),
]:
    train(name, labelled, **options)
    gc.collect()
    torch.cuda.empty_cache()
