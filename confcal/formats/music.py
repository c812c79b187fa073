"""JAMS, and MIREX's two tempi: a file is one item, with one answer and its confidence."""

import re
from typing import Any

from confcal.core.errors import InputError, listed
from confcal.formats.folders import Item, file_items
from confcal.formats.records import number, parse
from confcal.formats.source import Input, Request, Source

NAMESPACES = {"key": "key_mode", "tempo": "tempo"}
_NUMBER = r"(\d+\.?\d*(?:[eE][+-]?\d+)?|\.\d+)"
_TWO_TEMPI = re.compile(r"\s+".join([_NUMBER] * 3))


def tempo_item(text: str) -> Item:
    """The stronger of MIREX's two tempi, which come with the first's share of the strength."""
    text = text.strip()
    if not (found := _TWO_TEMPI.fullmatch(text)) or (share := float(found[3])) > 1:
        return text, None
    return (found[1], share) if share >= 0.5 else (found[2], round(1 - share, 12))


def read_jams(source: Source, request: Request) -> Input:
    named = request.wanted if request.task is None else [request.task]
    kinds = [kind for kind in NAMESPACES if kind in named]
    return file_items(lambda text: _jams_item(parse(text)[0], kinds), source, request)


def _jams_item(documents: list[Any], kinds: list[str]) -> Item:
    """A file's key or tempo. `kinds` says which, where it may hold both."""
    match documents:
        case [{"annotations": list(annotations)}] if all(type(x) is dict for x in annotations):
            namespaces = [NAMESPACES[kind] for kind in kinds or NAMESPACES]
            chosen = [each for each in annotations if each.get("namespace") in namespaces]
        case _:
            raise InputError('is not JAMS, which lists "annotations"; check the file')
    if not chosen:
        raise InputError(f"has no annotation in the namespace {' or '.join(namespaces)}; add one")
    if len({each["namespace"] for each in chosen}) > 1:
        remedy = "say which with --task, or in cc.read with columns=['key'] or ['tempo']"
        raise InputError(f"has both a key and a tempo; {remedy}")
    items = [_answer(each.get("data")) for each in chosen]
    if len(answers := dict.fromkeys(answer for answer, _ in items)) > 1:
        raise InputError(f"has annotations that disagree ({listed(answers)}); keep one")
    return items[0]


def _answer(observations: Any) -> Item:
    """The value that lasts longest and, of those that last as long, the most confident."""
    if not isinstance(observations, list) or not all(type(x) is dict for x in observations):
        raise InputError('is not JAMS, whose "data" lists observations; check the file')
    # A key that comes back adds up. A tempo's second guess spans the same time as its first.
    seconds: dict[str, float] = {}
    confidences: dict[str, list[float]] = {}
    for each in observations:
        value = "" if each.get("value") is None else str(each["value"])
        duration, confidence = _number(each.get("duration")), _number(each.get("confidence"))
        seconds[value] = seconds.get(value, 0) + (duration or 0)
        confidences.setdefault(value, []).extend([] if confidence is None else [confidence])
    if not seconds:
        return "", None
    best = max(seconds, key=lambda x: (seconds[x], max(confidences[x], default=float("-inf"))))
    return best, max(confidences[best], default=None)


def _number(value: Any) -> float | None:
    # The GiantSteps sets write an unknown duration as text.
    return None if value == "nan" else number(value, "a duration or confidence")
