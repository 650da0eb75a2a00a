"""JSON Lines reader."""

import json
import math
from array import array
from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from lipe.errors import InputError
from lipe.filesystem.text import LineReader, open_text, split_lines
from lipe.geometry import Array
from lipe.tables.table import CHUNK_LENGTH, Table, normalize_column_name

type Row = dict[str, Any]

_decode_json = msgspec.json.Decoder().decode


def read_jsonl_chunks(path: Path, names_by_key: Mapping[str, str]) -> Iterator[Table]:
    """Yield the numeric columns whose normalized names are in `names_by_key`, in non-empty parts.

    A key that a line omits is an empty cell. A part has the columns that it or an earlier part names.
    """
    names: list[str] = []
    with open_text(path) as file:
        lines = LineReader(file, path)
        while True:
            line_offset = lines.line_count
            if not (chunk := lines.read_chunk(CHUNK_LENGTH)):
                break
            rows = {
                line_number: parse_row(line, path, line_number)
                for line_number, line in enumerate(split_lines(chunk), line_offset + 1)
                if not line.isspace()
            }
            columns = {name: np.full(len(rows), np.nan) for name in names}
            for key in dict.fromkeys(chain.from_iterable(rows.values())):
                if name := names_by_key.get(normalize_column_name(key)):
                    values = _convert_cells(rows, key, name, path)
                    columns[name] = np.where(np.isnan(values), columns.get(name, np.nan), values)
            names = list(columns)
            if rows:
                yield Table(path, columns, np.array(list(rows)))


def parse_row(line: str, path: Path, line_number: int) -> Row:
    """Return the JSON object in `line`, or raise `InputError`."""
    try:
        try:
            row = _decode_json(line)
        except ValueError:  # The standard library is slower, but accepts the NaN that it writes.
            row = json.loads(line)
    except ValueError, RecursionError:
        row = None
    if not isinstance(row, dict):
        raise InputError(f"{path}, line {line_number}: not a complete JSON object in UTF-8")
    return row


def _convert_cells(rows: Mapping[int, Row], key: str, name: str, path: Path) -> Array:
    """Return the numbers under `key` of `rows`, which are indexed by line number."""
    cells = [math.nan if (cell := row.get(key)) is None else cell for row in rows.values()]
    values = array("d")
    try:
        values.extend(cells)
    except TypeError, OverflowError:
        index = len(values)
        raise InputError(
            f"{path}, line {list(rows)[index]}: {name} is {cells[index]!r:.40}, not a number"
        ) from None
    return np.asarray(values)
