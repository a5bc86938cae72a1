"""The kinds of attention, and the masks that each needs. With no mask, PyTorch may choose flash attention."""

from __future__ import annotations

import _library
import _torch
import torch
from _stand_in import refuse
from torch import Tensor
from torch.nn import functional as F

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def choose(name: str | None) -> str:
    if name in ("flash_attention_2", "flash_attention_3"):
        _library.note(
            name, "PyTorch's flash kernel takes its place and padding is not removed, so figures are an estimate"
        )
        _torch.mark_estimate(name)
    elif name not in (None, "sdpa", "eager"):
        refuse(f"attn_implementation='{name}'")
    return name or "sdpa"


def _sequence_numbers(positions: Tensor) -> Tensor | None:
    """For positions that start again within a row, the sequence that each token belongs to."""
    numbers = (positions - torch.cat([positions[:, :1] - 1, positions[:, :-1]], -1) != 1).cumsum(-1)
    return numbers if (numbers[:, -1] != 0).any() else None


def mask_for(
    config: Any,
    states: Tensor,
    padding: Any,
    is_causal: bool,
    cache: Any = None,
    positions: Any = None,
    layer: int = 0,
    window: int | None = None,
) -> Tensor | None:
    """`positions` are those that the caller gave. `layer` is one that has this window."""
    kind, (batch, length), device = config._attn_implementation, states.shape[:2], states.device
    if padding is not None and padding.dim() == 4:
        return padding
    if kind.startswith("flash"):
        return None
    seen, first = (0, 0) if cache is None else (cache.get_seq_length(layer), cache._forgotten(layer))
    span = padding.shape[-1] if cache is None and padding is not None else seen - first + length
    if padding is not None:
        padding = padding.to(device, torch.bool)
        if padding.shape[-1] < first + span:
            padding = F.pad(padding, (0, first + span - padding.shape[-1]))
    packed = (
        _sequence_numbers(positions.expand(batch, -1))
        if positions is not None and padding is None and cache is None
        else None
    )
    is_implied = kind == "sdpa" and length in (1, span) and (window is None or span < window) if is_causal else True
    if is_implied and packed is None and (padding is None or padding[:, first : first + span].all()):
        return None

    rows = (torch.arange(length, device=device) + seen).view(1, 1, -1, 1)
    columns = (torch.arange(span, device=device) + first).view(1, 1, 1, -1)
    allowed = columns <= rows if is_causal else rows >= 0
    if window is not None:
        allowed = (columns > rows - window) & allowed
    if packed is not None:
        allowed = allowed & (packed[:, None, :, None] == packed[:, None, None, :])
    if padding is not None:
        allowed = allowed & padding[:, None, None, first : first + span]
    allowed = allowed.expand(batch, 1, length, span)
    return allowed if kind == "sdpa" else torch.where(allowed, states.new_zeros(()), torch.finfo(states.dtype).min)


def split_heads(states: Tensor, size: int) -> Tensor:
    return states.view(*states.shape[:-1], -1, size).transpose(1, 2)


def _repeated(states: Tensor, times: int) -> Tensor:
    batch, heads, length, size = states.shape
    return (
        states
        if times == 1
        else states.unsqueeze(2).expand(-1, -1, times, -1, -1).reshape(batch, heads * times, length, size)
    )


def _eager(module: Any, query: Tensor, key: Tensor, value: Tensor, mask: Any, dropout: float) -> tuple[Tensor, Tensor]:
    """Architectures differ in the dtype in which they take the softmax, and in that to which they return."""
    groups = query.shape[1] // key.shape[1]
    key, value = _repeated(key, groups), _repeated(value, groups)
    weights = query @ key.transpose(2, 3) * module.scaling
    if mask is not None:
        weights = weights + mask
    weights = module._softmax(weights, query, value)
    weights = F.dropout(weights, dropout, module.training)
    return (weights @ value).transpose(1, 2).contiguous(), weights


def _fused(module: Any, query: Tensor, key: Tensor, value: Tensor, mask: Any, dropout: float) -> Tensor:
    batch, heads, length, size = query.shape
    groups = heads // key.shape[1]
    shares_heads = groups > 1 and mask is None and size <= 256
    if groups > 1 and not shares_heads:
        if length == 1:
            query = query.reshape(batch, -1, groups, size)
        else:
            key, value = _repeated(key, groups), _repeated(value, groups)
    is_causal = module.is_causal and length > 1 and mask is None
    output = F.scaled_dot_product_attention(
        query, key, value, mask, dropout, is_causal, scale=module.scaling, enable_gqa=shares_heads
    )
    return output.reshape(batch, heads, length, size).transpose(1, 2).contiguous()


def _check_flash(query: Tensor) -> None:
    if query.is_cuda and torch.cuda.get_device_capability(query.device)[0] < 8:
        raise RuntimeError("FlashAttention only supports Ampere GPUs or newer.")
    if query.dtype == torch.float32 and not torch.is_autocast_enabled():
        refuse("flash attention on float32 states outside autocast")


class Attending(torch.nn.Module):
    """A module that attends. Its `forward` gives its output, and the weights if the attention is eager."""

    is_causal = False

    def _softmax(self, scores: Tensor, query: Tensor, value: Tensor) -> Tensor:
        return F.softmax(scores, -1, dtype=torch.float32).to(query.dtype)

    def _attend(self, query: Tensor, key: Tensor, value: Tensor, mask: Any, dropout: float) -> tuple[Tensor, Any]:
        kind, dropout = self.config._attn_implementation, dropout if self.training else 0.0
        if kind == "eager":
            output, weights = _eager(self, query, key, value, mask, dropout)
        else:
            if kind != "sdpa":
                _check_flash(query)
            output, weights = _fused(self, query, key, value, mask, dropout), None
        return output.flatten(2), weights
