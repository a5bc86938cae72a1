"""A stand-in for Pillow, as far as datasets and transforms need it."""

from __future__ import annotations

import _library
from _stand_in import add_module, ignore, submodules

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_library.note("PIL", "it reads only the sizes of image files, writes none, and resizes to the nearest pixel")

__version__ = "13.0.0"
__getattr__ = submodules(__name__, "Image")


class UnidentifiedImageError(OSError):
    pass


def _retouched(image: Any, *args: Any, **kwargs: Any) -> Any:
    return image._retouched()


def _expand(image: Any, border: Any = 0, fill: Any = 0) -> Any:
    left, top, right, bottom = (border,) * 4 if isinstance(border, int) else (*border, *border)[:4]
    return image.crop((-left, -top, image.width + right, image.height + bottom))


class _Enhancer:
    def __init__(self, image: Any) -> None:
        self.image = image

    def enhance(self, factor: float) -> Any:
        return self.image._retouched()


class _Pen:
    __init__ = ellipse = line = polygon = rectangle = text = ignore


ImageFile = add_module("PIL.ImageFile", LOAD_TRUNCATED_IMAGES=False)
ImageDraw = add_module("PIL.ImageDraw", Draw=_Pen)
ImageFont = add_module("PIL.ImageFont", truetype=ignore, load_default=ignore)
ImageEnhance = add_module("PIL.ImageEnhance", **dict.fromkeys("Brightness Color Contrast Sharpness".split(), _Enhancer))
ImageFilter = add_module("PIL.ImageFilter", **dict.fromkeys("BLUR GaussianBlur MedianFilter SHARPEN SMOOTH".split(), ignore))
ImageOps = add_module(
    "PIL.ImageOps",
    **dict.fromkeys("autocontrast equalize exif_transpose invert posterize solarize".split(), _retouched),
    expand=_expand,
    fit=lambda image, size, *args, **kwargs: image.resize(size),
    flip=lambda image: image.transpose(1),
    mirror=lambda image: image.transpose(0),
    grayscale=lambda image: image.convert("L"),
)
