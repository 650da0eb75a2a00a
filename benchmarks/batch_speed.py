"""Compare the wall-clock time of `lipe batch` with one worker and with two. Requires two idle cores.

python benchmarks/batch_speed.py --data DIRECTORY [--videos 16] [--rounds 2]
"""

import shutil
import tempfile
from pathlib import Path

from arguments import create_parser
from clips import CROWD_CLIP, HEAD_TURN_CLIP
from commands import time_command
from markdown_table import print_table

WORKER_COUNTS = 1, 2


def time_batch(input_directory: str, worker_count: int) -> float:
    with tempfile.TemporaryDirectory() as output_directory:
        return time_command("batch", input_directory, "-q", "-o", output_directory, "--workers", worker_count)


def main() -> None:
    parser = create_parser(__doc__, "--data")
    parser.add_argument("--videos", type=int, default=16)
    parser.add_argument("--rounds", type=int, default=2)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        for index in range(args.videos):
            shutil.copy(args.data / (HEAD_TURN_CLIP, CROWD_CLIP)[index % 2], Path(directory, f"{index}.mp4"))
        rounds = [[time_batch(directory, count) for count in WORKER_COUNTS] for _ in range(args.rounds)]
    serial_s, parallel_s = map(min, zip(*rounds, strict=True))
    print_table(
        ["Videos", "One worker", "Two workers", "Speed-up"],
        [[args.videos, f"{serial_s:.0f} s", f"{parallel_s:.0f} s", f"{serial_s / parallel_s:.2f}x"]],
    )


if __name__ == "__main__":
    main()
