"""The uniform distribution on an interval."""

from __future__ import annotations

import torch
from torch.distributions.distribution import Distribution, broadcast_all

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from torch import Tensor


class Uniform(Distribution):
    has_rsample = True
    mean = property(lambda self: (self.high + self.low) / 2)
    stddev = property(lambda self: (self.high - self.low) / 12**0.5)
    variance = property(lambda self: (self.high - self.low).pow(2) / 12)

    def __init__(self, low: Any, high: Any, validate_args: bool | None = None) -> None:
        self.low, self.high = broadcast_all(low, high)
        super().__init__(self.low.shape, validate_args=validate_args)
        self._check_parameter("low", "LessThan(upper_bound=high)", lambda x: x < self.high)

    def rsample(self, sample_shape: Any = ()) -> Tensor:
        share = torch.rand(self._extended_shape(sample_shape), dtype=self.low.dtype, device=self.low.device)
        return self.low + share * (self.high - self.low)

    def log_prob(self, value: Tensor) -> Tensor:
        support = "Interval(lower_bound=low, upper_bound=high)"
        self._check_sample(value, support, lambda x: (self.low <= x) & (x <= self.high))
        above, below = (self.low <= value).type_as(self.low), (self.high > value).type_as(self.low)
        return (above * below).log() - self.entropy()

    def entropy(self) -> Tensor:
        return (self.high - self.low).log()
