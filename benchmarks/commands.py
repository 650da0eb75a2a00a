"""Time the `lipe` command as a child process."""

import subprocess
import sys
import time


def time_command(*arguments: object) -> float:
    """Return the wall-clock seconds of `lipe` with `arguments`, including start-up. Exit if it fails."""
    start_s = time.perf_counter()
    result = subprocess.run(
        [sys.executable, "-m", "lipe", *map(str, arguments)], capture_output=True, text=True
    )
    if result.returncode:
        raise SystemExit(f"lipe {arguments[0]} exited with status {result.returncode}:\n{result.stderr}")
    return time.perf_counter() - start_s
