"""Score closures with a sinking head, and looks at the lap, on rendered drivers from every mount.

    python benchmarks/rendered_closures.py CACHE_DIRECTORY [--people N]

The videos are rendered into CACHE_DIRECTORY once. Requires the train extra.
"""

import math
from collections import Counter
from pathlib import Path

from arguments import create_parser
from cabin_data import read_clip
from cabins import CLOSURE_ALERTS, DEADLINES_S, is_closed
from markdown_table import print_table

from lipe import Monitor, Tracker
from lipe.synthetic.mounts import MOUNTS
from lipe.synthetic.script import Closure, Fixation, Script
from lipe.synthetic.sequence import Sequence
from lipe.synthetic.sequence_writer import write_video

FPS, SIZE, EYE_DISTANCE_PX = 5, (320, 320), 64
LAP_START_S, LAP_END_S, CLOSURE_START_S, DURATION_S = 0.4, 2.4, 3.2, 7.0
SETTLING_S = 0.3
SCRIPT = Script(
    DURATION_S,
    [
        Fixation(LAP_START_S, math.radians(-40), math.radians(8)),
        Fixation(LAP_END_S, 0, 0),
        Closure(CLOSURE_START_S, DURATION_S - CLOSURE_START_S, head_drop=math.radians(30)),
    ],
)


def score_driver(cache_directory: Path, mount: str, seed: int, model: str) -> Counter:
    eyewear, light = ("none", "glasses")[seed % 2], ("day", "infrared")[seed // 2 % 2]
    sequence = Sequence(SCRIPT, seed, mount, eyewear, light, FPS, SIZE, eye_distance_px=EYE_DISTANCE_PX)
    path = cache_directory / f"closure-{mount}-{seed}.mp4"
    if not path.exists():
        write_video(sequence, path)
    tracker, monitor, counts = Tracker(sequence.camera, model=model), Monitor(), Counter()
    for frame, time_s in read_clip(path):
        gaze = tracker.update(frame, time_s)
        if LAP_START_S + SETTLING_S < time_s < LAP_END_S:
            counts.update(lap_frames=1, closed_lap_frames=int(is_closed(gaze)))
        for event in monitor.update(time_s, gaze):
            if event.name in CLOSURE_ALERTS and time_s < CLOSURE_START_S:
                counts["false_alert"] = 1
            elif time_s - CLOSURE_START_S <= DEADLINES_S.get(event.name, -math.inf):
                counts[event.name] = 1
    return counts


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("cache_directory", type=Path, help="where the rendered videos are stored")
    parser.add_argument("--model", default="default")
    parser.add_argument("--people", type=int, default=12, help="for each mount (default 12)")
    parser.add_argument("--mounts", nargs="+", choices=list(MOUNTS), default=list(MOUNTS))
    args = parser.parse_args()
    args.cache_directory.mkdir(parents=True, exist_ok=True)
    rows = []
    for mount in args.mounts:
        first_seed = 700 + 100 * list(MOUNTS).index(mount)
        seeds = range(first_seed, first_seed + args.people)
        counts = sum(
            (score_driver(args.cache_directory, mount, seed, args.model) for seed in seeds), Counter()
        )
        not_closed = 1 - counts["closed_lap_frames"] / counts["lap_frames"]
        rows.append(
            [
                mount,
                args.people,
                *map(counts.__getitem__, DEADLINES_S),
                f"{not_closed:.1%}",
                counts["false_alert"],
            ]
        )
    deadlines = (f"`{name}` by {deadline_s} s" for name, deadline_s in DEADLINES_S.items())
    print_table(
        ["Mount", "Drivers", *deadlines, "Lap frames not closed", "Lap looks with a closure alert"], rows
    )


if __name__ == "__main__":
    main()
