"""Parquet reader. It imports pyarrow, which is optional, only when a file is opened."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from lipe.errors import InputError
from lipe.tables.table import Table, normalize_column_name

CHUNK_ROW_COUNT = 4096
BUFFER_BYTES = 1 << 16
"""For each column. Without a buffer, pyarrow reads a whole row group."""


@contextmanager
def open_parquet(path: Path) -> Iterator[Any]:
    """Yield a `ParquetFile`. An error of pyarrow in the block becomes `InputError`."""
    import pyarrow
    from pyarrow import parquet

    with path.open("rb") as file:
        try:
            yield parquet.ParquetFile(file, buffer_size=BUFFER_BYTES, pre_buffer=False)
        except pyarrow.ArrowException, OSError:
            raise InputError(f"{path} is not a Parquet table, or is truncated or corrupt") from None


def read_parquet_chunks(path: Path, names_by_key: Mapping[str, str]) -> Iterator[Table]:
    """Yield the numeric columns whose normalized names are in `names_by_key`, in non-empty parts."""
    import pyarrow

    with open_parquet(path) as file:
        keys = [key for key in file.schema_arrow.names if normalize_column_name(key) in names_by_key]
        row_count = 0
        for batch in file.iter_batches(CHUNK_ROW_COUNT, columns=keys, use_threads=False):
            columns = {}
            for key, cells in zip(batch.schema.names, batch.columns, strict=True):
                name = names_by_key[normalize_column_name(key)]
                try:
                    columns[name] = cells.cast("float64").to_numpy(zero_copy_only=False)
                except pyarrow.ArrowException:
                    raise InputError(f"{path}: {name} holds {cells.type}, not plain numbers") from None
            yield Table(path, columns, np.arange(len(batch)) + row_count + 1, "row")
            row_count += len(batch)
