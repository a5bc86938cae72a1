"""Activation checkpointing: keep a function's inputs, and run it again during backward."""

from __future__ import annotations

from _weakref import ref

import torch
from torch import Tensor
from torch._support import unsupported, warn
from torch.amp.autocast_mode import current
from torch.autograd.graph import saved_tensors_hooks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence
    from typing import Any


class CheckpointError(RuntimeError):
    pass


class _Replay:
    """Runs a function again, with the random state and the autocast settings of its first run."""

    def __init__(self, function: Callable[..., Any], preserve_rng_state: bool, args: Sequence[Any]) -> None:
        self.function, self.autocasts = function, (current("cuda"), current("cpu"))
        self.devices = list({arg.device for arg in args if isinstance(arg, Tensor) and arg.is_cuda})
        self.random = self._random_state() if preserve_rng_state else None

    def _random_state(self) -> list[Tensor]:
        return [torch.get_rng_state(), *map(torch.cuda.get_rng_state, self.devices)]

    def _swap_random_state(self, states: list[Tensor] | None) -> list[Tensor] | None:
        if states is None:
            return None
        before = self._random_state()
        torch.set_rng_state(states[0])
        for state, device in zip(states[1:], self.devices, strict=True):
            torch.cuda.set_rng_state(state, device)
        return before

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        outer = self._swap_random_state(self.random)
        try:
            with torch.enable_grad(), self.autocasts[0], self.autocasts[1]:
                return self.function(*args, **kwargs)
        finally:
            self._swap_random_state(outer)


def _save_arguments(ctx: Any, args: Sequence[Any]) -> None:
    ctx.others = {i: arg for i, arg in enumerate(args) if not isinstance(arg, Tensor)}
    ctx.save_for_backward(*[arg if isinstance(arg, Tensor) else None for arg in args])


def _saved_arguments(ctx: Any) -> list[Any]:
    return [ctx.others.get(i, tensor) for i, tensor in enumerate(ctx.saved_tensors)]


class CheckpointFunction(torch.autograd.Function):
    """The reentrant kind: one node, whose backward builds the function's graph and runs backward on that."""

    @staticmethod
    def forward(ctx: Any, function: Callable[..., Any], preserve_rng_state: bool, *args: Any) -> Any:
        if not any(isinstance(arg, Tensor) and arg.requires_grad for arg in args):
            warn("None of the inputs have requires_grad=True. Gradients will be None")
        ctx.replay = _Replay(function, preserve_rng_state, args)
        _save_arguments(ctx, args)
        return function(*args)

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> tuple[Any, ...]:
        args = [
            arg.detach().requires_grad_(arg.requires_grad) if isinstance(arg, Tensor) else arg
            for arg in _saved_arguments(ctx)
        ]
        outputs = ctx.replay(*args)
        outputs = (outputs,) if isinstance(outputs, Tensor) else outputs
        used = [i for i, output in enumerate(outputs) if isinstance(output, Tensor) and output.requires_grad]
        if not used:
            raise RuntimeError("none of output has requires_grad=True, this checkpoint() is not necessary")
        torch.autograd.backward([outputs[i] for i in used], [grads[i] for i in used])
        return None, None, *[arg.grad if isinstance(arg, Tensor) else None for arg in args]


class _SaveInputs(torch.autograd.Function):
    """Saves a region's inputs as any op would, so that an enclosing region or `save_on_cpu` can take them."""

    @staticmethod
    def forward(ctx: Any, dummy: Tensor, *args: Any) -> Tensor:
        _save_arguments(ctx, args)
        return dummy.new_empty(0)


class _Recomputed(Exception):
    """Ends a rerun as soon as the last saved tensor exists."""


class _Placeholder:
    """What a node saves in place of a tensor. The region, with its inputs, lives as long as any of these."""

    def __init__(self, region: _Region, tensor: Tensor) -> None:
        self.region, self.shape = region, tensor.shape
        self.tensor: Any = None
        region.placeholders.append(ref(self))

    def take(self) -> Tensor:
        if self.tensor is None:
            self.region.recompute()
        tensor, self.tensor = self.tensor, None
        return tensor


class _Region:
    """The non-reentrant kind: the real nodes, with placeholders for what they save."""

    def __init__(self, replay: _Replay, args: Sequence[Any], kwargs: dict[str, Any], early_stop: bool) -> None:
        self.replay, self.kwargs, self.early_stop = replay, kwargs, early_stop
        self.inputs = _SaveInputs.apply(torch.empty(0, requires_grad=True), *args)
        self.placeholders: list[Any] = []
        self.filled = 0

    def _fill(self, tensor: Tensor) -> Tensor:
        if self.filled == len(self.placeholders):
            raise CheckpointError(
                "torch.utils.checkpoint: trying to save more tensors during recomputation than during the original "
                "forward pass."
            )
        tensor = tensor.detach() if tensor.requires_grad else tensor
        placeholder = self.placeholders[self.filled]()
        if placeholder is not None:
            if placeholder.shape != tensor.shape:
                raise CheckpointError(
                    f"torch.utils.checkpoint: a tensor saved with {placeholder.shape} was recomputed with "
                    f"{tensor.shape}"
                )
            placeholder.tensor = tensor
        self.filled += 1
        if self.early_stop and self.filled == len(self.placeholders):
            raise _Recomputed
        return tensor

    def recompute(self) -> None:
        args, self.filled = _saved_arguments(self.inputs.grad_fn), 0
        try:
            with saved_tensors_hooks(self._fill, lambda tensor: tensor):
                self.replay(*args, **self.kwargs)
        except _Recomputed:
            pass
        if self.filled < len(self.placeholders):
            raise CheckpointError(
                "torch.utils.checkpoint: A different number of tensors was saved during the original forward and "
                "recomputation."
            )


def checkpoint(
    function: Callable[..., Any],
    *args: Any,
    use_reentrant: bool | None = None,
    preserve_rng_state: bool = True,
    context_fn: Any = None,
    determinism_check: str = "default",
    debug: bool = False,
    early_stop: bool = True,
    **kwargs: Any,
) -> Any:
    if context_fn is not None:
        unsupported("checkpoint(context_fn=...)")
    if use_reentrant is None:
        warn("torch.utils.checkpoint: the use_reentrant parameter should be passed explicitly. It defaults to True.")
    if use_reentrant or use_reentrant is None:
        if kwargs:
            raise ValueError("Unexpected keyword arguments: " + ",".join(kwargs))
        return CheckpointFunction.apply(function, preserve_rng_state, *args)
    if not torch.is_grad_enabled():
        return function(*args, **kwargs)
    region = _Region(_Replay(function, preserve_rng_state, args), args, kwargs, early_stop)
    with saved_tensors_hooks(lambda tensor: _Placeholder(region, tensor), _Placeholder.take):
        return function(*args, **kwargs)


def checkpoint_sequential(
    functions: Iterable[Any],
    segments: int,
    input: Any,
    use_reentrant: bool | None = None,
    preserve_rng_state: bool = True,
) -> Any:
    """Every segment but the last is checkpointed."""
    layers = list(functions)
    size = len(layers) // segments

    def chain(part: list[Any]) -> Callable[[Any], Any]:
        def run(value: Any) -> Any:
            for layer in part:
                value = layer(value)
            return value

        return run

    for i in range(segments - 1):
        input = checkpoint(
            chain(layers[i * size : (i + 1) * size]),
            input,
            use_reentrant=use_reentrant,
            preserve_rng_state=preserve_rng_state,
        )
    return chain(layers[(segments - 1) * size :])(input)
