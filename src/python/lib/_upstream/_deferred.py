"""Puts off each `from .part import ...` of a package's `__init__` until one of its names is asked for."""

from __future__ import annotations

import _imp
import re
import sys
from types import ModuleType

from _sandbox import disk, importer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_IMPORT = re.compile(r"^from \.(\w*) import (\([^)]*\)|(?:\\\n|.)*)", re.MULTILINE)


class Package(ModuleType):
    _namespace: dict[str, Any]
    # For each part that has yet to be imported, the names that it gives and what they are called there.
    _waiting: dict[str, dict[str, str]]

    def __setattr__(self, name: str, value: Any) -> None:
        """The importer calls this for a part that it has finished, whoever asked for it."""
        super().__setattr__(name, value)
        for alias, original in self._waiting.pop(name, {}).items():
            if alias != "*":
                self._namespace[alias] = getattr(value, original)
            else:
                public = getattr(value, "__all__", None) or [key for key in vars(value) if key[0] != "_"]
                self._namespace.update({key: getattr(value, key) for key in public})

    def _has_part(self, part: str) -> bool:
        name = f"{self.__name__}.{part}"
        return importer.find_spec(name, list(self.__path__)) is not None or _imp.is_frozen(name)

    def _source(self, part: str) -> str:
        file = disk.folder(self.__path__[0]).get(f"{part}.py")
        return file.read(0).decode() if isinstance(file, disk.File) else ""

    def _load(self, part: str) -> None:
        __import__(f"{self.__name__}.{part}")

    def _load_all(self) -> None:
        for part in list(self._waiting):
            self._load(part)

    def _seek(self, name: str, everywhere: bool) -> None:
        """Imports the parts that give all their names, the likeliest first, until one has given this."""

        def likelihood(part: str) -> int:
            source = self._source(part)
            if name not in source:
                return int(name.lower().startswith(part))
            signs = (f"def {name}(", f"class {name}(", f"class {name}:", f"\n{name} = ")
            return 3 if any(sign in source for sign in signs) else 2 * (f"'{name}'" in source)

        likelihoods = {part: likelihood(part) for part, names in self._waiting.items() if "*" in names}
        for part in sorted(likelihoods, key=lambda part: -likelihoods[part]):
            if name not in self._namespace and (everywhere or likelihoods[part]):
                self._load(part)

    def __getattr__(self, name: str) -> Any:
        part = next((part for part, names in self._waiting.items() if name in names), name)
        if name == "__all__":
            self._load_all()
        elif part != name or self._has_part(part):
            self._load(part)
            # While a part is still being imported, it has the names that it has got to.
            if name in self._waiting.get(part, ()):
                return getattr(sys.modules[f"{self.__name__}.{part}"], self._waiting[part][name])
        elif not name.startswith("__"):
            self._seek(name, everywhere=True)
        if name not in self._namespace:
            raise AttributeError(f"module '{self.__name__}' has no attribute '{name}'")
        return self._namespace[name]

    @property
    def __dict__(self) -> dict[str, Any]:  # type: ignore[override]
        for part in [part for part, names in self._waiting.items() if names]:
            self._load(part)
        return self._namespace

    def __dir__(self) -> list[str]:
        self._load_all()
        return list(self._namespace)


def defer(module: ModuleType, source: str) -> str:
    """Gives the rest of the source, with its lines where they were."""
    waiting: dict[str, dict[str, str]] = {}
    used = set(re.sub(r"#.*", "", _IMPORT.sub("", source)).replace("(", " ").replace(".", " ").split())

    def put_off(statement: re.Match[str]) -> str:
        part, listed = statement[1], re.sub(r"#.*|[()\\]", "", statement[2])
        names = {words[-1]: words[0] for words in map(str.split, listed.split(",")) if words}
        if used & names.keys():
            return statement[0]
        for key in [part] if part else names:
            waiting.setdefault(key, {}).update(names if part else {})
        return "\n" * statement[0].count("\n")

    rest = _IMPORT.sub(put_off, source)
    module.__class__ = type("module", (Package,), {"_namespace": vars(module), "_waiting": waiting})
    return rest
