"""Find a repeated id in a run too long to hold."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack

import numpy as np
import pandas as pd

from confcal.core import columns
from confcal.core.ids import REPEATED_ID, id_labels, item_ids, repeated

# Hashes go to this many files by their first bits, so that each file can be sorted alone.
FILE_BITS = 6


def _hashes(ids: pd.Series) -> np.ndarray:
    """The same hash for the same label, though one batch holds integers and the next floats."""
    if ids.dtype.kind not in "iuf":
        return pd.util.hash_array(ids.to_numpy(), categorize=False)
    values = ids.to_numpy()
    with np.errstate(invalid="ignore"):
        keys = values.astype(np.int64)
    if ids.dtype.kind == "f":
        keys = np.where(keys == values, keys, values.astype(np.float64).view(np.int64))
    return pd.util.hash_array(keys)


def _ids(batches: Iterable[pd.DataFrame], id: Sequence[str]) -> Iterator[pd.Series]:
    for batch in batches:
        ids = item_ids(batch, id, distinct=False)
        assert ids is not None
        # Blanks repeat nothing, and would crowd out the suspects that do.
        if ids.dtype.kind not in "iuf":
            ids = pd.Series(pd.array(id_labels(ids), dtype="str"), ids.index, name=ids.name)
        yield ids.dropna()


def check_ids(batches: Callable[[], Iterable[pd.DataFrame]], id: Sequence[str]) -> None:
    """Stop at an id that repeats in these batches. It takes 8 bytes of disk an id."""
    edges = np.arange(1, 1 << FILE_BITS, dtype=np.uint64) << np.uint64(64 - FILE_BITS)
    with ExitStack() as stack:
        files = [stack.enter_context(tempfile.TemporaryFile()) for _ in range(1 << FILE_BITS)]
        for ids in _ids(batches(), id):
            hashes = np.sort(_hashes(ids))
            for file, part in zip(files, np.split(hashes, hashes.searchsorted(edges)), strict=True):
                file.write(part.tobytes())
        shared = []
        for file in files:
            file.seek(0)
            hashes = np.sort(np.frombuffer(file.read(), dtype=np.uint64))
            shared += hashes[1:][hashes[1:] == hashes[:-1]][:10].tolist()
    # Different ids can share a hash, so the suspects are read again and compared.
    suspects, seen = np.array(shared, dtype=np.uint64), pd.Series(dtype=object)
    for ids in _ids(batches(), id) if shared else ():
        seen = pd.concat([seen, ids[np.isin(_hashes(ids), suspects)].astype(object)])
        if (again := repeated(seen)).any():
            columns.reject(seen.rename(ids.name), again, REPEATED_ID)
