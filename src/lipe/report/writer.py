"""The glance report of one drive: an HTML page and its metrics as JSON."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from lipe.driver.serialization import encode_zone
from lipe.filesystem.atomic import atomic_write
from lipe.filesystem.paths import PathName
from lipe.report.agreement import compare_glances
from lipe.report.analysis import DriveAnalysis
from lipe.report.corrections import list_labels
from lipe.report.metrics import compute_gaze_histogram
from lipe.report.page import round_floats, write_page
from lipe.report.spans import Span, measure_coverage, subtract_spans

HEATMAP_CELL_DEG = 2
HEATMAP_PITCH_DEG, HEATMAP_YAW_DEG = (-64, 32), (-90, 90)
METRICS_FORMAT = "lipe-report-1"


def write_report(
    analysis: DriveAnalysis,
    title: str,
    page_path: PathName,
    metrics_path: PathName | None = None,
    reference: Sequence[Span] | None = None,
    video_path: PathName | None = None,
) -> dict[str, Any]:
    """Write the report, and return its metrics.

    Args:
        analysis: The drive.
        title: The name of its gaze table.
        page_path: The HTML file to write.
        metrics_path: The JSON file to write, if any.
        reference: A coder's labels to compare the glances with.
        video_path: The recording, which the page refers to by a relative URL.
    """
    metrics = {"format": METRICS_FORMAT, **analysis.compute_metrics(), "agreement": None}
    if reference is not None:
        metrics["agreement"] = compare_glances(analysis.glances, reference).compute_metrics()
    metrics = round_floats(metrics)
    data = {
        "title": title,
        "metrics": metrics,
        "heatmap": _build_heatmap(analysis),
        "timeline": _build_timeline(analysis),
        "videoUrl": None if video_path is None else _get_video_url(Path(video_path), Path(page_path)),
    }
    write_page(page_path, "report.html", data)
    if metrics_path is not None:
        with atomic_write(metrics_path) as temporary_path:
            temporary_path.write_text(json.dumps(metrics, indent=2) + "\n", "utf-8")
    return metrics


def _build_heatmap(analysis: DriveAnalysis) -> dict[str, Any]:
    """Return the seconds of gaze in each cell, without the frames that a correction changed."""
    frames = analysis.frames
    seconds = measure_coverage(frames.times, list(subtract_spans([analysis.recording], analysis.changes)))
    pitch_edges, yaw_edges = (
        np.arange(low, high + 1, HEATMAP_CELL_DEG) for low, high in (HEATMAP_PITCH_DEG, HEATMAP_YAW_DEG)
    )
    cells = compute_gaze_histogram(frames.angles, seconds, np.radians(pitch_edges), np.radians(yaw_edges))
    return {
        "pitch_deg": HEATMAP_PITCH_DEG,
        "yaw_deg": HEATMAP_YAW_DEG,
        "cell_deg": HEATMAP_CELL_DEG,
        "cells": [
            [int(pitch_edges[i]), int(yaw_edges[j]), round(cells[i, j], 3)] for i, j in np.argwhere(cells)
        ],
        "zones": [encode_zone(zone) for zone in analysis.monitor.zones],
    }


def _build_timeline(analysis: DriveAnalysis) -> dict[str, Any]:
    """Return each glance as its zone index and end time. It starts at the end of the previous one."""
    indices = {zone: index for index, zone in enumerate(list_labels(analysis.monitor.zones))}
    return {
        "zones": [{"name": zone.name, "kind": zone.kind} for zone in indices],
        "glances": [[indices[glance.zone], round(glance.end_s, 3)] for glance in analysis.glances],
        "corrections": [[row.start_s, row.end_s, indices[row.zone]] for row in analysis.corrections],
        "levels": [
            [round(time_s, 1), perclos and round(perclos, 3), drowsiness and round(drowsiness, 2)]
            for time_s, perclos, drowsiness in analysis.levels
        ],
    }


def _get_video_url(video_path: Path, page_path: Path) -> str:
    """Return a relative URL, so that the page and the video can be moved together."""
    video_path = video_path.parent.resolve() / video_path.name
    if video_path.drive != page_path.resolve().drive:
        return video_path.as_uri()
    relative_path = video_path.relative_to(page_path.parent.resolve(), walk_up=True)
    return "./" + quote(os.fsencode(relative_path.as_posix()))
