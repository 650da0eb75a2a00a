"""Measure a new process that passes arrays to a tracker. `speed.py` runs this script. Linux only.

    python benchmarks/footprint.py startup|memory FRAME_DIRECTORY [--full-mesh]

FRAME_DIRECTORY holds near.npy, empty.npy and distant.npy. The script imports nothing that a user's program
would not need, so it parses no options with argparse and prints a Python literal.
"""

import sys
import time
from pathlib import Path

import numpy as np
from process_memory import PEAK_RSS, PRIVATE, read_memory_mb

import lipe

FPS = 30
SCENARIOS = {  # One frame name per second
    "tracking": ["near"] * 3,
    "overall": ["empty", "near", "empty", "distant", *["empty"] * 7, "distant", "near", "empty", "near"],
}


def get_other_threads_cpu_s() -> float:
    return max(time.process_time() - time.thread_time(), 0)


def measure_memory(tracker: lipe.Tracker, frame_directory: Path) -> dict[str, float]:
    time.sleep(0.3)  # OpenBLAS's threads spin briefly after NumPy is imported.
    metrics, private_mb = {"startup_threads_s": get_other_threads_cpu_s()}, 0.0
    for scenario, frame_names in SCENARIOS.items():
        tracker.reset()
        for second, frame_name in enumerate(frame_names):
            frame = np.load(frame_directory / f"{frame_name}.npy")
            for index in range(FPS):
                frame[0, 0] = index  # Identical frames would count as a frozen camera.
                tracker.update(frame, second + index / FPS)
                private_mb = max(private_mb, read_memory_mb(PRIVATE))
        metrics |= {f"{scenario}_private_mb": private_mb, f"{scenario}_peak_mb": read_memory_mb(PEAK_RSS)}
    time.sleep(0.1)
    later_threads_s = max(get_other_threads_cpu_s() - metrics["startup_threads_s"], 0)
    return metrics | {"later_threads_fraction": later_threads_s / time.thread_time()}


def main() -> None:
    mode, frame_directory = sys.argv[1], Path(sys.argv[2])
    tracker = lipe.Tracker(full_mesh="--full-mesh" in sys.argv)
    if tracker.update(np.load(frame_directory / "near.npy"), 0) is None:
        raise SystemExit("no face was found in near.npy")
    if mode == "startup":
        print({"monotonic_s": time.monotonic(), "cpu_s": time.thread_time()})
    else:
        print(measure_memory(tracker, frame_directory))


if __name__ == "__main__":
    main()
