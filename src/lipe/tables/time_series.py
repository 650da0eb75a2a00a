"""Reader for numeric tables whose rows are ordered by `time_s`."""

from collections.abc import Iterator

import numpy as np

from lipe.filesystem.paths import PathName
from lipe.tables.readers import read_numeric_chunks
from lipe.tables.table import Table, concatenate_tables


def read_time_series(path: PathName, names: list[str], **options: list[str]) -> Table:
    """Read `time_s` and the columns `names`, with the `options` of `read_numeric_chunks`.

    Raises:
        LipeError: If the table is invalid or `time_s` decreases.
    """
    return concatenate_tables(read_time_series_chunks(path, names, **options))


def read_time_series_chunks(path: PathName, names: list[str], **options: list[str]) -> Iterator[Table]:
    """Yield the result of `read_time_series` in parts."""
    previous_s = -np.inf
    for table in read_numeric_chunks(path, ["time_s", *names], **options):
        is_ordered = np.diff(table["time_s"], prepend=previous_s) >= 0
        table.validate_column("time_s", is_ordered, "which is earlier than the row above")
        previous_s = table["time_s"][-1]
        yield table
