"""The rows under a CSV's header, with their quotes as Arrow reads them.

Arrow forgives a stray quote by swallowing the lines after it, so the quoting is checked first.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from confcal.core.errors import InputError
from confcal.formats.cells import LONGEST_CELL

LONGEST_ROW = 8 * LONGEST_CELL
QUOTED = '"[^"]*+(?:""[^"]*+)*+"'
# Spark and R write a quote inside a cell as \".
_ESCAPED = r'(?s:"(?:[^"\\]|\\.)*")'


class Block(NamedTuple):
    """The lines from `start` on. Cutting the header off a large file would copy it."""

    data: bytes
    start: int = 0

    @property
    def buffer(self) -> pa.Buffer:
        return pa.py_buffer(self.data)[self.start :]

    @property
    def text(self) -> bytes:
        return self.data[self.start :]

    def has(self, character: bytes) -> bool:
        return self.data.find(character, self.start) >= 0

    def shows(self, pattern: str) -> bool:
        ends = pa.array([0, len(self.buffer)]).buffers()[1]
        whole = pa.LargeStringArray.from_buffers(1, ends, self.buffer)
        return pc.match_substring_regex(whole, pattern)[0].as_py()


@dataclass
class Body:
    """What follows a header of `width` cells, which ends at `start` in the first block of `text`.

    What a quote means is settled for the whole file, but only once a block raises the question.
    """

    text: Callable[[], Iterable[bytes]]
    start: int
    mark: str
    width: int
    header_quoted: bool

    def blocks(self) -> Iterator[Block]:
        """Whole rows at a time."""
        return self._cut(self._enclosing)

    def standard(self, block: Block, first_row: int) -> tuple[pa.Buffer, bool]:
        """A block with plain quoting, and whether its quotes enclose cells."""
        enclosed = self._enclosing(block)
        if enclosed == _ESCAPED:
            # An inch mark opens no cell.
            cell = f"(?<![^{re.escape(self.mark)}\n]){_ESCAPED}"
            block = Block(re.sub(cell.encode(), _doubled, block.text))
        elif enclosed and not self._well_quoted(block, enclosed):
            block = Block(_unpadded(block.text, self.mark, first_row))
        return block.buffer, bool(enclosed)

    def _enclosing(self, block: Block) -> str | None:
        """The pattern of a quoted cell, or None where quotes are absent or are only text."""
        if not block.has(b'"'):
            return None
        if block.has(b"\\") and self._escaped:
            return _ESCAPED
        return QUOTED if self.mark != "\t" or self._tabs_are_quoted else None

    def _lines(self) -> Iterator[Block]:
        return (Block(data, 0 if place else self.start) for place, data in enumerate(self.text()))

    def _cut(self, enclosing: Callable[[Block], str | None]) -> Iterator[Block]:
        """The blocks, with a row that a quoted newline splits moved whole into the next."""
        held = b""
        for lines, following in pairwise(chain(self._lines(), [None])):
            assert lines is not None
            block = Block(held + lines.text) if held else lines
            end = len(block.data)
            enclosed = following and len(held) < LONGEST_ROW and enclosing(block)
            if enclosed and not self._well_quoted(block, enclosed):
                apart, pad = re.escape(self.mark), "" if self.mark == " " else " *+"
                cell = f'(?:{pad}{enclosed}{pad}|(?!{pad}")[^{apart}\n]*+)'
                rows = re.compile(f"(?:(?:{cell}{apart})*+{cell}\n)*+".encode())
                end = next(rows.finditer(block.data, block.start)).end()
            held = block.data[end:]
            if end > block.start or not following:
                yield Block(block.data[:end], block.start)

    def _well_quoted(self, block: Block, enclosed: str) -> bool:
        # Arrow's patterns have no possessive forms, and need none.
        enclosed = '"(?:[^"]|"")*"' if enclosed == QUOTED else enclosed
        apart = re.escape(self.mark) if self.mark not in "\t " else self.mark
        # In a comma file 5" is an inch mark. A program that quotes a TSV would have quoted that.
        rest = f'[^{apart}\n"]*' if self.mark == "\t" else f"[^{apart}\n]*"
        cell = f'(?:{enclosed}| *(?:[^{apart}\n" ]{rest})?)'
        return not block.has(b'"') or block.shows(f"^(?:{cell}[{apart}\n])*{cell}$")

    def _always(self, enclosed: str) -> bool:
        return all(self._well_quoted(each, enclosed) for each in self._cut(lambda _: enclosed))

    @cached_property
    def _escaped(self) -> bool:
        backslashes = any(each.has(b"\\") for each in self._lines())
        return backslashes and not self._always(QUOTED) and self._always(_ESCAPED)

    @cached_property
    def _tabs_are_quoted(self) -> bool:
        """Did a program put these quotes round cells, or are they part of the sentences?"""
        if not self._always(QUOTED):
            return self._escaped
        lines = (line for each in self._lines() for line in each.text.split(b"\n") if line)
        if self.header_quoted or any(line.count(b"\t") != self.width - 1 for line in lines):
            return True

        def shown(cell: str) -> bool:
            return any(each.shows(f"(?:^|[\t\n]){cell}(?:[\t\n]|$)") for each in self._lines())

        unclosed, needless = '"(?:[^"\t\n]|"")*', '"[^"\t\n,;]* [^"\t\n,;]*"'
        return not (shown(unclosed) or (shown(needless) and shown('[^"\t\n ]+ [^"\t\n]+')))


def _doubled(cell: re.Match[bytes]) -> bytes:
    return re.sub(rb'\\(["\\])', lambda found: found[1].replace(b'"', b'""'), cell[0])


def _unpadded(body: bytes, mark: str, first_row: int) -> bytes:
    """Remove the spaces round quoted cells, and stop at a quote that does not enclose one."""
    ends = f"[^{re.escape(mark)}\n]"
    opened = re.compile(f'(?<!{ends}) *+(?:({QUOTED}) *+(?!{ends})|")'.encode())

    def enclosed(found: re.Match[bytes]) -> bytes:
        if not found[1]:
            raise InputError(
                "has a quote that opens a cell but does not close it; "
                'put the whole cell in quotes and double those inside it ("")',
                row=first_row + opened.sub(b"", body[: found.start()]).count(b"\n"),
            )
        return found[1]

    return opened.sub(enclosed, body)
