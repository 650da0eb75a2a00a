"""A study's task log, with the files that it names."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from lipe.driver.road import Road
from lipe.driver.rules import Rules
from lipe.driver.zones import LAYOUTS, Zone, resolve_zones
from lipe.errors import InputError
from lipe.filesystem.paths import PathName
from lipe.io.monitor_settings import load_road, load_zones
from lipe.report.corrections import LabelFile, read_labels
from lipe.report.span_table import SpanTable, read_span_table
from lipe.report.spans import Span
from lipe.sources.formats import VIDEO_SUFFIXES
from lipe.tables.speed_log import SpeedLog

SOURCE_COLUMNS = ("corrections", "reference", "speed", "road", "zones")
"""Optional columns that name a file for the row's source."""


class Trial(NamedTuple):
    """One participant's performance of one task: a row of the log."""

    row_index: int
    participant: str
    task: str
    span: Span


@dataclass(frozen=True)
class StudySettings:
    """The settings of a study. A source's own `zones`, `road` and `speed` cells replace these."""

    rules: str | Rules
    zones: str | Sequence[Zone]
    road: Road | None = None
    speed_path: Path | None = None
    min_speed_kmh: float | None = None


@dataclass
class StudySource:
    """One recording and its trials."""

    name: str
    """As written in the log."""
    path: Path
    trials: list[Trial] = field(default_factory=list)
    files: dict[str, Path] = field(default_factory=dict)
    """By name in `SOURCE_COLUMNS`. A built-in layout is a relative path with the layout's name."""

    @property
    def is_video(self) -> bool:
        return self.path.suffix.lower() in VIDEO_SUFFIXES

    def load_inputs(self, settings: StudySettings) -> SourceInputs:
        """Read the source's `files`. Raise `LipeError` if one is invalid."""
        files, zones = self.files, settings.zones
        if zones_path := files.get("zones"):
            zones = load_zones(zones_path) if zones_path.is_absolute() else zones_path.name
        zones, speed_path = resolve_zones(zones), files.get("speed", settings.speed_path)
        if settings.min_speed_kmh and not speed_path:
            raise InputError("a minimum speed needs a speed log: name one in the column speed")
        return SourceInputs(
            zones,
            load_road(files["road"]) if "road" in files else settings.road,
            SpeedLog(speed_path) if speed_path else None,
            read_labels(files["corrections"], zones) if "corrections" in files else None,
            read_labels(files["reference"], zones, allow_overlap=False) if "reference" in files else None,
        )


class SourceInputs(NamedTuple):
    """The contents of a source's files, other than the recording."""

    zones: tuple[Zone, ...]
    road: Road | None
    speeds: SpeedLog | None
    corrections: LabelFile | None
    reference: LabelFile | None


def read_task_log(path: PathName) -> tuple[SpanTable, list[StudySource]]:
    """Return the rows of a task log, and its sources in order of first appearance.

    Raises:
        InputError: A row is invalid, repeats a participant and task, or names a missing file.
    """
    log = read_span_table(path, ["participant", "source", "task"], SOURCE_COLUMNS)
    sources: dict[Path, StudySource] = {}
    row_by_trial: dict[tuple[str, str], int] = {}
    for index, span in enumerate(log.spans):
        trial = Trial(index, log.get_text("participant", index), log.get_text("task", index), span)
        if (first_index := row_by_trial.setdefault((trial.participant, trial.task), index)) != index:
            raise InputError(
                f"{log.locate_row(index)}: participant {trial.participant!r} already has the task {trial.task!r} "
                f"on line {log.cells.line_numbers[first_index]}: give each repetition its own task name"
            )
        source_path = _resolve_file(log, "source", index)
        source = sources.setdefault(source_path, StudySource(log.get_text("source", index), source_path))
        source.trials.append(trial)
        for column in SOURCE_COLUMNS:
            if not (text := log.get_text(column, index)):
                continue
            is_layout = column == "zones" and text.lower() in LAYOUTS
            file = Path(text.lower()) if is_layout else _resolve_file(log, column, index)
            if source.files.setdefault(column, file) != file:
                raise InputError(
                    f"{log.locate_row(index)}: {column} is {text!r}, "
                    f"but an earlier row names {source.files[column].name!r} for the same source"
                )
    return log, list(sources.values())


def _resolve_file(log: SpanTable, column: str, index: int) -> Path:
    path = log.cells.resolve_path(column, index)
    if not path.is_file():
        raise InputError(
            f"{log.locate_row(index)}: the {column} file {log.get_text(column, index)} does not exist"
        )
    return path.parent.resolve() / path.name
