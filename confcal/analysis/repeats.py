"""Find a repeated id in a run too long to hold."""

import tempfile
from collections.abc import Callable, Iterable
from contextlib import ExitStack

import numpy as np
import pandas as pd

from confcal.core import columns
from confcal.core.ids import REPEATED_ID

# Hashes go to this many files by their first bits, so that each file can be sorted alone.
FILE_BITS = 6


def _hashes(ids: pd.Series) -> np.ndarray:
    return pd.util.hash_array(ids.to_numpy(), categorize=False)


def check_ids(batches: Callable[[], Iterable[pd.DataFrame]]) -> None:
    """Stop at an id that repeats in these one-column batches. It takes 8 bytes of disk an id."""
    edges = np.arange(1, 1 << FILE_BITS, dtype=np.uint64) << np.uint64(64 - FILE_BITS)
    with ExitStack() as stack:
        files = [stack.enter_context(tempfile.TemporaryFile()) for _ in range(1 << FILE_BITS)]
        for batch in batches():
            hashes = np.sort(_hashes(batch.iloc[:, 0].dropna()))
            for file, part in zip(files, np.split(hashes, hashes.searchsorted(edges)), strict=True):
                file.write(part.tobytes())
        shared = []
        for file in files:
            file.seek(0)
            hashes = np.sort(np.frombuffer(file.read(), dtype=np.uint64))
            shared += hashes[1:][hashes[1:] == hashes[:-1]][:10].tolist()
    # Different ids can share a hash, so the suspects are read again and compared.
    suspects, seen = np.array(shared, dtype=np.uint64), pd.Series(dtype=object)
    for batch in batches() if shared else ():
        ids = batch.iloc[:, 0].dropna()
        seen = pd.concat([seen, ids[np.isin(_hashes(ids), suspects)].astype(object)])
        if seen.duplicated().any():
            columns.reject(seen.rename(ids.name), seen.duplicated().to_numpy(), REPEATED_ID)
