"""Glance metrics: pure functions of a finished drive's glances and gaze angles."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from lipe.driver.monitor import MAX_PAUSE_S
from lipe.driver.sample import TIME_TOLERANCE_S
from lipe.driver.zones import UNKNOWN
from lipe.geometry import Array, vector_from_angles
from lipe.report.spans import Span, merge_adjacent

MAX_TRANSITION_S = 0.25
"""A shorter glance next to another off-road glance is a transition through its zone."""
ROAD_CENTER_RADIUS = math.radians(8)
MODE_BIN_SIZE = math.radians(2)
MEAN_SHIFT_ITERATIONS = 5
CHUNK_FRAME_COUNT = 1 << 16


def merge_transitions(glances: Sequence[Span]) -> list[Span]:
    """Merge each transition into the glance that follows it, as in ISO 15007."""
    merged: list[Span] = []
    for glance in glances:
        is_brief = merged and merged[-1].zone.off_road and merged[-1].duration_s < MAX_TRANSITION_S
        if is_brief and (glance.zone.off_road or (len(merged) > 1 and merged[-2].zone.off_road)):
            glance = glance._replace(start_s=merged.pop().start_s)
        merged[-1:] = merge_adjacent([*merged[-1:], glance])
    return merged


def summarize_durations(seconds: Sequence[float], analyzed_s: float) -> dict[str, Any]:
    """Return ISO 15007's metrics for one set of glances in `analyzed_s` seconds of driving."""
    total_s = sum(seconds, 0.0)
    return {
        "count": len(seconds),
        "total_s": total_s,
        "mean_s": total_s / len(seconds) if seconds else None,
        "longest_s": max(seconds, default=None),
        "per_minute": 60 * len(seconds) / analyzed_s if analyzed_s else None,
        "share": total_s / analyzed_s if analyzed_s else None,
    }


def summarize_zone(glances: Sequence[Span], analyzed_s: float) -> dict[str, Any]:
    """Return the metrics of the glances to one zone."""
    return summarize_durations([glance.duration_s for glance in glances], analyzed_s) | {
        "head_movements": sum(glance.movement == "head" for glance in glances),
        "eye_movements": sum(glance.movement == "eyes" for glance in glances),
    }


def summarize_zones(glances: Sequence[Span], analyzed_s: float) -> dict[str, dict[str, Any]]:
    """Return the glance metrics by zone name, in order of decreasing total time."""
    groups: dict[str, list[Span]] = {}
    for glance in glances:
        groups.setdefault(glance.zone.name, []).append(glance)
    zone_metrics = {name: summarize_zone(group, analyzed_s) for name, group in groups.items()}
    return dict(sorted(zone_metrics.items(), key=lambda item: -item[1]["total_s"]))


def count_transitions(glances: Sequence[Span]) -> list[dict[str, Any]]:
    """Count the direct transitions between known zones, most frequent first."""
    pairs = [(a.zone, b.zone) for a, b in pairwise(glances) if "unknown" not in (a.zone.kind, b.zone.kind)]
    return [{"from": a.name, "to": b.name, "count": count} for (a, b), count in Counter(pairs).most_common()]


def group_absences(glances: Sequence[Span], interruption_s: float) -> list[list[Span]]:
    """Return the off-road glances of each absence from the road.

    As for the alert timers, an absence continues across a closure, across up to `MAX_PAUSE_S` of `unknown`,
    and across a glance at the road shorter than `interruption_s`.
    """
    absences: list[list[Span]] = [[]]
    for glance in glances:
        is_return = glance.zone.kind == "road" and glance.duration_s >= interruption_s - TIME_TOLERANCE_S
        if glance.zone.off_road:
            absences[-1].append(glance)
        elif is_return or (glance.zone == UNKNOWN and glance.duration_s > MAX_PAUSE_S):
            absences.append([])
    return [absence for absence in absences if absence]


def compute_gaze_histogram(angles: Array, seconds: Array, pitch_edges: Array, yaw_edges: Array) -> Array:
    """Return the seconds of gaze in each cell. `angles` are (n, 2) radians, and the edges are evenly spaced."""
    shape = len(pitch_edges) - 1, len(yaw_edges) - 1
    cells = np.zeros(math.prod(shape))
    for pitch, yaw, weights in _iterate_gaze_chunks(angles, seconds):
        indices = _find_bins(pitch, pitch_edges) * shape[1] + _find_bins(yaw, yaw_edges)
        cells += np.bincount(indices, weights, len(cells))
    return cells.reshape(shape)


def _find_bins(values: Array, edges: Array) -> Array:
    """Return the index of each value's bin, or of the nearest one. This is faster than a binary search."""
    nearest = np.rint((values - edges[0]) / (edges[1] - edges[0])).clip(0, len(edges) - 1).astype(int)
    return (nearest - (values < edges[nearest])).clip(0, len(edges) - 2)


def measure_road_center(angles: Array, seconds: Array) -> tuple[float, float]:
    """Return the seconds with the gaze within `ROAD_CENTER_RADIUS` of its mode, and the seconds with a gaze."""
    edges = np.arange(-math.pi, math.pi + MODE_BIN_SIZE, MODE_BIN_SIZE)
    cells = compute_gaze_histogram(angles, seconds, edges, edges)
    if not cells.any():
        return 0.0, 0.0
    chunks = [
        (vector_from_angles(pitch, yaw).astype(np.float32), weights.astype(np.float32))
        for pitch, yaw, weights in _iterate_gaze_chunks(angles, seconds)
    ]
    peak = divmod(int(cells.argmax()), len(cells))
    mode = vector_from_angles(*(edges[index] + MODE_BIN_SIZE / 2 for index in peak))
    for _ in range(MEAN_SHIFT_ITERATIONS):  # Mean shift from the histogram's maximum, which is noisy.
        min_cosine = math.cos(ROAD_CENTER_RADIUS / 2)
        mode = np.sum([(weights * (gaze @ mode > min_cosine)) @ gaze for gaze, weights in chunks], axis=0)
        mode /= np.linalg.norm(mode)
    min_cosine = math.cos(ROAD_CENTER_RADIUS)
    center_s = sum(weights[gaze @ mode >= min_cosine].sum(dtype=float) for gaze, weights in chunks)
    return float(center_s), float(sum(weights.sum(dtype=float) for _, weights in chunks))


def _iterate_gaze_chunks(angles: Array, seconds: Array) -> Iterator[tuple[Array, Array, Array]]:
    """Yield the pitch, yaw and duration of the frames with a gaze, in chunks that bound temporary arrays."""
    for start in range(0, len(seconds), CHUNK_FRAME_COUNT):
        rows = slice(start, start + CHUNK_FRAME_COUNT)
        has_gaze = ~np.isnan(angles[rows, 0]) & (seconds[rows] > 0)
        pitch, yaw = angles[rows][has_gaze].astype(float).T
        yield pitch, yaw, seconds[rows][has_gaze]
