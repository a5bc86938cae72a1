"""Padding and packing sequences of different lengths."""

from __future__ import annotations

import torch
from torch._kernels import Rearrangement

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any, Self

    from torch import Tensor


def _inverse(order: Tensor | None) -> Tensor | None:
    if order is None:
        return None
    return torch.empty_like(order).scatter_(0, order, torch.arange(len(order), device=order.device))


class PackedSequence(tuple):
    """Each time step's rows in turn, longest sequence first."""

    def __new__(
        cls, data: Tensor, batch_sizes: Any = None, sorted_indices: Any = None, unsorted_indices: Any = None
    ) -> Self:
        unsorted = _inverse(sorted_indices) if unsorted_indices is None else unsorted_indices
        return super().__new__(cls, (data, batch_sizes, sorted_indices, unsorted))

    data, batch_sizes = property(lambda self: self[0]), property(lambda self: self[1])
    sorted_indices, unsorted_indices = property(lambda self: self[2]), property(lambda self: self[3])

    def __getnewargs__(self) -> tuple[Any, ...]:
        return tuple(self)

    def to(self, *args: Any, **kwargs: Any) -> PackedSequence:
        data = self.data.to(*args, **kwargs)
        return PackedSequence(data, self.batch_sizes, *[None if t is None else t.to(data.device) for t in self[2:]])

    def cuda(self) -> PackedSequence:
        return self.to("cuda")

    def cpu(self) -> PackedSequence:
        return self.to("cpu")


class PackPaddedSequence(Rearrangement):
    pass


def _runs(batch_sizes: list[int]) -> list[tuple[int, int, int]]:
    """The first step, the end and the batch size of each stretch in which no sequence ends."""
    starts = [step for step, size in enumerate(batch_sizes) if step == 0 or size != batch_sizes[step - 1]]
    return [
        (start, end, batch_sizes[start]) for start, end in zip(starts, [*starts[1:], len(batch_sizes)], strict=True)
    ]


def _counts_above(sizes: list[int]) -> list[int]:
    """Turns lengths into batch sizes, and batch sizes into lengths."""
    return [sum(size > level for size in sizes) for level in range(sizes[0])]


def pad_sequence(
    sequences: Iterable[Tensor], batch_first: bool = False, padding_value: float = 0.0, padding_side: str = "right"
) -> Tensor:
    sequences = list(sequences)
    if not sequences:
        raise RuntimeError("received an empty list of sequences")
    longest, count = max(map(len, sequences)), len(sequences)
    shape = (count, longest) if batch_first else (longest, count)
    padded = sequences[0].new_full((*shape, *sequences[0].shape[1:]), padding_value)
    for i, sequence in enumerate(sequences):
        start = longest - len(sequence) if padding_side == "left" else 0
        padded.select(0 if batch_first else 1, i).narrow(0, start, len(sequence)).copy_(sequence)
    return padded


def pack_padded_sequence(
    input: Tensor, lengths: Any, batch_first: bool = False, enforce_sorted: bool = True
) -> PackedSequence:
    if isinstance(lengths, torch.Tensor) and lengths.is_cuda:
        raise RuntimeError(
            f"'lengths' argument should be a 1D CPU int64 tensor, but got 1D {lengths.device} Long tensor"
        )
    lengths, order = torch.as_tensor(lengths, dtype=torch.int64), None
    if not enforce_sorted:
        lengths, order = lengths.sort(descending=True)
        order = order.to(input.device)
        input = input.index_select(0 if batch_first else 1, order)
    lengths = lengths.tolist()
    if lengths != sorted(lengths, reverse=True):
        raise RuntimeError("`lengths` array must be sorted in decreasing order when `enforce_sorted` is True")
    if lengths[-1] <= 0:
        raise RuntimeError(
            "Length of all samples has to be greater than 0, but found an element in 'lengths' that is <= 0"
        )
    batch_sizes = _counts_above(lengths)

    def gather(padded: Tensor) -> Tensor:
        steps = padded.transpose(0, 1) if batch_first else padded
        return torch.cat([steps[start:end, :size].flatten(0, 1) for start, end, size in _runs(batch_sizes)])

    return PackedSequence(PackPaddedSequence.apply(gather, input), torch.tensor(batch_sizes), order)


def pad_packed_sequence(
    sequence: PackedSequence, batch_first: bool = False, padding_value: float = 0.0, total_length: int | None = None
) -> tuple[Tensor, Tensor]:
    data, batch_sizes, order = sequence.data, sequence.batch_sizes.tolist(), sequence.unsorted_indices
    if total_length is not None and total_length < len(batch_sizes):
        raise ValueError("Expected total_length to be at least the length of the longest sequence in input")
    padded, row = data.new_full((total_length or len(batch_sizes), batch_sizes[0], *data.shape[1:]), padding_value), 0
    for start, end, size in _runs(batch_sizes):
        rows = (end - start) * size
        padded[start:end, :size].copy_(data[row : row + rows].view(end - start, size, *data.shape[1:]))
        row += rows
    padded, lengths = padded.transpose(0, 1) if batch_first else padded, torch.tensor(_counts_above(batch_sizes))
    if order is None:
        return padded, lengths
    return padded.index_select(0 if batch_first else 1, order), lengths[order.cpu()]


def pack_sequence(sequences: list[Tensor], enforce_sorted: bool = True) -> PackedSequence:
    return pack_padded_sequence(pad_sequence(sequences), list(map(len, sequences)), enforce_sorted=enforce_sorted)
