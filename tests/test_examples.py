"""The programs in examples/."""

import re
import runpy
import sys
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest

EXAMPLE_DIRECTORY = Path(__file__).parents[1] / "examples"


def test_own_loop_prints_gaze_angles_and_alerts_of_demo_drive(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["own_loop.py", str(files("lipe") / "data/demo-drive.mp4")])
    runpy.run_path(EXAMPLE_DIRECTORY / "own_loop.py")
    output = capsys.readouterr().out

    times_s, *angles_deg = np.array(re.findall(r"(\S+) s: pitch (\S+), yaw (\S+)", output), float).T
    assert times_s[:3].tolist() == [0, 0.04, 0.08]

    def get_median_angles(start_s, end_s):
        return np.median(np.array(angles_deg)[:, (times_s > start_s) & (times_s < end_s)], axis=1)

    # The driver's script: the road, then the rear mirror 13 degrees up and 32 to the right, then the lap.
    road = get_median_angles(9.5, 11.5)
    assert get_median_angles(12.3, 12.9) - road == pytest.approx((13, 32), abs=7)
    assert get_median_angles(19.5, 22.5) - road == pytest.approx((-40, 10), abs=7)

    alert_times_s = {name: float(time_s) for time_s, name in re.findall(r"(\S+) s: (\w+)\n", output)}
    assert alert_times_s == pytest.approx({"long_distraction": 21.7, "microsleep": 26.6}, abs=0.5)
