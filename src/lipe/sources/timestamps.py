"""Conversion of a container's timestamps, which may jump or repeat, to strictly increasing times."""

from collections import deque
from statistics import median

from lipe.errors import WarningHandler

MIN_GAP_S = 1.0
MIN_GAP_INTERVALS = 5  # a gap also spans this many frame intervals, so a time-lapse has none
MAX_REORDER_FRAMES = 3
MIN_INTERVAL_S = 1e-4
INTERVAL_HISTORY_LENGTH = 15


def get_gap_threshold(frame_interval_s: float) -> float:
    """Return the time step in seconds above which a recording has paused."""
    return max(MIN_GAP_S, MIN_GAP_INTERVALS * frame_interval_s)


class TimestampNormalizer:
    """Passes valid timestamps through unchanged, forward jumps included, and repairs the others.

    Args:
        frame_interval_s: Nominal interval, used until intervals have been observed.
        on_warning: Receives a message for each jump or repair.
    """

    def __init__(self, frame_interval_s: float, on_warning: WarningHandler) -> None:
        self._on_warning = on_warning
        self._intervals = deque([frame_interval_s], maxlen=INTERVAL_HISTORY_LENGTH)
        self._offset_s = 0.0
        self._time_s: float | None = None
        self._non_monotonic_count = 0

    def normalize_timestamp(
        self, index: int, timestamp_s: float | None, next_timestamp_s: float | None
    ) -> float:
        """Return the time of frame `index` in seconds, from its timestamp and the next frame's, if known."""
        if self._time_s is None:
            self._time_s = timestamp_s or 0.0
        elif timestamp_s is None:
            self._time_s += median(self._intervals)
        else:
            self._time_s = self._advance_time(self._time_s, index, timestamp_s, next_timestamp_s)
        return self._time_s

    def _advance_time(
        self, previous_s: float, index: int, timestamp_s: float, next_timestamp_s: float | None
    ) -> float:
        time_s = timestamp_s + self._offset_s
        interval_s = max(median(self._intervals), 10 * MIN_INTERVAL_S)
        step_s, gap_s = time_s - previous_s, get_gap_threshold(interval_s)
        if MIN_INTERVAL_S <= step_s <= gap_s:
            self._intervals.append(step_s)
            self._non_monotonic_count = 0
            return time_s
        if abs(step_s) > gap_s and next_timestamp_s is not None:
            next_step_s = next_timestamp_s + self._offset_s - previous_s
            if 0 < next_step_s <= gap_s:
                self._on_warning(f"frame {index} has an outlier timestamp, {timestamp_s:.3f} s")
                return previous_s + max(next_step_s / 2, MIN_INTERVAL_S)
        if step_s > gap_s:
            self._on_warning(f"the timestamp jumps {step_s:.3f} s forward at frame {index}")
            self._intervals.append(step_s)
            return time_s
        self._non_monotonic_count += 1
        if self._non_monotonic_count <= MAX_REORDER_FRAMES and step_s > -MAX_REORDER_FRAMES * interval_s:
            # A repeated or swapped timestamp must not offset the rest of the file.
            self._on_warning(f"the timestamp does not advance at frame {index}")
            return previous_s + interval_s / 10
        self._on_warning(
            f"the timestamp jumps {-step_s:.3f} s back at frame {index}; time_s keeps increasing"
        )
        self._offset_s = previous_s + interval_s - timestamp_s
        return previous_s + interval_s
