"""A stand-in for the everyday part of numpy 2, on top of host tensors."""

from __future__ import annotations

import _library
import torch
from _stand_in import add_module, ignore, submodules

from numpy import _array, _types
from numpy._array import array as array
from numpy._array import asarray as asarray
from numpy._array import ndarray as ndarray
from numpy._elementwise import *  # noqa: F403
from numpy._shapes import *  # noqa: F403
from numpy._statistics import *  # noqa: F403
from numpy._types import dtype as dtype
from numpy._types import floating as floating
from numpy._types import generic as generic
from numpy._types import integer as integer
from numpy._types import issubdtype as issubdtype
from numpy._types import number as number
from numpy._types import promote_types as promote_types
from numpy._types import result_type as result_type

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_library.note("numpy", "it has only the everyday functions")

__version__ = "2.4.6"
pi, e, inf, nan, newaxis = torch.pi, torch.e, torch.inf, torch.nan, None
asanyarray, seterr = asarray, ignore
_LATER = {
    "_printing": "array2string set_printoptions",
    "_files": "frombuffer fromfile genfromtxt load loadtxt memmap save savetxt savez savez_compressed",
    "_rarer": """apply_along_axis atleast_3d c_ copyto corrcoef cov digitize fill_diagonal fromiter histogram hsplit indices
        insert intersect1d nanmax nanmin ndindex ptp r_ rollaxis rot90 union1d unravel_index vsplit""",
}
_find = submodules(__name__, " ".join(["random", *_LATER]))


def __getattr__(name: str) -> Any:
    home = next((home for home, names in _LATER.items() if name in names.split()), None)
    if home is None:
        return _find(name)
    return globals().setdefault(name, getattr(_find(home), name))


def _from_tensor(tensor: torch.Tensor) -> ndarray:
    if tensor.dtype is torch.bfloat16:
        raise TypeError("Got unsupported ScalarType BFloat16")
    return _array.wrap(tensor.data)


def isscalar(element: object) -> Any:
    return isinstance(element, int | float | str)


class finfo:
    def __init__(self, kind: Any) -> None:
        limits = torch.finfo(dtype(kind)._torch)
        self.eps, self.max, self.min, self.tiny = map(
            dtype(kind).type, (limits.eps, limits.max, limits.min, limits.tiny)
        )


def iinfo(kind: Any) -> Any:
    return torch.iinfo(dtype(kind)._torch)


class errstate:
    """Nothing here warns of a division by zero."""

    __init__ = __enter__ = __exit__ = ignore


def _norm(x: Any, ord: Any = None, axis: Any = None, keepdims: Any = False) -> Any:
    return _array.result(torch.linalg.norm(_array.floats_of(x), ord, axis, keepdims))


linalg = add_module("numpy.linalg", norm=_norm)
typing = add_module("numpy.typing", NDArray=ndarray, ArrayLike=object, DTypeLike=object)

# Last, since one of these hides `bool`. Those of numpy 1 that later versions dropped are kept, for older scripts.
_ALIASES = {"bool_": "bool", "half": "float16", "single": "float32", "double": "float64", "float_": "float64"}
_ALIASES |= {"int_": "int64", "intp": "int64", "long": "int64", "ubyte": "uint8"}
globals().update({kind.name: kind.type for kind in _types._KNOWN.values()})
globals().update({alias: dtype(name).type for alias, name in _ALIASES.items()})
globals().update(True_=_types.BOOL.type(True), False_=_types.BOOL.type(False), Inf=inf, NaN=nan)
