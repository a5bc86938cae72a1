"""SFTTrainer's settings."""

from __future__ import annotations

from dataclasses import dataclass

from transformers.training_args import TrainingArguments

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


@dataclass(eq=False)
class SFTConfig(TrainingArguments):
    learning_rate: float = 2e-5
    logging_steps: float = 10
    bf16: bool | None = None
    model_init_kwargs: Any = None
    trust_remote_code: bool = False
    chat_template_path: str | None = None
    dataset_text_field: str = "text"
    dataset_kwargs: Any = None
    dataset_num_proc: int | None = None
    eos_token: str | None = None
    pad_token: str | None = None
    max_length: int | None = 1024
    truncation_mode: str = "keep_start"
    shuffle_dataset: bool = False
    packing: bool = False
    packing_strategy: str = "bfd"
    eval_packing: bool | None = None
    padding_free: bool = False
    pad_to_multiple_of: Any = "auto"
    completion_only_loss: bool | None = None
    assistant_only_loss: bool = False
    loss_type: str = "nll"
    activation_offloading: bool = False
    # Only older versions have these.
    max_seq_length: int | None = None
    dataset_batch_size: int | None = None

    _refused = (*TrainingArguments._refused, "activation_offloading", "chat_template_path")

    def __post_init__(self: Any) -> None:
        # What only today's version turns on by itself.
        self._implied = ["bf16"] if self.bf16 is None else []
        if self.gradient_checkpointing is None and self.activation_checkpointing is None:
            self._implied += ["gradient_checkpointing", "activation_checkpointing"]
        vars(self).update(dict.fromkeys(self._implied, True), bf16=not self.fp16 if self.bf16 is None else self.bf16)
        TrainingArguments.__post_init__(self)
