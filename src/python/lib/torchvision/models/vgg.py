"""VGG networks (Simonyan and Zisserman, 2014)."""

from __future__ import annotations

from _stand_in import submodules
from torch import nn

from torchvision.models._builders import declare

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from torch import Tensor

__all__ = ["VGG"]
__getattr__ = submodules(__name__)


class VGG(nn.Module):
    def __init__(self, features: Any, num_classes: int = 1000, init_weights: bool = True, dropout: float = 0.5) -> None:
        super().__init__()
        self.features, self.avgpool, self.classifier = features, nn.AdaptiveAvgPool2d((7, 7)), nn.Sequential()
        for width in (512 * 7 * 7, 4096):
            self.classifier.extend([nn.Linear(width, 4096), nn.ReLU(True), nn.Dropout(dropout)])
        self.classifier.append(nn.Linear(4096, num_classes))
        for module in self.modules() if init_weights else ():
            if isinstance(module, nn.Conv2d):
                nn.init.kaiming_normal_(module.weight, mode="fan_out", nonlinearity="relu")
            elif isinstance(module, nn.Linear):
                nn.init.normal_(module.weight, std=0.01)
            if getattr(module, "bias", None) is not None:
                nn.init.zeros_(module.bias)

    def forward(self, x: Tensor) -> Tensor:
        for part in (self.features, self.avgpool):
            x = part(x)
        return self.classifier(x.flatten(1))


def _vgg(depths: Sequence[int], batch_norm: bool, **options: Any) -> VGG:
    features, channels = nn.Sequential(), 3
    for width, depth in zip((64, 128, 256, 512, 512), depths, strict=True):
        for _ in range(depth):
            norms = [nn.BatchNorm2d(width)] if batch_norm else []
            features.extend([nn.Conv2d(channels, width, 3, padding=1), *norms, nn.ReLU(True)])
            channels = width
        features.append(nn.MaxPool2d(2, 2))
    return VGG(features, **options)


for _depths in ((1, 1, 2, 2, 2), (2, 2, 2, 2, 2), (2, 2, 3, 3, 3), (2, 2, 4, 4, 4)):
    declare(globals(), f"VGG{sum(_depths) + 3}", _vgg, _depths, False)
    declare(globals(), f"VGG{sum(_depths) + 3}_BN", _vgg, _depths, True)
