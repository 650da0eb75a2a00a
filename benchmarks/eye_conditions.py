"""Score the gaze of rendered drivers with one eye hidden, half-closed eyelids, glare, or a far glance.

    python benchmarks/eye_conditions.py CACHE_DIRECTORY [--people N]

The videos are rendered into CACHE_DIRECTORY once. Requires the train extra.
"""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from arguments import create_parser
from cabin_data import read_clip
from markdown_table import print_table

from lipe import Tracker
from lipe.geometry import Array, angles_from_vector
from lipe.synthetic.mounts import MOUNTS
from lipe.synthetic.script import Closure, Fixation, Glare, HandPass, Script
from lipe.synthetic.sequence import Sequence
from lipe.synthetic.sequence_writer import write_video
from lipe.tables.csv_reader import read_table
from lipe.tables.gaze_schema import GAZE_VECTOR_COLUMNS

FPS, SIZE, EYE_DISTANCE_PX = 10, (256, 256), 72
GLANCE = math.radians(-20), math.radians(25)
# The interval in which each condition is scored, and the earlier one, with the eyes ahead, that it is compared with.
CONDITIONS = {
    "A hand over one eye": ((3.0, 4.0), (1.0, 2.0)),
    "The same, with a glance": ((4.5, 5.2), (1.0, 2.0)),
    "A held wink": ((8.6, 9.5), (7.0, 8.0)),
    "A held wink, with a glance": ((10.0, 10.7), (7.0, 8.0)),
    "The glance, with both eyes": ((13.0, 13.7), (11.7, 12.4)),
    "Eyelids at half": ((16.0, 17.0), (14.5, 15.4)),
    "Glare over both eyes": ((18.5, 19.3), (14.5, 15.4)),
    "40 degrees away from the camera": ((20.4, 21.4), (14.5, 15.4)),
}


def create_script(eye: str, away_sign: int) -> Script:
    """Return the drive of `CONDITIONS`, in which `eye` is hidden."""
    glances = [
        event for at_s in (4.0, 9.5, 12.5) for event in (Fixation(at_s, *GLANCE), Fixation(at_s + 1.3))
    ]
    far_glance = Fixation(19.7, 0, away_sign * math.radians(40), 0, away_sign * math.radians(20))
    eye_events = [
        HandPass(2.2, 3.0, eye),
        Closure(8.1, 2.7, eye=eye),
        Closure(15.5, 1.6, 0.5),
        Glare(18.0, 1.4),
    ]
    return Script(21.5, [*glances, far_glance, *eye_events])


def score_driver(cache_directory: Path, seed: int, model: str) -> Iterator[Array]:
    """Yield the coverage of each condition, and the error in degrees of its change in pitch and in yaw."""
    mount = list(MOUNTS)[seed % len(MOUNTS)]
    script = create_script(("left", "right")[seed % 2], 1 if mount == "pillar" else -1)
    eyewear, light = "glasses" if seed % 3 == 0 else "none", ("day", "infrared")[seed // 2 % 2]
    sequence = Sequence(script, seed, mount, eyewear, light, FPS, SIZE, eye_distance_px=EYE_DISTANCE_PX)
    path = cache_directory / f"conditions-{seed}.mp4"
    if not path.exists():
        write_video(sequence, path)
    tracker = Tracker(sequence.camera, model=model)
    gazes = [tracker.update(frame, time_s) for frame, time_s in read_clip(path)]
    estimates = np.array([(gaze.pitch, gaze.yaw) if gaze else (math.nan,) * 2 for gaze in gazes])
    table = read_table(path.with_suffix(".csv"), numbers=GAZE_VECTOR_COLUMNS)
    truth = angles_from_vector(np.stack([table[name] for name in GAZE_VECTOR_COLUMNS], axis=1))
    errors = np.ma.masked_invalid(np.degrees(estimates - np.transpose(truth)))
    for intervals in CONDITIONS.values():
        during, before = (errors[round(start_s * FPS) : round(end_s * FPS)] for start_s, end_s in intervals)
        yield np.r_[
            during.count() / during.size, (during.mean(axis=0) - before.mean(axis=0)).filled(math.nan)
        ]


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("cache_directory", type=Path, help="where the rendered videos are stored")
    parser.add_argument("--model", default="default")
    parser.add_argument("--people", type=int, default=15, help="default 15")
    args = parser.parse_args()
    args.cache_directory.mkdir(parents=True, exist_ok=True)
    scores = [
        list(score_driver(args.cache_directory, seed, args.model)) for seed in range(900, 900 + args.people)
    ]
    rows = []
    for name, (coverage, pitch, yaw) in zip(
        CONDITIONS, np.ma.masked_invalid(scores).transpose(1, 2, 0), strict=True
    ):
        errors = np.ma.hypot(pitch, yaw)
        cells = (
            [f"{np.ma.median(errors):.1f}", f"{errors.max():.1f}", f"{np.ma.median(pitch):+.1f}"]
            if errors.count()
            else ["-"] * 3
        )
        rows.append([name, f"{coverage.mean():.0%}", *cells])
    print_table(["Condition", "Coverage", "Median error", "Largest error", "Median pitch error"], rows)


if __name__ == "__main__":
    main()
