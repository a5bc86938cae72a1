"""AlexNet, with the widths of Krizhevsky's 2014 paper."""

from __future__ import annotations

from torch import nn

from torchvision.models._builders import declare

TYPE_CHECKING = False
if TYPE_CHECKING:
    from torch import Tensor

__all__ = ["AlexNet"]
# Channels in and out, kernel, stride and padding.
_CONVOLUTIONS = ((3, 64, 11, 4, 2), (64, 192, 5, 1, 2), (192, 384, 3, 1, 1), (384, 256, 3, 1, 1), (256, 256, 3, 1, 1))


class AlexNet(nn.Module):
    def __init__(self, num_classes: int = 1000, dropout: float = 0.5) -> None:
        super().__init__()
        self.features, self.avgpool, self.classifier = nn.Sequential(), nn.AdaptiveAvgPool2d((6, 6)), nn.Sequential()
        for at, sizes in enumerate(_CONVOLUTIONS):
            self.features.extend([nn.Conv2d(*sizes), nn.ReLU(True)])
            if at in (0, 1, 4):
                self.features.append(nn.MaxPool2d(3, 2))
        for width in (256 * 6 * 6, 4096):
            self.classifier.extend([nn.Dropout(dropout), nn.Linear(width, 4096), nn.ReLU(True)])
        self.classifier.append(nn.Linear(4096, num_classes))

    def forward(self, x: Tensor) -> Tensor:
        for part in (self.features, self.avgpool):
            x = part(x)
        return self.classifier(x.flatten(1))


declare(globals(), "AlexNet", AlexNet)
