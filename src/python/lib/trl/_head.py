"""A language model's loss, from one tile of its logits at a time. Backward computes each tile again."""

from __future__ import annotations

from types import MethodType

import torch
from _stand_in import refuse
from torch import Tensor
from torch._support import InsideKernel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_TILE_TOKENS, _TILE_WORDS = 4096, 32768


def _spans(length: int, step: int) -> list[slice]:
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


def _logits(buffer: Tensor, states: Tensor, words: Tensor) -> Tensor:
    return torch.mm(states, words.t(), out=buffer[: len(states), : len(words)])


def _places(targets: Tensor, columns: slice) -> tuple[Tensor, Tensor]:
    """Each target's column in a tile, and whether it lies there at all."""
    places = targets[:, None] - columns.start
    clamped = places.clamp(0, columns.stop - columns.start - 1)
    return clamped, (places == clamped).float()


class LogProbabilities(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, hidden: Tensor, weight: Tensor, targets: Tensor) -> Tensor:
        device = hidden.device.type
        dtype = ctx.dtype = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else hidden.dtype
        chosen = hidden.new_zeros(len(hidden), dtype=torch.float32)
        totals = torch.full_like(chosen, -torch.inf)
        buffer = hidden.new_empty(min(len(hidden), _TILE_TOKENS), _TILE_WORDS, dtype=dtype)
        for rows in _spans(len(hidden), _TILE_TOKENS):
            states = hidden[rows].to(dtype)
            for columns in _spans(len(weight), _TILE_WORDS):
                tile = _logits(buffer, states, weight[columns].to(dtype))
                with InsideKernel():
                    places, is_here = _places(targets[rows], columns)
                    totals[rows] = torch.stack([totals[rows], tile.float().logsumexp(-1)]).logsumexp(0)
                    chosen[rows] += (tile.gather(1, places) * is_here)[:, 0]
        ctx.save_for_backward(hidden, weight, targets, totals)
        return chosen - totals

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        hidden, weight, targets, totals = ctx.saved_tensors
        sums = [
            torch.zeros_like(one, dtype=torch.float32) if is_needed else None
            for one, is_needed in zip((hidden, weight), ctx.needs_input_grad, strict=False)
        ]
        buffer = hidden.new_empty(min(len(hidden), _TILE_TOKENS), _TILE_WORDS, dtype=ctx.dtype)
        for rows in _spans(len(hidden), _TILE_TOKENS):
            states = hidden[rows].to(ctx.dtype)
            for columns in _spans(len(weight), _TILE_WORDS):
                words = weight[columns].to(ctx.dtype)
                tile = _logits(buffer, states, words)
                with InsideKernel():
                    slopes = (-(tile - totals[rows, None]).exp()).scatter_add(1, *_places(targets[rows], columns))
                    tile.copy_(slopes * grad[rows, None])
                    if sums[0] is not None:
                        sums[0][rows] += tile @ words
                    if sums[1] is not None:
                        sums[1][columns] += tile.t() @ states
        return *(total if total is None else total.to(one.dtype) for total, one in zip(sums, (hidden, weight), strict=True)), None


def fuse(model: Any) -> None:
    """With `fused_lm_head=True`, the model then gives the log-probability of each token that has a label."""
    plain, head = model.forward, model.get_output_embeddings()
    if hasattr(head, "lora_A") or getattr(head, "bias", None) is not None:
        refuse("SFTTrainer for a head with a bias, or with an adapter, which trl 1.21 rejects too")

    def forward(model: Any, *args: Any, fused_lm_head: bool = False, **inputs: Any) -> Any:
        if not fused_lm_head:
            return plain(*args, **inputs)
        labels = inputs.pop("labels")[:, 1:]
        hidden, has_label = model.base_model(*args, **inputs).last_hidden_state[:, :-1], labels != -100
        return LogProbabilities.apply(hidden[has_label], head.weight, labels[has_label])

    model.forward = MethodType(forward, model)
