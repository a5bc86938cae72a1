"""A stand-in for Python Fire, which calls a function, or a member of a class, a dict or a module, from the command line."""

from __future__ import annotations

import ast
import inspect
import sys

from _stand_in import submodules

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

__getattr__ = submodules(__name__)


class _Words(ast.NodeTransformer):
    """In `[q_proj,v_proj]`, names are strings."""

    def visit_Name(self, node: ast.Name) -> ast.Constant:
        return ast.Constant(node.id)


def _value(word: str) -> Any:
    try:
        return ast.literal_eval(_Words().visit(ast.parse(word, mode="eval")))
    except SyntaxError, ValueError:
        return word


def _parsed(words: list[str]) -> tuple[list[str], dict[str, str | None]]:
    """A flag with no word after it has `None`."""
    positional: list[str] = []
    flags: dict[str, str | None] = {}
    waiting = None
    for word in words:
        if word.startswith("--"):
            name, has_value, value = word[2:].partition("=")
            name = name.replace("-", "_")
            flags[name], waiting = (value, None) if has_value else (None, name)
        elif waiting:
            flags[waiting], waiting = word, None
        else:
            positional.append(word)
    return positional, flags


def _fail(message: str) -> NoReturn:
    print(f"ERROR: {message}", file=sys.stderr)
    sys.exit(2)


def _call(function: Any, words: list[str], flags: dict[str, str | None]) -> Any:
    """Takes the words and the flags that it has parameters for. A class takes only flags."""
    parameters = inspect.signature(function).parameters
    kinds, args, named = {one.kind for one in parameters.values()}, [], {}
    for name, word in list(flags.items()):
        is_negated = word is None and name not in parameters and name.startswith("no")
        key = name[2:] if is_negated else name
        if key in parameters or inspect.Parameter.VAR_KEYWORD in kinds:
            named[key] = not is_negated if word is None else _value(word)
            del flags[name]
    for name, one in parameters.items():
        if one.kind == one.VAR_POSITIONAL and not inspect.isclass(function):
            args += [_value(words.pop(0)) for _ in range(len(words))]
        elif one.kind in (one.POSITIONAL_ONLY, one.POSITIONAL_OR_KEYWORD):
            is_next = name not in named and words and not inspect.isclass(function)
            args.append(_value(words.pop(0)) if is_next else named.pop(name, one.default))
            if args[-1] is one.empty:
                _fail(f"The function received no value for the required argument: {name}")
    return function(*args, **named)


def Fire(component: Any = None, command: Any = None, name: str | None = None, serialize: Any = None) -> Any:
    if component is None:
        component = sys._getframe(1).f_globals | dict(sys._getframe(1).f_locals)
    words, flags = _parsed(command.split() if isinstance(command, str) else list(sys.argv[1:] if command is None else command))
    while True:
        if inspect.isclass(component) or inspect.isroutine(component):
            component = _call(component, words, flags)
        if not words:
            break
        word = words.pop(0)
        members = component if isinstance(component, dict) else dir(component)
        key = word if word in members else word.replace("-", "_")
        if key not in members:
            _fail(f"Could not consume arg: {word}")
        component = component[key] if isinstance(component, dict) else getattr(component, key)
    for flag in flags:
        _fail(f"Could not consume arg: --{flag}")
    if isinstance(component, str | int | float):
        print(component)
    return component
