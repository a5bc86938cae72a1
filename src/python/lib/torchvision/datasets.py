"""Datasets with the true shapes, dtypes and lengths, and made-up contents.

Each sample is one of a small stock of images, each a pattern of its class under noise, so a model can learn them.
"""

from __future__ import annotations

import os

import _library
import _torch
import torch
from _image import Image
from _stand_in import add_module, ignore, missing, refuse, submodules
from torch import Tensor
from torch.utils.data import Dataset

from torchvision.transforms import _steps

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

__getattr__ = submodules(__name__)


def _numbered(count: int) -> list[str]:
    return [f"class_{label}" for label in range(count)]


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
        patterns = kinds if self._stock_size % kinds == 0 else 1
        images = noise(self._stock_size, seed).view(-1, patterns, *self._shape).mul_(127)
        self._stock = images.add_((noise(patterns, 0) > 0.8) * 128.0).flatten(0, 1).byte()
        self._rows = torch.randperm(length, generator=torch.Generator().manual_seed(seed), device="cpu")
        self.targets = self._rows % kinds
        self._rows %= self._stock_size
        self.class_to_idx = {name: label for label, name in enumerate(self.classes)}

    def _note_photos(self, name: str, description: str) -> None:
        """Their size bears on memory only if the transform leaves it."""
        steps = [type(step).__name__ for step in _steps(self.transform)]
        if any("Resize" in step or "Crop" in step for step in steps):
            _library.note(f"torchvision.datasets.{name}", description, True)
        else:
            _torch.assume_data(f"torchvision.datasets.{name}", description)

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
        _library.note(f"torchvision.datasets.{name}", "its images and labels are made up", True)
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
    classes = _numbered(100)


class FakeData(_Synthetic):
    _stock_size = 8

    def __init__(
        self,
        size: int = 1000,
        image_size: Any = (3, 224, 224),
        num_classes: int = 10,
        transform: Any = None,
        target_transform: Any = None,
        random_offset: int = 0,
    ) -> None:
        super().__init__(transform=transform, target_transform=target_transform)
        _library.note("torchvision.datasets.FakeData", "its noise is not the real one's", True)
        self._shape, self.classes = tuple(image_size), _numbered(num_classes)
        self._make_up(size, random_offset)


class _Split(_Synthetic):
    """Its parts have names. Photographs come in many sizes, and stand here at one."""

    _lengths: dict[str, int]
    _is_photos = False

    def __init__(
        self, root: Any, split: str = "train", *, transform: Any = None, target_transform: Any = None, **options: Any
    ) -> None:
        super().__init__(root, transform=transform, target_transform=target_transform)
        name = next(kind.__name__ for kind in type(self).__mro__ if kind.__module__ == __name__)
        if split not in self._lengths or options.keys() - {"download"}:
            refuse(f"torchvision.datasets.{name} with split={split!r} and {options}")
        if self._is_photos:
            self._note_photos(name, "its made-up images all have 256 by 256 pixels")
        _library.note(f"torchvision.datasets.{name}", "its images and labels are made up", True)
        self._make_up(self._lengths[split], len(split))
        self.split, self.labels = split, self.targets.numpy()


# By name: the side of an image, or none for photographs; the classes; and the length of each split.
_SPLITS: dict[str, tuple[int | None, int, dict[str, int]]] = {
    "SVHN": (32, 10, {"train": 73_257, "test": 26_032, "extra": 531_131}),
    "STL10": (96, 10, {"train": 5000, "test": 8000, "unlabeled": 100_000, "train+unlabeled": 105_000}),
    "ImageNet": (None, 1000, {"train": 1_281_167, "val": 50_000}),
    "Food101": (None, 101, {"train": 75_750, "test": 25_250}),
    "Flowers102": (None, 102, {"train": 1020, "val": 1020, "test": 6149}),
    "OxfordIIITPet": (None, 37, {"trainval": 3680, "test": 3669}),
}
for _name, (_side, _kinds, _lengths) in _SPLITS.items():
    _members = {"_shape": (3, _side or 256, _side or 256), "_stock_size": 20, "_is_photos": not _side}
    globals()[_name] = type(_name, (_Split,), {"__module__": __name__, "classes": _numbered(_kinds), "_lengths": _lengths, **_members})

IMG_EXTENSIONS = (".jpg", ".jpeg", ".png", ".ppm", ".bmp", ".pgm", ".tif", ".tiff", ".webp")


def default_loader(path: Any) -> Image:
    import _image_files

    return _image_files.read(path).convert("RGB")


def _tree(root: str, is_wanted: Any) -> dict[str, list[str]]:
    """The files of each class."""
    names = sorted(entry.name for entry in os.scandir(root) if entry.is_dir()) if os.path.isdir(root) else []
    walks = {name: sorted(os.walk(os.path.join(root, name))) for name in names}
    return {
        name: list(filter(is_wanted, [f"{folder}/{file}" for folder, _, files in walk for file in sorted(files)]))
        for name, walk in walks.items()
    }


class ImageFolder(_Synthetic):
    """Where the folder has no images, two made-up classes give labels that fit any classifier."""

    _shape, _stock_size = (3, 256, 256), 16
    classes = ["class_0", "class_1"]

    def __init__(
        self,
        root: Any,
        transform: Any = None,
        target_transform: Any = None,
        loader: Any = default_loader,
        is_valid_file: Any = None,
        allow_empty: bool = False,
    ) -> None:
        super().__init__(root, transform=transform, target_transform=target_transform)
        tree = _tree(os.fspath(root), is_valid_file or (lambda path: path.lower().endswith(IMG_EXTENSIONS)))
        self.loader, self._has_files = loader, any(tree.values())
        if self._has_files:
            self.classes, self.class_to_idx = list(tree), {name: label for label, name in enumerate(tree)}
            self.samples = [(path, label) for label, paths in enumerate(tree.values()) for path in paths]
            self.targets = [label for _, label in self.samples]
        else:
            description = "a folder without images has 1,000 made-up ones of 256 by 256 pixels in 2 classes"
            self._note_photos("ImageFolder", description)
            self._make_up(1000, sum(str(root).encode()))
            self.targets = self.targets.tolist()
            self.samples = [(f"{root}/class_{label}/{i}.jpg", label) for i, label in enumerate(self.targets)]
        self.imgs = self.samples

    def __len__(self) -> int:
        return len(self.samples)

    def _samples(self, indices: list[int]) -> list[tuple[Any, Any]]:
        if not self._has_files:
            return super()._samples(indices)
        change, relabel = (step or (lambda same: same) for step in (self.transform, self.target_transform))
        return [(change(self.loader(path)), relabel(label)) for path, label in map(self.samples.__getitem__, indices)]

    def _collated(self, indices: list[int]) -> list[Tensor] | None:
        return None if self._has_files else super()._collated(indices)


_FOLDER = {"ImageFolder": ImageFolder, "IMG_EXTENSIONS": IMG_EXTENSIONS, "default_loader": default_loader}
folder = add_module(f"{__name__}.folder", **_FOLDER, pil_loader=default_loader)
vision = add_module(f"{__name__}.vision", VisionDataset=VisionDataset)
mnist = add_module(f"{__name__}.mnist", MNIST=MNIST, FashionMNIST=FashionMNIST)
cifar = add_module(f"{__name__}.cifar", CIFAR10=CIFAR10, CIFAR100=CIFAR100)
utils = add_module(f"{__name__}.utils", download_url=ignore, download_and_extract_archive=ignore)
