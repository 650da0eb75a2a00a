"""The eye network's training data: a rendered cabin set, and the adults of FairFace."""

import functools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from lipe.face.landmarker import FaceLandmarker
from lipe.face.rotated_rect import RotatedRect
from lipe.gaze.normalization import EYE_DISTANCE_M
from lipe.geometry import Array
from lipe.imaging.image_files import read_image
from lipe.imaging.sampler import ArraySampler
from lipe.inference.runtime import Runtime
from lipe.progress import create_progress_bar
from lipe.tables.csv_reader import read_table
from lipe.training.eyes.examples import (
    APERTURE_LABELS,
    OCCLUDED,
    PHOTO_LABELS,
    EyeLabel,
    crop_examples,
    get_aperture_class,
    get_label_columns,
    label_rendered_eyes,
    lower_eyelids,
)

type Example = tuple[str, dict[str, Array], list[EyeLabel]]
"""The sampling group of one face, and the crops and labels of its eyes."""

RENDER_COLUMNS = ["fx", "head_z", "eye_pitch"] + [
    f"{name}_{side}"
    for name in ("eye_x", "eye_y", "openness", "hidden", "visible_aperture")
    for side in ("left", "right")
]
FACE_WIDTH = 2.6  # eye distances

MODEL_LABELS_PATH = Path(__file__).with_name("fairface_labels.csv")
CHILD_AGES = ("0-2", "3-9", "10-19")
FAIRFACE_ROI = RotatedRect(112, 118, 190, 190)  # Its faces are aligned.
MIN_PRESENCE_LOGIT = 8
MIN_SHARPNESS, MIN_CLOSED_SHARPNESS = 0.45, 0.3  # Half of the photographs are too blurred to show an iris.
DISPLACED_FRACTION, DISPLACEMENT_RANGE_PX = 0.04, (36, 64)  # crops of a cheek or forehead, labelled occluded
# Sharp, wide eyes are also edited: for each class, the range of the fraction of the aperture that remains.
MIN_EDITED_SHARPNESS, EDITED_APERTURES = 0.65, {"closed": (-0.1, 0.08), "lowered": (0.27, 0.5)}


def read_rendered_examples(directory: Path) -> Iterator[Example]:
    """Yield the faces of a set from `lipe render --conditions cabin`."""
    table = read_table(directory / "labels.csv", numbers=RENDER_COLUMNS, text=["image"])
    for index in create_progress_bar(range(len(table)), unit="images", description=directory.name):
        row = {name: float(table[name][index]) for name in RENDER_COLUMNS}
        image = ArraySampler(read_image(directory / table["image"][index]))
        roll = math.atan2(row["eye_y_right"] - row["eye_y_left"], row["eye_x_right"] - row["eye_x_left"])
        width = FACE_WIDTH * row["fx"] * EYE_DISTANCE_M / row["head_z"]
        points = _fit_landmarks(image, RotatedRect(image.size[0] / 2, image.size[1] / 2, width, width, roll))
        if points is not None:
            yield "rendered", crop_examples(image, points), label_rendered_eyes(row, points)


def read_fairface_examples(directory: Path) -> Iterator[Example]:
    """Yield the sharp faces of the adults in FairFace's training split."""
    table = read_table(directory / "train_labels.csv", text=["file", "age"])
    model_labels = read_table(MODEL_LABELS_PATH, text=["image", "eye_class"])
    eye_classes = dict(zip(model_labels["image"], model_labels["eye_class"], strict=True))
    rng = np.random.default_rng(0)
    names = table["file"][~np.isin(table["age"], CHILD_AGES)]
    for name in create_progress_bar(names, unit="images", description=directory.name):
        image = ArraySampler(read_image(directory / name))
        if (points := _fit_landmarks(image, FAIRFACE_ROI, MIN_PRESENCE_LOGIT)) is None:
            continue
        columns = crop_examples(image, points)
        group = get_aperture_class(columns["points"])
        sharpness = _measure_sharpness(columns["crop"])
        if name in eye_classes:
            yield eye_classes[name], columns, [PHOTO_LABELS[eye_classes[name]]] * 2
        elif sharpness < (MIN_CLOSED_SHARPNESS if group == "none" else MIN_SHARPNESS):
            continue
        elif group == "wide" and rng.random() < DISPLACED_FRACTION:
            offset = 0, rng.uniform(*DISPLACEMENT_RANGE_PX) * rng.choice([-1, 1]), 0
            yield "displaced", crop_examples(image, points + offset), [OCCLUDED] * 2
        else:
            yield group, columns, [APERTURE_LABELS[group]] * 2
            if group == "wide" and sharpness > MIN_EDITED_SHARPNESS:
                for eye_class, fractions in EDITED_APERTURES.items():
                    label = PHOTO_LABELS[eye_class]._replace(point_weight=0)
                    yield (
                        f"edited {eye_class}",
                        lower_eyelids(columns, rng.uniform(*fractions), rng.uniform(-0.7, 0.7)),
                        [label] * 2,
                    )


def group_examples(examples: Iterable[Example]) -> dict[str, dict[str, Array]]:
    """Return the columns of each sampling group."""
    groups = defaultdict(list)
    for group, columns, labels in examples:
        groups[group].append(columns | get_label_columns(labels))
    return {
        group: {name: np.concatenate([face[name] for face in faces]) for name in faces[0]}
        for group, faces in groups.items()
    }


def _fit_landmarks(image: ArraySampler, roi: RotatedRect, min_presence_logit: float = 0) -> Array | None:
    """Fit twice with no detector, as in a stream, which follows poses that the detectors miss."""
    result = _get_landmarker().fit_landmarks(image, roi)
    result = result and _get_landmarker().fit_landmarks(image, result.roi)
    return result.points if result and result.presence_logit > min_presence_logit else None


def _measure_sharpness(crops: Array) -> float:
    """Return the mean ratio of the Laplacian's contrast to the contrast, in the centers of `crops` (2, 80, 96)."""
    pixels = crops[:, 20:60, 18:78].astype(np.float32)
    neighbors = pixels[:, :-4, 2:-2] + pixels[:, 4:, 2:-2] + pixels[:, 2:-2, :-4] + pixels[:, 2:-2, 4:]
    laplacian = 4 * pixels[:, 2:-2, 2:-2] - neighbors
    return float(np.mean(laplacian.std((1, 2)) / (pixels.std((1, 2)) + 3)))


@functools.cache
def _get_landmarker() -> FaceLandmarker:
    return FaceLandmarker(Runtime())
