"""Low-pass filters for a vector signal with irregular timestamps."""

import abc
import math
from collections.abc import Callable, Sequence

from lipe.errors import ConfigurationError
from lipe.vectors import lerp


class LowPassFilter(abc.ABC):
    """A first-order low-pass filter. Subclasses define the smoothing factor."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.value: Sequence[float] = ()
        """The last output; empty before the first update."""
        self._time_s = -math.inf

    def update(self, value: Sequence[float], time_s: float) -> Sequence[float]:
        """Filter the sample `value` at `time_s` and return the output."""
        if self.value:
            value = lerp(self.value, value, self._update_weight(value, time_s - self._time_s))
        self.value, self._time_s = value, time_s
        return value

    @abc.abstractmethod
    def _update_weight(self, value: Sequence[float], interval_s: float) -> float:
        """Advance any internal state by `interval_s`, and return the weight of the new `value`."""


class IdentityFilter(LowPassFilter):
    def _update_weight(self, value: Sequence[float], interval_s: float) -> float:
        return 1.0


class ExponentialMovingAverage(LowPassFilter):
    def __init__(self, time_constant_s: float = 0.05) -> None:
        super().__init__()
        self._time_constant_s = time_constant_s

    def _update_weight(self, value: Sequence[float], interval_s: float) -> float:
        return -math.expm1(-interval_s / self._time_constant_s)


class OneEuroFilter(LowPassFilter):
    """The One Euro filter (Casiez, Roussel and Vogel, 2012), whose cutoff frequency rises with the speed.

    Args:
        min_cutoff_hz: The cutoff at rest.
        beta: The increase of the cutoff per unit of speed.
        derivative_cutoff_hz: The cutoff of the speed estimate.
        dead_band: A change per sample that counts as rest, so that noise does not raise the cutoff at any frame
            rate. The published filter has 0.
    """

    def __init__(
        self, min_cutoff_hz: float, beta: float, derivative_cutoff_hz: float, dead_band: float = 0.0
    ) -> None:
        super().__init__()
        self._min_cutoff_hz, self._beta = min_cutoff_hz, beta
        self._derivative_cutoff_hz, self._dead_band = derivative_cutoff_hz, dead_band

    def reset(self) -> None:
        super().reset()
        self._velocity: Sequence[float] = ()

    def _update_weight(self, value: Sequence[float], interval_s: float) -> float:
        velocity = [(new - old) / interval_s for old, new in zip(self.value, value, strict=True)]
        velocity_weight = _get_smoothing_factor(self._derivative_cutoff_hz, interval_s)
        self._velocity = lerp(self._velocity or [0.0] * len(velocity), velocity, velocity_weight)
        speed = max(math.hypot(*self._velocity) - self._dead_band / interval_s, 0.0)
        return _get_smoothing_factor(self._min_cutoff_hz + self._beta * speed, interval_s)


FILTERS: dict[str, Callable[[], LowPassFilter]] = {
    "one-euro": lambda: OneEuroFilter(0.08, beta=16, derivative_cutoff_hz=10, dead_band=math.radians(2)),
    "ema": ExponentialMovingAverage,
    "none": IdentityFilter,
}


def create_filter(name: str) -> LowPassFilter:
    """Create the filter that `name` selects from `FILTERS`. Raises `ConfigurationError` for another name."""
    if not isinstance(name, str) or name not in FILTERS:
        raise ConfigurationError(f"filter must be one of {', '.join(FILTERS)}, got {name!r}")
    return FILTERS[name]()


def _get_smoothing_factor(cutoff_hz: float, interval_s: float) -> float:
    return interval_s / (interval_s + 1 / (math.tau * cutoff_hz))
