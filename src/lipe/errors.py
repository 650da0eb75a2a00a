"""Errors that a user can correct, and the type of a warning callback."""

from collections.abc import Callable

type WarningHandler = Callable[[str], None]
"""Receives a one-line message about a condition that does not stop the run."""


class LipeError(ValueError):
    """Base class of every error that a user can correct. The message is one line and names the cause."""


class ConfigurationError(LipeError):
    """An argument, option or configuration file has an invalid value."""


class InputError(LipeError):
    """A frame, video, table, model or data set is missing, corrupt or unsupported."""


class OutputError(LipeError):
    """An output cannot be written, or would replace other data."""


class DependencyError(LipeError):
    """An optional package, a device or a service is unavailable."""
