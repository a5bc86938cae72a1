"""A coin for each element."""

from __future__ import annotations

import torch
from torch.distributions.distribution import Distribution, broadcast_all, off_the_ends, one_of
from torch.nn import functional as F

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from torch import Tensor


class Bernoulli(Distribution):
    probs: Tensor
    logits: Tensor
    mean = property(lambda self: self.probs)
    variance = property(lambda self: self.probs * (1 - self.probs))

    def __init__(self, probs: Any = None, logits: Any = None, validate_args: bool | None = None) -> None:
        one_of(probs, logits)
        (given,) = broadcast_all(probs if logits is None else logits)
        super().__init__(given.shape, validate_args=validate_args)
        if logits is None:
            self.probs = given
            self._check_parameter("probs", "Interval(lower_bound=0.0, upper_bound=1.0)", lambda p: (p >= 0) & (p <= 1))
        else:
            self.logits = given
            self._check_parameter("logits", "Real()", lambda x: ~x.isnan())

    def _derive_probs(self) -> Tensor:
        return self.logits.sigmoid()

    def _derive_logits(self) -> Tensor:
        probs = off_the_ends(self.probs)
        return probs.log() - (-probs).log1p()

    def sample(self, sample_shape: Any = ()) -> Tensor:
        with torch.no_grad():
            return torch.bernoulli(self.probs.expand(self._extended_shape(sample_shape)))

    def log_prob(self, value: Tensor) -> Tensor:
        self._check_sample(value, "Boolean()", lambda x: (x == 0) | (x == 1))
        return -F.binary_cross_entropy_with_logits(*broadcast_all(self.logits, value), reduction="none")

    def entropy(self) -> Tensor:
        return F.binary_cross_entropy_with_logits(self.logits, self.probs, reduction="none")
