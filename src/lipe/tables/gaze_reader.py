"""Reader that converts a gaze table to the monitor's samples."""

import math
import weakref
from array import array
from collections.abc import Iterator, Sequence
from itertools import chain
from tempfile import SpooledTemporaryFile

import numpy as np

from lipe.driver.sample import MAX_SAMPLE_INTERVAL_S, HeadSample, Measurement
from lipe.errors import InputError
from lipe.filesystem.paths import PathName
from lipe.geometry import Array, Vector, vector_from_angles
from lipe.tables.gaze_schema import (
    GAZE_ANGLE_COLUMNS,
    GAZE_VECTOR_COLUMNS,
    HEAD_ANGLE_COLUMNS,
    HEAD_POSITION_COLUMNS,
    OPENNESS_COLUMNS,
    STALL_COLUMN,
)
from lipe.tables.speed_log import SpeedLog
from lipe.tables.table import Table
from lipe.tables.time_series import read_time_series_chunks

SCALAR_COLUMNS = ("face", STALL_COLUMN, "error", "mouth_openness")
RANGE_TOLERANCE = 0.01
CHUNK_ROW_COUNT = 1024
MIN_RATE_SAMPLE_COUNT = 10
PACKED_COLUMN_COUNT = 13
"""The unit gaze (3), the head pose (6), the wider eye's openness, the error, the mouth and the face flag."""
MAX_MEMORY_BYTES = 16 << 20
"""A table with more packed rows is held in an anonymous temporary file."""


class GazeTable:
    """A gaze table from any tracker. Iteration yields the arguments of `Monitor.update`.

    Args:
        path: A CSV, JSON Lines or Parquet file.
        speeds: The vehicle's speed on the same clock, if known.

    Raises:
        InputError: If the table has no gaze columns, a value is out of range, or the rate is too low.
    """

    def __init__(self, path: PathName, speeds: SpeedLog | None = None) -> None:
        names = [
            *SCALAR_COLUMNS,
            *GAZE_ANGLE_COLUMNS,
            *GAZE_VECTOR_COLUMNS,
            *HEAD_ANGLE_COLUMNS,
            *HEAD_POSITION_COLUMNS,
            *OPENNESS_COLUMNS,
        ]
        self._speeds = speeds
        self._spool = SpooledTemporaryFile(MAX_MEMORY_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._spool.close)
        times, present_names, filled_names, has_face = array("d"), set[str](), set[str](), False
        for table in read_time_series_chunks(path, names, optional=names):
            _validate_table(table)
            times.frombytes(table["time_s"].tobytes())
            present_names |= table.columns.keys()
            filled_names |= {name for name in present_names - filled_names if not np.isnan(table[name]).all()}
            rows = _pack_rows(table)
            has_face |= bool(rows[~(table.get_column(STALL_COLUMN) > 0), -1].any())
            self._spool.write(rows.tobytes())
        if not any(present_names.issuperset(group) for group in (GAZE_ANGLE_COLUMNS, GAZE_VECTOR_COLUMNS)):
            raise InputError(f"{path} is not a gaze table: it has neither pitch,yaw nor gaze_x,gaze_y,gaze_z")
        self.times = np.asarray(times)
        intervals_s = np.diff(self.times)
        interval_s = (
            np.median(intervals_s, overwrite_input=True) if len(intervals_s) >= MIN_RATE_SAMPLE_COUNT else 0
        )
        if interval_s > MAX_SAMPLE_INTERVAL_S:
            raise InputError(
                f"{path} has a row every {interval_s:g} s, too infrequent for monitoring: is time_s in seconds?"
            )
        self.missing_signals = [
            signal
            for signal, group in (("eyelids", OPENNESS_COLUMNS), ("head pose", HEAD_ANGLE_COLUMNS[:2]))
            if (filled_names if has_face else present_names).isdisjoint(group)
        ]
        """Which of "eyelids" and "head pose" the table does not contain."""

    def measure_unknown_speed(self) -> float:
        """Return the seconds of the drive without a valid speed, sampled once a second."""
        seconds = np.unique(np.ceil(self.times)).tolist()
        return float(
            sum(self._speeds is None or self._speeds.get_speed(time_s) is None for time_s in seconds)
        )

    def __iter__(self) -> Iterator[tuple[float, Measurement, float | None]]:
        return chain.from_iterable(map(self._read_frames, range(0, len(self.times), CHUNK_ROW_COUNT)))

    def _read_frames(self, start: int) -> Iterator[tuple[float, Measurement, float | None]]:
        times = self.times[start : start + CHUNK_ROW_COUNT].tolist()
        row_size = PACKED_COLUMN_COUNT * np.dtype(float).itemsize
        self._spool.seek(start * row_size)
        samples = _unpack_rows(np.frombuffer(self._spool.read(len(times) * row_size)).reshape(len(times), -1))
        speeds = map(self._speeds.get_speed, times) if self._speeds else [None] * len(times)
        return zip(times, samples, speeds, strict=True)


