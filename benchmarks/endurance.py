"""Measure private memory over a long `lipe run`, and over many trackers in sequence. Linux only.

    python benchmarks/endurance.py --data DIRECTORY [--frames 200000] [--trackers 200]

The video is the crowd clip at 640x480 in a loop, so the track is repeatedly lost and reacquired.
The exit status is 1 if memory grows by 3 MB or more.
"""

import subprocess
import sys
import tempfile
from fractions import Fraction
from itertools import cycle, islice
from pathlib import Path

import av
import numpy as np
from arguments import create_parser
from cabin_data import read_clip
from clips import CROWD_CLIP, VGA, resize_frame
from markdown_table import print_table
from process_memory import PRIVATE, read_memory_mb

import lipe

MAX_GROWTH_MB = 3.0
FPS = 25
WINDOW_COUNT = 10
ROWS_PER_SAMPLE = 20
FRAMES_PER_TRACKER = 6


def write_looped_video(clip: Path, path: Path, frame_count: int) -> None:
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", FPS, {"preset": "veryfast", "crf": "28", "bf": "0"})
        stream.cctx.width, stream.cctx.height = VGA
        frames = [av.VideoFrame.from_ndarray(resize_frame(frame, VGA)) for frame, _ in read_clip(clip)]
        payloads = [bytes(packet) for frame in [*frames, None] for packet in stream.encode(frame)]
        for index, payload in enumerate(islice(cycle(payloads), frame_count)):
            packet = av.Packet(payload)
            packet.stream, packet.time_base, packet.pts, packet.dts = stream, Fraction(1, FPS), index, index
            container.mux(packet)


def sample_command_memory(video: Path) -> list[float]:
    command = [sys.executable, "-m", "lipe", "run", video, "-q"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        rows = islice(process.stdout, 0, None, ROWS_PER_SAMPLE)
        samples_mb = [read_memory_mb(PRIVATE, process.pid) for _ in rows]
    if process.returncode:
        raise SystemExit(f"lipe run exited with status {process.returncode}")
    return samples_mb


def sample_tracker_memory(clip: Path, tracker_count: int) -> list[float]:
    frames = [(resize_frame(frame, VGA), time_s) for frame, time_s in read_clip(clip, FRAMES_PER_TRACKER)]
    samples_mb = []
    for _ in range(tracker_count):
        with lipe.Tracker() as tracker:
            for frame, time_s in frames:
                tracker.update(frame, time_s)
        samples_mb.append(read_memory_mb(PRIVATE))
    return samples_mb


def compute_growth(samples_mb: list[float]) -> tuple[float, float]:
    """Return the peak of the second window, which follows the warm-up, and how far later windows exceed it."""
    peaks = [window.max() for window in np.array_split(samples_mb, WINDOW_COUNT)]
    return peaks[1], max(peaks[1:]) - peaks[1]


def main() -> int:
    parser = create_parser(__doc__, "--data")
    parser.add_argument("--frames", type=int, default=200_000)
    parser.add_argument("--trackers", type=int, default=200)
    args = parser.parse_args()
    if args.trackers < WINDOW_COUNT or args.frames < WINDOW_COUNT * ROWS_PER_SAMPLE:
        parser.error(
            f"the minimum is --trackers {WINDOW_COUNT} and --frames {WINDOW_COUNT * ROWS_PER_SAMPLE}"
        )
    clip = args.data / CROWD_CLIP
    results = {f"{args.trackers} trackers": compute_growth(sample_tracker_memory(clip, args.trackers))}
    with tempfile.TemporaryDirectory() as directory:
        write_looped_video(clip, video := Path(directory, "loop.ts"), args.frames)
        results[f"`lipe run`, {args.frames} frames"] = compute_growth(sample_command_memory(video))
    print_table(
        ["Workload", "Private memory", "Growth"],
        ([name, *(f"{value:.1f} MB" for value in values)] for name, values in results.items()),
    )
    return int(any(growth_mb >= MAX_GROWTH_MB for _, growth_mb in results.values()))


if __name__ == "__main__":
    sys.exit(main())
