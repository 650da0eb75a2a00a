"""Reader for a recorded log of the vehicle's speed."""

from bisect import bisect_right

import numpy as np

from lipe.errors import InputError
from lipe.filesystem.paths import PathName
from lipe.tables.time_series import read_time_series

TIMEOUT_INTERVAL_COUNT = 3
MIN_TIMEOUT_S, MAX_TIMEOUT_S = 2.0, 30.0


def get_speed_timeout(interval_s: float) -> float:
    """Return how long a speed stays valid, for a source that typically reports every `interval_s`."""
    return min(max(TIMEOUT_INTERVAL_COUNT * interval_s, MIN_TIMEOUT_S), MAX_TIMEOUT_S)


class SpeedLog:
    """A table of `time_s,speed_kmh`. A speed is valid until the next row or `get_speed_timeout`.

    Raises:
        LipeError: If the table is invalid or its speed column is empty.
    """

    def __init__(self, path: PathName) -> None:
        table = read_time_series(path, ["speed_kmh"], nullable=["speed_kmh"])
        times, speeds = table["time_s"], table["speed_kmh"]
        if np.isnan(speeds).all():
            raise InputError(f"{path} has no value under speed_kmh")
        intervals_s = np.diff(np.unique(times))
        # The lower median: with few rows, an outage must not count as the typical interval.
        interval_s = np.quantile(intervals_s, 0.5, method="lower") if len(intervals_s) else MAX_TIMEOUT_S
        self._timeout_s = get_speed_timeout(float(interval_s))
        self._times: list[float] = times.tolist()
        self._speeds = [speed if speed >= 0 else None for speed in speeds.tolist()]

    def get_speed(self, time_s: float) -> float | None:
        """Return the speed in km/h, or None if it is missing, empty, negative or stale."""
        index = bisect_right(self._times, time_s) - 1
        return self._speeds[index] if index >= 0 and time_s - self._times[index] <= self._timeout_s else None
