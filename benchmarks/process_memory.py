"""Read a process's memory use from Linux's /proc."""

from pathlib import Path

PRIVATE, PEAK_RSS = "RssAnon", "VmHWM"


def read_memory_mb(field: str, pid: int | str = "self") -> float:
    """Return `field` of the process's status in MB (2**20 bytes), or 0 if the process is a zombie."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024
