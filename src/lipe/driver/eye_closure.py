"""Blinks and closures, measured against the driver's baseline openness."""

import math
from dataclasses import dataclass

from lipe.driver.rules import Rules
from lipe.driver.sample import TIME_TOLERANCE_S, Head, Measurement
from lipe.driver.yawn_detector import YawnDetector

DEFAULT_BASELINE = 0.7
BASELINE_RISE_S, BASELINE_DECAY_S = 10.0, 180.0
"""Time constants of the baseline. It decays slowly, so that drooping eyelids do not become the norm."""
TYPICAL_BASELINE, MAX_CLOSED_RATIO = 0.85, 0.8
"""What a closed eye reads does not shrink with the baseline. So for an eye without a gaze, the threshold is
at least that of `TYPICAL_BASELINE`, up to `MAX_CLOSED_RATIO` of the driver's."""
MAX_STRAY_S = 0.1
"""A closure continues across one frame that is not closed, or across several that last this long."""
MIN_CLOSURE_BEFORE_LOSS_S = 0.25
"""A closure this long continues when the eyes become unobservable. A shorter one is a typical blink."""
LOSS_CONFIRMATION_S = 3.0
"""If such a closure was still a blink and the head has not dropped, it counts only from this duration."""
HEAD_DROP = math.radians(5)
MAX_OCCLUSION_S = 10.0
"""A closure ends after this long with occluded eyes in an upright face, as behind sunglasses."""
MAX_DROWSY_CLOSURE_S = 2.0
"""Limits one closure's contribution to drowsiness, which is a pattern of repeated closures."""


@dataclass(slots=True)
class EyeTotals:
    """Sums since the first frame. Closures exclude blinks and closures in a yawn or laugh."""

    observed_s: float = 0.0
    closure_count: int = 0
    closure_s: float = 0.0
    capped_closure_s: float = 0.0
    """With each closure limited to `MAX_DROWSY_CLOSURE_S`."""
    longest_closure_s: float = 0.0
    blink_count: int = 0
    blink_s: float = 0.0


@dataclass(slots=True)
class _Closure:
    head_pitch: float
    """At the start; NaN if unknown."""
    has_head_dropped: bool = False
    elapsed_s: float = 0.0
    observed_end_s: float = 0.0
    """`elapsed_s` at the end of the last closed frame."""
    closed_s: float = 0.0
    """Total duration of the closed frames, except in a yawn or laugh."""
    counted_s: float | None = None
    """The part of `closed_s` that is in the totals. None until the closure is counted."""
    stray_s: float = 0.0
    unconfirmed_s: float = 0.0
    """Time with unobservable eyes that is not yet part of the duration."""
    excused_s: float = 0.0
    """`duration_s` at the last frame with a yawn or laugh."""
    allowance_s: float = 0.0


