"""Teachers: the sources of gaze estimates for unlabeled faces."""

import functools
import os
from collections.abc import Callable
from pathlib import Path

import numpy as np

from lipe.errors import InputError
from lipe.geometry import Array, angles_from_vector, vector_from_angles
from lipe.tables.csv_reader import read_table
from lipe.tables.gaze_schema import GAZE_VECTOR_COLUMNS
from lipe.tables.writer import open_table
from lipe.training.datasets import Dataset
from lipe.training.model_bundle import ModelBundle
from lipe.training.preprocessing import ORIGINAL_COPY, Features
from lipe.training.validation import predict_angles

type Teacher = Callable[[Dataset, Features], Array]
"""Returns the pitch and yaw (samples, 2) of each sample of a data set; NaN where there is no estimate."""


def load_teacher(name: str) -> Teacher:
    """Load a model (a key of `BUNDLED_MODELS` or a file), or a `.csv` table of another estimator's gaze vectors.

    Raises:
        InputError: The file is missing or invalid.
    """
    if not name.lower().endswith(".csv"):
        return create_network_teacher(functools.partial(predict_angles, ModelBundle.read_model(name).student))
    table = read_table(Path(name), numbers=GAZE_VECTOR_COLUMNS, text=["image"])
    vectors = np.stack([table[column] for column in GAZE_VECTOR_COLUMNS], 1)
    paths = (table.resolve_path("image", row).resolve() for row in range(len(table)))
    return functools.partial(_look_up_angles, name, dict(zip(paths, vectors, strict=True)))


def create_network_teacher(predict_rows: Callable[[Features], Array]) -> Teacher:
    """Return a teacher that averages the angles from `predict_rows` over each unmodified image and its flip."""

    def predict_samples(dataset: Dataset, features: Features) -> Array:
        unmodified = features.select_rows(features.copy_indices <= ORIGINAL_COPY)
        return average_by_sample(predict_rows(unmodified) * unmodified.flip_signs, unmodified, dataset)

    return predict_samples


def write_teacher_table(path: Path, estimates: list[tuple[Dataset, Features, Array]]) -> None:
    """Write a teacher's angles for each data set as a table for `load_teacher`. It omits the frames of videos."""
    with open_table(path, {"image": "path"} | dict.fromkeys(GAZE_VECTOR_COLUMNS, ".5f")) as table:
        for dataset, features, angles in estimates:
            originals = features.select_rows(features.copy_indices == ORIGINAL_COPY)
            vectors = np.matvec(originals.rotations, vector_from_angles(*angles[originals.sample_indices].T))
            for index, vector in zip(originals.sample_indices, vectors.tolist(), strict=True):
                if not (sample := dataset.samples[index]).frame:
                    table.write_row(
                        [os.path.relpath(sample.image_path.resolve(), path.parent.resolve()), *vector]
                    )


def average_by_sample(values: Array, features: Features, dataset: Dataset) -> Array:
    """Average the rows of `values` (n, 2) for each sample of `dataset`. A sample without a row gets NaN."""
    sums = np.zeros((len(dataset.samples), 2))
    np.add.at(sums, features.sample_indices, values)
    counts = np.bincount(features.sample_indices, minlength=len(sums))
    return sums / np.where(counts, counts, np.nan)[:, None]


def _look_up_angles(
    name: str, vectors_by_path: dict[Path, Array], dataset: Dataset, features: Features
) -> Array:
    originals = features.select_rows(features.copy_indices == ORIGINAL_COPY)
    paths = (dataset.samples[index].image_path.resolve() for index in originals.sample_indices)
    vectors = np.array([vectors_by_path.get(path, [np.nan] * 3) for path in paths])
    if np.isnan(vectors).all():
        example = next(iter(vectors_by_path), "none")
        raise InputError(
            f"{name} lists no image of {dataset.name} that has a face; its first image is {example}"
        )
    angles = np.stack(angles_from_vector(np.vecmat(vectors, originals.rotations)), 1)
    return average_by_sample(angles, originals, dataset)
