"""Making images. The class is in `_image`, which torchvision uses without announcing Pillow."""

from __future__ import annotations

import torch
from _image import Image as Image
from _image import fromarray as fromarray
from _stand_in import refuse, submodules

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

__getattr__ = submodules(__name__)


class Resampling:
    NEAREST, LANCZOS, BILINEAR, BICUBIC = range(4)


NEAREST, LANCZOS, BILINEAR, BICUBIC = range(4)
FLIP_LEFT_RIGHT, FLIP_TOP_BOTTOM = range(2)


def new(mode: str, size: Any, color: Any = 0) -> Image:
    shade = torch.tensor(color, dtype=torch.uint8, device="cpu").reshape(-1, 1, 1)
    return Image(shade.expand(len(mode), size[1], size[0]).contiguous())


def open(fp: Any, mode: str = "r") -> NoReturn:
    refuse(
        f"PIL.Image.open({fp!r}): there are no image files to read. torchvision.datasets.ImageFolder makes up images"
    )
