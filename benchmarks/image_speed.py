"""Time `Tracker.estimate`, and the commands of the train extra on two sizes of data set.

    python benchmarks/image_speed.py --data DIRECTORY [--images 300 3000]

Reports wall-clock time on one core, including each command's start-up. Requires an idle Linux machine.
"""

import os
import tempfile
import timeit
from pathlib import Path

import numpy as np
from arguments import create_parser
from cabin_data import read_clip
from clips import HEAD_TURN_CLIP, VGA, resize_frame
from commands import time_command
from markdown_table import print_columns, print_table

import lipe
from lipe.geometry import Array

SIZES = (VGA, (6000, 4000))


def time_estimate(image: Array, call_count: int) -> str:
    with lipe.Tracker() as tracker:
        total_s = min(timeit.repeat(lambda: tracker.estimate(image), number=call_count, repeat=3))
    return f"{total_s / call_count * 1e3:.1f} ms"


def time_training_commands(directory: Path, image_count: int) -> dict[str, float]:
    images = directory / "images"
    train = ["train", images, "--copies", 1, "--workers", 1, "--cache", directory / "cache"]
    commands = {
        "`lipe render`": ["render", images, "--count", image_count, "--seed", 3, "--workers", 1],
        "`lipe train`: features and one step": [*train, "--steps", 1, "-o", directory / "first"],
        "`lipe train`: one step per image, features cached": [
            *train,
            "--steps",
            image_count,
            "-o",
            directory / "second",
        ],
        "`lipe evaluate`": ["evaluate", images, "-o", directory / "scores"],
    }
    return {name: time_command(*arguments) for name, arguments in commands.items()}


def report_commands(image_counts: list[int]) -> None:
    with tempfile.TemporaryDirectory() as directory:
        times_s = {
            count: time_training_commands(Path(directory, str(count)), count) for count in image_counts
        }
    columns = {
        f"{count} images": {name: f"{duration_s:.1f} s" for name, duration_s in column.items()}
        for count, column in times_s.items()
    }
    if (low := min(times_s)) < (high := max(times_s)):
        columns["Per additional image"] = {
            name: f"{(times_s[high][name] - times_s[low][name]) / (high - low) * 1e3:.1f} ms"
            for name in times_s[low]
        }
    print_columns("Command", columns)


def main() -> None:
    parser = create_parser(__doc__, "--data")
    parser.add_argument(
        "--images", type=int, nargs="*", default=[300, 3000], help="the data set sizes, if any"
    )
    parser.add_argument("--calls", type=int, default=20, help="of Tracker.estimate per round (default 20)")
    args = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    frame, _ = next(read_clip(args.data / HEAD_TURN_CLIP))
    images = [resize_frame(frame, size) for size in SIZES]
    print_table(
        ["`Tracker.estimate`", *(f"{width}x{height}" for width, height in SIZES)],
        [
            ["A face", *(time_estimate(image, args.calls) for image in images)],
            ["No face", *(time_estimate(np.zeros_like(image), args.calls) for image in images)],
        ],
    )
    if args.images:
        report_commands(args.images)


if __name__ == "__main__":
    main()
