"""The check that a table replaces only an empty file or an earlier table of its own kind."""

from pathlib import Path

from lipe.errors import OutputError
from lipe.filesystem.output_checks import has_content
from lipe.filesystem.paths import PathName
from lipe.tables.gaze_schema import GAZE_COLUMNS, OPENFACE_COLUMNS
from lipe.tables.readers import has_columns
from lipe.tables.sinks import STANDARD_OUTPUT
from lipe.tables.writer import Columns

KEY_COLUMN_COUNT = 3
"""The number of leading columns that identify a kind of table. Later columns depend on options."""
GAZE_KEYS = [list(columns)[:KEY_COLUMN_COUNT] for columns in (GAZE_COLUMNS, OPENFACE_COLUMNS)]


def validate_table_replacement(path: PathName, columns: Columns, table_format: str | None = None) -> None:
    """Raise `OutputError` if `path` has content other than a table of the same kind as `columns`."""
    if path == STANDARD_OUTPUT or not has_content(path):
        return
    key = list(columns)[:KEY_COLUMN_COUNT]
    keys = GAZE_KEYS if key in GAZE_KEYS else [key]
    if not any(has_columns(Path(path), names, table_format) for names in keys):
        raise OutputError(
            f"{path} exists and is not a table with the columns {', '.join(key)}: "
            "delete it or choose another name"
        )
