"""A stand-in for the part of OpenCV that reads and reshapes images."""

from __future__ import annotations

import _image_files
import _library
import numpy as np
from _image import Image
from _stand_in import add_module, ignore, refuse, submodules

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_library.note("cv2", "it reads only the sizes of images, writes none, and resizes to the nearest pixel")

__version__ = "4.12.0"
__getattr__ = submodules(__name__)
IMREAD_UNCHANGED, IMREAD_GRAYSCALE, IMREAD_COLOR = -1, 0, 1
INTER_NEAREST, INTER_LINEAR, INTER_CUBIC, INTER_AREA, INTER_LANCZOS4 = range(5)
COLOR_BGR2RGB, COLOR_RGB2BGR, COLOR_BGR2GRAY, COLOR_RGB2GRAY, COLOR_GRAY2BGR, COLOR_GRAY2RGB = 4, 4, 6, 7, 8, 8
BORDER_CONSTANT, FONT_HERSHEY_SIMPLEX = 0, 0
imwrite = imshow = waitKey = destroyAllWindows = setNumThreads = putText = rectangle = circle = line = ignore
ocl = add_module("cv2.ocl", setUseOpenCL=ignore)


def _image(array: Any) -> Image:
    pixels = array.copy()._tensor
    return Image(pixels[None] if pixels.ndim == 2 else pixels.permute(2, 0, 1))


def imread(filename: Any, flags: int = IMREAD_COLOR) -> Any:
    return np.asarray(_image_files.read(filename).convert({IMREAD_GRAYSCALE: "L", IMREAD_COLOR: "RGB"}.get(flags)))


def resize(src: Any, dsize: Any, dst: Any = None, fx: float = 0, fy: float = 0, interpolation: int = 1) -> Any:
    size = dsize if dsize and all(dsize) else (round(src.shape[1] * fx), round(src.shape[0] * fy))
    return np.asarray(_image(src).resize(size))


def flip(src: Any, flipCode: int) -> Any:
    return np.flip(src, 1 if flipCode > 0 else 0 if flipCode == 0 else (0, 1)).copy()


def cvtColor(src: Any, code: int) -> Any:
    if code == COLOR_GRAY2BGR:
        return np.dstack([src] * 3)
    if code in (COLOR_BGR2GRAY, COLOR_RGB2GRAY):
        weights = np.array([0.299, 0.587, 0.114])
        return (src @ (weights if code == COLOR_RGB2GRAY else weights[::-1])).astype(src.dtype)
    return src[..., ::-1].copy() if code == COLOR_BGR2RGB else refuse(f"cv2.cvtColor with the code {code}")


def copyMakeBorder(src: Any, top: int, bottom: int, left: int, right: int, *looks: Any, **options: Any) -> Any:
    return np.asarray(_image(src).crop((-left, -top, src.shape[1] + right, src.shape[0] + bottom)))
