"""Run every benchmark on a tiny input, so that a change to the package cannot break one unnoticed."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

BENCHMARK_DIRECTORY = Path(__file__).parents[2] / "benchmarks"
SCRIPTS = sorted(path.name for path in BENCHMARK_DIRECTORY.glob("*.py") if '"__main__"' in path.read_text())
TESTED_ELSEWHERE = {"footprint.py", "soak.py"}  # Through speed.py, and in test_soak.py
NUMBER = r"\d+\.\d+"

# Each script's arguments, and a pattern of a result in its output. The working directory is empty, and `DATA` is
# the `data_directory` fixture. The peers run too if LIPE_PEER_PYTHON and LIPE_PEER_MODELS are set.
INVOCATIONS = {
    "ablations.py": (
        "DATA/renders --cache cache --steps 1 --copies 1 1 1 --variants 'No patches'",
        rf"\| No patches( \| {NUMBER}){{4}} \|",
    ),
    "accuracy.py": ("--renders DATA/renders", rf"\| Studio portraits( \| {NUMBER} \(\d+%\)){{4}}"),
    "agreement.py": ("--every 3", r"\| columbia \| 3 \| 3 \|"),
    "batch_speed.py": ("--videos 2 --rounds 1", rf"\| {NUMBER}x \|"),
    "cabins.py": (
        "--clips yawdd/videos/2.avi --sections stills closures awake",
        r"\| SafeDriving \| DMD gA_2 \| none \| 1 \| 100.0% \| 0.0%[^$]*\| DMD gA_2 \| none \| 1 \| 0 \| 0 \|",
    ),
    "calibration.py": ("--trials 1 --looks 2", rf"\| 2 \| {NUMBER} \| 0.0% \|"),
    "driver_selection.py": (
        "DATA/video/phone-rotated.mp4 DATA/video/phone-rotated.mp4",
        rf"\| change of driver \| {NUMBER}%",
    ),
    "drives.py": ("cache --drivers 1 --mounts column --frames 5", r"\| Microsleeps.* \| 0/2 \| 0/2 \|"),
    "endurance.py": ("--frames 200 --trackers 10", rf"200 frames \| {NUMBER} MB"),
    "expected_error.py": ("--renders DATA/renders --plot plot.png", r"\| Renders, open \| 6 \| 6 \|"),
    "eye_conditions.py": ("cache --people 1", rf"\| A held wink \| 100% \| {NUMBER} \|"),
    "file_speed.py": ("--rounds 1", rf"--video`, two cores \| {NUMBER} ms"),
    "image_speed.py": ("--calls 1 --images", rf"\| No face \| {NUMBER} ms"),
    "monitor_speed.py": ("--hours 0.01", NUMBER),
    "mounting.py": ("--subjects 1", NUMBER),
    "rendered_closures.py": (
        "cache --people 1 --mounts frontal",
        r"\| frontal \| 1 \| 1 \| 1 \| 100.0% \| 0 \|",
    ),
    "simulated_drives.py": ("--drives 1 --minutes 3", NUMBER),
    "speed.py": (
        "--clips yawdd/videos/2.avi --frames 5 --starts 1",
        rf"\| Peak RSS, tracking \| {NUMBER} MB",
    ),
    "stream.py": (
        "cache --sequences 1 --rendered-frames 10 --clips yawdd/videos/2.avi",
        rf"\| Default \| {NUMBER} \| [+-]{NUMBER} \|[^$]*\| All \| 12 \| {NUMBER} \|",
    ),
    "study_speed.py": ("--tables 1", NUMBER),
    "yawns.py": ("DATA", r"\| 2.avi \| tuning \| 0/0 \| 0 \|"),
}


def test_every_script_has_an_invocation():
    assert sorted({*INVOCATIONS, *TESTED_ELSEWHERE}) == SCRIPTS


def test_readme_lists_every_script():
    readme = (BENCHMARK_DIRECTORY / "README.md").read_text()
    assert [name for name in SCRIPTS if f"`{name}`" not in readme] == []


@pytest.mark.skipif(sys.platform != "linux", reason="the benchmarks read /proc and set the CPU affinity")
@pytest.mark.parametrize("script", INVOCATIONS)
def test_script_prints_results_for_tiny_input(script, data_directory, tmp_path):
    template, pattern = INVOCATIONS[script]
    arguments = [word.replace("DATA", str(data_directory)) for word in shlex.split(template)]
    result = subprocess.run(
        [sys.executable, BENCHMARK_DIRECTORY / script, *arguments],
        cwd=tmp_path,
        env=os.environ | {"LIPE_DATA": str(data_directory), "LIPE_CABIN_DATA": str(data_directory)},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert re.search(pattern, result.stdout), result.stdout
