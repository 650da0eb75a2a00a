"""The audible alarm."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lipe.errors import DependencyError
from lipe.geometry import Array

SAMPLE_RATE_HZ = 22_050
BUFFER_SAMPLES = 512
RAMP_S = 0.005
"""Duration of the fade at each end of a beep, which prevents a click."""


class Tone(NamedTuple):
    """A beep of `duration_s` that repeats every `period_s`. `amplitude` is a fraction of full scale."""

    frequency_hz: float
    duration_s: float
    period_s: float
    amplitude: float


NOTICE_TONE = Tone(440, 0.3, 10.0, 0.4)
WARNING_TONE = Tone(880, 0.25, 0.5, 0.6)
URGENT_TONE = Tone(1760, 0.15, 0.2, 0.95)
TONES_BY_ALERT = {
    **dict.fromkeys(("not_working", "yawn", "drowsy"), NOTICE_TONE),  # These can last for minutes.
    **dict.fromkeys(("microsleep", "sleep", "unresponsive"), URGENT_TONE),
}
"""Every other alert has `WARNING_TONE`."""


class Alarm:
    """Plays tones on the default audio device. Raises `DependencyError` if there is none."""

    def __init__(self) -> None:
        import pygame

        try:
            pygame.mixer.init(SAMPLE_RATE_HZ, -16, 1, BUFFER_SAMPLES, allowedchanges=0)
        except pygame.error as error:
            raise DependencyError(
                f"the alarm needs an audio device, and none can be opened: {error}"
            ) from None
        self._mixer = pygame.mixer
        tones = NOTICE_TONE, WARNING_TONE, URGENT_TONE
        self._sounds = {tone: pygame.mixer.Sound(buffer=synthesize_tone(tone).tobytes()) for tone in tones}
        self._tone: Tone | None = None

    def update(self, alerts: Sequence[str]) -> None:
        """Play the tone of the last of `alerts`, which is the most severe, or stop if there is none."""
        tone = TONES_BY_ALERT.get(alerts[-1], WARNING_TONE) if alerts else None
        if tone != self._tone:
            self._tone = tone
            self._mixer.stop()
            if tone:
                self._sounds[tone].play(loops=-1)

    def close(self) -> None:
        """Release the device."""
        self._mixer.quit()


def synthesize_tone(tone: Tone) -> Array:
    """Return one period as int16 samples at `SAMPLE_RATE_HZ`."""
    times_s = np.arange(round(tone.period_s * SAMPLE_RATE_HZ)) / SAMPLE_RATE_HZ
    envelope = np.clip(np.minimum(times_s, tone.duration_s - times_s) / RAMP_S, 0, 1)
    wave = tone.amplitude * envelope * np.sin(2 * np.pi * tone.frequency_hz * times_s)
    return (wave * np.iinfo(np.int16).max).astype(np.int16)
