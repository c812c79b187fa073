"""Numbers, names and findings as a reader wants them."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise, takewhile
from typing import Literal, NamedTuple

Unit = Literal["percent", "number"]
UNDEFINED = "n/a"
TOO_FEW = "too few to say"
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_DIRECTION_CONTROLS = re.compile("[\u202a-\u202e\u2066-\u2069]")


class Finding(NamedTuple):
    """A claim in a few words, then the numbers behind it. Both are plain text."""

    topic: str
    verdict: str
    headline: str
    detail: str = ""
    # A sentence that quotes items' ids, texts or values, which `--mistakes 0` leaves out.
    examples: str = ""


def percent(share: float, places: int = 0) -> str:
    """A share as a percentage that is never rounded to 0% or 100% unless it is that.

    >>> percent(0.6076), percent(0.9996), percent(0.004), percent(1)
    ('61%', '99.96%', '0.4%', '100%')
    """
    if math.isnan(share):
        return UNDEFINED
    while places < 8 and share not in (0, 1) and round(share * 100, places) in (0, 100):
        places += 1
    return f"{share * 100:,.{places}f}%".replace("-", "−")


def number(value: float, digits: int = 4) -> str:
    """A number to a few significant digits, with a power of ten only where it is extreme.

    >>> number(1234.5), number(0.0000127), number(-1.273e-46), number(1e15)
    ('1,234', '0.0000127', '−1.273×10⁻⁴⁶', '10¹⁵')
    """
    if math.isnan(value):
        return UNDEFINED
    text = f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e12 else f"{value:.{digits}g}"
    figure, _, power = text.partition("e")
    if power and -7 < int(power) < 12:
        places = len(figure.partition(".")[2]) - int(power)
        text = f"{float(text):,.{max(places, 0)}f}"
    elif power:
        text = re.sub(r"^(-?)1×", r"\1", f"{figure}×10{str(int(power)).translate(_RAISED)}")
    return text.replace("-", "−")


def distinct(values: Sequence[float], apart: Sequence[float] | None = None) -> list[str]:
    """Numbers to the fewest digits, three at least, that keep those in `apart` (or all) apart.

    >>> distinct([0.5, 0.99991, 1.0])
    ['0.5', '0.9999', '1']
    """
    different = {value for value in (values if apart is None else apart) if value == value}
    enough = (n for n in range(3, 17) if len({number(x, n) for x in different}) == len(different))
    digits = next(enough, 17)
    return [number(value, digits) for value in values]


def exact(value: float) -> str:
    """A confidence or threshold with every digit it has, fit to be copied into a program."""
    return repr(float(value))


def amount(value: float, unit: Unit) -> str:
    """A metric's value in its own unit."""
    return percent(value, 1) if unit == "percent" else number(value)


def shift(change: float, unit: Unit, *, suffix: bool = True) -> str:
    """A signed change; that of a percentage is in points.

    >>> shift(0.021, "percent"), shift(-0.0123, "number")
    ('+2.1 points', '−0.0123')
    """
    if math.isnan(change):
        return UNDEFINED
    sign = "+" if change > 0 else "−" if change < 0 else ""
    if unit == "number":
        return sign + number(abs(change), 3)
    return sign + percent(abs(change), 1)[:-1] + (" points" if suffix else "")


def from_to(old: float, new: float, unit: Unit) -> tuple[str, str]:
    """A metric before and after, with enough digits to show a change that there was.

    >>> from_to(0.8, 0.80004, "percent"), from_to(0.8, 0.8, "percent")
    (('80.000%', '80.004%'), ('80.0%', '80.0%'))
    """
    for more in range(8):
        first, second = (
            percent(x, 1 + more) if unit == "percent" else number(x, 4 + more) for x in (old, new)
        )
        if first != second:
            return first, second
    return amount(old, unit), amount(new, unit)


def span(low: float, high: float, unit: Unit = "percent", places: int = 0) -> str:
    """An interval, with enough digits to tell its ends apart.

    >>> span(0.631, 0.694), span(0.8121, 0.8139), span(0.00041554, 0.490701, "number")
    ('63–69%', '81.2–81.4%', '0.0004155–0.4907')
    """
    if math.isnan(low) or math.isnan(high):
        return TOO_FEW
    if unit == "percent" and high - low > 0.01:
        # A bound may be rounded outward, where a value may not.
        low, high = 0 if 0 < low < 5e-4 else low, 1 if 0.9995 < high < 1 else high
    if 0 < low < high * 1e-6:
        low = 0
    for more in range(4):
        ends = [
            percent(end, places + more) if unit == "percent" else number(end, 4 + more)
            for end in (low, high)
        ]
        if ends[0] != ends[1] or low == high:
            break
    decimals = [len(end.partition(".")[2]) for end in ends if "." in end and "×" not in end]
    # Ends of unlike size keep their own digits, or the larger would get far too many.
    if unit == "number" and len(decimals) == 2 and 0.1 < abs(low / high) < 10:
        places = max(decimals)
        ends = [f"{end:,.{places}f}".replace("-", "−") for end in (low, high)]
    return " to ".join(ends) if low < 0 else f"{ends[0].removesuffix('%')}–{ends[1]}"


