"""What is done around the files of torchvision."""

from __future__ import annotations

import sys

from _upstream import Hooks, precede, pretrained

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def _registry(api: Any) -> None:
    models: Any = sys.modules["torchvision.models"]

    def load_family(name: str) -> None:
        models._seek(name.lower(), everywhere=False)
        if name.lower() not in api.BUILTIN_MODELS:
            models._load_all()

    def get_state_dict(weights: Any, *args: Any, **options: Any) -> Any:
        return pretrained(f"torchvision.models.{type(weights).__name__.removesuffix('_Weights').lower()}")

    api.WeightsEnum.get_state_dict = get_state_dict
    precede(api, "get_model_builder", load_family)
    precede(api, "list_models", lambda *args, **kwargs: models._load_all())


hooks = Hooks("torchvision.models torchvision.ops", {"torchvision.models._api": _registry})
