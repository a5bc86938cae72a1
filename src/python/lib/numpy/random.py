"""`numpy.random`. The legacy functions give numpy's own numbers for a seed; `default_rng` does not."""

from __future__ import annotations

import _library
import _torch
import torch
from _stand_in import missing, refuse, submodules

from numpy._array import asarray, ndarray, result, tensor_of, torch_dtype, wrap
from numpy._shapes import arange, several, shape
from numpy._types import FLOAT64, INT64

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from torch import Tensor

__getattr__ = submodules(__name__)
# Unseeded generators take these in turn, so that every run is the same.
_unseeded = iter(range(0x5EED, 1 << 32))


def _shape(size: Any, *parameters: Any) -> Any:
    return tuple(torch.broadcast_shapes((), *map(shape, parameters))) if size is None else several(size)


def _drawn(tensor: Tensor, size: Any) -> Any:
    return tensor.item() if size is None and not tensor.ndim else wrap(tensor)


class _Draws:
    """What both of numpy's kinds of generator offer."""

    def __init__(self, seed: Any = None) -> None:
        self._twister = torch.Generator()
        self._seed(seed)

    def __getattr__(self, name: str) -> Any:
        missing(f"'numpy.random.{type(self).__name__}' object", name)

    def _seed(self, seed: Any = None) -> None:
        if hasattr(seed, "__len__"):
            refuse("seeding numpy.random with a sequence")
        self._twister.manual_seed(next(_unseeded) if seed is None else seed)

    def _integers(self, low: Any, high: Any = None, size: Any = None, dtype: Any = INT64) -> Any:
        low, high = (0, low) if high is None else (low, high)
        drawn = _torch.legacy_integers(self._twister, _shape(size), int(low), int(high))
        return _drawn(drawn.to(torch_dtype(dtype)), size)

    def random(self, size: Any = None, dtype: Any = FLOAT64) -> Any:
        return _drawn(_torch.legacy_uniform(self._twister, _shape(size)).to(torch_dtype(dtype)), size)

    def standard_normal(self, size: Any = None, dtype: Any = FLOAT64) -> Any:
        return _drawn(_torch.legacy_normal(self._twister, _shape(size)).to(torch_dtype(dtype)), size)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        unit = _torch.legacy_uniform(self._twister, _shape(size, low, high))
        start, end = tensor_of(low).double(), tensor_of(high).double()
        return _drawn(unit.mul_(end - start).add_(start), size)

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        unit = _torch.legacy_normal(self._twister, _shape(size, loc, scale))
        return _drawn(unit.mul_(tensor_of(scale)).add_(tensor_of(loc)), size)

    def exponential(self, scale: Any = 1.0, size: Any = None) -> Any:
        return _drawn(-(1 - _torch.legacy_uniform(self._twister, _shape(size, scale))).log() * tensor_of(scale), size)

    def beta(self, a: float, b: float, size: Any = None) -> Any:
        import random

        _library.note("numpy.random.beta", "its numbers are not the ones that numpy draws", True)
        source, sizes = random.Random(self._integers(1 << 32)), _shape(size)
        values = [source.betavariate(a, b) for _ in range(torch.Size(sizes).numel())]
        return _drawn(tensor_of(values).reshape(sizes), size)

    def binomial(self, n: int, p: Any, size: Any = None) -> Any:
        _library.note("numpy.random.binomial", "its numbers are not the ones that numpy draws", True)
        return _drawn((_torch.legacy_uniform(self._twister, (n, *_shape(size, p))) < tensor_of(p)).sum(0), size)

    def permutation(self, x: Any) -> Any:
        if not shape(x):
            return wrap(_torch.legacy_permutation(self._twister, (x,)))
        return asarray(x)[self.permutation(len(x))]

    def shuffle(self, x: Any) -> None:
        order = self.permutation(len(x))
        if isinstance(x, ndarray):
            x[...] = x[order]
        else:
            x[:] = [x[at] for at in order.tolist()]

    def choice(self, a: Any, size: Any = None, replace: bool = True, p: Any = None) -> Any:
        count, sizes = a if isinstance(a, int) else len(a), _shape(size)
        wanted = torch.Size(sizes).numel()
        if not replace and wanted > count:
            raise ValueError("Cannot take a larger sample than population when 'replace=False'")
        if p is None:
            picks = self._integers(count, size=sizes) if replace else self.permutation(count)[:wanted].reshape(sizes)
        elif replace:
            totals = tensor_of(p).double().cumsum(0)
            picks = wrap((totals / totals[-1] <= self.random(sizes)._tensor[..., None]).sum(-1))
        else:
            _library.note("numpy.random.choice", "its weighted draws without replacement are not numpy's", True)
            picks = wrap((self.exponential(size=count)._tensor / tensor_of(p)).argsort()[:wanted].reshape(sizes))
        if isinstance(a, int):
            return _drawn(picks._tensor, size)
        if size is None and isinstance(a, list | tuple) and not isinstance(a[0], int | float):
            return a[picks]
        if len(sizes) == 1 and isinstance(a, list | tuple) and callable(a[0]):
            # There are no arrays of objects, and a choice among augmentations is only iterated.
            return [a[pick] for pick in picks.tolist()]
        values = arange(a.start, a.stop, a.step) if isinstance(a, range) else asarray(a)
        return result(values._tensor.index_select(0, picks._tensor.reshape(-1)).reshape(sizes + values.shape[1:]))


class RandomState(_Draws):
    seed, randint, random_sample = _Draws._seed, _Draws._integers, _Draws.random

    def rand(self, *shape: int) -> Any:
        return self.random(shape or None)

    def randn(self, *shape: int) -> Any:
        return self.standard_normal(shape or None)

    def get_state(self) -> tuple[Any, ...]:
        return "MT19937", wrap(self._twister.get_state())

    def set_state(self, state: Any) -> None:
        self._twister.set_state(state[1]._tensor)


class Generator(_Draws):
    def integers(self, low: Any, high: Any = None, size: Any = None, dtype: Any = INT64, endpoint: bool = False) -> Any:
        low, high = (0, low) if high is None else (low, high)
        return self._integers(low, high + endpoint, size, dtype)


def default_rng(seed: Any = None) -> Generator:
    _library.note("numpy.random.default_rng", "its numbers are not the ones that numpy draws", True)
    return seed if isinstance(seed, Generator) else Generator(seed)


_shared = RandomState()
globals().update({name: getattr(_shared, name) for name in dir(RandomState) if not name.startswith("_")})
