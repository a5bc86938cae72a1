"""A choice among classes."""

from __future__ import annotations

import math

import torch
from torch.distributions.distribution import Distribution, off_the_ends, one_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from torch import Tensor


class Categorical(Distribution):
    probs: Tensor
    logits: Tensor

    def __init__(self, probs: Any = None, logits: Any = None, validate_args: bool | None = None) -> None:
        one_of(probs, logits)
        if (probs if logits is None else logits).ndim < 1:
            raise ValueError(f"`{'probs' if logits is None else 'logits'}` parameter must be at least one-dimensional.")
        if logits is None:
            self.probs = given = probs / probs.sum(-1, keepdim=True)
        else:
            self.logits = given = logits - logits.logsumexp(dim=-1, keepdim=True)
        self._classes = given.size(-1)
        super().__init__(given.shape[:-1], validate_args=validate_args)
        if logits is None:
            self._check_parameter("probs", "Simplex()", lambda p: p >= 0)
        else:
            self._check_parameter("logits", "IndependentConstraint(Real(), 1)", lambda x: ~x.isnan())

    def _derive_probs(self) -> Tensor:
        return self.logits.softmax(-1)

    def _derive_logits(self) -> Tensor:
        return off_the_ends(self.probs).log()

    @property
    def mode(self) -> Tensor:
        return self.probs.argmax(-1)

    def sample(self, sample_shape: Any = ()) -> Tensor:
        draws = torch.multinomial(self.probs.reshape(-1, self._classes), math.prod(sample_shape), True)
        return draws.T.reshape(self._extended_shape(sample_shape))

    def log_prob(self, value: Tensor) -> Tensor:
        last = self._classes - 1
        support = f"IntegerInterval(lower_bound=0, upper_bound={last})"
        self._check_sample(value, support, lambda x: (x % 1 == 0) & (x >= 0) & (x <= last))
        value, logits = torch.broadcast_tensors(value.long().unsqueeze(-1), self.logits)
        return logits.gather(-1, value[..., :1]).squeeze(-1)

    def entropy(self) -> Tensor:
        return -(self.logits.clamp(min=torch.finfo(self.logits.dtype).min) * self.probs).sum(-1)
