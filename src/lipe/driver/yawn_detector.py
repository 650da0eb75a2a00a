"""Yawns, and the mouth states that explain closed eyes."""

from lipe.driver.rules import Rules
from lipe.driver.sample import has_reached

YAWN_DECAY_RATE = 2.0
"""Time below `yawn_mouth_openness` counts against a yawn at this rate, so that syllables do not add up."""
WIDE_YAWN_RATIO = 1.4
"""Only a mouth this many times as open as `yawn_mouth_openness` gets `yawn_closure_s`: a slack jaw does not."""
RELEASE_RATIO, MAX_INTERRUPTION_S = 0.7, 0.25
"""An opening ends once the mouth has been below this fraction of `laugh_mouth_openness` for this long."""
MIN_LAUGH_S = 0.4
"""A shorter opening is a syllable."""
MAX_OPENING_S = 10.0
"""A mouth open for longer is neither yawning nor laughing, and excuses no closure."""


class YawnDetector:
    """Follows each opening of the mouth. One opening is at most one yawn."""

    def __init__(self, rules: Rules) -> None:
        self.yawn_count = 0
        self._rules = rules
        self.reset()

    def reset(self) -> None:
        """End the current opening."""
        self.is_yawning = False
        self._has_opening = False
        self._is_open = False  # In this frame: an opening continues across a short interruption.
        self._open_s = self._yawn_s = self._interruption_s = self._peak = 0.0

    def update(self, step_s: float, openness: float) -> None:
        """Add a frame's mouth openness, which is NaN if unknown."""
        rules = self._rules
        if not self._has_opening:
            if not openness >= rules.laugh_mouth_openness:
                return
            self._has_opening, step_s = True, 0.0
        self._is_open = is_open = openness >= RELEASE_RATIO * rules.laugh_mouth_openness
        self._interruption_s = 0.0 if is_open else self._interruption_s + step_s
        if self._interruption_s > MAX_INTERRUPTION_S:
            self.reset()
            return
        self._open_s += step_s
        if openness >= rules.yawn_mouth_openness:
            self._yawn_s += step_s
            self._peak = max(self._peak, openness)
        elif self._yawn_s and openness < rules.yawn_mouth_openness:
            self._yawn_s = max(self._yawn_s - YAWN_DECAY_RATE * step_s, 0.0)
        if not self.is_yawning and has_reached(self._yawn_s, rules.yawn_s):
            self.is_yawning = True
            self.yawn_count += 1

    def get_closure_allowance_s(self) -> float:
        """Return how long the mouth's current state may keep the eyes closed without a closure alert."""
        rules = self._rules
        is_wide = self._peak >= WIDE_YAWN_RATIO * rules.yawn_mouth_openness
        is_expression = (
            self._is_open and (is_wide or self._open_s >= MIN_LAUGH_S) and self._open_s < MAX_OPENING_S
        )
        allowance_s = rules.yawn_closure_s if is_wide else rules.laugh_closure_s
        return allowance_s if is_expression and allowance_s else 0.0
