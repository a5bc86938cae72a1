"""Trainer's settings. Those that would change memory are modelled or refused."""

from __future__ import annotations

import math
import os
from dataclasses import asdict, dataclass, field

import torch
from _stand_in import refuse, submodules

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

__getattr__ = submodules(__name__)

# Each default, with the settings that have it. Those of transformers 4 are here too.
_DEFAULTS: list[tuple[Any, str]] = [
    (
        None,
        """output_dir lr_scheduler_kwargs optim_args optim_target_modules tf32 activation_checkpointing
        activation_checkpointing_kwargs gradient_checkpointing gradient_checkpointing_kwargs
        torch_compile_backend torch_compile_mode liger_kernel_config neftune_noise_alpha
        torch_empty_cache_steps disable_tqdm run_name trackio_space_id trackio_bucket_id trackio_static_space_id eval_steps
        eval_accumulation_steps save_total_limit hub_token hub_private_repo hub_model_id hub_revision metric_for_best_model
        greater_is_better data_seed accelerator_config parallelism_config dataloader_prefetch_factor label_names
        dataloader_multiprocessing_context ddp_find_unused_parameters ddp_bucket_cap_mb ddp_broadcast_buffers
        ddp_static_graph ddp_backend fsdp fsdp_config deepspeed resume_from_checkpoint logging_dir evaluation_strategy""",
    ),
    (
        False,
        """bf16 fp16 bf16_full_eval fp16_full_eval torch_compile
        use_liger_kernel use_cache auto_find_batch_size logging_first_step prediction_loss_only eval_on_start
        eval_use_gather_object batch_eval_metrics save_only_model save_on_each_node enable_jit_checkpoint push_to_hub
        hub_always_push load_best_model_at_end ignore_data_skip restore_callback_states_from_checkpoint full_determinism
        use_cpu dataloader_drop_last dataloader_persistent_workers do_train do_eval do_predict overwrite_output_dir
        group_by_length no_cuda include_inputs_for_metrics include_tokens_per_second""",
    ),
    (
        True,
        """average_tokens_across_devices log_on_each_node logging_nan_inf_filter eval_do_concat_batches dataloader_in_order
        dataloader_pin_memory remove_unused_columns skip_memory_metrics save_safetensors""",
    ),
    (8, "per_device_train_batch_size per_device_eval_batch_size"),
    (500, "logging_steps save_steps"),
    (-1, "max_steps local_rank"),
    (0, "warmup_steps eval_delay dataloader_num_workers"),
    (0.0, "weight_decay label_smoothing_factor warmup_ratio"),
    ("no", "eval_strategy include_num_input_tokens_seen"),
    ("steps", "logging_strategy save_strategy"),
    ((), "include_for_metrics"),
]
_FIELDS = {name: default for default, names in _DEFAULTS for name in names.split()} | dict(
    num_train_epochs=3.0,
    learning_rate=5e-5,
    lr_scheduler_type="linear",
    optim="adamw_torch_fused",
    adam_beta1=0.9,
    adam_beta2=0.999,
    adam_epsilon=1e-8,
    gradient_accumulation_steps=1,
    max_grad_norm=1.0,
    log_level="passive",
    log_level_replica="warning",
    report_to="none",
    project="huggingface",
    hub_strategy="every_save",
    seed=42,
    train_sampling_strategy="random",
    length_column_name="length",
    ddp_timeout=1800,
    debug="",
)


class IntervalStrategy:
    NO, STEPS, EPOCH = "no", "steps", "epoch"


class _Behaviour:
    _refused = """accelerator_config auto_find_batch_size debug deepspeed eval_use_gather_object fsdp neftune_noise_alpha optim_args
        optim_target_modules parallelism_config use_liger_kernel""".split()

    def __new__(cls, *args: Any, **settings: Any) -> Any:
        for name in settings.keys() - cls.__dataclass_fields__.keys():  # type: ignore[attr-defined]
            refuse(f"{cls.__name__}({name}=...)")
        return super().__new__(cls)

    def __post_init__(self: Any) -> None:
        self.output_dir = self.output_dir or "trainer_output"
        self.eval_strategy = self.evaluation_strategy or self.eval_strategy
        for strategy in (self.eval_strategy, self.logging_strategy, self.save_strategy):
            if strategy not in ("no", "steps", "epoch", "best"):
                raise ValueError(f"{strategy} is not a valid IntervalStrategy, please select one of ['no', 'steps', 'epoch']")
        if self.fp16 and self.bf16:
            raise ValueError("At most one of fp16 and bf16 can be True, but not both")
        self.do_eval = self.do_eval or self.eval_strategy != "no"
        self.eval_steps = self.eval_steps or self.logging_steps
        recomputes = self.gradient_checkpointing if self.activation_checkpointing is None else self.activation_checkpointing
        self.gradient_checkpointing = self.activation_checkpointing = bool(recomputes)
        self.include_for_metrics = [*self.include_for_metrics, *["inputs"] * self.include_inputs_for_metrics]
        self.local_rank = int(os.environ.get("LOCAL_RANK", self.local_rank))
        self.report_to = [] if self.report_to in ("none", None) else self.report_to

    def _check(self) -> None:
        for name in filter(vars(self).get, self._refused):
            refuse(f"{type(self).__name__}({name}=...)")

    @property
    def device(self: Any) -> torch.device:
        return torch.device("cpu") if self.use_cpu or self.no_cuda else torch.device("cuda", 0)

    n_gpu = property(lambda self: int(self.device.type == "cuda"))
    world_size = property(lambda self: int(os.environ.get("WORLD_SIZE", 1)))
    train_batch_size = property(lambda self: self.per_device_train_batch_size)
    eval_batch_size = property(lambda self: self.per_device_eval_batch_size)
    process_index = local_process_index = 0
    should_log = should_save = True

    def get_warmup_steps(self: Any, num_training_steps: int) -> int:
        steps = self.warmup_steps or self.warmup_ratio
        return int(steps) if steps >= 1 else math.ceil(num_training_steps * steps)

    def get_process_log_level(self) -> int:
        return 30

    def main_process_first(self, local: bool = True, desc: str = "") -> Any:
        return __import__("contextlib").nullcontext()

    def to_dict(self: Any) -> dict[str, Any]:
        return asdict(self)


_members = {name: field(default=default) for name, default in _FIELDS.items()}
_types = {name: object if default is None else type(default) for name, default in _FIELDS.items()}
TrainingArguments: Any = dataclass(eq=False)(
    type("TrainingArguments", (_Behaviour,), _members | {"__annotations__": _types, "__module__": __name__})
)
