"""Residual networks (He et al., 2015), with a bottleneck's stride on its 3 by 3 convolution."""

from __future__ import annotations

from _stand_in import submodules
from torch import nn

from torchvision.models._builders import declare

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from torch import Tensor

__all__ = ["ResNet"]
__getattr__ = submodules(__name__)


def conv3x3(in_planes: int, out_planes: int, stride: int = 1, groups: int = 1, dilation: int = 1) -> Any:
    return nn.Conv2d(in_planes, out_planes, 3, stride, dilation, dilation, groups, bias=False)


def conv1x1(in_planes: int, out_planes: int, stride: int = 1) -> Any:
    return nn.Conv2d(in_planes, out_planes, 1, stride, bias=False)


class _Block(nn.Module):
    """Convolutions, each with its norm, around which the input is carried."""

    expansion: int

    def __init__(
        self,
        inplanes: int,
        planes: int,
        stride: int = 1,
        downsample: Any = None,
        groups: int = 1,
        base_width: int = 64,
        dilation: int = 1,
        norm_layer: Any = None,
    ) -> None:
        super().__init__()
        norm = norm_layer or nn.BatchNorm2d
        if self.expansion == 1:
            if (groups, base_width, dilation) != (1, 64, 1):
                raise ValueError("BasicBlock only supports groups=1, base_width=64 and dilation=1")
            self.conv1, self.bn1, self.relu = conv3x3(inplanes, planes, stride), norm(planes), nn.ReLU(inplace=True)
            self.conv2, self.bn2 = conv3x3(planes, planes), norm(planes)
        else:
            inner, outer = planes * base_width // 64 * groups, planes * self.expansion
            self.conv1, self.bn1 = conv1x1(inplanes, inner), norm(inner)
            self.conv2, self.bn2 = conv3x3(inner, inner, stride, groups, dilation), norm(inner)
            self.conv3, self.bn3, self.relu = conv1x1(inner, outer), norm(outer), nn.ReLU(inplace=True)
        self.downsample, self.stride = downsample, stride

    def forward(self, x: Tensor) -> Tensor:
        layers = [self.conv1, self.bn1, self.relu, self.conv2, self.bn2]
        out = x
        for layer in layers if self.expansion == 1 else [*layers, self.relu, self.conv3, self.bn3]:
            out = layer(out)
        out += x if self.downsample is None else self.downsample(x)
        return self.relu(out)


class BasicBlock(_Block):
    expansion = 1


class Bottleneck(_Block):
    expansion = 4


class ResNet(nn.Module):
    def __init__(
        self,
        block: Any,
        layers: Sequence[int],
        num_classes: int = 1000,
        zero_init_residual: bool = False,
        groups: int = 1,
        width_per_group: int = 64,
        replace_stride_with_dilation: Sequence[bool] | None = None,
        norm_layer: Any = None,
    ) -> None:
        super().__init__()
        self._norm_layer, self.groups, self.base_width = norm_layer or nn.BatchNorm2d, groups, width_per_group
        self.inplanes, self.dilation = 64, 1
        self.conv1, self.bn1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False), self._norm_layer(64)
        self.relu, self.maxpool = nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1)
        for stage, dilate in enumerate([False, *(replace_stride_with_dilation or [False] * 3)]):
            blocks = self._make_layer(block, 64 << stage, layers[stage], 2 if stage else 1, dilate)
            self.add_module(f"layer{stage + 1}", blocks)
        self.avgpool, self.fc = nn.AdaptiveAvgPool2d((1, 1)), nn.Linear(self.inplanes, num_classes)
        for module in self.modules():
            if isinstance(module, nn.Conv2d):
                nn.init.kaiming_normal_(module.weight, mode="fan_out", nonlinearity="relu")
            elif zero_init_residual and isinstance(module, _Block):
                nn.init.zeros_((module.bn2 if module.expansion == 1 else module.bn3).weight)

    def _make_layer(self, block: Any, planes: int, blocks: int, stride: int = 1, dilate: bool = False) -> Any:
        dilations = [self.dilation] + [self.dilation * (stride if dilate else 1)] * blocks
        stride, width, stage = 1 if dilate else stride, planes * block.expansion, nn.Sequential()
        for dilation in dilations[:blocks]:
            same = stride == 1 and self.inplanes == width
            skip = None if same else nn.Sequential(conv1x1(self.inplanes, width, stride), self._norm_layer(width))
            stage.append(
                block(self.inplanes, planes, stride, skip, self.groups, self.base_width, dilation, self._norm_layer)
            )
            stride, self.inplanes = 1, width
        self.dilation = dilations[-1]
        return stage

    def _forward_impl(self, x: Tensor) -> Tensor:
        for name in ("conv1", "bn1", "relu", "maxpool", "layer1", "layer2", "layer3", "layer4", "avgpool"):
            x = getattr(self, name)(x)
        return self.fc(x.flatten(1))

    def forward(self, x: Tensor) -> Tensor:
        return self._forward_impl(x)


declare(globals(), "ResNet18", ResNet, BasicBlock, (2, 2, 2, 2))
declare(globals(), "ResNet34", ResNet, BasicBlock, (3, 4, 6, 3))
declare(globals(), "ResNet50", ResNet, Bottleneck, (3, 4, 6, 3))
declare(globals(), "ResNet101", ResNet, Bottleneck, (3, 4, 23, 3))
declare(globals(), "ResNet152", ResNet, Bottleneck, (3, 8, 36, 3))
declare(globals(), "ResNeXt50_32X4D", ResNet, Bottleneck, (3, 4, 6, 3), groups=32, width_per_group=4)
declare(globals(), "ResNeXt101_32X8D", ResNet, Bottleneck, (3, 4, 23, 3), groups=32, width_per_group=8)
declare(globals(), "Wide_ResNet50_2", ResNet, Bottleneck, (3, 4, 6, 3), width_per_group=128)
declare(globals(), "Wide_ResNet101_2", ResNet, Bottleneck, (3, 4, 23, 3), width_per_group=128)
