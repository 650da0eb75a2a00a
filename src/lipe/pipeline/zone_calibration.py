"""A vehicle's zones, from a recording in which the driver looks at the road and then at named targets."""

import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np

from lipe.driver.road import Road
from lipe.driver.sample import Face, Measurement
from lipe.driver.zones import ELSEWHERE, EYES_SHUT, LEFT_HAND_DRIVE, TURNED_AWAY, UNKNOWN, Zone
from lipe.errors import InputError
from lipe.filesystem.atomic import atomic_write
from lipe.filesystem.paths import PathName
from lipe.geometry import Array, angles_from_vector
from lipe.report.span_table import SpanTable, find_named_zone, read_span_table
from lipe.report.spans import Span
from lipe.results import HeadPose
from lipe.vectors import normalize_vector

ROAD_ZONE = LEFT_HAND_DRIVE[0]
DEFAULT_MARGIN_DEG = 10.0
MAX_REACTION_S = 0.5
"""The start of each row is skipped for this long, or for a third of the row if that is shorter."""
MIN_SAMPLE_COUNT = 3
MAX_DISPERSION_DEG = 10.0
"""Half of a row's samples must be this close to their median."""
MIN_SEPARATION_DEG = 4.0
"""Targets that are closer in both yaw and pitch cannot be told apart."""


class Targets(NamedTuple):
    """The table of targets, and a zone with a name and a kind for each of its rows."""

    table: SpanTable
    zones: list[Zone]


def read_targets(path: PathName) -> Targets:
    """Read a table of `start_s,end_s,zone` with an optional `kind`.

    Raises:
        InputError: A row is invalid, or no row is named "road".
    """
    table, zones = read_span_table(path, ["zone"], ["kind"]), list[Zone]()
    for index in range(len(table.spans)):
        name = table.get_text("zone", index)
        kind: Any = table.get_text("kind", index).lower()
        if find_named_zone(name, [ELSEWHERE, TURNED_AWAY, EYES_SHUT, UNKNOWN]):
            raise InputError(f"{table.locate_row(index)}: the zone name {name!r} is reserved")
        earlier = find_named_zone(name, list(dict.fromkeys(zones)))
        zone = earlier or find_named_zone(name, LEFT_HAND_DRIVE) or Zone(name)
        kinds = [zone.kind] if earlier or zone == ROAD_ZONE else ["road", "driving", "away"]
        if kind and kind not in kinds:
            raise InputError(
                f"{table.locate_row(index)}: kind is {kind!r}, but {name} needs {' or '.join(kinds)}"
            )
        zones.append(replace(zone, kind=kind or zone.kind))
    if ROAD_ZONE not in zones:
        raise InputError(
            f"{path} has no row with the zone road, during which the driver looks straight ahead"
        )
    return Targets(table, zones)


def fit_zones(
    frames: Iterable[tuple[float, Face | None]], targets: Targets, margin_deg: float = DEFAULT_MARGIN_DEG
) -> tuple[list[Zone], Road]:
    """Return the zones, with the road last, and the road's direction, which the first "road" row defines.

    A zone spans its rows' median directions plus `margin_deg`, and ends halfway to a neighboring target.

    Args:
        frames: The time and face of each frame, in order.
        targets: From `read_targets`.
        margin_deg: Added on each side.

    Raises:
        InputError: A row is outside the recording or has no steady gaze, or two targets coincide.
    """
    table, faces_by_row = targets.table, _collect_faces(frames, targets.table)
    road_index = targets.zones.index(ROAD_ZONE)
    road = _estimate_road(faces_by_row[road_index], table.locate_row(road_index))
    directions: dict[Zone, list[Array]] = {}
    for index, (zone, faces) in enumerate(zip(targets.zones, faces_by_row, strict=True)):
        directions.setdefault(zone, []).append(_measure_direction(faces, road, table.locate_row(index)))
    # Boxes are indexed by [low or high, yaw or pitch].
    cores = {zone: np.array([np.min(rows, 0), np.max(rows, 0)]) for zone, rows in directions.items()}
    boxes = {zone: core + margin_deg * np.array([[-1], [1]]) for zone, core in cores.items()}
    default_box = np.transpose([ROAD_ZONE.yaw_deg, ROAD_ZONE.pitch_deg])
    boxes[ROAD_ZONE] = np.array(
        [np.minimum(default_box, cores[ROAD_ZONE])[0], np.maximum(default_box, cores[ROAD_ZONE])[1]]
    )
    for zone, other in permutations(cores, 2):
        if zone == ROAD_ZONE:  # It comes last, so the others take precedence without shrinking it.
            continue
        # Only the straight-ahead point of the road is kept clear, since a display may be inside its outline.
        core, other_core = cores[zone], np.zeros((2, 2)) if other == ROAD_ZONE else cores[other]
        gaps = np.array([core[0] - other_core[1], other_core[0] - core[1]])
        side, axis = np.unravel_index(gaps.argmax(), gaps.shape)
        if gaps.max() < MIN_SEPARATION_DEG:
            raise InputError(
                f"{table.locate_row(targets.zones.index(zone))}: {zone.name} is within {MIN_SEPARATION_DEG:g} "
                f"degrees of {other.name}, so they cannot be told apart: check the times, or give them one name"
            )
        reach = min(abs(boxes[zone][side, axis] - core[side, axis]), gaps.max() / 2)
        boxes[zone][side, axis] = core[side, axis] + (reach if side else -reach)
    zones = []
    for zone in sorted(boxes, key=lambda zone: zone == ROAD_ZONE):
        yaw_deg, pitch_deg = boxes[zone].clip([-180, -90], [180, 90]).round(1).T.tolist()
        zones.append(Zone(zone.name, tuple(yaw_deg), tuple(pitch_deg), zone.kind))
    return zones, road


