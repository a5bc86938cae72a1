"""A stand-in for torchvision: synthetic datasets, the usual transforms, and models with random weights."""

import _library
from _stand_in import submodules

_library.note("torchvision", "it has only the usual datasets and transforms, and no compiled ops")

__version__ = "0.26.0+cu130"
__getattr__ = submodules(__name__, "datasets io models ops transforms utils")


def _is_tracing() -> bool:
    return False
