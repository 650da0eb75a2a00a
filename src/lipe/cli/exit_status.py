"""Exit statuses of the `lipe` command."""

from enum import IntEnum


class ExitStatus(IntEnum):
    """The statuses that `docs/outputs.md` defines."""

    SUCCESS = 0
    FAILURE = 1
    USAGE = 2
    CORRUPT_INPUT = 3
    """The source was read to its end, but corrupt frames were skipped."""
    INTERRUPTED = 130
