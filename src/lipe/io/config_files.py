"""Shared helpers for configuration files: decoding, error context and key validation."""

import difflib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from lipe.errors import ConfigurationError
from lipe.filesystem.paths import PathName

MAX_FILE_BYTES = 1_000_000


@contextmanager
def open_config(path: PathName) -> Iterator[str]:
    """Yield the UTF-8 text of `path`.

    Raises:
        ConfigurationError: If the file is too large or not UTF-8, or in place of a `ValueError` from the
            `with` block. The message starts with `path`.
    """
    try:
        if Path(path).stat().st_size > MAX_FILE_BYTES:
            raise ConfigurationError("a configuration file must not exceed 1 MB")
        yield Path(path).read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise ConfigurationError(f"{path} is not UTF-8 text") from None
    except (ValueError, OverflowError, RecursionError) as error:
        raise ConfigurationError(f"{path}: {error}") from None


def normalize_key(value: object) -> str:
    """Return `value` as lowercase text without surrounding whitespace."""
    return str(value).strip().lower()


def validate_keys(table: dict[str, Any], names: Collection[str]) -> dict[str, Any]:
    """Return `table` with normalized keys. Raise `ConfigurationError` for a duplicate or one not in `names`."""
    settings: dict[str, Any] = {}
    for key, value in table.items():
        if normalize_key(key) not in names:
            nearest = difflib.get_close_matches(normalize_key(key), names, n=1, cutoff=0)[0]
            raise ConfigurationError(f"there is no setting {key!r}: the nearest is {nearest}")
        if normalize_key(key) in settings:
            raise ConfigurationError(f"{normalize_key(key)} is set twice")
        settings[normalize_key(key)] = value
    return settings


def convert_table[Schema: msgspec.Struct](table: dict[str, Any], schema: type[Schema]) -> Schema:
    """Return a TOML table as `schema`, with its keys and text values normalized. Raise `ValueError` if invalid."""
    items = validate_keys(table, schema.__struct_encode_fields__).items()
    settings = {key: normalize_key(value) if isinstance(value, str) else value for key, value in items}
    return msgspec.convert(settings, schema)
