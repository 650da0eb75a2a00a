"""A tracker's predictions on a data set, and their grouping by angle, condition and subject."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lipe.gaze.tracker import Tracker
from lipe.geometry import Array, angle_between
from lipe.progress import create_progress_bar
from lipe.training.datasets import Dataset
from lipe.training.label_files import CONDITION_COLUMNS
from lipe.training.metrics import Score, compute_score
from lipe.training.samples import TrainingSample
from lipe.training.score_table import format_scores as format_scores

ANGLE_BIN_EDGES_DEG = (0, 10, 20, 30, 45, 180)  # between the true gaze and the optical axis


class Group(NamedTuple):
    """The predictions whose attribute `criterion` has the value `label`."""

    criterion: str
    """"angle_deg", "person" or a condition column."""
    label: str
    predictions: Predictions


@dataclass(frozen=True)
class Predictions:
    """The gaze that was predicted for each of n samples."""

    samples: list[TrainingSample]
    has_face: Array
    """(n,), whether a face was detected."""
    vectors: Array
    """(n, 3), in the camera frame; NaN for an image without a gaze."""

    @classmethod
    def predict_dataset(cls, tracker: Tracker, dataset: Dataset) -> Predictions:
        """Run `tracker.estimate` on the images of `dataset` that are labeled with a visible eye."""
        samples = dataset.select_visible_eyes().samples
        has_face, vectors = np.zeros(len(samples), bool), np.full((len(samples), 3), np.nan)
        for index, sample in enumerate(create_progress_bar(samples, unit="images", description=dataset.name)):
            if gaze := tracker.estimate(sample.read_pixels(), sample.camera):
                has_face[index], vectors[index] = True, gaze.vector
        return cls(samples, has_face, vectors)

    @property
    def ground_truth(self) -> Array:
        """(n, 3), the samples' gaze labels."""
        return np.reshape([sample.gaze for sample in self.samples], (-1, 3))

    @property
    def errors_deg(self) -> Array:
        """(n,), the angle between each prediction and its label; NaN for an image without a gaze."""
        return np.degrees(angle_between(self.vectors, self.ground_truth))

    def select_rows(self, indices: list[int]) -> Predictions:
        """Return the predictions at `indices`, in that order."""
        samples = [self.samples[index] for index in indices]
        return Predictions(samples, self.has_face[indices], self.vectors[indices])

    def select_worst(self, count: int) -> Predictions:
        """Return at most `count` predictions in descending order of error. Images without a gaze are omitted."""
        errors = self.errors_deg
        order = np.argsort(-errors, kind="stable")
        return self.select_rows(order[np.isfinite(errors[order])][:count].tolist())

    def compute_score(self) -> Score:
        """Compute the metrics of all predictions. There must be at least one."""
        subjects = [sample.subject for sample in self.samples]
        return compute_score(subjects, self.has_face, self.vectors, self.ground_truth)

    def iterate_groups(self) -> Iterator[Group]:
        """Yield a group for each angle bin, each value of each condition and each subject."""
        angles_deg = np.degrees(angle_between(self.ground_truth, (0, 0, -1)))
        bins = np.digitize(angles_deg, ANGLE_BIN_EDGES_DEG[1:-1])
        labels = {
            "angle_deg": [f"{ANGLE_BIN_EDGES_DEG[i]} to {ANGLE_BIN_EDGES_DEG[i + 1]}" for i in bins],
            **{name: [s.conditions.get(name, "") for s in self.samples] for name in CONDITION_COLUMNS},
            "person": [sample.subject for sample in self.samples],
        }
        for criterion, values in labels.items():
            indices = defaultdict(list)
            for index, label in enumerate(values):
                indices[label].append(index)
            for label in sorted(indices.keys() - {""}):
                yield Group(criterion, label, self.select_rows(indices[label]))
