"""Output files that replace an earlier result only when they are complete."""

import filecmp
import os
import re
import secrets
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from lipe.errors import WarningHandler
from lipe.filesystem.output_checks import validate_output_path
from lipe.filesystem.paths import PathName, is_device

PARTIAL_STEM_PATTERN = re.compile(r"\.partial(-\d+)?$")
"""Matches the end of a partial file's stem."""


def commit_file(completed: Path, path: Path) -> None:
    """Flush `completed` to storage and rename it to `path`, or to the target of `path` if that is a symlink.

    The mode of an existing file is preserved, and so are its owner and group where that is permitted.
    """
    with completed.open("r+b") as file:
        os.fsync(file.fileno())
    with suppress(OSError):  # The file is new, or the file system has no permissions.
        previous = path.stat()
        completed.chmod(stat.S_IMODE(previous.st_mode))
        if hasattr(os, "chown"):
            os.chown(completed, -1, previous.st_gid)
            os.chown(completed, previous.st_uid, -1)
    completed.replace(path.resolve())


def sync_directory(directory: Path) -> None:
    """Flush the entries of `directory`, so that a new or renamed file survives a power failure."""
    with suppress(OSError):  # Windows cannot open a directory.
        descriptor = os.open(directory, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def atomic_write(path: PathName, inputs: Iterable[PathName | None] = ()) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, which replaces `path` only if the block succeeds.

    Raises:
        OutputError: `path` cannot be written or is one of `inputs`.
    """
    path = Path(path)
    validate_output_path(path, inputs)
    if is_device(path):
        yield path
        return
    temporary = path.resolve().with_name(f".lipe-{secrets.token_hex(6)}{path.suffix}")
    try:
        _create_replacement(temporary, path)
        yield temporary
        commit_file(temporary, path)
    except OSError as error:
        if error.errno and error.filename in (None, str(temporary)):
            error.filename = str(path)
        raise
    finally:
        with suppress(OSError):
            temporary.unlink()


@contextmanager
def create_partial_file(path: Path, suffix: str, on_warning: WarningHandler) -> Iterator[Path]:
    """Yield a new empty file next to `path`, to be passed to `commit_file`.

    If the block raises, a partial file that has content is kept and `on_warning` receives its name.
    """
    stem = path.stem if suffix == path.suffix else path.name
    existing_partials: list[Path] = []
    for number in count(1):  # An earlier run's partial file may be the only record of a drive.
        partial = path.resolve().with_name(f"{stem}.partial{f'-{number}' if number > 1 else ''}{suffix}")
        with suppress(FileExistsError), annotate_os_errors(path):
            _create_replacement(partial, path)
            break
        existing_partials.append(partial)
    try:
        yield partial
    except BaseException:
        if partial.exists() and partial.stat().st_size:
            with suppress(OSError):  # A video that always fails at the same frame needs one partial file.
                duplicates = (other for other in existing_partials if filecmp.cmp(other, partial, False))
                if duplicate := next(duplicates, None):
                    partial.unlink()
                    partial = duplicate
            on_warning(f"{path.name} is incomplete: the partial output is in {partial.name}")
        else:
            partial.unlink(missing_ok=True)
        raise


@contextmanager
def annotate_os_errors(path: PathName) -> Iterator[None]:
    """Re-raise an `OSError` with `path` as its file name, in place of a temporary name or none."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from None


def _create_replacement(replacement: Path, path: Path) -> None:
    """Create an empty file that gives other users no more access than `path` does."""
    replacement.touch(path.stat().st_mode & 0o666 | 0o600 if path.exists() else 0o666, exist_ok=False)
