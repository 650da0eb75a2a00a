"""Calibration looks from a source, or from a table that gives a source and a target for each."""

import math
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from lipe.errors import InputError, WarningHandler
from lipe.filesystem.paths import PathName
from lipe.gaze.calibration import MAX_LOOKS, Look
from lipe.geometry import Vector
from lipe.imaging.frame import Frame
from lipe.pipeline.stream_selection import open_face_stream
from lipe.sources.base import SourceOptions
from lipe.sources.factory import open_source
from lipe.tables.csv_reader import read_table
from lipe.tables.gaze_schema import GAZE_VECTOR_COLUMNS

FRAMES_PER_LOOK = 12
FRAME_INTERVAL_S = 0.15
"""The minimum time between two frames of a look, so that a blink affects at most two."""
TARGET_COLUMNS = ("target_x", "target_y", "target_z")
TIME_RANGE_COLUMNS = ("start_s", "end_s")


@dataclass(frozen=True)
class LookRow:
    """One row of a table of looks. Exactly one of `target` (meters) and `direction` is set."""

    source: Path
    start_s: float
    """-inf if the cell is empty."""
    end_s: float
    """inf if the cell is empty."""
    target: Vector | None
    direction: Vector | None
    person: str
    """Empty if the table does not name one."""
    line_number: int


def read_look_rows(path: Path) -> list[LookRow]:
    """Parse a table of looks, whose columns `docs/calibration.md` defines. Raise `InputError` if it is invalid."""
    numbers = TARGET_COLUMNS + GAZE_VECTOR_COLUMNS + TIME_RANGE_COLUMNS
    table = read_table(path, numbers, ["source", "person"], optional=[*numbers, "person"])
    rows = []
    for index, line_number in enumerate(table.line_numbers.tolist()):
        cells = {name: float(table[name][index]) for name in numbers if name in table}
        cells = {name: value for name, value in cells.items() if not math.isnan(value)}
        vector_columns = tuple(name for name in TARGET_COLUMNS + GAZE_VECTOR_COLUMNS if name in cells)
        if vector_columns not in (TARGET_COLUMNS, GAZE_VECTOR_COLUMNS):
            raise InputError(
                f"{path}, line {line_number}: "
                f"give either {', '.join(TARGET_COLUMNS)} or {', '.join(GAZE_VECTOR_COLUMNS)}"
            )
        x, y, z = (cells[name] for name in vector_columns)
        rows.append(
            LookRow(
                source=table.resolve_path("source", index),
                start_s=cells.get("start_s", -math.inf),
                end_s=cells.get("end_s", math.inf),
                target=(x, y, z) if vector_columns == TARGET_COLUMNS else None,
                direction=(x, y, z) if vector_columns == GAZE_VECTOR_COLUMNS else None,
                person=str(table["person"][index]) if "person" in table else "",
                line_number=line_number,
            )
        )
    return rows


def read_look(
    name: PathName,
    options: SourceOptions,
    on_warning: WarningHandler,
    start_s: float = -math.inf,
    end_s: float = math.inf,
) -> tuple[Look, list[Path]]:
    """Return a look at the lens from the first `FRAMES_PER_LOOK` frames in a time range, and the files read."""
    frames: list[Frame] = []
    source = open_face_stream(lambda selected: open_source(name, selected, on_warning), options, on_warning)
    with closing(source), closing(source.read_frames()) as stream:
        for frame in stream:  # The time of an independent image is NaN, so both comparisons are false.
            if frame.time_s > end_s or len(frames) == FRAMES_PER_LOOK:
                break
            if not frame.time_s < (frames[-1].time_s + FRAME_INTERVAL_S if frames else start_s):
                frames.append(frame)
    geometries = [frame.geometry for frame in frames if frame.geometry]
    if not geometries:
        raise InputError(f"{source.name} has no frames for this look")
    images = [frame.image for frame in frames if frame.image]
    return Look(images, camera=options.get_camera(geometries[0])), list(source.files)


def read_looks(
    path: Path, options: SourceOptions, on_warning: WarningHandler
) -> tuple[list[Look], list[Path]]:
    """Return one look for each row of a table of at most `MAX_LOOKS` rows, and the files read."""
    rows = read_look_rows(path)
    if len(rows) > MAX_LOOKS:
        raise InputError(f"{path} has {len(rows)} rows, and a table of looks has at most {MAX_LOOKS}")
    looks, files = [], [path]
    for row in rows:
        look, look_files = read_look(row.source, options, on_warning, row.start_s, row.end_s)
        looks.append(
            replace(look, target=row.target) if row.target else replace(look, direction=row.direction)
        )
        files += look_files
    return looks, files
