"""Callbacks, and the state and the switches that they are given."""

from __future__ import annotations

import _library
from _stand_in import ignore, submodules

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

__getattr__ = submodules(__name__)


class TrainerState:
    epoch: float = 0
    global_step = max_steps = num_train_epochs = num_input_tokens_seen = total_flos = 0
    best_metric = best_global_step = best_model_checkpoint = None
    is_local_process_zero = is_world_process_zero = True

    def __init__(self, **values: Any) -> None:
        self.log_history: list[dict[str, Any]] = []
        vars(self).update(values)

    save_to_json = ignore


class TrainerControl:
    should_training_stop = should_epoch_stop = should_save = should_evaluate = should_log = False


class TrainerCallback:
    on_init_end = on_train_begin = on_train_end = on_epoch_begin = on_epoch_end = ignore
    on_step_begin = on_pre_optimizer_step = on_optimizer_step = on_substep_end = on_step_end = ignore
    on_evaluate = on_predict = on_prediction_step = on_save = on_log = on_push_begin = ignore


class PrinterCallback(TrainerCallback):
    def on_log(self, args: Any, state: Any, control: Any, logs: Any = None, **others: Any) -> None:
        print(logs)


ProgressCallback = PrinterCallback


class EarlyStoppingCallback(TrainerCallback):
    """Metrics of random weights mean nothing, so it never stops, and the figures are those of the longest run."""

    def __init__(self, early_stopping_patience: int = 1, early_stopping_threshold: float | None = 0.0) -> None:
        _library.note("EarlyStoppingCallback", "it never stops the training", True)
