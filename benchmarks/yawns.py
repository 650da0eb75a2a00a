"""The `yawn` alert from pixels, on the YawDD videos and still images of real drivers.

    python benchmarks/yawns.py DATA

DATA contains yawdd/videos/N.avi and yawdd/dataset_noisy/{yawn,no-yawn}/N.jpg.
"""

import argparse
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
from cabin_data import read_clip

from lipe import Event, Monitor, Rules, Tracker

# Model-labelled from frames 0.5 s apart: start and end in seconds. Each video shows another person.
YAWNS_S = {
    "1.avi": [(4.2, 9.7)],
    "2.avi": [],
    "3.avi": [(5.0, 8.6)],
    "4.avi": [(11.5, 15.7)],
    "7.avi": [(0.3, 4.6), (11.5, 16.2)],
}
TUNING_VIDEOS = {"1.avi", "2.avi", "4.avi"}
SCENE_CHANGE_THRESHOLD = 20
"""Mean difference in gray levels between the thumbnails of two images from different recordings."""


def monitor_video(path: Path) -> list[Event]:
    monitor, events = Monitor(), []
    with Tracker() as tracker:
        for frame, time_s in read_clip(path):
            events += monitor.update(time_s, tracker.update(frame, time_s))
    return events


def score_video(path: Path) -> str:
    """Return a table row: the yawns found, the false ones, and the alerts of other kinds."""
    events, yawns_s = monitor_video(path), YAWNS_S[path.name]
    times_s = [event.time_s for event in events if event.name == "yawn"]
    found_count = sum(any(start_s <= time_s <= end_s for time_s in times_s) for start_s, end_s in yawns_s)
    others = ", ".join(f"{event.name} at {event.time_s:.1f} s" for event in events if event.name != "yawn")
    split = "tuning" if path.name in TUNING_VIDEOS else "held out"
    return (
        f"| {path.name} | {split} | {found_count}/{len(yawns_s)} | {len(times_s) - found_count} | {others} |"
    )


def measure_recordings(directory: Path, tracker: Tracker) -> list[float]:
    """Return the largest mouth openness in each run of consecutive images of one scene; 0 without a face."""
    openness, thumbnails = [], []
    for path in sorted(directory.glob("*.jpg"), key=lambda path: int(path.stem)):
        image = cv2.imread(path, cv2.IMREAD_COLOR_RGB)
        openness.append(gaze.mouth_openness if (gaze := tracker.estimate(image)) else 0.0)
        thumbnails.append(cv2.resize(image, (16, 12), interpolation=cv2.INTER_AREA).astype(int))
    is_change = [
        np.abs(first - second).mean() > SCENE_CHANGE_THRESHOLD for first, second in pairwise(thumbnails)
    ]
    return (
        [run.max() for run in np.split(np.array(openness), np.flatnonzero(is_change) + 1)] if openness else []
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", metavar="DATA", type=Path)
    directory = parser.parse_args().data / "yawdd"
    if not directory.is_dir():
        parser.error(f"{directory} is not a directory")
    print("| Video | Split | Yawns found | False yawns | Other alerts |\n|---|---|---|---|---|")
    for path in sorted((directory / "videos").iterdir()):
        if path.name in YAWNS_S:
            print(score_video(path))

    threshold = Rules().yawn_mouth_openness
    print(f"\n| Recordings that reach {threshold} | Tuning (first half) | Held out |\n|---|---|---|")
    with Tracker() as tracker:
        for label in ("yawn", "no-yawn"):
            peaks = np.array(measure_recordings(directory / "dataset_noisy" / label, tracker))
            cells = (f"{(half >= threshold).sum()}/{len(half)}" for half in np.array_split(peaks, 2))
            print(f"| {label} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
