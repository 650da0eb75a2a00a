"""The stored keys of events, roads, zones and rules, shared by tables, configuration files and reports."""

from dataclasses import asdict
from typing import Any

from lipe.driver.records import Event
from lipe.driver.road import Road
from lipe.driver.rules import Rules
from lipe.driver.zones import Zone

EVENT_COLUMNS = {"time_s": ".3f", "event": "s", "zone": "s", "movement": "s"}
"""Columns of the events table with their format specifications, in the order of `encode_event`."""


def encode_event(event: Event) -> dict[str, Any]:
    """Return a row of the events table."""
    return {"time_s": event.time_s, "event": event.name, "zone": event.zone, "movement": event.movement}


def encode_road(road: Road) -> dict[str, Any]:
    """Return the road as stored in `road.json` and `report.json`."""
    stored_head = None
    if (head := road.head) is not None:
        stored_head = {"pitch": head.pitch, "yaw": head.yaw, "roll": head.roll, "position": head.position}
    return {"pitch": road.pitch, "yaw": road.yaw, "head": stored_head}


def encode_zone(zone: Zone) -> dict[str, Any]:
    """Return the zone as stored in the report page."""
    return {"name": zone.name, "yaw_deg": zone.yaw_deg, "pitch_deg": zone.pitch_deg, "kind": zone.kind}


def encode_rules(rules: Rules) -> dict[str, Any]:
    """Return the thresholds by their keys in a rules file, which are the public field names of `Rules`."""
    return asdict(rules)
