"""Training examples for the eye network: one row for each eye of a rendered or photographed face.

Columns:
    crop: uint8 (80, 96), in the eye's frame.
    points: Face Mesh's landmarks (76, 2) in that frame, and `point_weight`, how far to trust them.
    likelihood: (4,), how well each class (open, lowered, closed, occluded) explains the label.
    openness: the lowest and the highest openness that the label allows.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import cv2
import numpy as np

from lipe.face import landmarks
from lipe.face.eye_crops import get_eye_frames, get_eye_indices, sample_eye
from lipe.geometry import Array
from lipe.imaging.sampler import ImageSampler

STORED_SIZE, STORED_SCALE = (96, 80), 90  # an example's crop, which leaves room for the jitter
MAX_CLOSED_OPENNESS = 0.2
MAX_LOWERED_PITCH = math.radians(-20)  # of the eye in the head
# Distances in eye distances between the mesh's eye and the true one, past which a crop cuts it, or misses it.
PARTIAL_OFFSET, MISSED_OFFSET = 0.15, 0.3
# An open eye of which the camera sees less than this can look closed or occluded, so those classes are allowed too.
MIN_VISIBLE_APERTURE_MM, INVISIBLE_EYE_LIKELIHOOD = 0.7, (0, 0, 0.3, 0.5)
EYELID_HEIGHT_PX, EYELASH_HEIGHT_PX = 9, 2.5
_LOWER_EYELID, _UPPER_EYELID = (
    list(range(9)),
    [0, *range(9, 16), 8],
)  # each from the outer corner to the inner


class EyeLabel(NamedTuple):
    likelihood: tuple[float, float, float, float]
    openness: tuple[float, float]
    point_weight: float = 1.0


OCCLUDED = EyeLabel((0, 0, 0, 1), (0, 1), 0)
AMBIGUOUS = EyeLabel((1, 1, 1, 0.3), (0, 1))
PHOTO_LABELS = {
    "open": EyeLabel((1, 0.3, 0, 0), (0.5, 1)),
    "lowered": EyeLabel((0.3, 1, 0.01, 0), (0.5, 1)),
    "closed": EyeLabel((0, 0.01, 1, 0), (0, 0.05)),
    "occluded": OCCLUDED,
    "ambiguous": AMBIGUOUS,
}
# Photographs without a label are classed by the wider of their eyelid apertures: each class's limit in eye distances.
APERTURE_LIMITS = {"none": 0.033, "ambiguous": 0.06, "narrow": 0.085, "medium": 0.11, "wide": math.inf}
APERTURE_LABELS = {
    "none": EyeLabel((0.03, 0.1, 1, 0.03), (0, 0.2)),
    "ambiguous": AMBIGUOUS,
    "narrow": EyeLabel((1, 1, 0.05, 0.1), (0.4, 1)),
    "medium": EyeLabel((1, 0.3, 0.01, 0.1), (0.6, 1)),
    "wide": EyeLabel((1, 0.1, 0.005, 0.1), (0.9, 1)),
}


def crop_examples(image: ImageSampler, points: Array) -> dict[str, Array]:
    """Return the `crop` and `points` columns of both eyes, for landmarks (478, 3) in pixels."""
    frames = get_eye_frames(points)
    offsets = points[get_eye_indices(), :2] - frames[:, None, :, 2]
    return {
        "crop": np.stack([sample_eye(image, frame, STORED_SIZE, STORED_SCALE) for frame in frames]),
        "points": (offsets @ np.linalg.inv(frames[..., :2]).mT).astype(np.float16),
    }


def lower_eyelids(columns: dict[str, Array], fraction: float, iris_shift: float) -> dict[str, Array]:
    """Return the columns with each upper eyelid stretched down until `fraction` of the aperture remains.

    Few photographs show closed eyes or a narrow slit of iris, so these are made from open eyes. Both get the
    same artifacts, which therefore do not tell them apart. `iris_shift`, from -1 to 1, moves the irises sideways
    by that fraction of the way to the eyes' corners.
    """
    width, height = STORED_SIZE
    x, y = np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32))
    crops = []
    for crop, points, shift in zip(
        columns["crop"], columns["points"], (iris_shift, -iris_shift), strict=True
    ):
        pixels = points.astype(np.float32) * STORED_SCALE + ((width - 1) / 2, (height - 1) / 2)
        top, bottom = (np.interp(x[0], *pixels[eyelid].T) for eyelid in (_UPPER_EYELID, _LOWER_EYELID))
        travel = np.maximum(bottom - top, 0) * (1 - fraction)
        # The skin stretches, the eyelashes move whole, and the rest of the eye stays.
        progress = np.clip(
            (y - top + EYELID_HEIGHT_PX) / (EYELID_HEIGHT_PX - EYELASH_HEIGHT_PX + travel), 0, 1
        )
        eyelid = cv2.remap(crop, x, (y - progress * travel).astype(np.float32), cv2.INTER_LINEAR)
        outer, inner, pupil = pixels[[0, 8, -5], 0]
        moved = pupil + abs(shift) * ((inner if shift > 0 else outer) - pupil)
        source_x = np.where(y < bottom, np.clip(x - moved + pupil, outer + 5, inner - 5), x)
        source_x = np.where((x > outer) & (x < inner), source_x, x)
        eyeball = cv2.remap(crop, source_x.astype(np.float32), y, cv2.INTER_LINEAR)
        coverage = np.clip(top + travel - y + 0.5, 0, 1)
        crops.append(np.rint(coverage * eyelid + (1 - coverage) * eyeball).astype(np.uint8))
    return columns | {"crop": np.stack(crops)}


def label_rendered_eyes(row: Mapping[str, float], points: Array) -> list[EyeLabel]:
    """Label both eyes from a row of a cabin set's `labels.csv`, given the landmarks (478, 3) found in its image."""
    labels = []
    for side, frame in zip(("left", "right"), get_eye_frames(points), strict=True):
        true_center = row[f"eye_x_{side}"], row[f"eye_y_{side}"]
        offset = math.dist(frame[:, 2], true_center) / math.hypot(*frame[:, 0])
        openness, hidden = row[f"openness_{side}"], row[f"hidden_{side}"]
        is_closed = openness < MAX_CLOSED_OPENNESS
        is_lowered = not is_closed and row["eye_pitch"] < MAX_LOWERED_PITCH
        is_partial = hidden > 0 or offset > PARTIAL_OFFSET
        likelihood = not (is_closed or is_lowered), is_lowered, is_closed, is_partial
        label = EyeLabel(likelihood, (openness, openness), not is_partial)
        if not is_closed and row[f"visible_aperture_{side}"] < MIN_VISIBLE_APERTURE_MM:
            label = label._replace(likelihood=tuple(np.maximum(likelihood, INVISIBLE_EYE_LIKELIHOOD)))
        labels.append(OCCLUDED if hidden == 1 or offset > MISSED_OFFSET else label)
    return labels


def get_aperture_class(crop_points: Array) -> str:
    """Return the key of `APERTURE_LIMITS` for the landmarks `crop_points` (2, 76, 2)."""
    upper, lower = (
        crop_points[:, np.isin(get_eye_indices()[0], eyelids[0]), 1].mean(axis=1)
        for eyelids in (landmarks.UPPER_EYELIDS, landmarks.LOWER_EYELIDS)
    )
    aperture = np.max(lower - upper)
    return next(name for name, limit in APERTURE_LIMITS.items() if aperture < limit)


def get_label_columns(labels: list[EyeLabel]) -> dict[str, Array]:
    """Return the `likelihood`, `openness` and `point_weight` columns."""
    return {
        name: np.array([getattr(label, name) for label in labels], np.float32) for name in EyeLabel._fields
    }
