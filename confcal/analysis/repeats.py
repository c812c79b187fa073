"""Find a repeated id in a run too long to hold."""

import tempfile
from collections.abc import Iterable, Iterator
from itertools import chain

import pandas as pd
import pyarrow as pa

from confcal.core import columns
from confcal.core.calls import REPEATED_ID
from confcal.core.errors import InputError, quoted


def check_ids(batches: Iterable[pd.DataFrame], rows: int) -> None:
    """Stop at an id that two of these one-column batches share. DuckDB spills to disk as needed."""
    import duckdb

    def arrays() -> Iterator[pa.RecordBatch]:
        for batch in batches:
            ids = batch.iloc[:, 0].dropna()
            numeric = ids.dtype.kind in "iuf"
            cells = pa.array(ids) if numeric else columns.texts(ids)
            yield pa.record_batch({"id": cells.cast(pa.large_string())})

    stream = arrays()
    first = next(stream)
    reader = pa.RecordBatchReader.from_batches(first.schema, chain([first], stream))
    with tempfile.TemporaryDirectory(prefix="confcal-") as spill:
        megabytes = min(max(rows * 16 // 2**20, 256), 1000)
        config = {"memory_limit": f"{megabytes}MB", "temp_directory": spill, "threads": "2"}
        with duckdb.connect(config={**config, "autoinstall_known_extensions": "false"}) as database:
            database.register("ids", reader)
            query = "SELECT id FROM ids GROUP BY id HAVING count(*) > 1 ORDER BY id LIMIT 1"
            found = database.sql(query).fetchall()
    if found:
        raise InputError(f"{quoted(found[0][0])} {REPEATED_ID}")
