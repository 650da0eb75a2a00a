"""Image inputs of the networks: a grayscale crop around each pupil, and the 8x8 patches averaged from it."""

import functools

import cv2
import numpy as np

from lipe.face import landmarks
from lipe.gaze.normalization import NormalizedFace
from lipe.geometry import Array
from lipe.imaging.sampler import ImageSampler

EYE_CROP_SIZE = (64, 40)  # Width and height.
EYE_CROP_SCALE = 96  # Crop pixels per eye distance.
PATCH_SIZE = 8
type PatchWindows = tuple[tuple[int, int], tuple[int, int]]
"""Width and height of the central parts of a crop that become patches: around the pupil, and the eye socket."""
DEFAULT_PATCH_WINDOWS: PatchWindows = (13, 13), EYE_CROP_SIZE  # Of a model that stores none.
PATCH_RANGE_STDS = 5.0  # The number of standard deviations that the patch range [0, 1] spans.
MIN_PIXEL_STD = 1.0  # Gray levels. It prevents amplifying the noise of a uniform patch.

# The origin, next column and next row of the crop's sampling grid, in normalized coordinates.
_CROP_GRID = np.array([[0, 0], [1, 0], [0, 1]]) / EYE_CROP_SCALE


def crop_eyes(image: ImageSampler, face: NormalizedFace) -> Array:
    """Return uint8 crops (2, 40, 64), upright, centered on the pupils and locally corrected for distortion."""
    width, height = EYE_CROP_SIZE
    crops = np.empty((2, height, width), np.uint8)
    grids = face.to_pixels(face.points.take(landmarks.PUPILS, axis=0)[:, None] + _CROP_GRID).tolist()
    for crop, ((x, y), right, below) in zip(crops, grids, strict=True):
        a, c, b, d = right[0] - x, right[1] - y, below[0] - x, below[1] - y
        scale = 2 if a * a + c * c > 2 else 1  # Supersampling prevents aliasing on a large face.
        u, v = (width - 1 / scale) / 2, (height - 1 / scale) / 2
        matrix = np.array(
            [[a / scale, b / scale, x - a * u - b * v], [c / scale, d / scale, y - c * u - d * v]]
        )
        pixels = image.warp(matrix, (width * scale, height * scale), gray=True)
        crop[:] = pixels if scale == 1 else cv2.resize(pixels, EYE_CROP_SIZE, interpolation=cv2.INTER_AREA)
    return crops


def create_averaging_matrix(cell_count: int, window_size: float, pixel_count: int) -> Array:
    """Return weights (cell_count, pixel_count) that area-average the central `window_size` pixels of a line."""
    edges = (pixel_count - window_size) / 2 + np.arange(cell_count + 1) * window_size / cell_count
    coverage = np.clip(edges[:, None] - np.arange(pixel_count), 0, 1)
    return (np.diff(coverage, axis=0) * cell_count / window_size).astype(np.float32)


@functools.cache
def _get_averaging_weights(windows: PatchWindows) -> tuple[Array, Array]:
    crop_width, crop_height = EYE_CROP_SIZE
    rows = [create_averaging_matrix(PATCH_SIZE, height, crop_height) for _, height in windows]
    columns = [create_averaging_matrix(PATCH_SIZE, width, crop_width).T for width, _ in windows]
    return np.stack(rows), np.stack(columns)


def validate_patch_windows(windows: PatchWindows) -> None:
    """Raise `ValueError` if a window is smaller than a patch or larger than a crop."""
    for size in windows:
        if not all(PATCH_SIZE <= side <= limit for side, limit in zip(size, EYE_CROP_SIZE, strict=True)):
            raise ValueError(
                f"a patch window must be from {(PATCH_SIZE,) * 2} to {EYE_CROP_SIZE} pixels, got {size}"
            )


def extract_patches(eye_crops: Array, windows: PatchWindows) -> Array:
    """Convert `eye_crops` (..., 2, 40, 64) to patches (..., 4, 8, 8) in [0, 1], the left eye's two first."""
    row_weights, column_weights = _get_averaging_weights(windows)
    cells = row_weights @ eye_crops[..., None, :, :].astype(np.float32) @ column_weights
    patches = standardize_rows(cells.reshape(-1, PATCH_SIZE * PATCH_SIZE)) * (1 / PATCH_RANGE_STDS) + 0.5
    return np.minimum(np.maximum(patches, 0), 1).reshape(*eye_crops.shape[:-3], 4, PATCH_SIZE, PATCH_SIZE)


def standardize_rows(rows: Array) -> Array:
    """Scale each row of gray levels (n, k) to zero mean and about unit variance."""
    weight = 1 / rows.shape[1]
    centered = rows - rows.sum(axis=1, keepdims=True) * weight
    return centered / np.sqrt(np.vecdot(centered, centered) * weight + MIN_PIXEL_STD**2)[:, None]
