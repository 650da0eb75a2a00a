"""CPU time and memory of the monitoring layer, on synthetic drives at 30 frames a second.

python benchmarks/monitor_speed.py [--hours 1 10] [--formats csv jsonl parquet] [--baseline SOURCE_DIRECTORY]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np

from lipe.driver.monitor import Monitor

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from scenarios import (
    close_eyes,
    drive_attentively,
    generate_frames,
    look_at,
    lose_face,
    watch_road,
    write_table,
)

FPS = 30
USAGE_FORMAT = "{:.1f} s, peak {:.0f} MB"
FORMATS = ["csv", "jsonl", "parquet"]
TRACKER = {"fps": FPS, "noise": 2, "outlier_rate": 0.01}
TEXTING = [look_at("centre_stack", 2), watch_road(1)] * 5
FIVE_MINUTES = [
    *drive_attentively(250),
    *TEXTING,
    watch_road(5),
    look_at("lap", 4),
    watch_road(6),
    close_eyes(2),
    watch_road(4),
    lose_face(9),
    watch_road(5),
]


def time_updates() -> None:
    frames, monitor = list(generate_frames(FIVE_MINUTES * 4, **TRACKER)), Monitor()
    start = time.process_time()
    for frame in frames:
        monitor.update(*frame)
    print(f"Monitor.update: {(time.process_time() - start) / len(frames) * 1e6:.1f} us a frame")


def write_long_table(path: Path, hours: float) -> None:
    header, *rows = write_table(path, FIVE_MINUTES, **TRACKER).read_text().splitlines()
    row_tails = [row.split(",", 2)[2] for row in rows]
    with path.open("w") as file:
        print(header, file=file)
        file.writelines(
            f"{i},{i / FPS:.4f},{row_tails[i % len(row_tails)]}\n" for i in range(int(hours * 3600 * FPS))
        )


def convert_table(source: Path, path: Path) -> None:
    """Write the CSV table `source` as JSON Lines, or as Parquet with one row group."""
    from pyarrow import csv, parquet

    table = csv.read_csv(source)
    if path.suffix == ".parquet":
        parquet.write_table(table, path, row_group_size=len(table))
        return
    with path.open("w") as file:
        for batch in table.to_batches():
            file.writelines(json.dumps(row, separators=(",", ":")) + "\n" for row in batch.to_pylist())


def measure_command(
    arguments: Sequence[str | Path], source_directory: str | None = None
) -> tuple[float, float]:
    """Return the CPU seconds and the peak megabytes of `lipe`, from `source_directory` if it is given."""
    environment = os.environ | ({"PYTHONPATH": source_directory} if source_directory else {})
    command = [sys.executable, "-m", "lipe", *arguments]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"lipe {arguments[0]} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def time_command(*arguments: str | Path) -> str:
    return USAGE_FORMAT.format(*measure_command(arguments))


def compare_command(arguments: Sequence[str | Path], baseline_directory: str) -> str:
    """Run the baseline once and the command twice at the same time on one core, so that both see the same load."""
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with ThreadPoolExecutor(1) as executor:
        baseline = executor.submit(measure_command, arguments, baseline_directory)
        usage = np.mean([measure_command(arguments) for _ in range(2)], axis=0)
    ratio = usage[0] / baseline.result()[0]
    return f"{USAGE_FORMAT.format(*usage)}; baseline {USAGE_FORMAT.format(*baseline.result())}; ratio {ratio:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, nargs="+", default=[1, 10])
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=FORMATS)
    parser.add_argument(
        "--baseline", help="also time the lipe package in this directory, such as a release's src"
    )
    args = parser.parse_args()
    # A child's peak memory includes its parent's, so the conversion has its own process.
    with tempfile.TemporaryDirectory() as directory, ProcessPoolExecutor(1) as executor:
        csv_table, page = Path(directory, "gaze.csv"), Path(directory, "report.html")
        for hours in args.hours:
            write_long_table(csv_table, hours)
            for table_format in args.formats:
                if (table := csv_table.with_suffix(f".{table_format}")) != csv_table:
                    executor.submit(convert_table, csv_table, table).result()
                for command in ("monitor", table), ("report", table, "-o", page):
                    usage = (
                        compare_command(command, args.baseline) if args.baseline else time_command(*command)
                    )
                    print(f"lipe {command[0]}, {hours:g} h of {table_format}: {usage}")
            print(f"page, {hours:g} h: {page.stat().st_size / 1e6:.2f} MB")
    time_updates()


if __name__ == "__main__":
    main()
