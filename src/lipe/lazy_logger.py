"""A logger for the tracker's modules, which saves a process that never logs the 1 MB of `logging`."""

import sys
from typing import Any


class LazyLogger:
    """Forwards to `logging.getLogger(name)`, and imports `logging` only for a record that can be shown."""

    def __init__(self, name: str) -> None:
        self._name = name

    def debug(self, message: str, *args: object) -> None:
        if "logging" in sys.modules:  # Otherwise nothing can have enabled this level.
            self._get_logger().debug(message, *args, stacklevel=2)

    def warning(self, message: str, *args: object, extra: dict[str, object] | None = None) -> None:
        self._get_logger().warning(message, *args, extra=extra, stacklevel=2)

    def _get_logger(self) -> Any:
        import logging

        return logging.getLogger(self._name)