def _validate_table(table: Table) -> None:
    for name in (*GAZE_ANGLE_COLUMNS, *HEAD_ANGLE_COLUMNS):
        limit = math.pi / 2 if name.endswith("pitch") else math.pi
        _validate_range(table, name, -limit, limit, "but angles must be in radians")
    for name in ("face", STALL_COLUMN, *OPENNESS_COLUMNS, "mouth_openness"):
        _validate_range(table, name, 0, 1, "but it must be from 0 to 1")


def _validate_range(table: Table, name: str, low: float, high: float, message: str) -> None:
    if name in table:
        is_outside = (table[name] < low - RANGE_TOLERANCE) | (table[name] > high + RANGE_TOLERANCE)
        table.validate_column(name, ~is_outside, message)


def _pack_rows(table: Table) -> Array:
    """Return the measurements as (len(table), `PACKED_COLUMN_COUNT`), with NaN for each unknown value."""

    def get_columns(names: Sequence[str]) -> Array:
        return np.array([table.get_column(name) for name in names])

    from_angles = vector_from_angles(*get_columns(GAZE_ANGLE_COLUMNS)).T
    vector = np.where(np.isnan(from_angles[0]), get_columns(GAZE_VECTOR_COLUMNS), from_angles)
    pose = get_columns((*HEAD_ANGLE_COLUMNS, *HEAD_POSITION_COLUMNS))
    pose[2:][np.isnan(pose[2:])] = 0  # Pitch and yaw are usable without the rest.
    pose[0, np.isnan(pose[1])] = np.nan
    openness = np.fmax(*get_columns(OPENNESS_COLUMNS))
    face, stalled, error, mouth_openness = get_columns(SCALAR_COLUMNS)
    has_data = ~np.isnan(np.vstack([vector, pose[0], openness])).all(axis=0)
    has_face = np.where(np.isnan(face), has_data, face > 0)
    with np.errstate(all="ignore"):  # A vector of length 0 or of infinite length becomes NaN.
        length = np.hypot(np.hypot(vector[0], vector[1]), vector[2])
        vector /= np.where(np.isinf(length), np.nan, length)
    columns = np.vstack([vector, pose, openness, error, mouth_openness, has_face])
    columns[:-1, ~has_face | (stalled > 0)] = np.nan
    columns[-1, stalled > 0] = (
        True  # As in the live run, a stall is a face without measurements: a frozen camera.
    )
    return columns.T


def _unpack_rows(rows: Array) -> Iterator[Measurement]:
    """Convert the result of `_pack_rows`. Only the unknown values take a Python loop."""
    x, y, z, pitch, yaw, roll, head_x, head_y, head_z, *scalars = rows[:, :-1].T.tolist()
    vectors: list[Vector | None] = list(zip(x, y, z, strict=True))
    positions = zip(head_x, head_y, head_z, strict=True)
    heads: list[HeadSample | None] = list(map(HeadSample, pitch, yaw, roll, positions, strict=True))
    for values, column in (vectors, rows[:, 0]), (heads, rows[:, 3]):
        for index in np.flatnonzero(np.isnan(column)).tolist():
            values[index] = None
    return map(Measurement, vectors, heads, *scalars, (rows[:, -1] > 0).tolist(), strict=True)
