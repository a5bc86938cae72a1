"""The Kullback-Leibler divergence between two distributions of one kind."""

from __future__ import annotations

import torch
from torch._support import unsupported
from torch.distributions.bernoulli import Bernoulli
from torch.distributions.categorical import Categorical
from torch.distributions.independent import Independent, sum_last
from torch.distributions.normal import Normal
from torch.distributions.uniform import Uniform
from torch.nn import functional as F

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from torch import Tensor


def _with_limits(terms: Tensor, p: Tensor, q: Tensor, impossible: int) -> Tensor:
    """An outcome that `q` rules out costs infinity, unless `p` rules it out too."""
    terms[(q == impossible).expand_as(terms)] = torch.inf
    terms[(p == impossible).expand_as(terms)] = 0
    return terms


def _bernoulli(p: Bernoulli, q: Bernoulli) -> Tensor:
    ones = _with_limits(p.probs * (F.softplus(-q.logits) - F.softplus(-p.logits)), p.probs, q.probs, 0)
    return ones + _with_limits((1 - p.probs) * (F.softplus(q.logits) - F.softplus(p.logits)), p.probs, q.probs, 1)


def _categorical(p: Categorical, q: Categorical) -> Tensor:
    return _with_limits(p.probs * (p.logits - q.logits), p.probs, q.probs, 0).sum(-1)


def _independent(p: Independent, q: Independent) -> Tensor:
    if p.reinterpreted_batch_ndims != q.reinterpreted_batch_ndims:
        raise NotImplementedError("kl_divergence needs the same reinterpreted_batch_ndims on both sides")
    return sum_last(kl_divergence(p.base_dist, q.base_dist), p.reinterpreted_batch_ndims)


def _normal(p: Normal, q: Normal) -> Tensor:
    spread, shift = (p.scale / q.scale).pow(2), ((p.loc - q.loc) / q.scale).pow(2)
    return 0.5 * (spread + shift - 1 - spread.log())


def _uniform(p: Uniform, q: Uniform) -> Tensor:
    divergence = ((q.high - q.low) / (p.high - p.low)).log()
    divergence[(q.low > p.low) | (q.high < p.high)] = torch.inf
    return divergence


_RULES: dict[type, Any] = {
    Bernoulli: _bernoulli,
    Categorical: _categorical,
    Independent: _independent,
    Normal: _normal,
    Uniform: _uniform,
}


def kl_divergence(p: Any, q: Any) -> Tensor:
    for kind, rule in _RULES.items():
        if isinstance(p, kind) and isinstance(q, kind):
            return rule(p, q)
    unsupported(f"kl_divergence between {type(p).__name__} and {type(q).__name__}")
