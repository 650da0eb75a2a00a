"""Decoding of text files: UTF-8 with an optional byte order mark."""

import json
from io import StringIO
from pathlib import Path
from typing import Any, Self, TextIO

from lipe.errors import InputError
from lipe.filesystem.paths import PathName

MAX_LINE_LENGTH = 1_000_000
"""Characters, including the line terminator."""
MAX_JSON_BYTES = 64 << 20


def open_text(path: PathName) -> TextIO:
    """Open a file for reading without newline translation.

    Bytes that are not UTF-8 become lone surrogates, so they are an error only in a value that is used.
    """
    return Path(path).open(encoding="utf-8-sig", errors="surrogateescape", newline="")


class LineReader:
    """An iterator over the lines of a file from `open_text`, each with its terminator.

    Reading raises `InputError` at a line longer than `MAX_LINE_LENGTH`.
    """

    def __init__(self, file: TextIO, path: PathName) -> None:
        self.line_count = 0
        """The number of lines read so far."""
        self._file, self._path = file, path

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> str:
        if line := self.read_chunk(0):
            return line
        raise StopIteration

    def read_chunk(self, length: int) -> str:
        """Return `length` characters, at most `MAX_LINE_LENGTH`, and those up to the next line's start."""
        text = self._file.read(length) + self._file.readline(MAX_LINE_LENGTH + 1)
        if not text:
            return text
        body = text.removesuffix("\n").removesuffix("\r")
        self.line_count += body.count("\n") + 1
        if "\r" in body:
            self.line_count += body.count("\r") - body.count("\r\n")
        if len(text) > MAX_LINE_LENGTH and len(split_lines(text)[-1]) > MAX_LINE_LENGTH:
            raise InputError(
                f"{self._path}, line {self.line_count}: longer than {MAX_LINE_LENGTH:,} characters"
            )
        return text


def split_lines(text: str) -> list[str]:
    """Return the lines of a chunk with their terminators. Unlike `str.splitlines`, split only at CR and LF."""
    return StringIO(text, newline="").readlines()


def try_read_json(path: Path) -> Any:
    """Return the parsed file, or None if it is missing, is not JSON or is larger than `MAX_JSON_BYTES`."""
    if not path.is_file() or path.stat().st_size > MAX_JSON_BYTES:
        return None
    with open_text(path) as file:
        try:
            return json.load(file)
        except ValueError, RecursionError:
            return None
