"""Pieces of a long run, put aside on disk and read back a bucket at a time."""

import pickle
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any

BUCKETS = 64


class Bucket:
    """A nameless temporary file, which only this process can write."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file, self.pieces = file, 0

    def put(self, piece: object) -> None:
        """Add a piece."""
        pickle.dump(piece, self.file)
        self.pieces += 1

    def __iter__(self) -> Iterator[Any]:
        self.file.seek(0)
        return (pickle.load(self.file) for _ in range(self.pieces))


@contextmanager
def buckets() -> Iterator[list[Bucket]]:
    """Empty buckets, which are deleted afterwards."""
    with ExitStack() as stack:
        yield [Bucket(stack.enter_context(tempfile.TemporaryFile())) for _ in range(BUCKETS)]
