"""A stand-in for Accelerate on one device, or as the first of several processes. It holds and frees what the real one does."""

from __future__ import annotations

import os
from contextlib import ExitStack, contextmanager, nullcontext
from functools import wraps
from types import MethodType, SimpleNamespace

import _library
import torch
from _stand_in import ignore, missing, refuse, submodules

from accelerate import _prepared
from accelerate.utils import DataLoaderConfiguration as DataLoaderConfiguration
from accelerate.utils import DistributedDataParallelKwargs as DistributedDataParallelKwargs
from accelerate.utils import DistributedType, convert_to_fp32
from accelerate.utils import InitProcessGroupKwargs as InitProcessGroupKwargs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

_library.note("accelerate", "it runs one process, and its trackers log nothing")

__version__ = "1.16.0"
__getattr__ = submodules(__name__, "logging utils")

# They matter only to logs and to random numbers.
_IDLE = "log_with project_config project_dir rng_types".split()


def _itself(value: Any, *args: Any, **kwargs: Any) -> Any:
    return value


class Accelerator:
    process_index, local_process_index, trackers = 0, 0, ()
    is_main_process = is_local_main_process = True
    optimizer_step_was_skipped = False
    wait_for_everyone = init_trackers = log = end_training = register_for_checkpointing = ignore
    register_save_state_pre_hook = register_load_state_pre_hook = ignore
    pad_across_processes = on_main_process = staticmethod(_itself)
    print, save = staticmethod(print), staticmethod(torch.save)
    main_process_first = local_main_process_first = staticmethod(nullcontext)

    def __init__(
        self,
        device_placement: bool = True,
        *,
        mixed_precision: str | None = None,
        gradient_accumulation_steps: int = 1,
        cpu: bool = False,
        step_scheduler_with_optimizer: bool = True,
        split_batches: bool = False,
        dataloader_config: Any = None,
        kwargs_handlers: Any = None,
        **options: Any,
    ) -> None:
        for name in (name for name, value in options.items() if name not in _IDLE and value is not None):
            refuse(f"Accelerator({name}=...)")
        self.mixed_precision = mixed_precision or "no"
        if self.mixed_precision not in ("no", "fp16", "bf16"):
            refuse(f"Accelerator(mixed_precision={mixed_precision!r})")
        self.device = torch.device("cpu" if cpu or not torch.cuda.is_available() else "cuda")
        self.device_placement, self.step_scheduler_with_optimizer = device_placement, step_scheduler_with_optimizer
        self.native_amp = self.mixed_precision != "no"
        self.scaler = torch.amp.GradScaler("cuda") if self.mixed_precision == "fp16" else None
        self.gradient_accumulation_steps, self.step, self.sync_gradients = gradient_accumulation_steps, 0, True
        self.num_processes = count = int(os.environ.get("WORLD_SIZE", 1))
        self.use_distributed, self.is_last_process = count > 1, count == 1
        self.distributed_type = DistributedType.MULTI_GPU if count > 1 else DistributedType.NO
        if count > 1 and (split_batches or getattr(dataloader_config, "split_batches", False)):
            refuse("Accelerator(split_batches=True) with several processes")
        if count > 1 and not torch.distributed.is_initialized():
            torch.distributed.init_process_group()
        handlers = [one for one in kwargs_handlers or () if isinstance(one, DistributedDataParallelKwargs)]
        self._ddp_options = vars(handlers[0]) if handlers else {}
        self.state = SimpleNamespace(num_processes=count, deepspeed_plugin=None, mixed_precision=self.mixed_precision)
        self._models: list[Any] = []
        self._optimizers: list[Any] = []
        self._is_at_last_batch = False

    def __getattr__(self, name: str) -> Any:
        missing("'Accelerator' object", name)

    def prepare(self, *args: Any) -> Any:
        kinds: dict[type, Callable[[Any], Any]] = {
            torch.nn.Module: self.prepare_model,
            torch.optim.Optimizer: self.prepare_optimizer,
            torch.utils.data.DataLoader: self.prepare_data_loader,
            torch.optim.lr_scheduler.LRScheduler: self.prepare_scheduler,
        }
        made = [next((way for kind, way in kinds.items() if isinstance(one, kind)), _itself)(one) for one in args]
        return made[0] if len(made) == 1 else tuple(made)

    def prepare_model(self, model: Any, evaluation_mode: bool = False) -> Any:
        self._models.append(model)
        if self.native_amp:
            plain, cast = getattr(model.forward, "__func__", type(model).forward), self.autocast()

            @wraps(plain)
            def forward(*args: Any, **kwargs: Any) -> Any:
                with cast:
                    output = plain(*args, **kwargs)
                return convert_to_fp32(output)

            model.forward = MethodType(forward, model)
        if self.device_placement and not getattr(model, "is_quantized", False):
            model.to(self.device)
        if self.use_distributed and not evaluation_mode and any(one.requires_grad for one in model.parameters()):
            return torch.nn.parallel.DistributedDataParallel(model, [0] if self.device.type == "cuda" else None, **self._ddp_options)
        return model

    def _is_replica(self, model: Any) -> bool:
        return self.use_distributed and isinstance(model, torch.nn.parallel.DistributedDataParallel)

    def unwrap_model(self, model: Any, *args: Any, **options: Any) -> Any:
        return model.module if self._is_replica(model) else model

    def no_sync(self, model: Any) -> Any:
        return model.no_sync() if self._is_replica(model) else nullcontext()

    def gather(self, tensor: Any, use_gather_object: bool = False) -> Any:
        def of_all(one: Any) -> Any:
            return torch.cat([one.detach().view(1) if one.dim() == 0 else one.detach()] * self.num_processes)

        return _prepared.map_tensors(of_all, tensor) if self.use_distributed else tensor

    gather_for_metrics = gather

    def prepare_optimizer(self, optimizer: Any) -> Any:
        self._optimizers.append(optimizer)
        return _prepared.AcceleratedOptimizer(optimizer, self)

    def prepare_data_loader(self, data_loader: Any) -> Any:
        return _prepared.DataLoaderShard(_prepared.share_of(data_loader, self.num_processes), self)

    def prepare_scheduler(self, scheduler: Any) -> Any:
        return _prepared.AcceleratedScheduler(scheduler, self)

    def autocast(self) -> Any:
        kind = {"fp16": torch.float16, "bf16": torch.bfloat16}.get(self.mixed_precision)
        return torch.autocast(self.device.type, kind) if kind else nullcontext()

    @contextmanager
    def accumulate(self, *models: Any) -> Iterator[None]:
        self.step = 0 if self._is_at_last_batch else self.step + 1
        self.sync_gradients = self.step % self.gradient_accumulation_steps == 0
        with ExitStack() as blocks:
            for model in () if self.sync_gradients else models:
                blocks.enter_context(self.no_sync(model))
            yield

    def backward(self, loss: Any, **kwargs: Any) -> None:
        loss = loss / self.gradient_accumulation_steps
        (loss if self.scaler is None else self.scaler.scale(loss)).backward(**kwargs)

    def unscale_gradients(self) -> None:
        if self.scaler is not None:
            for optimizer in self._optimizers:
                self.scaler.unscale_(optimizer)

    def clip_grad_norm_(self, parameters: Any, max_norm: float, norm_type: float = 2) -> Any:
        self.unscale_gradients()
        return torch.nn.utils.clip_grad_norm_(parameters, max_norm, norm_type)

    def clip_grad_value_(self, parameters: Any, clip_value: float) -> None:
        self.unscale_gradients()
        torch.nn.utils.clip_grad_value_(parameters, clip_value)

    def reduce(self, tensor: Any, reduction: str = "sum", scale: float = 1.0) -> Any:
        count = self.num_processes if reduction == "sum" else 1
        return _prepared.map_tensors(lambda one: one.mul(count), tensor)

    def get_state_dict(self, model: Any, unwrap: bool = True) -> Any:
        return self.unwrap_model(model).state_dict()

    def save_state(self, output_dir: Any = None, **options: Any) -> Any:
        """It writes nothing."""
        return output_dir

    save_model = ignore

    def free_memory(self, *objects: Any) -> list[None]:
        import gc

        self._models, self._optimizers, self.step = [], [], 0
        gc.collect()
        torch.cuda.empty_cache()
        return [None] * len(objects)

    clear = free_memory


def PartialState(cpu: bool = False, **options: Any) -> Accelerator:
    """Scripts ask it which process they are."""
    return Accelerator(cpu=cpu)
