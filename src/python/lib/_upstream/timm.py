"""What is done around the files of timm."""

from __future__ import annotations

import sys

from _stand_in import refuse

from _upstream import Hooks, precede, pretrained

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def _registry(registry: Any) -> None:
    models: Any = sys.modules["timm.models"]

    def load_family(model_name: str, *args: Any, **kwargs: Any) -> None:
        if (name := model_name.partition(".")[0]) not in registry._model_entrypoints:
            models._seek(name, everywhere=False)

    def load_namesake(fn: Any) -> None:
        """A script's own model replaces timm's of the same name, and not the other way round."""
        if not fn.__module__.startswith("timm."):
            load_family(fn.__name__)

    by_name = "is_model is_model_in_modules is_model_pretrained model_entrypoint get_pretrained_cfg get_arch_pretrained_cfgs"
    precede(registry, by_name, load_family)
    precede(registry, "register_model", load_namesake)
    precede(registry, "list_models list_modules get_deprecated_models", lambda *args, **kwargs: models._load_all())


def _weights(builder: Any) -> None:
    def load_pretrained(model: Any, pretrained_cfg: Any = None, *args: Any, **kwargs: Any) -> None:
        name = (pretrained_cfg or model.pretrained_cfg).get("architecture", type(model).__name__)
        pretrained(f"timm's {name}")

    builder.load_pretrained = builder.load_custom_pretrained = load_pretrained


def _hub(hub: Any) -> None:
    def load_model_config_from_hf(model_id: str, cache_dir: Any = None) -> tuple[Any, str, dict[str, Any]]:
        """The hub's repositories under `timm/` are the models that timm itself lists."""
        owner, _, name = model_id.partition("@")[0].partition("/")
        config = __import__("timm").get_pretrained_cfg(name) if owner == "timm" else None
        if config is None:
            refuse(f"the description of {model_id!r}, which timm would download")
        return config.to_dict(), config.architecture, {}

    hub.load_model_config_from_hf = load_model_config_from_hf


hooks = Hooks(
    "timm timm.data timm.layers timm.models timm.optim timm.utils",
    {"timm.models._builder": _weights, "timm.models._hub": _hub, "timm.models._registry": _registry},
)
