"""Pixel access through small affine warps, whose cost is independent of the frame size."""

import math
from typing import Protocol, runtime_checkable

import cv2
import numpy as np

from lipe.errors import InputError
from lipe.geometry import Array

MAX_FRAME_SIZE = 16384
WARP_FLAGS = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
MAX_STRIP_BYTES = 1 << 16  # OpenCV distributes a larger output over its thread pool.


@runtime_checkable
class ImageSampler(Protocol):
    """An image whose pixels are read on demand."""

    @property
    def size(self) -> tuple[int, int]:
        """Width and height in pixels."""

    def warp(self, matrix: Array, size: tuple[int, int], gray: bool = False) -> Array:
        """Return a uint8 crop, RGB or grayscale, with the image border replicated.

        Args:
            matrix: Affine transform (2, 3) from crop pixels to image pixels.
            size: Width and height of the crop.
            gray: Whether to return one channel.
        """


def as_sampler(frame: Array | ImageSampler) -> ImageSampler:
    """Wrap an array in an `ArraySampler`, and return a sampler unchanged. Raises `InputError` otherwise."""
    return (
        frame
        if not isinstance(frame, np.ndarray) and isinstance(frame, ImageSampler)
        else ArraySampler(frame)
    )


class ArraySampler:
    """Samples a uint8 array, RGB (height, width, 3) or grayscale (height, width)."""

    def __init__(self, pixels: Array) -> None:
        if not isinstance(pixels, np.ndarray):
            raise InputError(f"a frame must be a NumPy array, got {type(pixels).__name__}")
        if pixels.dtype != np.uint8:
            raise InputError(f"a frame must have dtype uint8, got {pixels.dtype}")
        if pixels.ndim < 2 or pixels.shape[2:] not in ((), (3,)) or not pixels.size:
            raise InputError(
                f"a frame must have shape (height, width, 3) or (height, width), got {pixels.shape}"
            )
        self.size = pixels.shape[1], pixels.shape[0]
        if max(self.size) > MAX_FRAME_SIZE:
            raise InputError(
                f"a frame of shape {pixels.shape} exceeds the limit of {MAX_FRAME_SIZE} pixels per side"
            )
        # `bgr[..., ::-1]` has a negative channel stride. Reversing it again avoids a slow copy.
        self._is_bgr = pixels.ndim == 3 and pixels.strides[2] < 0
        self._pixels = pixels[..., ::-1] if self._is_bgr else pixels

    def warp(self, matrix: Array, size: tuple[int, int], gray: bool = False) -> Array:
        pixels = self._pixels
        if not pixels.flags.c_contiguous:
            pixels, matrix = _slice_source_region(pixels, matrix, size)
        crop = warp_affine(pixels, matrix, size)
        if crop.ndim == 2:
            return crop if gray else cv2.cvtColor(crop, cv2.COLOR_GRAY2RGB)
        if gray:
            return cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY if self._is_bgr else cv2.COLOR_RGB2GRAY)
        return cv2.cvtColor(crop, cv2.COLOR_BGR2RGB) if self._is_bgr else crop


class FlippedSampler:
    """Samples another image, flipped horizontally."""

    def __init__(self, image: ImageSampler) -> None:
        self._image, self.size = image, image.size

    def warp(self, matrix: Array, size: tuple[int, int], gray: bool = False) -> Array:
        return self._image.warp(matrix * [[-1], [1]] + [[0, 0, self.size[0] - 1], [0, 0, 0]], size, gray)


def warp_affine(pixels: Array, matrix: Array, size: tuple[int, int]) -> Array:
    """Warp `pixels` as `ImageSampler.warp` does, in strips small enough to run on the calling thread.

    OpenCV's thread pool would spin for longer than the warp takes. `cv2.setNumThreads` is not an alternative:
    it is process-wide, and can crash another thread that is inside OpenCV.
    """
    row_count = max(MAX_STRIP_BYTES // (size[0] * pixels.itemsize * math.prod(pixels.shape[2:])), 1)
    if row_count >= size[1]:
        return cv2.warpAffine(pixels, matrix, size, None, WARP_FLAGS, cv2.BORDER_REPLICATE)
    crop = np.empty((size[1], size[0], *pixels.shape[2:]), pixels.dtype)
    (a, b, x), (c, d, y) = matrix.tolist()
    for top in range(0, size[1], row_count):
        strip, strip_matrix = (
            crop[top : top + row_count],
            np.array([[a, b, x + b * top], [c, d, y + d * top]]),
        )
        cv2.warpAffine(pixels, strip_matrix, strip.shape[1::-1], strip, WARP_FLAGS, cv2.BORDER_REPLICATE)
    return crop


def _slice_source_region(pixels: Array, matrix: Array, size: tuple[int, int]) -> tuple[Array, Array]:
    """Return the region that the warp reads, and its matrix. OpenCV copies all of a strided input."""
    corners = np.array([[0, 0, 1], [size[0], 0, 1], [0, size[1], 1], [*size, 1]]) @ matrix.T
    left, top = np.clip(corners.min(axis=0) - 1, 0, np.array(pixels.shape[1::-1]) - 1).astype(int)
    right, bottom = np.maximum(corners.max(axis=0) + 2, 1).astype(int)
    return pixels[top:bottom, left:right], matrix - [[0, 0, left], [0, 0, top]]
