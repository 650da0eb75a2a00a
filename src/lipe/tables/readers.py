"""Reading of numeric columns in the format of a file's suffix: CSV, JSON Lines or Parquet."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from lipe.errors import InputError
from lipe.filesystem.paths import PathName
from lipe.filesystem.text import LineReader, open_text
from lipe.tables.csv_reader import find_header, read_table_chunks
from lipe.tables.formats import get_input_format
from lipe.tables.jsonl_reader import parse_row, read_jsonl_chunks
from lipe.tables.parquet_reader import open_parquet, read_parquet_chunks
from lipe.tables.table import Table, normalize_column_name


def read_numeric_chunks(
    path: PathName, names: Sequence[str], optional: Sequence[str] = (), nullable: Sequence[str] = ()
) -> Iterator[Table]:
    """Yield numeric columns as `read_table_chunks` does. In JSON Lines, a later part may have more columns."""
    path = Path(path)
    if (table_format := get_input_format(path)) == "csv":
        yield from read_table_chunks(path, names, optional=optional, nullable=nullable)
        return
    read_chunks = read_jsonl_chunks if table_format == "jsonl" else read_parquet_chunks
    table = None
    for table in read_chunks(path, {normalize_column_name(name): name for name in names}):
        _validate_columns(table, names, [*optional, *nullable])
        table.validate_cells([*optional, *nullable])
        yield table
    if table is None:
        raise InputError(f"{path} has no rows")
    _validate_columns(table, names, optional)


def has_columns(path: Path, names: Sequence[str], table_format: str | None = None) -> bool:
    """Return whether the file is a table with all the columns `names`. Its values are not validated.

    `table_format` is by default the format of the suffix.
    """
    keys = set(map(normalize_column_name, names))
    try:
        if (table_format := table_format or get_input_format(path)) == "parquet":
            with open_parquet(path) as file:
                return keys <= set(map(normalize_column_name, file.schema_arrow.names))
        with open_text(path) as file:
            lines = LineReader(file, path)
            if table_format == "jsonl":
                rows = (parse_row(line, path, lines.line_count) for line in lines if not line.isspace())
                return any(keys <= set(map(normalize_column_name, row)) for row in rows)
            find_header(lines, path, names)
            return True
    except InputError:
        return False


def _validate_columns(table: Table, names: Sequence[str], optional: Sequence[str]) -> None:
    if missing := [name for name in names if name not in table and name not in optional]:
        raise InputError(f"{table.path} has no column {', '.join(missing)}")