def measured(value: float, low: float, high: float, unit: Unit = "percent") -> str:
    """A value and its interval, to the digits that the interval supports.

    >>> measured(0.66, 0.631, 0.694), measured(0.813, 0.8121, 0.8139)
    ('66% (63–69%)', '81.3% (81.2–81.4%)')
    """
    places = 0 if not high - low < 0.03 else 1 if high - low >= 0.001 else 2
    text = percent(value, places) if unit == "percent" else number(value)
    return text if math.isnan(low) else f"{text} ({span(low, high, unit, places)})"


def counted(n: float, noun: str) -> str:
    """'1 key', '2,000 keys', '3 classes'."""
    return f"{int(n):,} {noun if n == 1 else plural(noun)}"


def plural(noun: str) -> str:
    """The regular English plural."""
    if noun.endswith("y") and noun[-2:-1] not in "aeiou":
        return noun[:-1] + "ies"
    return noun + ("es" if noun.endswith(("s", "x", "ch", "sh")) else "s")


def labellable(noun: str) -> str:
    """A noun that can follow "labelled", which a classifier's "label" cannot."""
    return "answer" if noun == "label" else noun


def outscores(lower_is_surer: bool) -> str:
    """What a right answer should do to a wrong one."""
    return "is rated surer than" if lower_is_surer else "outscores"


def printable(text: str) -> str:
    """Users' text with no control codes to reach a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def isolated(text: str) -> str:
    """Users' text for a place inside ours, where right-to-left text would reorder its neighbours.

    Other text is returned as it is.
    """
    if text.isascii():
        return text
    # A stray control would end the isolation early, or outlast it.
    text = _DIRECTION_CONTROLS.sub("", text)
    backward = any(unicodedata.bidirectional(x) in ("R", "AL", "AN") for x in text)
    return f"\u2068{text}\u2069" if backward else text


def characters(text: str) -> list[str]:
    """The characters that a reader sees: a letter with its marks is one, and so is a flag."""
    if text.isascii():
        return list(text)
    import regex

    return regex.findall(r"\X", text)


def drawn_width(text: str) -> int:
    """How many Latin letters' room a text takes.

    >>> drawn_width("abc"), drawn_width("日本語"), drawn_width("e\u0301")
    (3, 6, 1)
    """
    return len(text) if text.isascii() else sum(map(_room, characters(text)))


def _room(character: str) -> int:
    if unicodedata.category(character[0]) == "Cf":
        return len(character) // 4
    # A heap of marks on one letter counts for more, so that a short text is also a small one.
    return max(2 if unicodedata.east_asian_width(character[0]) in "WF" else 1, len(character) // 4)


def clipped(text: str, width: int, *, end: bool = False) -> str:
    """As much of a text's start, or of its `end`, as fits a width, in whole characters."""
    most = 8 * width + 8
    parts = characters(text[-most:])[::-1] if end else characters(text[:most])
    kept = parts[: len(list(takewhile(width.__ge__, accumulate(map(_room, parts)))))]
    return "".join(kept[::-1] if end else kept)


def short_names(names: Iterable[str], width: int) -> dict[str, str]:
    """Each name within a drawn width, and no two alike. Give it all that will be seen together.

    A long name loses its middle, unless that is what tells it from another. The last resort is
    a number.

    >>> list(short_names(["takes/one/a.wav", "takes/two/a.wav", "b.wav"], 12).values())
    ['b.wav', 'tak…one/…wav', 'tak…two/…wav']
    """
    short = {name: _cut(name, width, 0) for name in sorted(set(names))}
    alike: dict[str, list[str]] = {}
    for name, cut in short.items():
        alike.setdefault(cut, []).append(name)
    for group in (x for x in alike.values() if len(x) > 1):
        # In sorted order, the name most like another is next to it.
        shared = [0, *(_shared_start(a, b) for a, b in pairwise(group)), 0]
        short |= {x: _cut(x, width, max(shared[i : i + 2])) for i, x in enumerate(group)}
    uses, serial = Counter(short.values()), 0
    for name in [x for x, cut in short.items() if uses[cut] > 1 and cut != x]:
        while short[name] in uses:
            serial += 1
            short[name] = f"{_cut(name, width - len(f' ({serial})'), 0)} ({serial})"
        uses[short[name]] = 1
    return short


def _shared_start(one: str, other: str) -> int:
    return len(list(takewhile(bool, map(str.__eq__, one, other))))


def _cut(name: str, width: int, telling: int) -> str:
    """A name within a width: its two ends, and the word at the place `telling` if that is not 0."""
    if drawn_width(name[: 8 * width + 8]) <= width:
        return name
    if not telling:
        return f"{clipped(name, width // 2)}…{clipped(name, (width - 1) // 2, end=True)}"
    side = width // 4
    lead = clipped(name[: telling + 1], side + 1, end=True)
    word = re.sub(r"^.*[\s_/.-](?=.)", "", lead) + name[telling + 1 :]
    middle = clipped(word, width - 2 * side - 2)
    return f"{clipped(name, side)}…{middle}…{clipped(name, side, end=True)}"


def natural(name: str) -> tuple[list[str], str]:
    """A sort key under which 1.9 comes before 1.10."""
    return [part.zfill(30) for part in re.split("([0-9]+)", name)], name
