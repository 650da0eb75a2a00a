"""Reader for tables of time spans that people type: task logs, corrections and zone targets."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from lipe.driver.zones import Zone
from lipe.errors import InputError, WarningHandler
from lipe.filesystem.paths import PathName
from lipe.report.spans import Span
from lipe.tables.csv_reader import THOUSANDS_PATTERN, read_table
from lipe.tables.readers import has_columns
from lipe.tables.table import Table, normalize_column_name

TIME_PATTERN = re.compile(r"\d{1,9}(:[0-5]\d){0,2}([.,]\d+)?")
MAX_OVERHANG_S = 1.0
"""A span may extend this far outside the recording, since logs are often rounded to seconds."""
SPREADSHEET_TIME_HINT = (
    "times are read as h:mm:ss; if a spreadsheet converted them from mm:ss, "
    "format the cells as text and retype them"
)


@dataclass(frozen=True)
class SpanTable:
    """Rows with a start and an end."""

    cells: Table
    spans: list[Span]
    """One for each row, in the file's order."""
    may_be_converted: bool
    """All times are like 01:30:00, which is how a spreadsheet saves a typed 1:30."""

    def get_text(self, name: str, index: int) -> str:
        """Return a text cell, or "" if the column is missing."""
        return str(self.cells[name][index]) if name in self.cells else ""

    def locate_row(self, index: int) -> str:
        """Return "FILE, line N"."""
        return f"{self.cells.path}, line {self.cells.line_numbers[index]}"

    def validate_range(self, index: int, recording: Span, name: object) -> None:
        """Raise `InputError` if row `index` is outside `recording`, the time range of the source `name`."""
        span = self.spans[index]
        overhang_s = max(recording.start_s - span.start_s, span.end_s - recording.end_s)
        if overhang_s > MAX_OVERHANG_S or span.end_s <= recording.start_s or span.start_s >= recording.end_s:
            raise InputError(
                f"{self.locate_row(index)}: {span.start_s:.10g} to {span.end_s:.10g} s is outside {name}, "
                f"which runs from {recording.start_s:.2f} to {recording.end_s:.2f} s"
                + (f" ({SPREADSHEET_TIME_HINT})" if self.may_be_converted else "")
            )

    def warn_if_converted(self, on_warning: WarningHandler) -> None:
        """Call `on_warning` if the times may be minutes and seconds that a spreadsheet saved as hours."""
        if self.may_be_converted:
            on_warning(f"{self.cells.path}: {SPREADSHEET_TIME_HINT}")


def read_span_table(path: PathName, text: Sequence[str], optional: Sequence[str] = ()) -> SpanTable:
    """Read `start_s` and `end_s` (or `start` and `end`) as seconds, mm:ss or h:mm:ss, and text columns.

    Args:
        path: A CSV file.
        text: Required columns.
        optional: Columns that may be missing or have empty cells.

    Raises:
        InputError: A column or value is missing, a time is invalid, or an end is not after its start.
    """
    path, time_names = Path(path), ["start_s", "end_s"]
    if not has_columns(path, time_names) and has_columns(path, ["start", "end"]):
        time_names = ["start", "end"]
    cells = read_table(path, text=[*text, *time_names, *optional], optional=optional)
    clock_times = [cell for name in time_names for cell in cells[name].tolist() if ":" in cell]
    if clock_times:
        times = replace(cells, columns={name: _parse_times(cells, name) for name in time_names})
    else:
        times = read_table(path, numbers=time_names)
    starts, ends = (times[name] for name in time_names)
    cells.validate_column(time_names[1], ends > starts, f"which is not after {time_names[0]}")
    may_be_converted = bool(clock_times) and all(re.fullmatch(r"\d+:\d+:00", cell) for cell in clock_times)
    return SpanTable(cells, list(map(Span, starts.tolist(), ends.tolist(), strict=True)), may_be_converted)


def find_named_zone(name: str, zones: Sequence[Zone]) -> Zone | None:
    """Return the zone with this name, or else the only one that differs in case, spaces or punctuation."""
    unescaped = name.removeprefix("'")  # The CSV writer escapes a name that looks like a formula.
    for candidate in name, unescaped:
        if zone := next((zone for zone in zones if zone.name == candidate), None):
            return zone
    similar = [zone for zone in zones if normalize_column_name(zone.name) == normalize_column_name(unescaped)]
    return similar[0] if len(similar) == 1 else None


def _parse_times(cells: Table, name: str) -> np.ndarray:
    texts = cells[name].tolist()
    is_valid = [
        bool(TIME_PATTERN.fullmatch(text)) and not THOUSANDS_PATTERN.fullmatch(text) for text in texts
    ]
    cells.validate_column(name, np.array(is_valid), "but a time must be like 90.5, 1:30.5 or 0:01:30.5")
    fields = (reversed(text.replace(",", ".").split(":")) for text in texts)
    return np.array([sum(float(field) * 60**power for power, field in enumerate(row)) for row in fields])
