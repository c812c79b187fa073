"""One spelling for all the ways to write an answer, so that equal answers are equal texts."""

import re
import unicodedata
from decimal import Decimal

import pandas as pd

# Each way to write a number, and how to make it plain. `007` is none of them, as it may be an id.
_NUMBERS: tuple[tuple[re.Pattern[str], dict[str, str | None]], ...] = (
    (re.compile(r"(0|[1-9]\d*)(\.\d*)?|\.\d+|[1-9](\.\d+)?[eE][+-]?\d{1,3}", re.ASCII), {}),
    (re.compile(r"[1-9]\d{0,2}(,\d{3})+(\.\d*)?", re.ASCII), {",": None}),
    (
        re.compile(r"(0|[1-9]\d*),\d\d?|0,\d+|[1-9]\d{0,2}(\.\d{3})+,\d+", re.ASCII),
        {".": None, ",": "."},
    ),
)
_PIECES = re.compile(
    r"""
    (?P<digits>(?:(?<![\w.])\.)?\d+(?:[^\w\s]\d+)*)        # with the marks among them
    | (?P<minus>(?<!\w)[-–](?=[$€£¥₹.]?\d) | (?<=\d)-(?=\.?$))  # -5, or 5- in a ledger
    | (?P<sharp>(?<=\b[A-Za-z])\#)
    | [^\w\s] | _
    """,
    re.VERBOSE,
)
# A mark, a credit rating or a blood group.
_GRADE = re.compile(r"[A-DO]{1,3}-\.?", re.IGNORECASE)
# A ledger's negative amount. A plain (2), (2019) or (1,2) is more often something else.
_BRACKETED = re.compile(r"\(([$€£¥₹]\d[\d.,]*|\d[\d.,]*(\.\d\d|[.,]\d{3}(,\d\d)?))\)\.?")
_WITHIN_ID = re.compile(r"(?<=\d{3})-(?=\d{3})")
# What may be spelled in ways that `may_match` cannot foresee: beyond ASCII, or an exponent.
_UNFORESEEN = r"[^\x00-\x7f]|[0-9][eE][+-]?[0-9]"


def may_match(truths: pd.Series, answers: pd.Series) -> pd.Series:
    """False where no options could spell two texts alike, which is far quicker to see.

    >>> truths, answers = ["1,200.50", "1e3", "Rome"], ["1200.5", "1000", "Paris"]
    >>> may_match(pd.Series(truths), pd.Series(answers)).tolist()
    [True, True, False]
    """
    # A spelling may add or drop anything but letters and the digits from 1 to 9.
    first, second = (
        x.str.lower().str.replace("[^a-z1-9]+", "", regex=True) for x in (truths, answers)
    )
    return (first == second) | truths.str.contains(_UNFORESEEN) | answers.str.contains(_UNFORESEEN)


def spelled(text: str, *, ignore_case: bool, strip_punctuation: bool) -> str:
    """The text as it is compared. A number is spelled by its value, before anything is dropped.

    >>> texts = ["1,200.50.", "-5", "3.5 kg", "007", "U.S.", "1/2"]
    >>> [spelled(text, ignore_case=True, strip_punctuation=True) for text in texts]
    ['1200.5', '-5', '3.5 kg', '007', 'us', '1 2']
    """
    text = text.casefold() if ignore_case else text
    text = " ".join(unicodedata.normalize("NFC", text).replace("−", "-").split())
    if text.replace(" ", "").isalpha():
        return text
    if (number := _number(text)) is not None or not strip_punctuation:
        return number or text
    if _GRADE.fullmatch(text):
        return text.rstrip(".")
    if amount := _BRACKETED.fullmatch(text):
        text = f"-{amount[1]}"
    # An answer of nothing but punctuation would otherwise equal any other.
    return " ".join(_PIECES.sub(_stripped, text).split()) or text


def _number(text: str) -> str | None:
    """The shortest exact spelling of a number. A float could not tell long ids apart."""
    digits = text[1:] if text.startswith(("+", "-")) else text
    if digits[:1].isalpha():
        return None
    for form, marks in _NUMBERS:
        if form.fullmatch(digits):
            plain = format(Decimal(digits.translate(str.maketrans(marks))), "f")
            plain = plain.rstrip("0").rstrip(".") if "." in plain else plain
            return "-" + plain if text[0] == "-" and plain != "0" else plain
    return None


def _stripped(piece: re.Match[str]) -> str:
    text = piece[0]
    if piece["digits"]:
        # Marks still keep digits apart, or 1/12/2024 would be 11/2/2024.
        return _number(text) or re.sub(
            r"\D", lambda x: _kept(x[0]) or " ", _WITHIN_ID.sub("", text)
        )
    return "-" if piece["minus"] else piece["sharp"] or _kept(text)


def _kept(mark: str) -> str:
    return "" if unicodedata.category(mark).startswith("P") else mark
