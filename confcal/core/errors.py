"""The one error that bad input raises."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

# A user's value, as `quoted` writes it.
QUOTED = r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_WORDS = (
    "none|unknown|row|lines|json|kaldi|trn|whisper|diarization|transcription|regression"
    "|(?i:n/?a|nan|null|counts?|n|freq|frequency|size|total|weight)"
)
_OPTION = re.compile(
    rf"{QUOTED}|(?<![\w/-])--(?P<name>[a-z]+(?:-[a-z]+)*)(?![\w/]|\.\w)"
    rf"(?: (?P<value>{QUOTED})| (?P<word>{_WORDS})\b)?"
)


def _as_keyword(found: re.Match[str]) -> str:
    if found["name"] is None:
        return found[0]
    value = found["value"] or (repr(found["word"]) if found["word"] else "")
    return f"{found['name'].replace('-', '_')}={value}"


class InputError(ValueError):
    """Bad input, as one line that says where it is and what to do about it.

    A `problem` names options as the commands spell them, and Python shows them as keywords.

    >>> print(InputError("'--' is unclear; give --missing '--' or --blank-truth none, or --id"))
    '--' is unclear; give missing='--' or blank_truth='none', or id=
    """

    def __init__(
        self,
        problem: str,
        *,
        file: object = None,
        line: int | None = None,
        row: object = None,
        column: object = None,
    ) -> None:
        super().__init__(problem)
        self.problem, self.file, self.line, self.row, self.column = problem, file, line, row, column

    def __str__(self) -> str:
        return _OPTION.sub(_as_keyword, self.for_commands())

    def for_commands(self) -> str:
        """The line as the command line shows it."""
        places = [
            self.file is not None and str(self.file),
            self.line is not None and f"line {self.line}",
            self.row is not None and f"row {self.row}",
            self.column is not None and f"column {quoted(self.column)}",
        ]
        place = ", ".join(each for each in places if each)
        return " ".join((f"{place}: {self.problem}" if place else self.problem).splitlines())


class NewerFormat(InputError):
    """A saved file that is sound, but that only a later confcal can read."""


@contextmanager
def in_file(file: object) -> Iterator[None]:
    """Name the file in errors raised by code that sees only its rows."""
    try:
        yield
    except InputError as error:
        if error.file is None:
            error.file = file
        raise


def quoted(value: object) -> str:
    """A user's value, safe to print and short enough for one line."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:59] + "…")


def listed(values: Iterable[object], most: int = 30) -> str:
    """The first of a user's values, and how many more there are."""
    names = list(values)
    shown = ", ".join(quoted(name) for name in names[:most])
    return shown + (f" and {len(names) - most:,} more" if len(names) > most else "")


def suggestion(name: str, known: Iterable[object]) -> str:
    """' (did you mean …?)' where one known name is near, else nothing."""
    near = get_close_matches(name, [str(each) for each in known], n=1)
    return f" (did you mean {quoted(near[0])}?)" if near else ""


def flag(name: str) -> str:
    """An option as the command line spells it."""
    return "--" + name.replace("_", "-")
