"""Regression tests against recorded outputs of the tracker and the monitor.

After a deliberate change, run `python tests/formats/test_golden.py` and review the diff of tests/fixtures/golden/.
"""

import csv
import itertools
import json
import math
import sys
import tempfile
from importlib.resources import files
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).parents[1]))

from formats.helpers import (
    CLIP,
    CLIP_OPTIONS,
    CLIP_ROWS,
    FIXTURE_DIRECTORY,
    MODEL,
    STREAM_MEDIAN_TOLERANCE,
    STREAM_TOLERANCE,
    assert_json_matches,
    assert_tables_match,
    read_columns,
    run_command,
)

import lipe

GOLDEN_DIRECTORY = FIXTURE_DIRECTORY.with_name("golden")
IMAGE_TOLERANCE, IMAGE_MEDIAN_TOLERANCE = 5e-3, 5e-4  # measured between code paths: 1.8e-3 and 1.6e-4
MONITOR_TOLERANCE = 2e-4  # the report rounds to 1e-4

DEMO_FPS = 25
DEMO_FRAMES = range(420, 670)  # two blinks, a glance at the lap and an eye closure
GAZE_COLUMNS = (
    "frame state source pitch yaw error openness_left openness_right head_pitch head_yaw head_roll "
    "head_x head_y head_z"
)

SCRIPT_FPS = 10
# Each segment: duration in seconds, pitch and yaw from the road in degrees, and a condition.
ROAD_SEGMENTS = [(4, 0, 0, "open"), (0.2, 0, 0, "closed"), (3, 1, 3, "open")]
SCRIPT = [
    *ROAD_SEGMENTS * 2,
    (0.8, 12, 32, "open"),
    *ROAD_SEGMENTS * 3,
    (1.5, -8, -44, "open"),
    *ROAD_SEGMENTS,
    (7.5, -42, 5, "open"),
    *ROAD_SEGMENTS,
    *[(1.8, -25, 30, "open"), (0.8, 0, 0, "open")] * 7,
    *ROAD_SEGMENTS,
    (6.6, 0, 0, "closed"),
    *ROAD_SEGMENTS,
    (9, 0, 0, "occluded"),
    *ROAD_SEGMENTS,
    (1, 0, 70, "open"),
    (3, 0, 70, "no_face"),
    *ROAD_SEGMENTS,
    (9, 0, 0, "no_face"),
    *ROAD_SEGMENTS,
]


def read_demo_frames():
    """Yield the index and RGB array of each of DEMO_FRAMES. OpenCV's conversion is the same on every CPU."""
    with av.open(files("lipe") / "data/demo-drive.mp4") as container:
        frames = itertools.islice(container.decode(video=0), DEMO_FRAMES.start, DEMO_FRAMES.stop)
        for index, frame in zip(DEMO_FRAMES, frames, strict=True):
            yield index, cv2.cvtColor(frame.to_ndarray(), cv2.COLOR_YUV2RGB_I420)


def write_gazes(path, indexed_gazes):
    with path.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(GAZE_COLUMNS.split())
        for index, gaze in indexed_gazes:
            head = gaze.head
            values = gaze.pitch, gaze.yaw, gaze.error, *gaze.openness, head.pitch, head.yaw, head.roll
            cells = [f"{value:.6f}" for value in (*values, *head.position)]
            writer.writerow([index, gaze.state, gaze.source, *cells])


def record_stream(path):
    with lipe.Tracker(model=MODEL) as tracker:
        frames = read_demo_frames()
        write_gazes(path, ((index, tracker.update(frame, index / DEMO_FPS)) for index, frame in frames))


def record_images(path):
    with lipe.Tracker(model=MODEL) as tracker:
        frames = itertools.islice(read_demo_frames(), 0, None, 20)
        write_gazes(path, ((index, tracker.estimate(frame)) for index, frame in frames))


def record_video_file(path):
    run_command("run", CLIP, *CLIP_OPTIONS, "--full-mesh", "--filter", "ema", "-o", path)


TRACKER_RECORDERS = {
    "tracker-stream.csv": record_stream,
    "tracker-images.csv": record_images,
    "tracker-video-file.csv": record_video_file,
}


def write_scripted_table(path):
    """Write SCRIPT as a gaze table, seen from a camera below and beside the driver, with 1 degree of jitter."""
    lines = [
        "time_s,face,pitch,yaw,error,head_pitch,head_yaw,head_roll,head_x,head_y,head_z,"
        "openness_left,openness_right"
    ]
    samples = [sample for duration_s, *sample in SCRIPT for _ in range(round(duration_s * SCRIPT_FPS))]
    for index, (pitch_deg, yaw_deg, condition) in enumerate(samples):
        gaze = np.radians([12 + pitch_deg + math.sin(index), -10 + yaw_deg + math.cos(1.7 * index), 4])
        head = [*np.radians([12 + 0.5 * pitch_deg, -10 + 0.5 * yaw_deg, 2]), 0.02, -0.03, 0.6]
        values = {
            "open": [1, *gaze, *head, 0.95, 0.9],
            "closed": [1, *[None] * 3, *head, 0.05, 0.08],
            "occluded": [1, *[None] * 3, *head, None, None],
            "no_face": [0, *[None] * 11],
        }[condition]
        cells = ("" if value is None else f"{value:.6g}" for value in (index / SCRIPT_FPS, *values))
        lines.append(",".join(cells))
    path.write_text("\n".join(lines) + "\n")


def compute_monitor_outputs(rules, directory):
    """Return the events, the road and the report for SCRIPT under the preset `rules`."""
    table, events, road = directory / "gaze.csv", directory / "events.csv", directory / "road.json"
    write_scripted_table(table)
    run_command("monitor", table, "--rules", rules, "-o", events, "--save-road", road)
    run_command("report", table, "--rules", rules, "-o", directory / "report.html")
    return {
        "events": read_columns(events),
        "road": json.loads(road.read_bytes()),
        "report": json.loads((directory / "report.json").read_bytes()),
    }


RULE_PRESETS = ("euro-ncap", "addw", "attend")


@pytest.mark.parametrize(
    ("name", "limits"),
    [
        ("tracker-stream.csv", (STREAM_TOLERANCE, STREAM_MEDIAN_TOLERANCE)),
        ("tracker-images.csv", (IMAGE_TOLERANCE, IMAGE_MEDIAN_TOLERANCE)),
        ("tracker-video-file.csv", (STREAM_TOLERANCE, STREAM_MEDIAN_TOLERANCE, CLIP_ROWS)),
    ],
)
def test_tracker_matches_golden_output(name, limits, tmp_path):
    TRACKER_RECORDERS[name](tmp_path / name)
    assert_tables_match(tmp_path / name, GOLDEN_DIRECTORY / name, *limits)


@pytest.mark.parametrize("rules", RULE_PRESETS)
def test_monitor_matches_golden_output(rules, tmp_path):
    expected = json.loads((GOLDEN_DIRECTORY / f"monitor-{rules}.json").read_bytes())
    assert_json_matches(compute_monitor_outputs(rules, tmp_path), expected, MONITOR_TOLERANCE)


def regenerate_golden_files():
    for name, record in TRACKER_RECORDERS.items():
        record(GOLDEN_DIRECTORY / name)
    for rules in RULE_PRESETS:
        with tempfile.TemporaryDirectory() as directory:
            outputs = compute_monitor_outputs(rules, Path(directory))
        (GOLDEN_DIRECTORY / f"monitor-{rules}.json").write_text(json.dumps(outputs, indent=1) + "\n")


if __name__ == "__main__":
    regenerate_golden_files()
