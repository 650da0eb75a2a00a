"""A stop signal can arrive between any two instructions."""

import itertools
import json
import signal
import subprocess
import sys

import av
import pytest
from video_helpers import create_face_frames, read_rows, run_cli, write_video

from lipe.visualization import video_writer

INTERRUPTED_TRACKING = """
import json, signal
from skimage import data
from lipe import Tracker

signal.signal(signal.SIGALRM, signal.default_int_handler)
image, frame_index, interrupt_count = data.astronaut(), 0, 0
with Tracker() as tracker:
    for step in range(30):
        before = tracker.update(image, step / 30)
    for attempt in range(3000):
        try:
            signal.setitimer(signal.ITIMER_REAL, 1e-6 * (1 + attempt % 500))
            for _ in range(1000):  # Python discards an interrupt that is raised in a finalizer.
                frame_index += 1
                tracker.update(image, 1 + frame_index * 1e-5)
        except KeyboardInterrupt:
            interrupt_count += 1
    for step in range(1, 31):
        after = tracker.update(image, 1 + frame_index * 1e-5 + step / 60)  # A repeated image is frozen after 2 s.
print(json.dumps([interrupt_count, before.vector, after.vector]))
"""
INTERRUPTED_IMPORT = """
import _signal, os, runpy, sys

_signal.signal(_signal.SIGINT, _signal.default_int_handler)  # A background job starts with SIGINT ignored.

pending = [{module!r}]

def send_signal(event, args):
    if event == "import" and args[0] in pending:
        pending.clear()
        os.kill(os.getpid(), {number})

sys.addaudithook(send_signal)
sys.argv[1:] = ["run", "missing.mp4"]
runpy.run_module("lipe", run_name="__main__")
"""


def test_tracker_returns_same_gaze_after_repeated_interrupts():
    output = subprocess.check_output([sys.executable, "-c", INTERRUPTED_TRACKING], timeout=120)
    interrupt_count, gaze_before, gaze_after = json.loads(output)
    assert interrupt_count > 2000
    assert gaze_after == pytest.approx(gaze_before, abs=0.02)


@pytest.mark.parametrize(
    ("module", "number"),
    [("signal", signal.SIGINT), *itertools.product(["argparse", "numpy"], [signal.SIGINT, signal.SIGTERM])],
)
def test_stop_signal_during_imports_prints_one_line(module, number):
    command = [sys.executable, "-c", INTERRUPTED_IMPORT.format(module=module, number=int(number))]
    process = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (process.returncode, process.stderr) == (130, "lipe: interrupted\n")


def test_stop_signal_during_encoding_loses_no_frame(astronaut, tmp_path, monkeypatch):
    clip = write_video(tmp_path / "a.mkv", create_face_frames(astronaut, 20))
    annotate_os_errors, calls = video_writer.annotate_os_errors, []

    def stop_at_tenth_call(path):
        calls.append(path)
        if len(calls) == 10:
            signal.raise_signal(signal.SIGTERM)
        return annotate_os_errors(path)

    monkeypatch.setattr(video_writer, "annotate_os_errors", stop_at_tenth_call)
    assert run_cli("run", clip, "-o", tmp_path / "gaze.csv", "--video", tmp_path / "overlay.mp4") == 130
    with av.open(tmp_path / "overlay.partial.mp4") as container:
        assert len(list(container.decode())) == len(read_rows(tmp_path / "gaze.partial.csv")) == 10