class EyeClosureDetector:
    """Classifies each frame as closed or not, and times the closures."""

    def __init__(self, rules: Rules) -> None:
        self.is_closed = False
        """Whether this frame shows closed eyes."""
        self.duration_s = 0.0
        """Duration of the current closure."""
        self.unexcused_s = 0.0
        """The part of `duration_s` that no yawn or laugh explains."""
        self.totals = EyeTotals()
        self._rules = rules
        self._baseline, self._baseline_observed_s = DEFAULT_BASELINE, 0.0
        self._closure: _Closure | None = None

    def update(self, step_s: float, measurement: Measurement, mouth: YawnDetector) -> None:
        """Add a frame, `step_s` after the previous one. `mouth` must already have this frame."""
        openness, baseline, was_closed = measurement.openness, self._baseline, self.is_closed
        if measurement.vector is not None:
            self.is_closed = is_closed = openness <= self._rules.shut_below * baseline
            if not is_closed and openness < math.inf and step_s > 0.0:
                self._baseline_observed_s = observed_s = self._baseline_observed_s + step_s
                time_constant_s = BASELINE_RISE_S if openness > baseline else BASELINE_DECAY_S
                weight = step_s / (observed_s if observed_s < time_constant_s else time_constant_s)
                self._baseline = baseline + weight * (openness - baseline)
        else:
            ratio = self._rules.shut_without_gaze_below
            floor = min(ratio * TYPICAL_BASELINE, MAX_CLOSED_RATIO * baseline)
            self.is_closed = is_closed = openness <= max(ratio * baseline, floor)
        is_observed = openness == openness  # Not NaN.
        if is_observed:
            self.totals.observed_s += step_s
        if self._closure is not None:
            allowance_s = mouth.get_closure_allowance_s()
            self._extend_closure(
                self._closure, step_s, was_closed, is_observed, measurement.head, allowance_s
            )
        elif is_closed:
            self._closure = _Closure(measurement.head.pitch if measurement.head else math.nan)

    def end_closure(self) -> None:
        """End the current closure, if there is one."""
        if self._closure is not None and self.duration_s < self._rules.blink_s - TIME_TOLERANCE_S:
            self.totals.blink_count += 1
            self.totals.blink_s += self.duration_s
        self._closure, self.duration_s, self.unexcused_s = None, 0.0, 0.0

    def _extend_closure(
        self,
        closure: _Closure,
        step_s: float,
        was_closed: bool,
        is_observed: bool,
        head: Head | None,
        allowance_s: float,
    ) -> None:
        closure.elapsed_s += step_s
        if self.is_closed and closure.unconfirmed_s:
            if (
                closure.unconfirmed_s > MIN_CLOSURE_BEFORE_LOSS_S
                and self.duration_s == closure.observed_end_s
            ):
                closure.elapsed_s -= closure.unconfirmed_s  # These may be two blinks around a dropout.
            closure.unconfirmed_s = 0.0
        if was_closed:  # A frame's state lasts until the next frame.
            closure.closed_s += step_s
        if was_closed or self.is_closed:
            closure.observed_end_s = self.duration_s = closure.elapsed_s
        if head is not None:
            closure.has_head_dropped = closure.head_pitch - head.pitch > HEAD_DROP

        blink_s = self._rules.blink_s - TIME_TOLERANCE_S
        if self.is_closed:
            closure.stray_s = max(closure.stray_s - min(step_s, MAX_STRAY_S), 0)
        elif is_observed or closure.observed_end_s < MIN_CLOSURE_BEFORE_LOSS_S - TIME_TOLERANCE_S:
            closure.stray_s += step_s
            if closure.stray_s > max(step_s, MAX_STRAY_S) + TIME_TOLERANCE_S:
                self.end_closure()
                return
        elif closure.has_head_dropped:
            self.duration_s = closure.elapsed_s
        elif head is not None and closure.elapsed_s - closure.observed_end_s > MAX_OCCLUSION_S:
            self.end_closure()
            return
        elif self.duration_s >= blink_s or closure.elapsed_s >= LOSS_CONFIRMATION_S - TIME_TOLERANCE_S:
            self.duration_s = closure.elapsed_s
        else:
            closure.unconfirmed_s += step_s

        # A mouth that opens after the alert is due excuses nothing.
        if allowance_s and self.unexcused_s < (self._rules.microsleep_s or blink_s) - TIME_TOLERANCE_S:
            closure.excused_s, closure.allowance_s = self.duration_s, max(closure.allowance_s, allowance_s)
            closure.closed_s = closure.counted_s or 0.0
        is_excused = self.duration_s < closure.allowance_s - TIME_TOLERANCE_S
        self.unexcused_s = self.duration_s - closure.excused_s if is_excused else self.duration_s
        if self.unexcused_s >= blink_s:
            self._count_closure(closure)

    def _count_closure(self, closure: _Closure) -> None:
        totals, counted_s, closed_s = self.totals, closure.counted_s or 0.0, closure.closed_s
        totals.closure_count += closure.counted_s is None
        totals.closure_s += closed_s - counted_s
        totals.capped_closure_s += min(closed_s, MAX_DROWSY_CLOSURE_S) - min(counted_s, MAX_DROWSY_CLOSURE_S)
        totals.longest_closure_s = max(totals.longest_closure_s, self.unexcused_s)
        closure.counted_s = closed_s
