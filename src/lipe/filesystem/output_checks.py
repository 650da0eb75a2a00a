"""Validation of output paths before any work is done."""

from collections.abc import Iterable
from pathlib import Path

from lipe.errors import OutputError
from lipe.filesystem.paths import PathName, is_device, is_same_file
from lipe.filesystem.text import try_read_json

MAX_BLANK_BYTES = 4096


class OutputRegistry:
    """The output paths of one command. None may be an input or another output."""

    def __init__(self, inputs: Iterable[PathName | None] = ()) -> None:
        self._inputs = list(inputs)
        self._outputs: list[PathName] = []

    def register(self, path: PathName, *suffixes: str) -> None:
        """Add an output. Raise `OutputError` if it is invalid, is registered already or lacks all `suffixes`."""
        validate_output_path(path, self._inputs)
        if any(is_same_file(path, other) for other in self._outputs):
            raise OutputError(f"{path} is named for two outputs")
        if suffixes:
            validate_suffix(path, *suffixes)
        self._outputs.append(path)


def validate_output_path(path: PathName, inputs: Iterable[PathName | None] = ()) -> None:
    """Raise `OutputError` if `path` is a directory, has no parent directory or is one of `inputs`."""
    path = Path(path)
    if path.is_dir():
        raise OutputError(f"{path} is a directory: the output must be a file")
    if not path.parent.is_dir():
        raise OutputError(f"cannot write {path}: there is no directory {path.parent}")
    if path.exists() and any(source is not None and is_same_file(path, source) for source in inputs):
        raise OutputError(f"{path} is an input: choose another name for the output")


def validate_suffix(path: PathName, *suffixes: str) -> None:
    """Raise `OutputError` unless `path` has one of `suffixes`, so that a typo cannot replace a video or table."""
    if Path(path).suffix.lower() not in suffixes and not is_device(Path(path)):
        raise OutputError(f"{path}: this output's name must end in {' or '.join(suffixes)}")


def has_content(path: PathName) -> bool:
    """Return whether `path` is a regular file with anything but white space in it."""
    path = Path(path)
    if not path.is_file() or is_device(path):
        return False
    return path.stat().st_size > MAX_BLANK_BYTES or bool(path.read_bytes().strip())


def has_foreign_content(path: PathName, json_format: str | int, required_keys: Iterable[str] = ()) -> bool:
    """Return whether `path` has content other than a JSON object with "format": `json_format` and `required_keys`."""
    if not has_content(path):
        return False
    content = try_read_json(Path(path))
    return not (
        isinstance(content, dict)
        and content.get("format") == json_format
        and all(key in content for key in required_keys)
    )
