"""The trainer of encoder-decoders, which scripts use for decoders too. Unless it generates, it is `Trainer`."""

from __future__ import annotations

from dataclasses import dataclass

from transformers.trainer import Trainer
from transformers.training_args import TrainingArguments

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


@dataclass(eq=False)
class Seq2SeqTrainingArguments(TrainingArguments):
    sortish_sampler: bool = False
    predict_with_generate: bool = False
    generation_max_length: int | None = None
    generation_num_beams: int | None = None
    generation_config: Any = None

    _refused = (*TrainingArguments._refused, "predict_with_generate")


class Seq2SeqTrainer(Trainer):
    pass
