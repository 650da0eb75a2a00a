"""Script files: the TOML schema, and its conversion to a `Sequence`."""

import math
import tomllib
from typing import Any

import msgspec

from lipe.errors import ConfigurationError
from lipe.filesystem.paths import PathName
from lipe.io.config_files import convert_table, open_config, validate_keys
from lipe.synthetic.script import Closure, Fixation, Glare, HandPass, Laugh, Script, ScriptEvent, Yawn
from lipe.synthetic.sequence import Sequence

# The field names of the schemas are the keys of the file format.


class _FixationSchema(msgspec.Struct):
    at_s: float
    pitch_deg: float = 0.0
    yaw_deg: float = 0.0
    head_pitch_deg: float | None = None
    head_yaw_deg: float | None = None

    def to_event(self) -> Fixation:
        head = [
            None if deg is None else math.radians(deg) for deg in (self.head_pitch_deg, self.head_yaw_deg)
        ]
        return Fixation(self.at_s, math.radians(self.pitch_deg), math.radians(self.yaw_deg), *head)


class _ClosureSchema(msgspec.Struct):
    at_s: float
    duration_s: float = Closure.duration_s
    openness: float = Closure.openness
    eye: str = Closure.eye
    head_drop_deg: float = 0.0

    def to_event(self) -> Closure:
        return Closure(self.at_s, self.duration_s, self.openness, self.eye, math.radians(self.head_drop_deg))


class _HandSchema(msgspec.Struct):
    at_s: float
    duration_s: float = HandPass.duration_s
    eye: str = HandPass.eye

    def to_event(self) -> HandPass:
        return HandPass(self.at_s, self.duration_s, self.eye)


class _GlareSchema(msgspec.Struct):
    at_s: float
    duration_s: float = Glare.duration_s
    eye: str = Glare.eye
    opacity: float = Glare.opacity

    def to_event(self) -> Glare:
        return Glare(self.at_s, self.duration_s, self.eye, self.opacity)


class _YawnSchema(msgspec.Struct):
    at_s: float
    duration_s: float = Yawn.duration_s
    openness: float = Yawn.openness

    def to_event(self) -> Yawn:
        return Yawn(self.at_s, self.duration_s, self.openness)


class _LaughSchema(msgspec.Struct):
    at_s: float
    duration_s: float = Laugh.duration_s

    def to_event(self) -> Laugh:
        return Laugh(self.at_s, self.duration_s)


_EVENT_SCHEMAS: dict[str, Any] = {
    "fixation": _FixationSchema,
    "closure": _ClosureSchema,
    "hand": _HandSchema,
    "glare": _GlareSchema,
    "yawn": _YawnSchema,
    "laugh": _LaughSchema,
}


class _SettingsSchema(msgspec.Struct):
    duration_s: float
    seed: int = 0
    mount: str = "column"
    eyewear: str = "none"
    light: str = "day"
    fps: float = 30.0
    width: int = 640
    height: int = 480
    eye_distance_px: float | None = None
    sway: float = 1.0
    antialias: bool = False
    eye_shape: str | None = None
    low_frames: bool = False


def read_sequence(path: PathName) -> Sequence:
    """Read the TOML script at `path`. Keys and text values are not case-sensitive.

    Raises:
        ConfigurationError: If the file has a syntax error, an unknown key or an invalid value.
        OSError: If the file cannot be read.
    """
    with open_config(path) as text:
        document = validate_keys(tomllib.loads(text), [*_SettingsSchema.__struct_fields__, *_EVENT_SCHEMAS])
        events = [event for key in _EVENT_SCHEMAS for event in _convert_events(key, document.pop(key, []))]
        settings = convert_table(document, _SettingsSchema)
        if settings.width % 2 or settings.height % 2:
            raise ConfigurationError(
                f"width and height must be even for H.264, got {settings.width} and {settings.height}"
            )
        return Sequence(
            Script(settings.duration_s, events, settings.sway),
            seed=settings.seed,
            mount=settings.mount,
            eyewear=settings.eyewear,
            light=settings.light,
            fps=settings.fps,
            size=(settings.width, settings.height),
            eye_distance_px=settings.eye_distance_px,
            antialias=settings.antialias,
            eye_shape=settings.eye_shape,
            low_frames=settings.low_frames,
        )


def _convert_events(key: str, tables: object) -> list[ScriptEvent]:
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise ConfigurationError(f"each {key} must be a table with the header [[{key}]]")
    try:
        return [convert_table(table, _EVENT_SCHEMAS[key]).to_event() for table in tables]
    except ValueError as error:
        raise ConfigurationError(f"[[{key}]]: {error}") from None
