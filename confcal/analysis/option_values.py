"""An option's value in its declared type, however the caller wrote it."""

import json
import math
import os
from collections.abc import Mapping
from contextlib import suppress
from numbers import Integral, Real
from types import UnionType
from typing import TYPE_CHECKING, Any, get_args

from confcal import tasks
from confcal.core.errors import InputError, flag, quoted

if TYPE_CHECKING:
    from inspect import Parameter


def plain_value(field: Any, value: Any) -> Any:
    """The value in the field's own built-in type, since papermill turns any other into text."""
    kind, *others = get_args(field.type) or (field.type,)
    if value is None and field.default is None:
        return None
    if field.name == "task" and hasattr(value, "score"):
        return tasks.address(value)
    if field.name == "option" and isinstance(value, Mapping):
        value = [f"{name}={_as_text(each)}" for name, each in value.items()]
    if ... in others:
        values = value if isinstance(value, list | tuple) else [] if value is None else [value]
        return tuple(_one(field.name, kind, each) for each in values)
    return _one(field.name, kind, value)


def _as_text(value: object) -> str:
    if isinstance(value, str | os.PathLike):
        return str(value)
    try:
        return json.dumps(value.item() if getattr(value, "shape", None) == () else value)  # type: ignore[attr-defined]
    except TypeError:
        problem = f"--option takes text, numbers and lists of them, not {type(value).__name__}"
        raise InputError(problem) from None


def own_value(parameter: "Parameter", text: str) -> Any:
    """An outside task's option, in the type of its annotation or else of its default."""
    hint = parameter.annotation
    hints = (get_args(hint)[0] if isinstance(hint, UnionType) else hint, type(parameter.default))
    kinds = [kind for kind in hints if kind in (str, bool, int, float)]
    value: Any = text
    if kinds[:1] != [str]:
        with suppress(ValueError):
            value = json.loads({"True": "true", "False": "false"}.get(text, text))
    return _one(parameter.name, kinds[0], value) if kinds and value is not None else value


def _one(name: str, kind: type, value: Any) -> Any:
    value = value.item() if getattr(value, "shape", None) == () else value
    if kind is bool and isinstance(value, bool):
        return value
    # A class, a sheet or a column may well be named by a number.
    if kind is str and isinstance(value, str | os.PathLike | Integral):
        return str(value)
    if name == "missing" and isinstance(value, float):
        return str(value)
    wanted = {int: Integral, float: Real}.get(kind)
    fits = wanted and isinstance(value, wanted) and not isinstance(value, bool)
    if fits and (kind is int or math.isfinite(value)):
        return kind(value)
    takes = {bool: "true or false", str: "text", int: "a whole number", float: "a finite number"}
    shown = quoted(value) if isinstance(value, str | Real) else type(value).__name__
    raise InputError(f"{flag(name)} takes {takes[kind]}, not {shown}")
