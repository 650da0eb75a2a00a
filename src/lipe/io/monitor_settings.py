"""The monitor's configuration files: rules and zones in TOML, and a saved road in JSON."""

import json
import tomllib
from dataclasses import replace
from typing import Annotated, Any

import msgspec

from lipe.driver.road import Road
from lipe.driver.rules import DEFAULT_PRESET, Rules, get_preset
from lipe.driver.serialization import encode_road, encode_rules
from lipe.driver.zones import Zone, resolve_zones
from lipe.errors import ConfigurationError
from lipe.filesystem.atomic import atomic_write
from lipe.filesystem.paths import PathName
from lipe.io.config_files import convert_table, normalize_key, open_config, validate_keys
from lipe.results import HeadPose

ROAD_FORMAT = "lipe-road-1"

_Finite = Annotated[float, msgspec.Meta(gt=-1e308, lt=1e308)]


class _ZonesSchema(msgspec.Struct):
    based_on: str = "left"
    zones: dict[str, dict[str, Any]] = {}


class _ZoneSchema(msgspec.Struct):
    yaw_deg: tuple[int | float, int | float] | None = None
    pitch_deg: tuple[int | float, int | float] | None = None
    kind: str | None = None


class _HeadSchema(msgspec.Struct):
    pitch: _Finite
    yaw: _Finite
    roll: _Finite
    position: tuple[_Finite, _Finite, _Finite]


class _RoadSchema(msgspec.Struct):
    pitch: float
    yaw: float
    head: _HeadSchema | None = None


def load_rules(path: PathName) -> Rules:
    """Read a TOML file of `Rules` fields that override the preset `based_on`. `false` disables a rule.

    Raises:
        ConfigurationError: If the file has a syntax error, an unknown key or an invalid value.
        OSError: If the file cannot be read.
    """
    with open_config(path) as text:
        settings = validate_keys(tomllib.loads(text), ["based_on", *encode_rules(Rules())])
        preset = get_preset(normalize_key(settings.pop("based_on", DEFAULT_PRESET)))
        changes: dict[str, Any] = {key: None if value is False else value for key, value in settings.items()}
        return replace(preset, **changes)


def load_zones(path: PathName) -> tuple[Zone, ...]:
    """Read a TOML file of `[zones.NAME]` tables, which precede or modify the zones of the layout `based_on`.

    Raises:
        ConfigurationError: If the file has a syntax error, an unknown key or an invalid value.
        OSError: If the file cannot be read.
    """
    with open_config(path) as text:
        settings = convert_table(tomllib.loads(text), _ZonesSchema)
        layout = settings.based_on
        if layout not in ("left", "right", "none"):
            raise ConfigurationError(f"based_on must be left, right or none, got {layout!r}")
        built_in = {} if layout == "none" else {zone.name: zone for zone in resolve_zones(layout)}
        custom = [
            _build_zone(name, table, built_in.pop(normalize_key(name), None))
            for name, table in settings.zones.items()
        ]
        return resolve_zones([*custom, *built_in.values()])


def save_road(road: Road, path: PathName) -> None:
    """Write `road` to `path` as JSON, atomically."""
    text = json.dumps({"format": ROAD_FORMAT, **encode_road(road)}, indent=2)
    with atomic_write(path) as temporary_path:
        temporary_path.write_text(text + "\n", "utf-8")


def load_road(path: PathName) -> Road:
    """Read a road written by `save_road`.

    Raises:
        ConfigurationError: If the file is not a saved road or has an invalid value.
        OSError: If the file cannot be read.
    """
    with open_config(path) as text:
        document = json.loads(text)
        if not isinstance(document, dict) or document.get("format") != ROAD_FORMAT:
            raise ConfigurationError(f'not a saved road: expected "format": "{ROAD_FORMAT}"')
        road = msgspec.convert(document, _RoadSchema)
        if (head := road.head) is None:
            return Road(road.pitch, road.yaw)
        return Road(road.pitch, road.yaw, HeadPose(head.pitch, head.yaw, head.roll, head.position))


def _build_zone(name: str, table: dict[str, Any], built_in: Zone | None) -> Zone:
    try:
        stored = convert_table(table, _ZoneSchema)
    except ValueError as error:
        raise ConfigurationError(f"zone {name!r}: {error}") from None
    if built_in is None and not (stored.yaw_deg and stored.pitch_deg):
        raise ConfigurationError(f"the new zone {name!r} needs both yaw_deg and pitch_deg")
    base = built_in or Zone(name)
    kind: Any = base.kind if stored.kind is None else stored.kind
    return Zone(base.name, stored.yaw_deg or base.yaw_deg, stored.pitch_deg or base.pitch_deg, kind)
