"""The distributions that policy gradients and variational models draw from, keeping the tensors that PyTorch's keep."""

from __future__ import annotations

import math

import torch
from torch._support import lazy

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from torch import Tensor

__getattr__ = lazy(globals(), {})


def _off_the_ends(probs: Tensor) -> Tensor:
    eps = torch.finfo(probs.dtype).eps
    return probs.clamp(min=eps, max=1 - eps)


def _one_of(probs: Any, logits: Any) -> None:
    if (probs is None) == (logits is None):
        raise ValueError("Either `probs` or `logits` must be specified, but not both.")


class Categorical:
    """Whichever of `probs` and `logits` was not given is worked out on first use, and then kept."""

    probs: Tensor
    logits: Tensor

    def __init__(self, probs: Any = None, logits: Any = None, validate_args: bool | None = None) -> None:
        _one_of(probs, logits)
        if logits is None:
            self.probs = given = probs / probs.sum(-1, keepdim=True)
        else:
            self.logits = given = logits - logits.logsumexp(dim=-1, keepdim=True)
        self.batch_shape, self._classes = given.shape[:-1], given.size(-1)

    def __getattr__(self, name: str) -> Tensor:
        if name not in ("probs", "logits"):
            raise AttributeError(f"'Categorical' object has no attribute '{name}'")
        with torch.enable_grad():
            setattr(self, name, self.logits.softmax(-1) if name == "probs" else _off_the_ends(self.probs).log())
        return getattr(self, name)

    def sample(self, sample_shape: Any = ()) -> Tensor:
        draws = torch.multinomial(self.probs.reshape(-1, self._classes), math.prod(sample_shape), True)
        return draws.T.reshape((*sample_shape, *self.batch_shape))

    def log_prob(self, value: Tensor) -> Tensor:
        value, logits = torch.broadcast_tensors(value.long().unsqueeze(-1), self.logits)
        return logits.gather(-1, value[..., :1]).squeeze(-1)

    def entropy(self) -> Tensor:
        return -(self.logits.clamp(min=torch.finfo(self.logits.dtype).min) * self.probs).sum(-1)


class Normal:
    def __init__(self, loc: Any, scale: Any, validate_args: bool | None = None) -> None:
        like = next((value for value in (loc, scale) if torch.is_tensor(value)), torch.empty(0))
        self.loc, self.scale = torch.broadcast_tensors(*[v if torch.is_tensor(v) else like.new_tensor(v) for v in (loc, scale)])
        self.mean, self.stddev, self.batch_shape = self.loc, self.scale, self.loc.shape

    @property
    def variance(self) -> Tensor:
        return self.scale.pow(2)

    def sample(self, sample_shape: Any = ()) -> Tensor:
        shape = (*sample_shape, *self.batch_shape)
        with torch.no_grad():
            return torch.normal(self.loc.expand(shape), self.scale.expand(shape))

    def rsample(self, sample_shape: Any = ()) -> Tensor:
        noise = self.loc.new_empty((*sample_shape, *self.batch_shape)).normal_()
        return self.loc + noise * self.scale

    def log_prob(self, value: Tensor) -> Tensor:
        variance, log_scale = self.scale**2, self.scale.log()
        return -((value - self.loc) ** 2) / (2 * variance) - log_scale - 0.5 * math.log(2 * math.pi)

    def entropy(self) -> Tensor:
        return 0.5 + 0.5 * math.log(2 * math.pi) + self.scale.log()
