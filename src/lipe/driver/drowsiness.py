"""PERCLOS and the drowsiness level, over sliding windows."""

import math
from collections import deque
from typing import NamedTuple

from lipe.driver.eye_closure import EyeTotals
from lipe.driver.rules import Rules
from lipe.driver.sample import TIME_TOLERANCE_S

UPDATE_INTERVAL_S = 1.0
PERCLOS_WINDOW_S = 60.0
MIN_OBSERVED_FRACTION = 0.5
"""A window with less time of known eye openness gives no value."""
MIN_BLINK_COUNT = 8
"""Blinks that a window needs for a mean duration."""
BASELINE_BLINK_COUNT = 20
BASELINE_RANGE_S = (0.15, 0.3)
"""Limits of the baseline blink duration. The upper one covers a driver who is drowsy from the start."""
DRIVER_CHANGE_S = 20.0
"""After this long without the eyes, the baseline is measured again."""


class _Totals(NamedTuple):
    observed_s: float = 0.0
    closure_s: float = 0.0
    capped_closure_s: float = 0.0
    blink_count: float = 0
    """Includes the longer closures, each with the duration `blink_s`."""
    blink_s: float = 0.0
    yawn_count: float = 0


class _SlidingWindow:
    """Keeps the totals at the start of a window."""

    def __init__(self, duration_s: float) -> None:
        self._duration_s = duration_s
        self._history: deque[tuple[float, _Totals]] = deque()

    def update(self, time_s: float, totals: _Totals) -> _Totals:
        """Add the current totals, and return the oldest in the window."""
        self._history.append((time_s, totals))
        while self._history[0][0] < time_s - self._duration_s - TIME_TOLERANCE_S:
            self._history.popleft()
        return self._history[0][1]


class DrowsinessEstimator:
    """Combines PERCLOS, blink duration and yawns into one level, at which 1 is drowsy."""

    def __init__(self, rules: Rules) -> None:
        self.perclos: float | None = None
        self.level: float | None = None
        self.is_drowsy = False
        self.next_update_s = -math.inf
        """When `update` is next due."""
        self._rules = rules
        self._perclos_window = _SlidingWindow(PERCLOS_WINDOW_S)
        self._eye_window = _SlidingWindow(rules.drowsy_window_s)
        self._yawn_window = _SlidingWindow(rules.drowsy_yawn_window_s)
        self._baseline_s: float | None = None
        self._baseline_start = _Totals()
        self._observed_s, self._last_observation_s = 0.0, -math.inf

    def update(self, time_s: float, eyes: EyeTotals, yawn_count: int) -> None:
        """Recompute the outputs from the totals since the first frame."""
        rules = self._rules
        self.next_update_s = time_s + UPDATE_INTERVAL_S - TIME_TOLERANCE_S
        blink_count = eyes.blink_count + eyes.closure_count
        blink_s = eyes.blink_s + eyes.closure_count * rules.blink_s
        totals = _Totals(
            eyes.observed_s, eyes.closure_s, eyes.capped_closure_s, blink_count, blink_s, yawn_count
        )
        self._update_baseline(time_s, totals)

        start = self._perclos_window.update(time_s, totals)
        observed_s = totals.observed_s - start.observed_s
        is_known = observed_s > MIN_OBSERVED_FRACTION * PERCLOS_WINDOW_S
        self.perclos = min((totals.closure_s - start.closure_s) / observed_s, 1) if is_known else None

        yawn_count -= int(self._yawn_window.update(time_s, totals).yawn_count)
        yawn_score = yawn_count / rules.drowsy_yawn_count if rules.drowsy_yawn_count else 0.0
        eye_score = self._compute_eye_score(self._eye_window.update(time_s, totals), totals)
        if eye_score is None and yawn_score < 1:
            self.level = None  # An active alert stays active.
            return
        self.level = math.hypot(eye_score or 0.0, yawn_score)
        self.is_drowsy = self.level >= (rules.drowsy_release_level if self.is_drowsy else 1)

    def _update_baseline(self, time_s: float, totals: _Totals) -> None:
        if totals.observed_s > self._observed_s:
            if time_s - self._last_observation_s > DRIVER_CHANGE_S:
                self._baseline_s, self._baseline_start = None, totals
            self._observed_s, self._last_observation_s = totals.observed_s, time_s
        count = totals.blink_count - self._baseline_start.blink_count
        if self._baseline_s is None and count >= BASELINE_BLINK_COUNT:
            mean_s = (totals.blink_s - self._baseline_start.blink_s) / count
            self._baseline_s = min(max(mean_s, BASELINE_RANGE_S[0]), BASELINE_RANGE_S[1])

    def _compute_eye_score(self, start: _Totals, end: _Totals) -> float | None:
        rules, observed_s = self._rules, end.observed_s - start.observed_s
        if observed_s <= MIN_OBSERVED_FRACTION * rules.drowsy_window_s:
            return None
        perclos_score = blink_score = 0.0
        if rules.drowsy_perclos:
            perclos_score = (
                (end.capped_closure_s - start.capped_closure_s) / observed_s / rules.drowsy_perclos
            )
        count = end.blink_count - start.blink_count
        if rules.drowsy_blink_ratio and self._baseline_s and count >= MIN_BLINK_COUNT:
            ratio = (end.blink_s - start.blink_s) / count / self._baseline_s
            blink_score = max(ratio - 1, 0) / (rules.drowsy_blink_ratio - 1)
        return math.hypot(perclos_score, blink_score)
