"""Range and choice checks for the renderer's settings."""

from collections.abc import Collection

from lipe.errors import ConfigurationError


def validate_range(name: str, value: float, minimum: float, maximum: float) -> None:
    """Raise `ConfigurationError` unless `value` is from `minimum` to `maximum`. NaN is out of range."""
    if not minimum <= value <= maximum:
        raise ConfigurationError(f"{name} must be from {minimum} to {maximum}, got {value}")


def validate_choice(name: str, value: str, choices: Collection[str]) -> None:
    """Raise `ConfigurationError` unless `value` is in `choices`."""
    if value not in choices:
        raise ConfigurationError(f"{name} must be one of {', '.join(choices)}, got {value!r}")
