"""The columns that a reader returns."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from lipe.errors import InputError
from lipe.geometry import Array

CHUNK_LENGTH = 1 << 18
"""Characters of a text file that a reader converts to one `Table`."""


@dataclass(frozen=True)
class Table:
    """Columns by their requested names: float64 arrays with NaN for an empty cell, or arrays of stripped text."""

    path: Path
    columns: dict[str, Array]
    line_numbers: Array
    """The number of the line on which each row ends, from 1."""
    location_label: str = "line"
    """What error messages call a value of `line_numbers`."""

    def __getitem__(self, name: str) -> Array:
        return self.columns[name]

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    def __len__(self) -> int:
        return len(self.line_numbers)

    def get_column(self, name: str) -> Array:
        """Return the column `name`, or NaN for each row if there is none."""
        return self[name] if name in self else np.full(len(self), np.nan)

    def resolve_path(self, name: str, index: int) -> Path:
        """Return a cell as a path relative to the table's directory. A backslash is a separator."""
        return self.path.parent / self[name][index].replace("\\", "/")

    def validate_column(self, name: str, is_valid: Array, message: str) -> None:
        """Raise `InputError` for the first row that is not valid: "FILE, line 7: time_s is 3, MESSAGE"."""
        if not is_valid.all():
            index = int(is_valid.argmin())
            value = self[name][index]
            text = repr(str(value)) if isinstance(value, str) else f"{value:.12g}"
            text = "empty" if text in ("''", "nan") else text
            raise InputError(
                f"{self.path}, {self.location_label} {self.line_numbers[index]}: {name} is {text}, {message}"
            )

    def validate_cells(self, nullable: Sequence[str]) -> None:
        """Raise `InputError` for an infinite number, or for an empty cell in a column that is not `nullable`."""
        for name, values in self.columns.items():
            is_numeric = values.dtype == float
            if is_numeric:
                self.validate_column(name, ~np.isinf(values), "which is not a finite number")
            if name not in nullable:
                self.validate_column(
                    name, ~np.isnan(values) if is_numeric else values != "", "but it needs a value"
                )


def concatenate_tables(chunks: Iterable[Table]) -> Table:
    """Join consecutive parts of one table. There must be at least one, and the last must have every column."""
    tables = list(chunks)
    columns = {
        name: np.concatenate([table.get_column(name) for table in tables]) for name in tables[-1].columns
    }
    line_numbers = np.concatenate([table.line_numbers for table in tables])
    return replace(tables[0], columns=columns, line_numbers=line_numbers)


@lru_cache(maxsize=4096)
def normalize_column_name(name: str) -> str:
    """Remove case, spaces and punctuation, so that "Time (s)" matches "time_s"."""
    return re.sub(r"[\s_/()\[\].-]+", "", name).lower()
