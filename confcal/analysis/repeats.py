"""Find a repeated id in a run too long to hold."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
import pandas as pd

from confcal.analysis import spill
from confcal.core import columns
from confcal.core.ids import REPEATED_ID, id_labels, key_of, repeated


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


def _ids(batch: pd.DataFrame, id: Sequence[str]) -> pd.Series:
    ids = key_of(batch, id)
    if ids.dtype.kind not in "iuf":
        ids = pd.Series(pd.array(id_labels(ids), dtype="str"), ids.index, name=ids.name)
    # Blanks repeat nothing, and would crowd out the suspects that do.
    return ids.dropna()


def with_ids_checked(
    batches: Iterable[pd.DataFrame], again: Callable[[], Iterable[pd.DataFrame]], id: Sequence[str]
) -> Iterator[pd.DataFrame]:
    """The batches, and then a stop if an id repeats. It takes 8 bytes of disk an id."""
    shared = []
    with spill.buckets() as buckets:
        # Each bucket takes a range of hashes, so that it can be sorted alone.
        edges = np.arange(1, len(buckets), dtype=np.uint64) * np.uint64(2**64 // len(buckets))
        for batch in batches:
            hashes = np.sort(_hashes(_ids(batch, id)))
            parts = np.split(hashes, hashes.searchsorted(edges))
            for bucket, part in zip(buckets, parts, strict=True):
                bucket.put(part)
            yield batch
        for bucket in buckets:
            hashes = np.sort(np.concatenate(list(bucket)))
            shared += hashes[1:][hashes[1:] == hashes[:-1]][:10].tolist()
    # Different ids can share a hash, so the suspects are read again and compared.
    suspects, seen = np.array(shared, dtype=np.uint64), pd.Series(dtype=object)
    for batch in again() if shared else ():
        ids = _ids(batch, id)
        seen = pd.concat([seen, ids[np.isin(_hashes(ids), suspects)].astype(object)])
        if (twice := repeated(seen)).any():
            columns.reject(seen.rename(ids.name), twice, REPEATED_ID)
