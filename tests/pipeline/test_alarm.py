from contextlib import closing

import numpy as np
import pytest
from video_helpers import wait_until

from lipe.pipeline.alerting.alarm import SAMPLE_RATE_HZ, Alarm


def test_alarm_plays_higher_tone_for_sleep_and_stops_with_alert(tmp_path, monkeypatch):
    path = tmp_path / "audio.raw"
    monkeypatch.setenv("SDL_AUDIODRIVER", "disk")  # SDL writes what it would play to a file.
    monkeypatch.setenv("SDL_DISKAUDIOFILE", str(path))

    def play_and_get_frequency(alerts):
        """Return the dominant frequency of 0.5 s of output, or None for silence."""
        alarm.update(alerts)
        start = path.stat().st_size // 2 + 4096  # SDL buffers the file.
        end = start + SAMPLE_RATE_HZ // 2
        wait_until(lambda: path.stat().st_size >= 2 * end)
        samples = np.fromfile(path, np.int16)[start:end]
        return 2 * np.abs(np.fft.rfft(samples)).argmax() if samples.any() else None

    with closing(Alarm()) as alarm:
        assert play_and_get_frequency([]) is None
        assert play_and_get_frequency(["long_distraction"]) == pytest.approx(880, abs=10)
        assert play_and_get_frequency(["long_distraction", "sleep"]) == pytest.approx(1760, abs=10)
        assert play_and_get_frequency([]) is None
