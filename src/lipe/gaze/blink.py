"""Blink detection. Half-closed eyelids resemble a downward gaze, so the gaze is held while the eyelids close."""

import enum

ONSET_RATIO, REOPEN_RATIO = 0.9, 0.93  # Fractions of the eyelid aperture before the onset.
MAX_CLOSING_OPENNESS = 0.6  # Eyelids that follow a downward glance keep a higher openness.
# A blink closes the eyelids in about this time. After a longer frame interval, only the openness shows one.
MAX_ONSET_INTERVAL_S = 0.09
# Eyelids that close in steps start consecutive blinks, which together hold the gaze for at most this long.
MAX_HOLD_S = 0.39


class BlinkPhase(enum.Enum):
    OPEN = enum.auto()
    ONSET = enum.auto()
    CLOSED = enum.auto()


MAX_DURATIONS_S = {
    BlinkPhase.ONSET: 0.06,  # Eyelids that are not closing by then are following a downward glance.
    BlinkPhase.CLOSED: 0.29,  # A longer closure is not a blink.
}


class BlinkDetector:
    def __init__(self) -> None:
        self._phase = BlinkPhase.OPEN
        self._baseline_aperture = 0.0
        self._onset_s = self._time_s = 0.0

    @property
    def is_blinking(self) -> bool:
        return self._phase is not BlinkPhase.OPEN

    def update(self, aperture: float, openness: float, time_s: float) -> None:
        """Advance to the frame at `time_s`, given the sum of its eyelid apertures and its larger openness."""
        may_be_closing = time_s - self._time_s < MAX_ONSET_INTERVAL_S or openness < MAX_CLOSING_OPENNESS
        self._time_s = time_s
        if not self.is_blinking and may_be_closing and aperture < ONSET_RATIO * self._baseline_aperture:
            self._phase, self._onset_s = BlinkPhase.ONSET, time_s
        if self.is_blinking and openness < MAX_CLOSING_OPENNESS:
            self._phase = BlinkPhase.CLOSED
        if not (
            self.is_blinking
            and time_s < self._onset_s + MAX_DURATIONS_S[self._phase]
            and aperture < REOPEN_RATIO * self._baseline_aperture
        ):
            self._phase, self._baseline_aperture = BlinkPhase.OPEN, aperture
