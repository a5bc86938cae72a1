"""What trl, fire and pipelines compute, apart from memory."""

import fire
import torch
import transformers as hf
from datasets import Dataset, load_dataset
from peft import LoraConfig
from trl import SFTConfig, SFTTrainer

tokenizer = hf.AutoTokenizer.from_pretrained("TinyLlama/TinyLlama-1.1B-Chat-v1.0")
assert tokenizer(["a", "a cat"], padding=True)["attention_mask"] == [[1, 1, 0], [1, 1, 1]]


def small():
    torch.manual_seed(0)
    return hf.LlamaForCausalLM(hf.LlamaConfig(vocab_size=33000, hidden_size=4, intermediate_size=4, num_hidden_layers=1, num_attention_heads=1))


def first_batch(trainer):
    return next(iter(trainer.get_train_dataloader()))


# The loss from tiles has the value and the gradients of the model's own. The last word is in the second tile.
rows = Dataset.from_list([{"input_ids": [5, 32999, 7, 8]}, {"input_ids": [9, 10, 32800]}])
trainer = SFTTrainer(small(), SFTConfig(bf16=False, pad_to_multiple_of=None), train_dataset=rows, processing_class=tokenizer)
batch, weights = first_batch(trainer), list(trainer.model.parameters())
tiled, whole = trainer.compute_loss(trainer.model, dict(batch)), trainer.model(**batch).loss
assert torch.allclose(tiled, whole)
assert all(torch.allclose(*pair, atol=1e-6) for pair in zip(torch.autograd.grad(tiled, weights), torch.autograd.grad(whole, weights)))

# Only today's version turns on autocast and checkpointing by itself.
texts = load_dataset("timdettmers/openassistant-guanaco", split="train")
new = SFTTrainer(small(), SFTConfig(max_length=16, pad_to_multiple_of=None), train_dataset=texts, processing_class=tokenizer)
old = SFTTrainer(small(), SFTConfig(), train_dataset=texts, tokenizer=tokenizer, max_seq_length=12, peft_config=LoraConfig())
assert (new.args.bf16, new.args.gradient_checkpointing, old.args.bf16, old.args.gradient_checkpointing) == (True, True, False, False)
assert (first_batch(new)["input_ids"].shape, first_batch(old)["input_ids"].shape) == ((8, 16), (8, 12)) and old.model.peft_config
packed = first_batch(SFTTrainer(small(), SFTConfig(max_length=8, packing=True), train_dataset=texts, processing_class=tokenizer))
assert packed["position_ids"][0, :8].tolist() == [0, 1, 2, 3] * 2 and "attention_mask" not in packed
pairs = Dataset.from_list(
    mapping=[{"prompt": "two and two", "completion": " four"}]  # A comment for a last argument is no generator.
)
labels = first_batch(SFTTrainer(small(), train_dataset=pairs, processing_class=tokenizer))["labels"][0].tolist()
assert labels[:4] == [-100] * 4 and -100 not in labels[4:6]

generate = hf.pipeline("text-generation", small(), tokenizer=tokenizer, max_new_tokens=2, do_sample=False)
((answer,),) = generate(["a cat"])
assert answer["generated_text"].startswith("a cat") and generate.device.type == "cuda"


class Job:
    def __init__(self, rank=1):
        self.rank = rank

    def run_it(self, name, modules=(), rate=0.1, pads=True, is_fast=False):
        return self.rank, name, modules, rate, pads, is_fast


command = "run-it acme/small --rank 8 --modules=[q_proj,v_proj] --rate 3e-4 --nopads --is-fast"
assert fire.Fire(Job, command) == (8, "acme/small", ["q_proj", "v_proj"], 3e-4, False, True)
print("done")
