"""Veiling glare and lens reflections, as bright patches that are blended over the image."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from lipe.geometry import Array

OPACITY_THRESHOLDS = np.array([0.3, 0.7])  # Above these, a point is partly and fully hidden.


@dataclass(frozen=True)
class GlarePatch:
    """A superellipse with a soft edge, parallel to the image plane."""

    center: Array  # In the model frame
    radii: Array  # Millimeters
    roll: float  # Radians
    squareness: float  # Exponent of the superellipse; 2 is an ellipse
    sharpness: float  # Exponent of the falloff at the edge
    opacity: float  # At the center, 0 to 1
    color: Array  # Linear RGB; 1 is white at the nominal exposure

    @classmethod
    def sample_veil(cls, rng: Generator, eye_center: Array, opacity: float) -> GlarePatch:
        """Sample a patch that covers the eye at `eye_center`."""
        return cls(
            center=eye_center + rng.normal([0, -1, 12], [2.5, 1.5, 0]),
            radii=rng.uniform([17, 10], [28, 19]),
            roll=rng.normal(0, 0.25),
            squareness=rng.uniform(2, 4),
            sharpness=rng.uniform(4, 14),
            opacity=opacity,
            color=rng.uniform(0.6, 2.0) * rng.uniform(0.85, 1, 3),
        )

    @classmethod
    def sample_reflection(cls, rng: Generator, eye_center: Array) -> GlarePatch:
        """Sample the reflection of a lamp or a window in the lens in front of `eye_center`."""
        is_lamp = rng.random() < 0.55
        return cls(
            center=eye_center + rng.normal([0, -3, 20], [9, 6, 0]),
            radii=rng.uniform(1.2, 4.5) * rng.uniform(0.8, 1.3, 2)
            if is_lamp
            else rng.uniform([5, 2], [16, 9]),
            roll=rng.normal(0, 0.7),
            squareness=2 if is_lamp else rng.uniform(2, 6),
            sharpness=rng.uniform(2, 8),
            opacity=rng.uniform(0.6, 1) if is_lamp else rng.uniform(0.04, 0.28),
            color=rng.uniform(1, 2.5) * np.ones(3) if is_lamp else rng.uniform(0.5, 1, 3),
        )

    def compute_opacity(self, offsets: Array) -> Array:
        """Return the opacity at `offsets` (..., 2), in millimeters from the center in the image plane."""
        cos, sin = np.cos(self.roll), np.sin(self.roll)
        scaled = np.abs(offsets @ np.array([[cos, -sin], [sin, cos]]) / self.radii) ** self.squareness
        return self.opacity * np.exp(-(scaled.sum(axis=-1) ** (self.sharpness / self.squareness)))
