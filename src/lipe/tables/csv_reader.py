"""CSV reader that accepts the separators, decimal marks and title rows that spreadsheets write."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice, repeat
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lipe.errors import InputError
from lipe.filesystem.paths import PathName
from lipe.filesystem.text import LineReader, open_text, split_lines
from lipe.geometry import Array
from lipe.tables.table import CHUNK_LENGTH, Table, concatenate_tables, normalize_column_name

SEPARATORS = ",;\t"
MAX_HEADER_LINE = 100
THOUSANDS_PATTERN = re.compile(r"\s*[-+]?[1-9]\d{0,2},\d{3}\s*")
DECIMAL_MARK_REMEDY = "write numbers with one kind of decimal mark and no thousands separators"
SURROGATE_PATTERN = re.compile(r"[\ud800-\udfff]")
TEXT_DTYPE = np.dtypes.StringDType()  # Variable width: one long cell does not enlarge the others.


class Header(NamedTuple):
    """The header row of a CSV file."""

    line_number: int
    separator: str
    normalized_names: list[str]


def read_table(
    path: PathName,
    numbers: Sequence[str] = (),
    text: Sequence[str] = (),
    optional: Sequence[str] = (),
    nullable: Sequence[str] = (),
) -> Table:
    """Read the named columns of a CSV file and ignore the others. Names match by `normalize_column_name`.

    Args:
        path: The file.
        numbers: Numeric columns.
        text: Text columns.
        optional: Columns that may be missing or have empty cells.
        nullable: Required columns that may have empty cells.

    Raises:
        InputError: A required column or value is missing, or a row is invalid. The message names the line.
    """
    return concatenate_tables(read_table_chunks(path, numbers, text, optional, nullable))


def read_table_chunks(
    path: PathName,
    numbers: Sequence[str] = (),
    text: Sequence[str] = (),
    optional: Sequence[str] = (),
    nullable: Sequence[str] = (),
) -> Iterator[Table]:
    """Yield the result of `read_table` in non-empty parts. They are valid only if the iteration completes."""
    path, requested = Path(path), [*numbers, *text]
    with open_text(path) as file:
        lines = LineReader(file, path)
        header = find_header(lines, path, requested, optional)
        indices = {
            name: header.normalized_names.index(key)
            for name in requested
            if (key := normalize_column_name(name)) in header.normalized_names
        }
        parser, splitter, has_rows = _NumberParser(path), _RowSplitter(lines, path, header), False
        while True:
            line_offset = lines.line_count
            if not (chunk := lines.read_chunk(CHUNK_LENGTH)):
                break
            values = None if text else parser.parse_plain_lines(chunk, header, list(indices.values()))
            if values is not None:
                table = Table(
                    path,
                    dict(zip(indices, values, strict=True)),
                    np.arange(line_offset, lines.line_count) + 1,
                )
            elif rows := list(splitter.split_rows(split_lines(chunk), line_offset)):
                *cells, line_numbers = zip(*rows, strict=True)
                columns = {
                    name: parser.parse_cells(name, cells[index], line_numbers)
                    if name in numbers
                    else _parse_text_cells(path, name, cells[index], line_numbers)
                    for name, index in indices.items()
                }
                table = Table(path, columns, np.array(line_numbers))
            else:
                continue
            parser.validate_single_mark()
            table.validate_cells([*optional, *nullable])
            has_rows = True
            yield table
    parser.validate_decimal_comma(header.separator)
    if not has_rows:
        raise InputError(f"{path} has no rows below its header")


def find_header(
    lines: Iterator[str], path: Path, requested: Sequence[str], optional: Sequence[str] = ()
) -> Header:
    """Consume `lines` up to the first that names every required column. Raise `InputError` if none does."""
    missing = required = [name for name in requested if name not in optional]
    line_number = 0
    for line_number, line in enumerate(islice(lines, MAX_HEADER_LINE), 1):
        for separator in sorted(SEPARATORS, key=line.count, reverse=True):
            try:
                keys = list(map(normalize_column_name, next(csv.reader([line], delimiter=separator), [])))
            except csv.Error:  # A cell exceeds the module's size limit.
                continue
            counts = {name: keys.count(normalize_column_name(name)) for name in requested}
            absent = [name for name in required if not counts[name]]
            if not absent and any(counts.values()):
                if duplicates := [name for name in requested if counts[name] > 1]:
                    raise InputError(f"{path}, line {line_number}: two columns are called {duplicates[0]}")
                return Header(line_number, separator, keys)
            missing = min(missing, absent, key=len)
    if not line_number:
        raise InputError(f"{path} is empty")
    names = ", ".join(missing or requested)
    raise InputError(f"{path} has no column {names} in its header, or is not UTF-8 CSV")


class _RowSplitter:
    """Splits consecutive chunks of `lines` into rows."""

    def __init__(self, lines: Iterator[str], path: Path, header: Header) -> None:
        self._lines, self._path, self._header = lines, path, header
        self._has_short_rows = False

    def split_rows(self, chunk: list[str], line_offset: int) -> Iterator[list]:
        """Yield each row that is not blank: one cell for each header cell, then the line number."""
        line, width = "", len(self._header.normalized_names)
        lines = ((line := text) for text in chain(chunk, self._lines))  # A quoted cell may outlast the chunk.
        reader = csv.reader(lines, delimiter=self._header.separator, skipinitialspace=True)
        try:
            while reader.line_num < len(chunk):
                row = next(reader)
                if not "".join(row).strip():
                    continue
                if len(row) != width:
                    if "".join(row[width:]).strip():
                        raise csv.Error(f"{len(row)} cells under a header of {width}")
                    # Some editors omit trailing empty cells in every row. Truncation shortens only the last row.
                    if len(row) < width and not self._has_short_rows and not line.endswith(("\n", "\r")):
                        raise csv.Error(f"the file is truncated: it ends after {len(row)} of {width} cells")
                    self._has_short_rows |= len(row) < width
                    row = (row + [""] * width)[:width]
                yield [*row, line_offset + reader.line_num]
        except csv.Error as error:
            raise InputError(f"{self._path}, line {line_offset + reader.line_num}: {error}") from None


def _parse_text_cells(path: Path, name: str, cells: Sequence[str], line_numbers: Sequence[int]) -> Array:
    for cell, line_number in zip(cells, line_numbers, strict=True):
        if SURROGATE_PATTERN.search(cell):
            raise InputError(f"{path}, line {line_number}: {name} is not UTF-8 text: save the file as UTF-8")
    return np.strings.strip(np.array(cells, TEXT_DTYPE))


class _NumberParser:
    """Accepts decimal points or decimal commas, and detects a mark that may be a thousands separator."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._first_cell_by_mark: dict[str, str] = {}
        self._comma_is_decimal = False

    def parse_plain_lines(self, text: str, header: Header, indices: list[int]) -> Array | None:
        """Return the columns `indices` from a C parser, or None if a line needs the slower `parse_cells`."""
        separator = header.separator
        if self._comma_is_decimal and separator != "," and "." not in text:
            text = text.replace(",", ".")
        elif (
            "." not in self._first_cell_by_mark
        ):  # `parse_cells` records it, for the message about mixed marks.
            return None
        if "\r" in text:
            text = text.replace("\r\n", "\n")
        if '"' in text or "\r" in text:
            return None
        gap, filled = separator * 2, f"{separator}nan{separator}"
        lines = [  # Twice, since the matches overlap.
            line.replace(gap, filled).replace(gap, filled) if gap in line else line
            for line in text.replace(f"{separator}\n", f"{separator}nan\n").removesuffix("\n").split("\n")
        ]
        if set(map(str.count, lines, repeat(separator))) != {len(header.normalized_names) - 1} or not all(
            lines
        ):
            return None
        try:
            values = np.loadtxt(lines, delimiter=separator, comments=None, usecols=indices, ndmin=2)
        except ValueError:
            return None
        has_blank_row = len(values) != len(lines) or np.isnan(values).all(axis=1).any()
        return None if has_blank_row else values.T.copy()

    def parse_cells(self, name: str, cells: Sequence[str], line_numbers: Sequence[int]) -> Array:
        def describe_cell(index: int) -> str:
            return f"line {line_numbers[index]}: {name} is {cells[index].strip()[:40]!r}"

        joined = "".join(cells)
        for mark in ".,":
            if mark not in self._first_cell_by_mark and mark in joined:
                first_index = next(index for index, cell in enumerate(cells) if mark in cell)
                self._first_cell_by_mark[mark] = describe_cell(first_index)
        literals = cells
        if "," in joined or "_" in joined or not joined.isascii():
            # `float` accepts "1_000", so the underscore becomes a character that it rejects.
            translation = str.maketrans(",_\N{MINUS SIGN}", ".?-")
            literals = [cell.translate(translation) for cell in cells]
            self._comma_is_decimal = self._comma_is_decimal or any(
                "," in cell and not THOUSANDS_PATTERN.fullmatch(cell) for cell in cells
            )
        values: list[float] = []
        try:
            values.extend(map(float, [literal.strip() or "nan" for literal in literals]))
        except ValueError:
            cell = describe_cell(len(values))
            raise InputError(f"{self._path}, {cell}, which is not a plain number") from None
        return np.array(values)

    def validate_single_mark(self) -> None:
        point, comma = map(self._first_cell_by_mark.get, ".,")
        if point and comma:
            raise InputError(f"{self._path}, {point}, but {comma}; {DECIMAL_MARK_REMEDY}")

    def validate_decimal_comma(self, separator: str) -> None:
        comma = self._first_cell_by_mark.get(",")
        if comma and separator != ";" and not self._comma_is_decimal:
            raise InputError(f"{self._path}, {comma}, which can be read two ways; {DECIMAL_MARK_REMEDY}")
