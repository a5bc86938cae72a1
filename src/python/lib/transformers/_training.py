"""Trainer's loops over epochs, updates and the batches that an update accumulates."""

from __future__ import annotations

import math
from contextlib import nullcontext

import _loops
import torch

from transformers.trainer_callback import TrainerControl, TrainerState
from transformers.trainer_utils import TrainOutput

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_EPOCHS, _UPDATES, _BATCHES = range(3)


class Training:
    """One call of `train`. What the real loop keeps in variables from step to step is in attributes here."""

    batches: Any
    group: Any
    grad_norm: Any

    def __init__(self, trainer: Any, loader: Any, ignore_keys: Any) -> None:
        args, self.trainer, self.loader, self.ignore_keys = trainer.args, trainer, loader, ignore_keys
        has_length = hasattr(loader.dataset, "__len__")
        if not has_length and args.max_steps <= 0:
            raise ValueError("args.max_steps must be set to a positive value if dataloader does not have a length")
        self.per_epoch = max(math.ceil(len(loader) / args.gradient_accumulation_steps), 1) if has_length else args.max_steps
        total = args.max_steps if args.max_steps > 0 else math.ceil(args.num_train_epochs * self.per_epoch)
        periods = {name: getattr(args, name) for name in ("logging_steps", "eval_steps", "save_steps")}
        periods = {name: math.ceil(total * period if period < 1 else period) for name, period in periods.items()}
        trainer.state = TrainerState(max_steps=total, num_train_epochs=math.ceil(total / self.per_epoch), **periods)
        trainer.control = TrainerControl()
        self.logged_at, self.logged_loss = 0, 0.0
        packages = {type(one).__module__.partition(".")[0] for one in (trainer, *trainer.callback_handler.callbacks)}
        self.is_followed = not packages <= {"transformers", "trl"}

    def run(self) -> TrainOutput:
        trainer, state = self.trainer, self.trainer.state
        trainer._tr_loss = torch.tensor(0.0, device=trainer.args.device)
        trainer.model.zero_grad()
        trainer._call("on_train_begin")
        if trainer.args.eval_on_start:
            trainer.evaluate(ignore_keys=self.ignore_keys)
        _loops.run(_EPOCHS, range(state.num_train_epochs), self._epoch)
        metrics = {"train_loss": (self.logged_loss + trainer._tr_loss.item()) / max(state.global_step, 1)}
        metrics |= dict.fromkeys(["train_runtime", "train_samples_per_second", "train_steps_per_second", "total_flos"], 0.0)
        trainer.log(metrics)
        trainer._call("on_train_end")
        return TrainOutput(state.global_step, metrics["train_loss"], metrics)

    def _epoch(self, epoch: int) -> bool:
        trainer, first = self.trainer, epoch * self.per_epoch
        trainer.control.should_epoch_stop = False
        trainer._call("on_epoch_begin")
        self.batches, self.next_update, self.grad_norm = iter(self.loader), first, None
        _loops.run(_UPDATES, range(first, min(first + self.per_epoch, trainer.state.max_steps)), self._update)
        self._ask(lambda strategy, name: strategy == "epoch")
        trainer._call("on_epoch_end")
        self._log_evaluate_save()
        self.batches = self.group = self.inputs = self.item_count = self.loss = self.grad_norm = None
        return trainer.control.should_training_stop

    def _update(self, update: int) -> bool:
        trainer, count = self.trainer, self.trainer.args.gradient_accumulation_steps
        _loops.skip(self.batches, (update - self.next_update) * count)
        trainer.state.global_step, self.next_update = update, update + 1
        # All of an update's batches are on the GPU before the first is run.
        self.group, self.item_count = trainer.get_batch_samples(self.batches, count, trainer.args.device)
        trainer.current_gradient_accumulation_steps = len(self.group)
        if count > 1:
            _loops.run(_BATCHES, range(len(self.group)), self._batch)
        elif self.group:
            self._batch(0)
        return not self.group or self._is_stopped()

    def _is_stopped(self) -> bool:
        return self.trainer.control.should_epoch_stop or self.trainer.control.should_training_stop

    def _batch(self, index: int) -> bool:
        trainer, model, self.inputs = self.trainer, self.trainer.model_wrapped, self.group[index]
        is_last = trainer.accelerator.sync_gradients = index == len(self.group) - 1
        if index == 0:
            trainer._call("on_step_begin")
        with nullcontext() if is_last else trainer.accelerator.no_sync(model):
            self.loss = trainer.training_step(model, self.inputs, self.item_count)
        trainer._tr_loss += self.loss
        if is_last:
            self._step(model)
        else:
            trainer._call("on_substep_end")
        return self._is_stopped()

    def _step(self, model: Any) -> None:
        trainer, state, limit = self.trainer, self.trainer.state, self.trainer.args.max_grad_norm
        self.grad_norm = None
        self.grad_norm = trainer.accelerator.clip_grad_norm_(model.parameters(), limit if limit > 0 else math.inf)
        trainer._call("on_pre_optimizer_step")
        trainer.optimizer.step()
        trainer._call("on_optimizer_step")
        self.rate = trainer.optimizer.param_groups[0]["lr"]
        if not isinstance(trainer.lr_scheduler, torch.optim.lr_scheduler.ReduceLROnPlateau):
            trainer.lr_scheduler.step()
        model.zero_grad()
        step = state.global_step = state.global_step + 1
        state.epoch = step / self.per_epoch

        def is_due(strategy: str, name: str) -> bool:
            if strategy != "steps" or not (period := getattr(state, name)):
                return False
            is_extra = step == 1 and trainer.args.logging_first_step if name == "logging_steps" else step == state.max_steps
            # A shortened run need not go out of its way for logs and saves that none of the script's code hears of.
            is_heard = self.is_followed or name == "eval_steps"
            return (_loops.is_due(name, step, period) if is_heard else step % period == 0) or is_extra

        self._ask(is_due)
        trainer.control.should_training_stop |= step >= state.max_steps
        trainer._call("on_step_end")
        self._log_evaluate_save()

    def _ask(self, is_due: Any) -> None:
        args, control, state = self.trainer.args, self.trainer.control, self.trainer.state
        is_delayed = args.eval_delay > (state.epoch if args.eval_strategy == "epoch" else state.global_step)
        control.should_log = is_due(args.logging_strategy, "logging_steps")
        control.should_evaluate = is_due(args.eval_strategy, "eval_steps") and not is_delayed
        control.should_save = is_due(args.save_strategy, "save_steps")

    def _log_evaluate_save(self) -> None:
        trainer, step = self.trainer, self.trainer.state.global_step
        if trainer.control.should_log and step > self.logged_at and self.grad_norm is not None:
            loss = trainer._tr_loss.item()
            trainer._tr_loss.zero_()
            trainer.log({"loss": loss / (step - self.logged_at), "grad_norm": self.grad_norm.item(), "learning_rate": self.rate})
            self.logged_at, self.logged_loss = step, self.logged_loss + loss
        if trainer.control.should_evaluate:
            trainer.evaluate(ignore_keys=self.ignore_keys)
        if trainer.control.should_save:
            trainer.save_model(f"{trainer.args.output_dir}/checkpoint-{step}", _internal_call=True)
            trainer._call("on_save")
