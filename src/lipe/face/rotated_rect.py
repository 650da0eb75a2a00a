"""Rotated rectangles in an image."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from lipe.geometry import Array


class RotatedRect(NamedTuple):
    """A rectangle centered on (`x`, `y`), in pixels."""

    x: float
    y: float
    width: float
    height: float
    angle: float = 0.0
    """Radians, clockwise."""

    @classmethod
    def from_points(cls, points: Array, left: Array, right: Array) -> RotatedRect:
        """Return the bounding box of `points` (n, 2) whose x axis runs from the point `left` to `right`."""
        angle = math.atan2(right[1] - left[1], right[0] - left[0])
        cos, sin = math.cos(angle), math.sin(angle)
        aligned = np.array([[cos, sin], [-sin, cos]], points.dtype) @ points.T
        (x0, y0), (x1, y1) = aligned.min(axis=1).tolist(), aligned.max(axis=1).tolist()
        x, y = (x0 + x1) / 2, (y0 + y1) / 2
        return cls(cos * x - sin * y, sin * x + cos * y, x1 - x0, y1 - y0, angle)

    def scale_size(self, factor: float) -> RotatedRect:
        return RotatedRect(self.x, self.y, self.width * factor, self.height * factor, self.angle)

    def expand_to_square(self) -> RotatedRect:
        size = max(self.width, self.height)
        return RotatedRect(self.x, self.y, size, size, self.angle)

    def flip_horizontally(self, image_width: int) -> RotatedRect:
        return self._replace(x=image_width - 1 - self.x, angle=-self.angle)

    def get_crop_transform(self, size: int) -> Array:
        """Return the affine transform (2, 3) from a `size` by `size` crop of this rectangle to the image."""
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        a, b, c, d = cos * self.width, -sin * self.height, sin * self.width, cos * self.height
        return np.array(
            [[a / size, b / size, self.x - (a + b) / 2], [c / size, d / size, self.y - (c + d) / 2]]
        )

    def get_relative_distance(self, other: RotatedRect) -> float:
        """Return the distance between the centers, divided by this rectangle's width."""
        return math.hypot(self.x - other.x, self.y - other.y) / self.width

    def __str__(self) -> str:
        return f"({self.x:.0f}, {self.y:.0f}), {self.width:.0f} px wide"


def transform_points(points: Array, matrix: Array) -> Array:
    """Apply the affine transform `matrix` (m, k + 1) to `points` (n, k)."""
    return cv2.transform(points[:, None], matrix)[:, 0]
