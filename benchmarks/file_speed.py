"""Compare `lipe run` with its lower bound: decoding without color conversion, plus `Tracker.update`.

    python benchmarks/file_speed.py --data DIRECTORY [--rounds 3]

Reports wall-clock time per frame, the minimum of alternating rounds. Requires an idle Linux machine.
"""

import math
import os
import tempfile
import time
from pathlib import Path

import av
from arguments import create_parser
from cabin_data import read_clip
from clips import CROWD_CLIP, HEAD_TURN_CLIP
from markdown_table import print_columns

import lipe
from lipe.cli.main import main as run_cli

CLIPS = {"720p": CROWD_CLIP, "1080p": HEAD_TURN_CLIP}
DECODING, UPDATE = "Decoding, without color conversion", "`Tracker.update`"


def time_decoding(clip: Path) -> float:
    start_s = time.perf_counter()
    with av.open(clip) as container:
        container.streams.video[0].cctx.thread_count = 1
        for _ in container.decode(video=0):
            pass
    return time.perf_counter() - start_s


def time_updates(clip: Path) -> float:
    total_s = 0.0
    with lipe.Tracker() as tracker:
        for frame, time_s in read_clip(clip):
            start_s = time.perf_counter()
            tracker.update(frame, time_s)
            total_s += time.perf_counter() - start_s
    return total_s


def time_run(*arguments: Path | str) -> float:
    """Time `lipe run` in this process, which excludes the interpreter's start-up."""
    start_s = time.perf_counter()
    if status := run_cli(["run", "-q", *map(str, arguments)]):
        raise SystemExit(f"lipe run exited with status {status} on {arguments[0]}")
    return time.perf_counter() - start_s


def measure_clip(clip: Path, round_count: int, output_directory: Path) -> dict[str, str]:
    cores = sorted(os.sched_getaffinity(0))
    table, overlay = output_directory / "gaze.csv", output_directory / "overlay.mp4"
    jobs = {
        DECODING: (1, lambda: time_decoding(clip)),
        UPDATE: (1, lambda: time_updates(clip)),
        "`lipe run`, one core": (1, lambda: time_run(clip, "-o", table)),
        "`lipe run`, two cores": (2, lambda: time_run(clip, "-o", table)),
        "`lipe run --video`, two cores": (2, lambda: time_run(clip, "-o", table, "--video", overlay)),
    }
    minimum_s = dict.fromkeys(jobs, math.inf)
    for _ in range(round_count):
        for name, (core_count, run_job) in jobs.items():
            os.sched_setaffinity(0, cores[:core_count])
            minimum_s[name] = min(minimum_s[name], run_job())
    frame_count = len(table.read_text().splitlines()) - 1
    lower_bound_s = minimum_s[DECODING] + minimum_s[UPDATE]
    return {
        name: f"{duration_s / frame_count * 1e3:.1f} ms"
        + ("" if name in (DECODING, UPDATE) else f" ({duration_s / lower_bound_s:.2f}x)")
        for name, duration_s in minimum_s.items()
    }


def main() -> None:
    parser = create_parser(__doc__, "--data")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        columns = {
            name: measure_clip(args.data / clip, args.rounds, Path(directory)) for name, clip in CLIPS.items()
        }
    print_columns("Time per frame", columns)


if __name__ == "__main__":
    main()
