"""Elementwise helpers for procedural geometry and color."""

import numpy as np
from numpy.typing import ArrayLike

from lipe.geometry import Array


def lerp(start: ArrayLike, end: ArrayLike, fraction: ArrayLike) -> Array:
    """Interpolate linearly from `start` at `fraction` 0 to `end` at 1."""
    start = np.asarray(start)
    return start + (np.asarray(end) - start) * np.asarray(fraction)


def smoothstep(start: float, end: float, x: Array) -> Array:
    """Return a cubic step from 0 at `x == start` to 1 at `x == end`. `start` may exceed `end`."""
    t = ((x - start) / (end - start)).clip(0, 1)
    return t * t * (3 - 2 * t)


def normalize_or_zero(vectors: Array) -> Array:
    """Scale `vectors` (..., n) to length 1. Zero vectors, such as degenerate triangles' normals, stay zero."""
    return vectors / np.sqrt(np.einsum("...i,...i", vectors, vectors) + 1e-12)[..., None]


def decode_gamma(color: ArrayLike) -> Array:
    """Convert a 0-255 `color` to linear reflectance, with a gamma of 2."""
    return (np.asarray(color) / 255) ** 2
