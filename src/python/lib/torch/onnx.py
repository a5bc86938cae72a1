"""Exporting a model, which does nothing."""

from __future__ import annotations

import _library

from torch._inert import marker, never, nothing, submodule
from torch._support import lazy

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

__getattr__ = lazy(globals(), {})

is_in_onnx_export = never
register_custom_op_symbolic = unregister_custom_op_symbolic = nothing
symbolic_helper = submodule("torch.onnx.symbolic_helper", parse_args=marker)
symbolic_opset11 = submodule("torch.onnx.symbolic_opset11")
TrainingMode = type("TrainingMode", (), {"EVAL": 0, "PRESERVE": 1, "TRAINING": 2})
OperatorExportTypes = type("OperatorExportTypes", (), {"ONNX": 0, "ONNX_ATEN": 1, "ONNX_ATEN_FALLBACK": 2})


def export(*args: Any, **options: Any) -> None:
    _library.note("torch.onnx.export", "it traces nothing and writes no file")