def save_zones(zones: Sequence[Zone], path: PathName) -> None:
    """Write a zones file that has only `zones`, atomically."""
    lines = ['based_on = "none"']
    for zone in zones:
        key = json.dumps(zone.name, ensure_ascii=False).replace(
            "\x7f", "\\u007f"
        )  # Also a TOML basic string.
        lines += [
            "",
            f"[zones.{key}]",
            f"yaw_deg = {list(zone.yaw_deg)}",
            f"pitch_deg = {list(zone.pitch_deg)}",
        ]
        lines.append(f'kind = "{zone.kind}"')
    with atomic_write(path) as temporary_path:
        temporary_path.write_text("\n".join(lines) + "\n", "utf-8")


def _collect_faces(frames: Iterable[tuple[float, Face | None]], table: SpanTable) -> list[list[Face]]:
    """Return the faces during each row, after the reaction time. Reading stops after the last row."""
    windows = [(span.start_s + min(MAX_REACTION_S, span.duration_s / 3), span.end_s) for span in table.spans]
    last_end_s, first_s, time_s = max(end_s for _, end_s in windows), math.inf, -math.inf
    faces_by_row: list[list[Face]] = [[] for _ in windows]
    for time_s, face in frames:
        first_s = min(first_s, time_s)
        for faces, (start_s, end_s) in zip(faces_by_row, windows, strict=True):
            if face is not None and start_s <= time_s < end_s:
                faces.append(Measurement(normalize_vector(face.vector), face.head))
        if time_s >= last_end_s:
            break
    for index in range(len(windows)):
        table.validate_range(index, Span(first_s, time_s), "the recording")
    return faces_by_row


def _estimate_road(faces: Sequence[Face], location: str) -> Road:
    vectors = [face.vector for face in faces if face.vector is not None]
    if len(vectors) < MIN_SAMPLE_COUNT:
        raise InputError(
            f"{location}: the eyes give a gaze in {len(vectors)} frames, fewer than {MIN_SAMPLE_COUNT}"
        )
    head = None
    if heads := [
        (face.head.pitch, face.head.yaw, face.head.roll, *face.head.position) for face in faces if face.head
    ]:
        pitch, yaw, roll, x, y, z = np.nanmedian(heads, axis=0).tolist()
        head = HeadPose(pitch, yaw, roll, (x, y, z))
    pitch, yaw = map(float, angles_from_vector(np.median(vectors, axis=0)))
    return Road(pitch, yaw, head)


def _measure_direction(faces: Sequence[Face], road: Road, location: str) -> Array:
    """Return the median yaw and pitch in degrees. As in the monitor, the head replaces eyes that give no gaze."""
    vectors = (face.vector or (road.infer_gaze(face.head) if face.head else None) for face in faces)
    angles = np.degrees([road.get_vehicle_angles(vector)[::-1] for vector in vectors if vector is not None])
    if len(angles) < MIN_SAMPLE_COUNT:
        raise InputError(
            f"{location}: a face is tracked in {len(angles)} frames, fewer than {MIN_SAMPLE_COUNT}"
        )
    median = np.median(angles, axis=0)
    if (dispersion_deg := np.median(np.linalg.norm(angles - median, axis=1))) > MAX_DISPERSION_DEG:
        raise InputError(
            f"{location}: the gaze is not on one target (half of it is over {dispersion_deg:.0f} degrees "
            "from its median): check the times"
        )
    return median
