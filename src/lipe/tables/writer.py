"""Tables written one row at a time, so that the rows of an interrupted run can be read."""

import csv
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from lipe.errors import OutputError, WarningHandler
from lipe.filesystem.atomic import atomic_write
from lipe.filesystem.output_checks import validate_output_path
from lipe.filesystem.paths import PathName, is_device
from lipe.tables.formats import resolve_table_format
from lipe.tables.sinks import STANDARD_OUTPUT, Sink, open_file_sink, open_stream_sink

type Columns = Mapping[str, str]
"""The format of each column by name: "d" for integers, "s" for text, "path" for file names, or such as ".3f"."""

FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r")
ESCAPES_BY_TEXT_FORMAT = {"s": "'", "path": "./"}
"""What precedes CSV text that a spreadsheet would evaluate. With "./", a name still refers to its file."""
QUOTED_CHARACTERS = ";\t"
"""Separators of other CSV dialects. `csv.writer` quotes the characters of its line terminator."""


class TableWriter:
    """Encodes rows as CSV or JSON Lines. The format "parquet" is the CSV that `_convert_to_parquet` reads."""

    def __init__(self, sink: Sink, columns: Columns, table_format: str) -> None:
        self._sink = sink
        self._formatters = [_get_cell_formatter(spec, table_format) for spec in columns.values()]
        self._json_keys = [f"{json.dumps(name)}:" for name in columns] if table_format == "jsonl" else None
        self._csv_writer = csv.writer(SimpleNamespace(write=str), lineterminator=QUOTED_CHARACTERS)
        self._pending_header = "" if self._json_keys else self._encode_line(list(columns))

    def write_row(self, row: Sequence[Any]) -> None:
        """Write one value for each column. None and NaN are missing values."""
        missing = "null" if self._json_keys else ""
        cells = [
            missing if value is None or value != value else format_cell(value)
            for value, format_cell in zip(row, self._formatters, strict=True)
        ]
        self._write_line(self._encode_line(cells))

    def write_pending_header(self) -> None:
        """Write the header if no row has been written."""
        self._write_line("")

    def _encode_line(self, cells: list[str]) -> str:
        if self._json_keys:
            return "{" + ",".join(map(str.__add__, self._json_keys, cells, strict=False)) + "}\n"
        return self._csv_writer.writerow(cells).removesuffix(QUOTED_CHARACTERS) + "\n"

    def _write_line(self, line: str) -> None:
        line, self._pending_header = self._pending_header + line, ""
        self._sink(line.encode(errors="backslashreplace"))


@contextmanager
def open_table(
    path: PathName,
    columns: Columns,
    inputs: Iterable[PathName | None] = (),
    table_format: str | None = None,
    on_warning: WarningHandler = lambda message: None,
    is_live: bool = False,
) -> Iterator[TableWriter]:
    """Yield a writer to a partial file, which replaces `path` if the block succeeds.

    Args:
        path: A file, a device or `STANDARD_OUTPUT`.
        columns: The schema.
        inputs: Files that `path` must not be.
        table_format: "csv", "jsonl" or "parquet". By default, the format of the suffix.
        on_warning: Receives the name of the partial file if the block raises.
        is_live: Drop rows instead of blocking on a slow pipe.

    Raises:
        OutputError: `path` is invalid, or rows were dropped.
    """
    table_format = resolve_table_format(path, table_format)
    if path != STANDARD_OUTPUT:
        validate_output_path(path, inputs)
    if path == STANDARD_OUTPUT or is_device(Path(path)):
        if table_format == "parquet":
            raise OutputError("Parquet cannot be streamed: name an output file")
        destination = open_stream_sink(path, is_live)
    elif table_format == "parquet":  # A Parquet file is unreadable until it is closed, so the rows go to CSV.
        destination = open_file_sink(Path(path), ".csv", on_warning, partial(_convert_to_parquet, columns))
    else:
        destination = open_file_sink(Path(path), Path(path).suffix, on_warning)
    with destination as sink:
        table = TableWriter(sink, columns, table_format)
        yield table
        table.write_pending_header()


def _get_cell_formatter(spec: str, table_format: str) -> Callable[[Any], str]:
    if spec not in ESCAPES_BY_TEXT_FORMAT:
        return f"{{:{spec}}}".format
    if table_format == "jsonl":
        return json.dumps
    if table_format == "parquet":  # Escaping the escape character makes the conversion reversible.
        return partial(_escape_formula, (*FORMULA_PREFIXES, "'"), "'")
    return partial(_escape_formula, FORMULA_PREFIXES, ESCAPES_BY_TEXT_FORMAT[spec])


def _escape_formula(prefixes: tuple[str, ...], escape: str, text: str) -> str:
    return escape + text if text.startswith(prefixes) else text


def _convert_to_parquet(columns: Columns, partial_csv: Path, path: Path) -> None:
    import pyarrow
    from pyarrow import compute, csv, parquet

    type_by_spec = {"d": "int64"} | dict.fromkeys(ESCAPES_BY_TEXT_FORMAT, "string")
    types = {name: type_by_spec.get(spec, "float64") for name, spec in columns.items()}
    conversion = csv.ConvertOptions(column_types=types, null_values=[""], strings_can_be_null=True)
    with partial_csv.open("rb") as source, atomic_write(path) as temporary, temporary.open("wb") as target:
        read_options = csv.ReadOptions(block_size=1 << 23, use_threads=False)
        batches = csv.open_csv(source, read_options, csv.ParseOptions(newlines_in_values=True), conversion)
        with parquet.ParquetWriter(target, batches.schema) as writer:
            for batch in batches:
                arrays = [
                    compute.replace_substring_regex(array, "^'", "", max_replacements=1)
                    if array.type == "string"
                    else array
                    for array in batch.columns
                ]
                writer.write_batch(pyarrow.record_batch(arrays, schema=batches.schema))
    partial_csv.unlink()
