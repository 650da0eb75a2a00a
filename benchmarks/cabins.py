"""Score eye closure, false alerts, face retention and driver selection on real in-car data.

    python benchmarks/cabins.py --cabins DIRECTORY [--peer-python PATH --peer-models DIRECTORY] [--model open]

Stills go through `Tracker.estimate`, and clips through `Tracker.update` and `Monitor`, with default settings.
"""

import argparse
import itertools
import json
import math
import subprocess
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import cabin_data
import cv2
import numpy as np
from arguments import add_path_options, create_parser
from cabin_data import Still, add_camera_noise, read_clip
from clips import CONDITIONS, read_in_condition
from driver_selection import print_selection_scores, read_frames, score_driver_selection
from markdown_table import print_table

from lipe import Gaze, Monitor, Tracker
from lipe.face.landmarks import EYE_CORNERS
from lipe.geometry import Array
from lipe.imaging.image_files import read_image

SCORED_LABELS = ("SleepyDriving", "SafeDriving", "Distracted", "closed", "awake")
CLOSURE_ALERTS = ("microsleep", "sleep", "unresponsive")
DEADLINES_S = {"microsleep": 1.5, "sleep": 3.5}
HOLD_FPS, HOLD_DURATION_S, HELD_STILL_COUNT = 10, 3.6, 12  # the last for each person
HOLD_NOISE = {"shift_std_px": 0.5, "noise_std": 2}

MAX_CLOSED_ASPECT_RATIO = 0.2
ASPECT_RATIO_POINTS = [
    [160, 144, 158, 153, 33, 133],
    [385, 380, 387, 373, 362, 263],
]  # two heights and a width
INTEL_CROP_SIZE, INTEL_CROP_MARGIN = 32, 1.3


def is_closed(gaze: Gaze | None) -> bool:
    return gaze is not None and gaze.source == "head" and "closed" in gaze.eye_classes


def is_closed_by_aspect_ratio(gaze: Gaze | None) -> bool:
    """Apply the eye-aspect-ratio rule to the mean of both eyes."""
    if gaze is None:
        return False
    points = gaze.landmarks[ASPECT_RATIO_POINTS]
    lengths = np.linalg.norm(points[:, ::2] - points[:, 1::2], axis=2)
    return np.mean(lengths[:, :2] / lengths[:, 2:]) < MAX_CLOSED_ASPECT_RATIO


