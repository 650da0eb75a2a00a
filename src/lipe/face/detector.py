"""MediaPipe's two BlazeFace detectors."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from lipe.face.landmarks import GRAPH_DIRECTORY
from lipe.face.rotated_rect import RotatedRect
from lipe.geometry import Array
from lipe.imaging.sampler import ImageSampler
from lipe.inference.runtime import ResidencyGroup, Runtime
from lipe.vectors import lerp

MIN_DETECTION_LOGIT = 0.0  # A score of 0.5, as in MediaPipe.
NMS_DISTANCE_THRESHOLD = 0.5  # Boxes whose centers are within this many box widths are merged.


class DetectorConfig(NamedTuple):
    file_name: str
    input_size: int
    anchor_grids: tuple[tuple[int, int], ...]
    """The number of cells per side and of anchors per cell, for each grid."""
    residency_group: ResidencyGroup


SHORT_RANGE = DetectorConfig("near_detector.tflite", 128, ((16, 2), (8, 6)), "permanent")
# This detector needs as much memory as all landmark networks together.
FULL_RANGE = DetectorConfig("far_detector.tflite", 192, ((48, 1),), "detection")


class _Detection(NamedTuple):
    score: float
    box: list[float]
    """In crop pixels: the center's x and y, the width, and the x and y from the left eye to the right."""


class FaceDetector:
    def __init__(self, config: DetectorConfig, runtime: Runtime) -> None:
        self._input_size, self._anchor_grids = config.input_size, config.anchor_grids
        self._network = runtime.load(GRAPH_DIRECTORY / config.file_name, config.residency_group)

    def detect_faces(self, image: ImageSampler, roi: RotatedRect) -> list[RotatedRect]:
        """Return the faces in the square `roi`, by descending score, each aligned with its eyes."""
        size = self._input_size
        matrix = roi.get_crop_transform(size)
        boxes, logits = self._network(_sample_input(image, matrix, size))
        indices = np.flatnonzero(logits > MIN_DETECTION_LOGIT).tolist()
        detections = sorted(
            (self._decode_box(index, boxes[index].tolist(), logits.item(index)) for index in indices),
            reverse=True,
        )
        faces = []
        for x, y, width, *eye_axis in _merge_detections(detections):
            center, (dx, dy) = matrix.dot((x, y, 1)).tolist(), matrix.dot((*eye_axis, 0)).tolist()
            width *= roi.width / size
            faces.append(RotatedRect(center[0], center[1], width, width, math.atan2(dy, dx)))
        return faces

    def _decode_box(self, index: int, box: list[float], logit: float) -> _Detection:
        """Convert the network's outputs for the anchor at `index`."""
        for cell_count, anchor_count in self._anchor_grids:
            row, column = divmod(index // anchor_count, cell_count)
            if row < cell_count:
                break
            index -= cell_count**2 * anchor_count
        x, y, width, _, left_x, left_y, right_x, right_y, *_ = box
        cell_size = self._input_size / cell_count
        x, y = x + (column + 0.5) * cell_size, y + (row + 0.5) * cell_size
        return _Detection(1 / (1 + math.exp(-logit)), [x, y, width, right_x - left_x, right_y - left_y])


def _merge_detections(detections: list[_Detection]) -> Iterator[list[float]]:
    """Yield the mean box of each cluster. This weighted non-maximum suppression jitters less than the best box."""
    while detections:
        total_score, mean_box = best = detections[0]
        remaining = []
        for score, box in detections[1:]:
            if math.dist(box[:2], best.box[:2]) <= NMS_DISTANCE_THRESHOLD * abs(best.box[2]):
                total_score += score
                mean_box = lerp(mean_box, box, score / total_score)
            else:
                remaining.append(_Detection(score, box))
        yield mean_box
        detections = remaining


def _sample_input(image: ImageSampler, matrix: Array, size: int) -> Array:
    """Return the crop at `matrix` in [-1, 1]. It is black outside `image`, as in the detectors' training."""
    coordinates = np.arange(size, dtype=np.float32)
    is_x_valid, is_y_valid = (
        np.abs(np.add.outer(b * coordinates + (offset - (length - 1) / 2), a * coordinates)) <= length / 2
        for (a, b, offset), length in zip(matrix.tolist(), image.size, strict=True)
    )
    pixels = cv2.copyTo(image.warp(matrix, (size, size)), (is_x_valid & is_y_valid).view(np.uint8)).astype(
        np.float32
    )
    pixels *= 2 / 255
    pixels -= 1
    return pixels
