"""The lights and the background, in the camera frame."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from lipe.geometry import Array, normalize_vectors

LIGHT_TYPES = ("day", "sun", "dark", "infrared")
NO_SHADOW_PLANE = np.array([0.0, 0.0, 0.0, 1.0])
ENVIRONMENT_SIZE = 64


@dataclass(frozen=True)
class Lighting:
    """One key light that casts shadows, and a sky of spherical Gaussian lobes."""

    light_type: str
    key_direction: Array  # Unit vector toward the light
    key_color: Array
    key_radius: float  # Radians
    sky_lobes: Array  # (n, 3): the direction of each, scaled by its concentration
    sky_colors: Array
    shadow_plane: Array  # Normal and offset in millimeters; the roof or visor shadows the negative side
    glint_lights: Array  # (3, 4): direction and intensity of lights that only cause specular reflections
    pupil_ratio: float  # Pupil radius over iris radius
    pupil_brightness: float  # The retina reflects infrared from a source beside the lens.
    environment_map: Array  # Reflected by corneas and lenses

    @classmethod
    def sample(cls, rng: Generator, light_type: str, to_camera: Array) -> Lighting:
        """Sample one of `LIGHT_TYPES`. `to_camera` is the unit vector from the face to the camera."""
        normal, uniform = rng.normal, rng.uniform
        is_infrared, is_sun = light_type == "infrared", light_type == "sun"
        key = normalize_vectors(np.array([normal(0, 0.7), normal(-0.45, 0.45), -uniform(0.2, 1.2)]))
        key_fractions = {"day": uniform(0.05, 0.65), "sun": uniform(0.7, 0.92), "dark": uniform(0.2, 0.85)}
        key_fraction = key_fractions.get(light_type, 0.9)
        glint_directions = normalize_vectors(normal([0, -0.2, -1], 0.45, (3, 3)))
        glint_intensities = uniform(-2, 1, 3).clip(0)
        if is_infrared:
            key = normalize_vectors(to_camera + normal(0, 0.05, 3))
            glint_directions = normalize_vectors(to_camera + normal(0, 0.12, (3, 3)))
            glint_intensities = np.array([rng.random() < 0.5, 0, 0], float)
        elif light_type == "dark" and rng.random() < 0.5:
            key = normalize_vectors(key * [1, -1, 1])  # The instruments light the face from below.
        lobes = normalize_vectors(normal([0, -0.45, -0.5], 0.65, (4, 3))) * uniform(0.3, 4, (4, 1))
        tint_std = 0.0 if is_infrared else 0.2 if light_type == "dark" else 0.07
        sky_colors = _sample_tints(rng, tint_std, 4) * np.exp(normal(0, 0.7, (4, 1)))
        face_normals = normalize_vectors(to_camera + normal(0, 0.8, (64, 3)))
        sky_colors *= (1 - key_fraction) / _evaluate_lobes(lobes, sky_colors, face_normals).mean()
        shadow_plane = np.append(normalize_vectors(np.cross(key, normal([1, 0, 0], 0.7))), normal(0, 35))
        return cls(
            light_type=light_type,
            key_direction=key,
            key_color=key_fraction * _sample_tints(rng, tint_std, 1)[0],
            key_radius=uniform(0.01, 0.04) if is_infrared or is_sun else uniform(0.05, 0.3),
            sky_lobes=lobes,
            sky_colors=sky_colors,
            shadow_plane=shadow_plane if is_sun and rng.random() < 0.5 else NO_SHADOW_PLANE,
            glint_lights=np.column_stack([glint_directions, glint_intensities]),
            pupil_ratio=uniform(*{"day": (0.22, 0.5), "sun": (0.17, 0.3)}.get(light_type, (0.28, 0.65))),
            pupil_brightness=uniform(0.25, 1.1) if is_infrared and rng.random() < 0.35 else 0.0,
            environment_map=_sample_environment(rng, is_infrared) * (0.5 if is_infrared else uniform(1, 5)),
        )

    @property
    def is_infrared(self) -> bool:
        """Whether the light is near-infrared."""
        return self.light_type == "infrared"

    def compute_sky_radiance(self, directions: Array) -> Array:
        """Return the RGB radiance (n, 3) from the unit vectors `directions` (n, 3)."""
        return _evaluate_lobes(self.sky_lobes, self.sky_colors, directions)


def sample_background(rng: Generator, size: tuple[int, int], lighting: Lighting) -> Array:
    """Sample a linear RGBA background of `size` (width, height). It is darker in infrared."""
    background = cv2.resize(_sample_environment(rng, lighting.is_infrared), size)
    return background * (0.2 if lighting.is_infrared else 1)


def _sample_environment(rng: Generator, is_gray: bool) -> Array:
    """Sample blurred quadrilaterals as linear RGBA, with a mean near 0.25 and an alpha of 0."""
    image = np.full((ENVIRONMENT_SIZE, ENVIRONMENT_SIZE, 4), np.exp(rng.normal(-2, 0.7)), np.float32)
    count = int(rng.integers(3, 12))
    unit_quads = rng.normal([[-1, -1], [1, -1], [1, 1], [-1, 1]], 0.25, (count, 4, 2))
    quads = rng.uniform(0, ENVIRONMENT_SIZE, (count, 1, 2)) + rng.uniform(3, 25, (count, 1, 2)) * unit_quads
    colors = np.exp(rng.normal(-1.8, 1.1, (count, 1))).clip(0, 2) * _sample_tints(
        rng, 0 if is_gray else 0.2, count
    )
    for corners, color in zip(quads.astype(np.int32), colors.tolist(), strict=True):
        cv2.fillConvexPoly(image, corners, color)
    image[..., 3] = 0
    return cv2.GaussianBlur(image, (0, 0), rng.uniform(0.6, 1.6))


def _evaluate_lobes(lobes: Array, colors: Array, directions: Array) -> Array:
    return (np.exp(directions @ lobes.T - np.linalg.norm(lobes, axis=1)) + 0.04) @ colors


def _sample_tints(rng: Generator, log_std: float, count: int) -> Array:
    """Sample colors (count, 3) near white, which vary mostly in color temperature."""
    return np.exp(rng.normal(0, log_std, (count, 1)) * [1, 0, -1.2] + rng.normal(0, log_std / 4, (count, 3)))