def crop_intel_eyes(image: Array, gaze: Gaze | None) -> Array:
    """Return upright BGR crops (2, 32, 32, 3), which are black without a face."""
    crops = np.zeros((2, INTEL_CROP_SIZE, INTEL_CROP_SIZE, 3), np.uint8)
    for index, (left, right) in enumerate(gaze.landmarks[EYE_CORNERS] if gaze else []):
        dx, dy = (right - left) * INTEL_CROP_MARGIN / INTEL_CROP_SIZE
        axes = np.array([[dx, -dy], [dy, dx]])
        matrix = np.c_[axes, (left + right) / 2 - axes.sum(axis=1) * (INTEL_CROP_SIZE - 1) / 2]
        crop = cv2.warpAffine(image, matrix, crops.shape[1:3], flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        crops[index] = np.atleast_3d(crop)[..., ::-1]
    return crops


def predict_intel_closure(args: argparse.Namespace, crops: list[Array]) -> Array:
    """Return whether the mean of the two eyes' probabilities of being closed is over a half."""
    with tempfile.NamedTemporaryFile(suffix=".npy") as file:
        np.save(file.name, np.concatenate(crops))
        script = Path(__file__).with_name("peers") / "intel_eye_state.py"
        output = subprocess.check_output([args.peer_python, script, args.peer_models, file.name])
    return np.reshape(json.loads(output), (-1, 2)).mean(axis=1) > 0.5


def report_stills(args: argparse.Namespace, stills: list[Still]) -> None:
    tracker, rows, crops = Tracker(model=args.model), [], []
    for still in stills:
        image = read_image(still.path)
        gaze = tracker.estimate(image)
        rows.append((gaze is not None, is_closed(gaze), is_closed_by_aspect_ratio(gaze)))
        crops.append(crop_intel_eyes(image, gaze))
    results, header = np.array(rows), ["Face found", "Closed: LIPE", "Eye aspect ratio"]
    if args.peer_python and args.peer_models:
        results = np.c_[results, predict_intel_closure(args, crops) & results[:, 0]]
        header.append("Intel")
    groups = defaultdict(list)
    for index, still in enumerate(stills):
        if still.person.startswith("DMD"):
            groups[SCORED_LABELS.index(still.label), "DMD, all five", "both"].append(index)
        if still.label != "Distracted":
            groups[SCORED_LABELS.index(still.label), still.person, still.eyewear].append(index)
    print_table(
        ["Stills", "Person", "Eyewear", "Frames", *header],
        (
            [SCORED_LABELS[label], *group, len(indices), *(f"{x:.1%}" for x in results[indices].mean(axis=0))]
            for (label, *group), indices in sorted(groups.items())
        ),
    )


def monitor_clip(clip: Iterable[tuple[Array, float]], model: str) -> tuple[list[Gaze | None], list]:
    """Return each frame's gaze, and the alerts."""
    tracker, monitor, gazes, events = Tracker(model=model), Monitor(), [], []
    for frame, time_s in clip:
        gazes.append(tracker.update(frame, time_s))
        events += monitor.update(time_s, gazes[-1])
    return gazes, events


def iterate_closures(args: argparse.Namespace, stills: list[Still]) -> Iterator[tuple[tuple, list[Array]]]:
    """Yield the person and eyewear, and the frames, of real closures."""
    groups = defaultdict(list)
    for still in stills:
        if still.is_closed:
            groups[still.person, still.eyewear].append(still)
    for group, members in groups.items():
        for still in members[:: math.ceil(len(members) / HELD_STILL_COUNT)]:
            yield group, [read_image(still.path)]
    if (args.cabins / cabin_data.CLOSURE_CLIP).exists():
        frames = [frame for frame, _ in read_clip(args.cabins / cabin_data.CLOSURE_CLIP)]
        for first, last in cabin_data.CLOSED_FRAME_RANGES:
            yield ("Slow closure clip", "glasses"), frames[first:last] + frames[last:first:-1]


def report_closures(args: argparse.Namespace, stills: list[Still]) -> None:
    """Hold each real closure, by looping its frames with camera noise, and time the alerts from its start."""
    counts = defaultdict(Counter)
    times_s = np.arange(HOLD_DURATION_S * HOLD_FPS) / HOLD_FPS
    for group, frames in iterate_closures(args, stills):
        clip = zip(add_camera_noise(itertools.cycle(frames), **HOLD_NOISE), times_s.tolist(), strict=False)
        _, events = monitor_clip(clip, args.model)
        timely = {event.name for event in events if event.time_s <= DEADLINES_S.get(event.name, 0)}
        counts[group].update(["all", *timely])
    print_table(
        ["Held closures", "Eyewear", "Closures", *(f"`{name}` by {s} s" for name, s in DEADLINES_S.items())],
        ([*group, *(count[name] for name in ("all", *DEADLINES_S))] for group, count in counts.items()),
    )


def report_awake_clips(args: argparse.Namespace) -> None:
    for condition in CONDITIONS:
        rows = []
        for clip in args.clips:
            gazes, events = monitor_clip(
                read_in_condition(args.cabins / clip, condition, args.frames), args.model
            )
            tests = (
                bool,
                lambda gaze: bool(gaze) and gaze.source == "eyes",
                is_closed,
                is_closed_by_aspect_ratio,
            )
            fractions = (f"{np.mean([test(gaze) for gaze in gazes]):.1%}" for test in tests)
            alert_count = sum(event.name in CLOSURE_ALERTS for event in events)
            rows.append([clip, cabin_data.AWAKE_CLIPS[clip], len(gazes), *fractions, alert_count])
        header = [
            "Eyewear",
            "Frames",
            "Face found",
            "Gaze",
            "Closed: LIPE",
            "Eye aspect ratio",
            "Closure alerts",
        ]
        print_table([f"Awake, {condition.lower()}", *header], rows)


def main() -> None:
    parser = create_parser(__doc__, "--cabins")
    add_path_options(parser, "--peer-python", "--peer-models")
    sections = ["stills", "closures", "awake", "selection"]
    parser.add_argument("--sections", nargs="+", choices=sections, default=sections)
    parser.add_argument("--model", default="default")
    parser.add_argument("--frames", type=int, help="use only the first N frames of each awake clip")
    parser.add_argument(
        "--clips", nargs="+", default=list(cabin_data.AWAKE_CLIPS), help="relative to --cabins"
    )
    args = parser.parse_args()
    readers = cabin_data.list_dmd_stills, cabin_data.list_drowsy_stills, cabin_data.list_yawdd_stills
    stills = [still for read in readers for still in read(args.cabins) if still.label in SCORED_LABELS]
    if "stills" in args.sections:
        report_stills(args, stills)
    if "closures" in args.sections:
        report_closures(args, stills)
    if "awake" in args.sections:
        report_awake_clips(args)
    if "selection" in args.sections:
        driver, passenger = (
            list(read_frames(args.cabins / clip)) for clip in (args.clips[-1], args.clips[-2])
        )
        print_selection_scores(score_driver_selection(driver, passenger, model=args.model))


if __name__ == "__main__":
    main()
