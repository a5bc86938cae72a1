"""A stand-in for TensorBoard's writer. The real one detaches what it is given and copies it to the host at once."""

from __future__ import annotations

import sys

import _library
import _torch
from _stand_in import ignore, missing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Self

_library.note("torch.utils.tensorboard", "it logs nothing")
writer = sys.modules[f"{__name__}.writer"] = sys.modules[__name__]


class SummaryWriter:
    add_scalars = add_histogram = add_image = add_images = add_figure = add_text = add_audio = add_video = ignore
    add_embedding = add_hparams = add_pr_curve = flush = close = __exit__ = ignore

    def __init__(self, log_dir: Any = None, comment: str = "", *args: Any, **options: Any) -> None:
        import os

        self.log_dir = str(log_dir or f"runs/stand-in{comment}")
        os.makedirs(self.log_dir, exist_ok=True)

    def __getattr__(self, name: str) -> Any:
        missing("'SummaryWriter' object", name)

    def __enter__(self) -> Self:
        return self

    def get_logdir(self) -> str:
        return self.log_dir

    def add_scalar(self, tag: str, scalar_value: Any, *args: Any, **options: Any) -> None:
        if isinstance(scalar_value, _torch.TensorHandle) and scalar_value.numel() != 1:
            raise AssertionError(
                f"Tensor should contain one element (0 dimensions). Was given size: {scalar_value.numel()}"
            )

    def add_graph(
        self, model: Any, input_to_model: Any = None, verbose: bool = False, use_strict_trace: Any = True
    ) -> None:
        """The real one traces the model in evaluation mode. This runs it once, so the peak is an estimate."""
        modes = {module: module.training for module in model.modules()}
        _torch.mark_estimate("torch.jit.trace")
        model.eval()(*input_to_model if isinstance(input_to_model, list | tuple) else (input_to_model,))
        for module, training in modes.items():
            module.training = training
