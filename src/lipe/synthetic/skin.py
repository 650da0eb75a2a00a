"""The skin texture, with the channels brightness, redness, hair and gloss.

It is mapped on a cylinder around the head. `u` is millimeters around it from the midline, and `v` above the eyes.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from lipe.geometry import Array
from lipe.synthetic.array_math import smoothstep

AXIS_DEPTH, RADIUS = 65, 85  # Distance of the cylinder's axis behind the eyes, and its radius
LEFT, BOTTOM, WIDTH, HEIGHT = -170, -150, 340, 256  # Extent of the texture in u and v
TEXELS_PER_MM = 1.5
_SIZE = (int(WIDTH * TEXELS_PER_MM), int(HEIGHT * TEXELS_PER_MM))
_ABS_U = np.abs(np.linspace(LEFT, LEFT + WIDTH, _SIZE[0], dtype=np.float32))
_V = np.linspace(BOTTOM, BOTTOM + HEIGHT, _SIZE[1], dtype=np.float32)[:, None]


@dataclass(frozen=True)
class HairParameters:
    """The hair that is painted into the texture. Heights are values of `v`."""

    hairline_height: float  # At the middle of the forehead
    sideburn_height: float
    beard_density: float  # 0 to 1
    brow_height: float
    brow_thickness: float

    def compute_scalp_distance(self, u: Array, v: Array) -> Array:
        """Return the signed distance of `u`, `v` above the hairline, in millimeters."""
        top, side = self.hairline_height, self.sideburn_height
        hairline = [top, top - 1, top - 14, 25, side, side + 25, side + 25, -60]
        return v - np.interp(np.abs(u), [0, 45, 76, 94, 112, 122, 150, 168], hairline).astype(np.float32)


def unwrap_points(points: Array) -> tuple[Array, Array]:
    """Return `u` and `v` of `points` (n, 3) in the model frame."""
    return np.arctan2(points[:, 0], points[:, 2] + AXIS_DEPTH) * RADIUS, points[:, 1]


def compute_texture_coordinates(points: Array) -> Array:
    """Return the normalized texture coordinates (n, 2) of `points` (n, 3) in the model frame."""
    return (np.stack(unwrap_points(points), axis=1) - [LEFT, BOTTOM]) / [WIDTH, HEIGHT]


def sample_texture(rng: Generator, hair: HairParameters, age: float, eye_u: float, mouth_v: float) -> Array:
    """Sample a uint8 texture for `age` in [0, 1], with the eyes at `eye_u` and the lips at `mouth_v`."""
    uniform = rng.uniform
    fine, coarse, strands = (
        _sample_noise(rng, 300, 220),
        _sample_noise(rng, 70, 50),
        _sample_noise(rng, 260, 12),
    )
    socket = (
        uniform(0.1, 0.7) * _draw_blobs(eye_u - 5, -10, 13, 5.5)
        + uniform(0.0, 0.7) * _draw_blobs(eye_u - 15, 2, 6, 10)
        + uniform(0.0, 0.6) * _draw_blobs(eye_u + 2, 7, 16, 5.5)
        + uniform(0.1, 0.7) * _draw_blobs(eye_u + 15, -2, 7, 6)
    )
    brightness = (
        1 + 0.04 * _sample_noise(rng, 20, 16) + uniform(0.01, 0.04) * coarse + uniform(0.015, 0.05) * fine
    )
    socket_shade = np.exp(-uniform(0.4, 1.5) * socket)
    brightness *= socket_shade * (1 - (0.04 + 0.3 * age) * _sample_wrinkles(rng, eye_u, mouth_v))
    brightness *= 1 - uniform(0, 0.5) * smoothstep(2.0, 3.0, fine + 0.3 * coarse)  # Freckles and moles
    blush = _draw_blobs(46, -34, 24, 20) + _draw_blobs(0, -32, 14, 14) + _draw_blobs(135, -15, 22, 35)
    redness = uniform(0.1, 0.7) * blush + uniform(0.1, 0.6) * socket + 0.06 * coarse
    scalp = smoothstep(-4, 5, hair.compute_scalp_distance(_ABS_U, _V) + 2.5 * strands + 1.5 * coarse)
    jaw = smoothstep(0, 14, mouth_v + 19 - _V + 0.3 * np.maximum(_ABS_U - 30, 0)) * smoothstep(-140, -115, _V)
    beard = hair.beard_density * jaw * smoothstep(115, 98, _ABS_U) * (1 + 0.2 * fine)
    brows = _sample_brows(rng, eye_u, hair.brow_height, hair.brow_thickness)
    brightness *= (1 + scalp * (0.3 * strands + 0.1 * coarse)) * (1 - 0.45 * brows)
    hair_coverage = np.maximum(np.maximum(scalp, beard), brows)
    gloss = (0.7 + 0.13 * fine + 0.07 * coarse) * (1 - 0.8 * hair_coverage)
    channels = (brightness / 2, redness, hair_coverage, gloss)
    return np.dstack([np.clip(channel * 255, 0, 255).astype(np.uint8) for channel in channels])


def add_eye_wrinkles(texture: Array, rng: Generator, eye_u: float, strength: float) -> Array:
    """Return `texture` with bags, crow's feet and lid wrinkles of `strength` (0 to 1) around both eyes."""
    t = np.linspace(0, 1, 8)
    lines = [(eye_u + 14 + 16 * t, -2 + slope * (2 + 11 * t)) for slope in rng.uniform(-1.0, 0.7, 5)]
    lines += [(eye_u - 13 + 29 * t, -5 - sag * np.sin(2.6 * t)) for sag in rng.uniform(3, 14, 5)]
    lines += [(eye_u - 13 + 29 * t, 1 + arch * np.sin(2.9 * t)) for arch in rng.uniform(5, 11, 2)]
    density = 0.45 * np.minimum(_draw_lines(np.transpose(lines, (0, 2, 1)), rng.uniform(0.7, 1.5)), 1.5)
    density += rng.uniform(0, 0.6) * _draw_blobs(eye_u - 3, rng.uniform(-17, -12), 13, 2.5)
    density += 0.1 * _sample_noise(rng, 130, 130) * _draw_blobs(eye_u, 0, 24, 20)
    wrinkled = texture.copy()
    wrinkled[..., 0] = np.clip(texture[..., 0] * np.exp(-strength * density), 0, 255)
    return wrinkled


