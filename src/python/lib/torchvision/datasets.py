"""Datasets with the true shapes, dtypes and lengths, and made-up contents.

Each sample is one of a small stock of images, each a pattern of its class under noise, so a model can learn them.
"""

from __future__ import annotations

import _torch
import torch
from _image import Image
from _stand_in import missing, submodules
from torch import Tensor
from torch.utils.data import Dataset

from torchvision.transforms import _steps

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

__getattr__ = submodules(__name__)


class VisionDataset(Dataset):
    def __init__(self, root: Any = None, *, transform: Any = None, target_transform: Any = None) -> None:
        self.root, self.transform, self.target_transform = root, transform, target_transform


class _Synthetic(VisionDataset):
    classes: list[str]
    targets: Any
    _shape: tuple[int, int, int]
    _stock_size = 500

    def _make_up(self, length: int, seed: int) -> None:
        def noise(count: int, seed: int) -> Tensor:
            return torch.rand(count, *self._shape, generator=torch.Generator().manual_seed(seed), device="cpu")

        kinds = len(self.classes)
        images = noise(self._stock_size, seed).view(-1, kinds, *self._shape).mul_(127)
        self._stock = images.add_((noise(kinds, 0) > 0.8) * 128.0).flatten(0, 1).byte()
        self._rows = torch.randperm(length, generator=torch.Generator().manual_seed(seed), device="cpu")
        self._rows %= self._stock_size
        self.targets = self._rows % kinds
        self.class_to_idx = {name: label for label, name in enumerate(self.classes)}

    def __len__(self) -> int:
        return len(vars(self).get("data", self._rows))

    def __repr__(self) -> str:
        return f"Dataset {type(self).__name__}\n    Number of datapoints: {len(self)}\n    Root location: {self.root}"

    def _images(self, index: Tensor) -> Tensor:
        """Once a script has seen `data`, it may have changed it."""
        if "data" not in vars(self):
            return self._stock.index_select(0, self._rows[index])
        pixels = torch.as_tensor(vars(self)["data"][index], device="cpu")
        return pixels.unsqueeze(-3) if self._shape[0] == 1 else pixels.movedim(-1, -3)

    def _labels(self, rows: Tensor) -> Any:
        return self.targets[rows] if isinstance(self.targets, Tensor) else [self.targets[i] for i in rows.tolist()]

    def _start(self, indices: list[int]) -> tuple[Any, Any, list[Any]]:
        """The images as one batch, after the transforms that can take it whole; the labels; the other transforms."""
        rows = torch.tensor(indices, device="cpu")
        images, steps = Image(self._images(rows)), _steps(self.transform)
        while steps and vars(type(steps[0])).get("_takes_batches"):
            images = steps.pop(0)(images)
        return images, self._labels(rows), steps

    def _samples(self, indices: list[int]) -> list[tuple[Any, Any]]:
        batch, labels, steps = self._start(indices)
        images = list(batch if isinstance(batch, Tensor) else map(Image, batch._pixels))
        labels = labels.tolist() if isinstance(labels, Tensor) else labels
        for step in steps:
            images = [step(image) for image in images]
        if self.target_transform is not None:
            labels = [self.target_transform(label) for label in labels]
        return list(zip(images, labels, strict=True))

    def __getitem__(self, index: Any) -> tuple[Any, Any]:
        return self._samples([range(len(self))[index]])[0]

    def __getitems__(self, indices: list[Any]) -> list[Any]:
        if type(self).__getitem__ is not _Synthetic.__getitem__:
            return [self[index] for index in indices]
        return self._samples(indices)

    def _collated(self, indices: list[int]) -> list[Tensor] | None:
        """What the default collate function would make of these samples, if a few ops can make it."""
        whole = all(vars(type(step)).get("_takes_batches") for step in _steps(self.transform))
        if not whole or self.target_transform is not None or type(self).__getitem__ is not _Synthetic.__getitem__:
            return None
        images, labels, _ = self._start(indices)
        if not isinstance(images, Tensor):
            return None
        return [images.contiguous(), torch.as_tensor(labels, device="cpu")]


class _Benchmark(_Synthetic):
    _train_length: int

    def __init__(
        self, root: Any, train: bool = True, transform: Any = None, target_transform: Any = None, download: bool = False
    ) -> None:
        super().__init__(root, transform=transform, target_transform=target_transform)
        name = next(kind.__name__ for kind in type(self).__mro__ if kind.__module__ == __name__)
        _torch.note_stand_in(f"torchvision.datasets.{name}", "its images and labels are made up", True)
        self.train = train
        self._make_up(self._train_length if train else 10_000, 1 + train)
        if self._shape[0] == 3:
            self.targets = self.targets.tolist()

    def __getattr__(self, name: str) -> Any:
        """`data` takes real memory, so it is made only if asked for."""
        if name != "data":
            missing(f"'{type(self).__name__}' object", name)
        pixels = self._stock.permute(0, 2, 3, 1).squeeze(3).contiguous().index_select(0, self._rows)
        self.data = pixels if self._shape[0] == 1 else pixels.numpy()
        return self.data


class MNIST(_Benchmark):
    _shape, _train_length = (1, 28, 28), 60_000
    classes = [f"{i} - {name}" for i, name in enumerate("zero one two three four five six seven eight nine".split())]
    train_data = test_data = property(lambda self: self.data)
    train_labels = test_labels = property(lambda self: self.targets)


class FashionMNIST(MNIST):
    classes = "T-shirt/top,Trouser,Pullover,Dress,Coat,Sandal,Shirt,Sneaker,Bag,Ankle boot".split(",")


class KMNIST(MNIST):
    classes = "o ki su tsu na ha ma ya re wo".split()


class CIFAR10(_Benchmark):
    _shape, _train_length = (3, 32, 32), 50_000
    classes = "airplane automobile bird cat deer dog frog horse ship truck".split()


class CIFAR100(CIFAR10):
    classes = [f"class_{label}" for label in range(100)]


class ImageFolder(_Synthetic):
    """The script's folder is out of reach. Two classes give labels that fit any classifier."""

    _shape, _stock_size = (3, 256, 256), 16
    classes = ["class_0", "class_1"]

    def __init__(self, root: Any, transform: Any = None, target_transform: Any = None) -> None:
        super().__init__(root, transform=transform, target_transform=target_transform)
        description = "whatever the folder, it has 1,000 made-up images of 256 by 256 pixels in 2 classes"
        _torch.note_stand_in("torchvision.datasets.ImageFolder", description, True)
        self._make_up(1000, sum(str(root).encode()))
        self.targets = self.targets.tolist()
        self.samples = self.imgs = [(f"{root}/class_{label}/{i}.jpg", label) for i, label in enumerate(self.targets)]

    def __len__(self) -> int:
        return len(self.samples)
