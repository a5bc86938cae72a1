"""Arrays as text, laid out as numpy lays them out."""

from __future__ import annotations

import math

from _stand_in import refuse
from torch._unknown import Unknown

from numpy._array import asarray
from numpy._types import BOOL, FLOAT64, INT64

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

options: dict[str, Any] = {"precision": 8, "threshold": 1000, "edgeitems": 3, "linewidth": 75, "suppress": False}


def set_printoptions(
    precision: Any = None, threshold: Any = None, edgeitems: Any = None, linewidth: Any = None, suppress: Any = None
) -> None:
    given = zip(options, (precision, threshold, edgeitems, linewidth, suppress), strict=True)
    options.update({name: value for name, value in given if value is not None})


def shortest(value: float, kind: Any) -> float:
    """The number with the fewest digits that this dtype rounds to the same value."""
    if kind is FLOAT64 or not math.isfinite(value):
        return value
    return next(short for digits in range(17) if kind.type(short := float(f"{value:.{digits}e}")).item() == value)


def _float_format(values: list[float], kind: Any, options: dict[str, Any], fixed: bool) -> Callable[[float], str]:
    finite = [value for value in values if math.isfinite(value)]
    sizes = [abs(value) for value in finite if value] or [1.0]
    small = not options["suppress"] and (min(sizes) < 1e-4 or max(sizes) / min(sizes) > 1000)
    code = "e" if small or max(sizes) >= {2: 1e3, 4: 1e6, 8: 1e8}[kind.itemsize] else "f"

    def parts(value: float, digits: int | None = None) -> tuple[str, str, str]:
        digits = options["precision"] if fixed else digits
        if digits is None:
            short, most = shortest(value, kind), options["precision"]
            digits = next((n for n in range(most) if float(f"{value:.{n}{code}}") == short), most)
        number, e, exponent = f"{value:#.{digits}{code}}".partition("e")
        whole, _, fraction = number.partition(".")
        return whole, fraction, e + exponent

    split = [parts(value) for value in finite]
    left = max((len(whole) for whole, _, _ in split), default=0)
    right = max((len(fraction if fixed else fraction.rstrip("0")) for _, fraction, _ in split), default=0)
    tail = right + max((len(exponent) for _, _, exponent in split), default=0)
    width = max([left + 1 + tail] + [len(repr(value)) for value in values if not math.isfinite(value)])

    def text(value: float) -> str:
        if not math.isfinite(value):
            return repr(value).rjust(width)
        whole, fraction, exponent = parts(value, right if code == "e" else None)
        return f"{whole}.{(fraction if exponent or fixed else fraction.rstrip('0')).ljust(right)}{exponent}".rjust(
            width
        )

    return text


def _shown(tensor: Any, summarize: bool) -> Any:
    """Nested lists, with `...` for what is left out."""
    edge = options["edgeitems"]
    if not summarize or not tensor.ndim:
        return tensor.tolist()
    places = [*range(edge), ..., *range(-edge, 0)] if len(tensor) > 2 * edge else range(len(tensor))
    return [at if at is ... else _shown(tensor[at], True) for at in places]


def _leaves(nested: Any) -> Iterator[Any]:
    for item in nested if isinstance(nested, list) else [nested]:
        yield from _leaves(item) if isinstance(item, list) else [item] * (item is not ...)


def _layout(nested: Any, rank: int, text: Callable[[Any], str], separator: str, indent: int, width: int) -> str:
    if nested is ... or not rank:
        return "..." if nested is ... else text(nested)
    items = [_layout(item, rank - 1, text, separator, indent + 1, width - 1) for item in nested]
    margin = " " * (indent + 1)
    if rank > 1:
        return "[" + (separator.rstrip() + "\n" * (rank - 1) + margin).join(items) + "]"
    lines = [margin]
    for item in items:
        if len(lines[-1]) + len(item) > width - 1 and lines[-1] != margin:
            lines[-1:] = lines[-1].rstrip(), margin
        lines[-1] += item + separator
    return "[" + "\n".join(lines)[len(margin) :].removesuffix(separator) + "]"


def array2string(
    a: Any,
    max_line_width: int | None = None,
    precision: int | None = None,
    suppress_small: bool | None = None,
    separator: str = " ",
    prefix: str = "",
    *,
    floatmode: str = "maxprec",
    suffix: str = "",
) -> str:
    if floatmode not in ("maxprec", "fixed"):
        refuse(f"floatmode={floatmode!r}")
    given = {"linewidth": max_line_width, "precision": precision, "suppress": suppress_small}
    a, chosen = asarray(a), options | {name: value for name, value in given.items() if value is not None}
    if not a.size:
        return "[]"
    nested = _shown(a._tensor, a.size > options["threshold"])
    values = list(_leaves(nested))
    if a.dtype.kind == "f" and not isinstance(values[0], Unknown):
        text = _float_format(values, a.dtype, chosen, floatmode == "fixed")
    else:
        width = max(len(str(value)) for value in [*values, *[False] * (a.dtype is BOOL and a.ndim > 0)])

        def text(value: Any) -> str:
            return str(value).rjust(width)

    return _layout(nested, a.ndim, text, separator, len(prefix), chosen["linewidth"] - len(suffix))


def array_repr(a: Any) -> str:
    body = "array(" + array2string(a, separator=", ", prefix="array(", suffix=")")
    extras = [f"shape={a.shape}"] * (a.size > options["threshold"] or (not a.size and a.ndim > 1))
    extras += [f"dtype={a.dtype}"] * (a.dtype not in (BOOL, INT64, FLOAT64) or not a.size)
    if not extras:
        return body + ")"
    tail = ", ".join(extras) + ")"
    fits = len(body.rpartition("\n")[2]) + 2 + len(tail) <= options["linewidth"]
    return body + (", " if fits else ",\n      ") + tail
