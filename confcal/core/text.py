"""Numbers and findings as a reader wants them."""

import math
import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

Unit = Literal["percent", "number"]
UNDEFINED = "n/a"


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
    """A number to a few significant digits, with an exponent only where it is extreme."""
    if math.isnan(value):
        return UNDEFINED
    text = f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e12 else f"{value:.{digits}g}"
    return text.replace("-", "−", int(value < 0))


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


def span(low: float, high: float, unit: Unit = "percent", places: int = 0) -> str:
    """An interval, with enough digits to tell its ends apart.

    >>> span(0.631, 0.694), span(0.8121, 0.8139)
    ('63–69%', '81.2–81.4%')
    """
    if math.isnan(low) or math.isnan(high):
        return "no interval"
    if unit == "percent" and high - low > 0.01:
        # A bound may be rounded outward, where a value may not.
        low, high = 0 if 0 < low < 5e-4 else low, 1 if 0.9995 < high < 1 else high
    for more in range(4):
        ends = [
            percent(end, places + more) if unit == "percent" else number(end, 4 + more)
            for end in (low, high)
        ]
        if ends[0] != ends[1] or low == high:
            break
    if unit == "number" and all("." in end and "e" not in end for end in ends):
        places = max(len(end.partition(".")[2]) for end in ends)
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


def natural(name: str) -> tuple[list[str], str]:
    """A sort key under which 1.9 comes before 1.10."""
    return [part.zfill(30) for part in re.split("([0-9]+)", name)], name