def _sample_noise(rng: Generator, column_count: int, row_count: int) -> Array:
    noise = rng.standard_normal((row_count, column_count), np.float32)
    return cv2.resize(noise, _SIZE, interpolation=cv2.INTER_CUBIC)


def _draw_blobs(u: float, v: float, width: float, height: float) -> Array:
    """Return a Gaussian at `u`, `v` and its mirror image."""
    du_squared, dv_squared = ((_ABS_U - u) / width) ** 2, ((_V - v) / height) ** 2
    return np.exp(-np.minimum(du_squared, 20)) * np.exp(-np.minimum(dv_squared, 20))


def _draw_lines(lines: Array, blur_sigma: float) -> Array:
    """Return how many of `lines` (n, points, 2) and their mirror images cover each texel, up to 4."""
    symmetric_lines = np.concatenate([lines, lines * [-1, 1]])
    fixed_point = ((symmetric_lines - [LEFT, BOTTOM]) * TEXELS_PER_MM * 16).astype(np.int32)
    coverage = np.zeros(_SIZE[::-1], np.uint8)
    for layer in range(4):
        polylines = list(fixed_point[layer::4])
        coverage += cv2.polylines(np.zeros_like(coverage), polylines, False, (63,), 1, cv2.LINE_AA, 4)
    return cv2.GaussianBlur(coverage, (0, 0), blur_sigma) / np.float32(63)


def _sample_brows(rng: Generator, eye_u: float, height: float, thickness: float) -> Array:
    t = rng.random(rng.integers(200, 600)) ** 1.15  # Each hair's position, from the nose to the temple
    offsets = rng.normal(0, 0.75, t.shape)
    u = eye_u - rng.uniform(19, 26) + t * rng.uniform(42, 52) + rng.normal(0, 1.5, t.shape)
    v = height + rng.uniform(1.5, 5) * np.sin(3.3 * t**1.25) - 2.5 * t**3
    v += offsets * thickness * (1.15 - 0.7 * t) - 1
    angles = 1.2 * np.exp(-6 * t) + 0.25 - 0.7 * t**2 - 0.25 * offsets + rng.normal(0, 0.15, t.shape)
    roots = np.stack([u, v], axis=1)
    tips = roots + 4 * np.stack([np.cos(angles), np.sin(angles)], axis=1)
    density = rng.uniform(0.3, 1.1) * (0.3 + 0.7 * smoothstep(eye_u - 26, eye_u - 12, _ABS_U))
    return 1 - np.exp(-density * _draw_lines(np.stack([roots, tips], axis=1), 0.8))


def _sample_wrinkles(rng: Generator, eye_u: float, mouth_v: float) -> Array:
    t = np.linspace(0, 1, 8)
    lines = [(eye_u + 17 + 12 * t, -1 + slope * (2 + 9 * t)) for slope in rng.uniform(-0.9, 0.5, 4)]
    lines += [(eye_u - 13 + 28 * t, -5 - sag * np.sin(2.5 * t)) for sag in rng.uniform(4, 13, 3)]
    lines += [(48 * t, height + 2 * np.sin(4 * t)) for height in rng.uniform(30, 55, 3)]
    lines += [(17 + width * np.sin(1.7 * t), mouth_v + 27 - 32 * t) for width in rng.normal(13, 0.7, 3)]
    return np.minimum(_draw_lines(np.transpose(lines, (0, 2, 1)), 0.9), 1.5)
