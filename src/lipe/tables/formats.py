"""Table file formats and their suffixes."""

import importlib.util
from pathlib import Path

from lipe.errors import DependencyError, OutputError
from lipe.filesystem.paths import PathName

FORMATS_BY_SUFFIX = {".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".parquet": "parquet", "": "csv"}
READABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".jsonl", ".ndjson", ".parquet")


def resolve_table_format(path: PathName, table_format: str | None = None) -> str:
    """Return "csv", "jsonl" or "parquet": `table_format` if it is given, else the format of the suffix.

    Raises:
        OutputError: The suffix contradicts `table_format`, or neither gives a format.
        DependencyError: The format is Parquet and pyarrow is not installed.
    """
    suffix = Path(path).suffix.lower()
    suffix_format = FORMATS_BY_SUFFIX.get(suffix)
    if table_format and suffix and suffix_format not in (None, table_format):
        raise OutputError(f"{path} is not a name for a {table_format} file")
    if not (table_format := table_format or suffix_format):
        raise OutputError(f"{path}: a table's name must end in .csv, .jsonl or .parquet")
    if table_format == "parquet" and not importlib.util.find_spec("pyarrow"):
        raise DependencyError("Parquet needs pyarrow: install lipe-gaze with its parquet extra")
    return table_format


def get_input_format(path: Path) -> str:
    """Return the format in which to read `path`. A file with an unknown suffix is CSV."""
    return resolve_table_format(path) if path.suffix.lower() in FORMATS_BY_SUFFIX else "csv"
