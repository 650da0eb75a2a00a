"""The list of the images with the largest errors, as a Markdown table and as `worst.csv`."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from lipe.geometry import angles_from_vector
from lipe.tables.writer import open_table
from lipe.training.score_table import format_markdown_table
from lipe.training.scoring import Predictions

COLUMN_FORMATS = {
    "image": "s",
    "time_s": ".3f",
    "person": "s",
    "error_deg": ".2f",
    "pitch_deg": ".2f",
    "yaw_deg": ".2f",
    "true_pitch_deg": ".2f",
    "true_yaw_deg": ".2f",
}


def format_worst_images(predictions: Predictions) -> str:
    """Return a Markdown table with a line for each of `predictions`."""
    rows = (
        ["" if row[name] is None else format(row[name], spec) for name, spec in COLUMN_FORMATS.items()]
        for row in _build_rows(predictions)
    )
    return format_markdown_table(list(COLUMN_FORMATS), rows)


def write_worst_images(path: Path, datasets: Iterable[tuple[str, Predictions]]) -> None:
    """Write the CSV file `path`, with a row for each prediction of each named data set in `datasets`."""
    with open_table(path, {"set": "s"} | COLUMN_FORMATS) as table:
        for dataset_name, predictions in datasets:
            for row in _build_rows(predictions):
                table.write_row([dataset_name, *(row[name] for name in COLUMN_FORMATS)])


def _build_rows(predictions: Predictions) -> Iterator[dict[str, str | float | None]]:
    for sample, vector, error_deg in zip(
        predictions.samples, predictions.vectors, predictions.errors_deg, strict=True
    ):
        pitch_deg, yaw_deg = np.degrees(angles_from_vector(vector))
        true_pitch_deg, true_yaw_deg = np.degrees(angles_from_vector(sample.gaze))
        yield {
            "image": str(sample.image_path),
            "time_s": sample.frame.time_s if sample.frame and math.isfinite(sample.frame.time_s) else None,
            "person": sample.subject,
            "error_deg": error_deg,
            "pitch_deg": pitch_deg,
            "yaw_deg": yaw_deg,
            "true_pitch_deg": true_pitch_deg,
            "true_yaw_deg": true_yaw_deg,
        }
