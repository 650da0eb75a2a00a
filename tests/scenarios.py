"""Driving scenarios: lists of segments of driver behavior, converted to a tracker's samples."""

import math
import random
from dataclasses import dataclass, replace

import numpy as np

from lipe.driver.monitor import Monitor
from lipe.driver.sample import Sample
from lipe.geometry import angles_from_rotation, angles_from_vector, rotation_from_angles
from lipe.results import HeadPose

NAN = math.nan
ZONE_ANGLES_DEG = {  # Pitch and yaw in degrees, for a driver on the left.
    "road": (0, 0),
    "rear_mirror": (13, 32),
    "left_mirror": (-9, -43),
    "right_mirror": (-7, 60),
    "instruments": (-19, 0),
    "centre_stack": (-24, 32),
    "lap": (-42, 4),
    "left_window": (0, -75),
    "right_window": (-2, 36),
}
COLUMNS = [
    *("frame", "time_s", "face", "state", "pitch", "yaw", "gaze_x", "gaze_y", "gaze_z", "source", "error"),
    *("head_pitch", "head_yaw", "head_roll", "head_x", "head_y", "head_z", "openness_left", "openness_right"),
]


@dataclass(frozen=True)
class Segment:
    seconds: float
    target: tuple[float, float] = (0, 0)
    head: float = 0.6  # Fraction of the gaze rotation made by the head.
    openness: float = 0.85
    mouth: float = NAN
    eyes: bool = True
    face: bool = True
    recorded: bool = True  # Whether the segment has samples at all.
    speed: float | None = None
    lean: tuple[float, float, float] = (0, 0, 0)  # Metres to the driver's left, down and back.
    camera_shift: tuple[float, float] = (0, 0)  # Degrees by which the camera has rotated.


def look_at(target, seconds, **options):
    return Segment(seconds, ZONE_ANGLES_DEG.get(target, target), **options)


def watch_road(seconds, **options):
    return Segment(seconds, **options)


def close_eyes(seconds, **options):
    return Segment(seconds, **{"openness": 0.03, "eyes": False, **options})


def lose_face(seconds):
    return Segment(seconds, face=False)


def pause_recording(seconds):
    return Segment(seconds, recorded=False)


def occlude_eyes(segment):
    return replace(segment, eyes=False, openness=NAN)


def drive_attentively(seconds, **options):
    """Return 10 s cycles, each with a blink and a glance at a mirror or the instruments."""
    zones = ["rear_mirror", "instruments", "left_mirror", "right_mirror"]
    cycles = [
        [
            watch_road(4, **options),
            close_eyes(0.2, **options),
            watch_road(3, **options),
            look_at(zones[i % 4], 0.8, **options),
            watch_road(2, **options),
        ]
        for i in range(round(seconds / 10))
    ]
    return [segment for segments in cycles for segment in segments]


def generate_frames(scenario, fps=30, camera=(-15, 20, 5), noise=0.0, outlier_rate=0.0, seed=0):
    """`camera` is the pitch, yaw and roll in degrees at which it sees a head that faces the road."""
    rng, index, end_s = random.Random(seed), 0, 0.0
    for segment in scenario:
        end_s += segment.seconds
        camera_shift = rotation_from_angles(*np.radians(segment.camera_shift))
        to_camera = camera_shift @ rotation_from_angles(*np.radians(camera))
        position = camera_shift @ (0.02, -0.03, 0.6) + to_camera @ segment.lean
        pitch, yaw = np.radians(segment.target)
        gaze = to_camera @ rotation_from_angles(pitch, yaw) @ (0, 0, -1)
        angles = angles_from_rotation(
            to_camera @ rotation_from_angles(segment.head * pitch, segment.head * yaw)
        )
        head, gaze = HeadPose(*angles, tuple(position.tolist())), gaze.tolist()
        while index / fps < end_s - 1e-6:
            noise_std = math.radians(25 if rng.random() < outlier_rate else noise)
            vector = tuple(rng.gauss(part, noise_std) for part in gaze) if segment.eyes else (NAN, NAN, NAN)
            sample = (
                Sample(vector, head, (segment.openness, segment.openness), NAN, segment.mouth)
                if segment.face
                else None
            )
            if segment.recorded:
                yield index / fps, sample, segment.speed
            index += 1


def run_monitor(scenario, monitor=None, **options):
    """Return the monitor after the scenario, and its events."""
    monitor = monitor or Monitor()
    return monitor, [
        event for frame in generate_frames(scenario, **options) for event in monitor.update(*frame)
    ]


def get_alerts(scenario, rules="euro-ncap", **options):
    """Return each alert's name and time from the scenario's start, after 20 s of attentive driving."""
    _, events = run_monitor([*drive_attentively(20), *scenario, watch_road(3)], Monitor(rules), **options)
    return [(event.name, round(event.time_s - 20, 2)) for event in events]


def get_alert_names(scenario, rules="euro-ncap", **options):
    return [name for name, _ in get_alerts(scenario, rules, **options)]


def write_table(path, scenario, columns=COLUMNS, **options):
    lines = [",".join(columns)]
    for index, (time_s, sample, _) in enumerate(generate_frames(scenario, **options)):
        row = {"frame": index, "time_s": time_s, "face": int(sample is not None)}
        if sample:
            head = sample.head
            numbers = [*angles_from_vector(sample.vector), *sample.vector, NAN, NAN, head.pitch, head.yaw]
            row |= zip(COLUMNS[4:], [*numbers, head.roll, *head.position, *sample.openness], strict=True)
            row |= {"state": "A", "source": "head" if math.isnan(sample.vector[0]) else "eyes"}
        cells = (row.get(name, "") for name in columns)
        lines.append(
            ",".join(f"{c:.5f}".replace("nan", "") if isinstance(c, float) else str(c) for c in cells)
        )
    path.write_text("\n".join(lines) + "\n")
    return path
