"""The figure that `lipe evaluate` draws for a data set."""

from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from lipe.filesystem.atomic import atomic_write
from lipe.geometry import angles_from_vector
from lipe.training.score_table import ScoreRow
from lipe.training.scoring import Predictions

MAX_LABELED_BAR_COUNT = 30
BAR_AXIS_LABELS = {
    "angle_deg": "true angle from the camera's axis (degrees)",
    "person": "person",
    "condition": "condition",
}


@rc_context({"text.parse_math": False})  # A name with dollar signs must not be parsed as TeX.
def write_plot(path: Path, title: str, predictions: Predictions, group_rows: list[ScoreRow]) -> None:
    """Write a PNG file with scatter plots of `predictions` and bar charts of the errors in `group_rows`."""
    figure = Figure(figsize=(13, 8), layout="constrained")
    figure.suptitle(title)
    axes = figure.subplot_mosaic([["pitch", "yaw", "angle_deg"], ["person", "person", "condition"]])
    true_deg = np.degrees(angles_from_vector(predictions.ground_truth))
    predicted_deg = np.degrees(angles_from_vector(predictions.vectors))
    for axis, name in enumerate(("pitch", "yaw")):
        axes[name].scatter(true_deg[axis], predicted_deg[axis], s=5, alpha=0.4)
        axes[name].axline((0, 0), slope=1, color="black", linewidth=0.8)
        axes[name].set(xlabel=f"true {name} (degrees)", ylabel=f"estimated {name} (degrees)")

    errors_by_panel: dict[str, dict[str, float]] = {panel: {} for panel in BAR_AXIS_LABELS}
    for row in group_rows:
        if row.criterion in errors_by_panel:
            errors_by_panel[row.criterion][row.label] = row.score.error_deg
        else:
            errors_by_panel["condition"][f"{row.criterion}: {row.label}"] = row.score.error_deg
    for panel, errors in errors_by_panel.items():
        axes[panel].bar(list(errors), list(errors.values()))
        axes[panel].set(xlabel=BAR_AXIS_LABELS[panel], ylabel="mean error (degrees)", visible=bool(errors))
        axes[panel].tick_params("x", labelrotation=90, labelbottom=len(errors) <= MAX_LABELED_BAR_COUNT)
    with atomic_write(path) as temporary:
        figure.savefig(temporary, dpi=90)
