"""Imports from files: the project's, installed packages' and the bundles'. Python's own finder does the searching."""

import _frozen_importlib as bootstrap
import _frozen_importlib_external as external
import _imp
import sys

import _library

from _sandbox import disk

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType


def _exec_module(loader: external.SourceFileLoader, module: ModuleType) -> None:
    path, file = "/" + "/".join(disk.names(loader.path)), disk.find(loader.path)
    if not isinstance(file, disk.File):
        raise ImportError(f"{loader.path} is no file", name=module.__name__)
    source, namespace = None if file.is_given else file.read(0), vars(module)
    adapter = f"_upstream.{module.__name__.partition('.')[0]}"
    is_adapted = not _library.is_users(path) and _imp.is_frozen(adapter)
    hooks = __import__(adapter, fromlist=["hooks"]).hooks if is_adapted else None
    if hooks:
        source = hooks.before(module, source)
    for code in _library.compile_module(path, source):
        exec(code, namespace)
    if hooks:
        hooks.after(module)


def find_spec(name: str, path: list[str] | None) -> ModuleSpec | None:
    """`None` leaves a name to the frozen modules."""
    if path == []:
        # Its package is frozen, so only a bundle can add to it.
        path = ["/lib/" + name.rpartition(".")[0].replace(".", "/")]
    elif path is None and _imp.is_frozen(name):
        # The project's own `datasets` or `tqdm` comes before a stand-in, and a stand-in before the real package.
        path = [str(entry) for entry in sys.path if _library.is_users(f"{entry}/")]
    spec = external.PathFinder.find_spec(name, path)
    is_only_a_folder = spec is not None and spec.loader is None
    return None if is_only_a_folder and _imp.is_frozen(name) else spec


external._set_bootstrap_module(bootstrap)  # type: ignore[attr-defined]
bootstrap._bootstrap_external = external  # type: ignore[attr-defined]
# For all loaders, since a script may make its own with `spec_from_file_location`.
external.SourceFileLoader.exec_module = _exec_module  # type: ignore[method-assign, assignment]
sys.path_hooks.append(external.FileFinder.path_hook((external.SourceFileLoader, [".py"])))
