"""Smooth functions of time, built from minimum-jerk transitions."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from lipe.geometry import Array


class Interval(Protocol):
    """An event with a start time and a duration, in seconds."""

    @property
    def at_s(self) -> float: ...

    @property
    def duration_s(self) -> float: ...


class AngleTrajectory:
    """Movements from zero through `targets` of pitch and yaw, in radians. Overlapping movements add up.

    Each starts at its time in `starts_s`, and lasts `timing[0]` seconds plus `timing[1]` per degree.
    """

    def __init__(
        self, starts_s: Array, targets: list[tuple[float, float]], timing: tuple[float, float]
    ) -> None:
        self._starts_s, self._steps = starts_s, np.diff([(0.0, 0.0), *targets], axis=0)
        self._durations_s = timing[0] + timing[1] * np.degrees(np.linalg.norm(self._steps, axis=1))

    def evaluate(self, time_s: float) -> Array:
        """Return the pitch and yaw at `time_s`."""
        return _ease_minimum_jerk((time_s - self._starts_s) / self._durations_s) @ self._steps


class PulseTrain:
    """One pulse per event, which rises, holds for the event's duration and falls.

    Args:
        events: The pulses' start times and durations.
        timing: Rise and fall time in seconds.
        get_amplitude: Returns an event's non-negative amplitude in each channel.
        channel_count: Number of channels.
        rises_within: Whether the rise counts toward the duration. A short pulse then peaks lower.
    """

    def __init__[T: Interval](
        self,
        events: Sequence[T],
        timing: tuple[float, float],
        get_amplitude: Callable[[T], ArrayLike],
        channel_count: int = 1,
        rises_within: bool = False,
    ) -> None:
        self._rise_s, self._fall_s = timing
        self._starts_s = np.array([event.at_s for event in events])
        self._holds_s = np.array([event.duration_s for event in events]) - rises_within * self._rise_s
        self._amplitudes = np.array([get_amplitude(event) for event in events]).reshape(-1, channel_count)

    def evaluate(self, time_s: float) -> Array:
        """Return the maximum over the pulses at `time_s`, for each channel."""
        elapsed_s = time_s - self._starts_s
        rise = _ease_minimum_jerk(np.minimum(elapsed_s, self._rise_s + self._holds_s) / self._rise_s)
        fall = _ease_minimum_jerk((elapsed_s - self._rise_s - self._holds_s) / self._fall_s)
        return (self._amplitudes * (rise * (1 - fall))[:, None]).max(axis=0, initial=0)


def _ease_minimum_jerk(progress: Array) -> Array:
    t = progress.clip(0, 1)
    return t**3 * (10 - 15 * t + 6 * t * t)
