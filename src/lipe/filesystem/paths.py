"""Path predicates."""

import os
from pathlib import Path

PathName = str | os.PathLike[str]


def is_same_file(first: PathName, second: PathName) -> bool:
    """Return whether two paths resolve to one file, including through links. The file need not exist."""
    try:
        return Path(first).samefile(second)
    except OSError:
        return os.path.realpath(first) == os.path.realpath(second)


def is_device(path: Path) -> bool:
    """Return whether `path` is a FIFO, terminal or other special file, which is written but never replaced."""
    return path.exists() and (not path.is_file() or path.absolute().parent in (Path("/dev"), Path("/dev/fd")))
