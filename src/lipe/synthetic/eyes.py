"""The parameters of a person's eyes.

The eye frame is in millimeters from the eyeball's center: x toward the temple, y up, z out of the face.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from lipe.geometry import Array
from lipe.synthetic.array_math import decode_gamma, lerp

EYEBALL_RADIUS = 12.0
CORNEA_RADIUS = 7.8
LIGHT_IRIS_COLORS = [[88, 106, 124], [98, 108, 112], [86, 92, 68], [98, 78, 50]]
BROWN_IRIS_COLORS = [[74, 50, 34], [52, 36, 27], [38, 28, 24], [30, 24, 22]]
UPPER_LASH_COUNT, LOWER_LASH_COUNT = 90, 36


@dataclass(frozen=True)
class EyeParameters:
    """Shape and color of both eyes. A pair is for the upper and the lower lid unless stated otherwise."""

    corners: Array  # (2, 3): the inner and the outer corner
    margin_heights: Array  # Of the lids above the pupil, at a gaze pitch of zero
    arch_peaks: Array  # Position of each lid's apex: 0 at the inner corner, 1 at the outer
    arch_exponents: Array  # 0.5 is an ellipse, 1 a parabola
    pitch_gains: Array  # Each lid's rotation as a fraction of the eye's pitch
    corner_gains: Array  # Displacement of the inner and the outer corner as a fraction of the lower lid's
    tear_duct_depth: float  # Narrowing of the aperture beside the inner corner, 0 to 1
    crease_distances: Array  # From each margin to its crease
    fold_depths: Array  # Protrusion of the skin beyond each crease
    fold_coverage: float  # Fraction of the upper lid that its fold covers
    crease_darkness: Array
    pigment_densities: Array  # Optical density of each lid relative to the face
    lash_line_darkness: Array
    lash_line_width: float
    lash_length: float
    lash_width: float
    lash_elevation: float  # Radians above the horizontal at the root
    lash_curl: float  # Additional radians at the tip
    lash_noise: Array  # (lash count, 4), uniform in [0, 1)
    waterline_brightness: float  # Of the lower lid's inner edge, relative to the skin
    iris_radius: float
    iris_colors: Array  # (2, 3): the inner and the outer zone
    limbal_darkness: float
    sclera_color: Array
    lid_shadow: Array  # Strength and decay length of the upper lid's shadow on the eyeball
    kappa: Array  # (2 eyes, 2): radians that the optical axis lies outward of and below the visual axis
    pivot_offsets: Array  # Distance of the center of rotation behind the eyeball's center, in yaw and pitch
    min_aperture: float = 2.6  # Minimum distance between open lids, at any gaze pitch
    closure_level: float = 0.12  # Where closed lids meet: 0 at the lower margin, 1 at the upper
    overhang: float = 0.0  # 0 to 1; at 1 the fold also covers the upper lid's margin
    epicanthus: float = 0.0  # 0 to 1; at 1 the fold covers the inner corner

    @property
    def cornea_offset(self) -> float:
        """The distance between the centers of the eyeball and the cornea, which intersect at the limbus."""
        eyeball, cornea = np.sqrt(np.square([EYEBALL_RADIUS, CORNEA_RADIUS]) - self.iris_radius**2)
        return eyeball - cornea

    @classmethod
    def sample(
        cls, rng: Generator, ancestry: Array, age: float, darkness: float, has_makeup: bool
    ) -> EyeParameters:
        """Sample eyes for the African, Asian and European weights `ancestry`, and `age` and `darkness` in [0, 1]."""
        _, asian, european = ancestry
        normal, uniform = rng.normal, rng.uniform
        scale = normal(1.015, 0.045)
        inner = [normal(-14.3 + 1.6 * asian, 0.8), normal(-3.2 - 0.7 * asian, 0.7), normal(6.4, 0.8)]
        outer = [normal(13.4, 0.7), normal(-1.8 + 0.6 * asian - 0.6 * age, 0.8), normal(2.7, 0.8)]
        upper_height = np.clip(normal(4.0 - 1.2 * asian - 0.7 * age, 0.8), 1.6, 5.9)
        palette = LIGHT_IRIS_COLORS if rng.random() < 0.65 * european else BROWN_IRIS_COLORS
        iris_color = decode_gamma(rng.choice(palette)) * uniform(0.45, 1.1)
        hazel = decode_gamma([92, 70, 46]) * min(1, 3 * iris_color.sum())
        sclera_tint = [0.72, uniform(0.63, 0.69), uniform(0.54, 0.66) - 0.08 * darkness]
        lash_line_range = ([0.9, 0.3], [0.98, 0.9]) if has_makeup else ([0.7, 0.1], [0.97, 0.55])
        return cls(
            corners=np.array([inner, outer]) * [scale, 1, 1],
            margin_heights=np.array([upper_height, normal(-6.05 + 0.5 * asian, 0.6)]) * scale,
            arch_peaks=normal([0.5 - 0.04 * asian, 0.57], 0.035),
            arch_exponents=np.array([uniform(0.68, 0.98), uniform(0.75, 1.15)]),
            pitch_gains=normal([0.9, 0.42], [0.08, 0.08]),
            corner_gains=uniform([-0.05, 0.3], [0.15, 0.85]),
            tear_duct_depth=uniform(0.1, 0.5) * (1 - asian),
            crease_distances=np.array([uniform(2.2, 5.2) - 0.8 * asian, uniform(3.0, 5.0)]),
            fold_depths=np.array([uniform(0.5, 2.0), uniform(0.0, 0.5) + 0.5 * age]),
            fold_coverage=float(np.clip(normal(0.1 + 0.45 * asian + 0.3 * age, 0.25), 0, 1)),
            crease_darkness=np.array([uniform(0.3, 0.85), uniform(0.0, 0.25) + 0.15 * age]),
            pigment_densities=uniform([0.1, 0.05], [1.05, 0.7]) * (1 + 0.3 * has_makeup),
            lash_line_darkness=uniform(*lash_line_range),
            lash_line_width=uniform(0.7, 1.4) + has_makeup * uniform(0, 1),
            lash_length=uniform(4.5, 7.5) + 2 * has_makeup,
            lash_width=uniform(0.12, 0.25) + 0.06 * has_makeup,
            lash_elevation=normal(-0.15 - 0.3 * asian + 0.3 * has_makeup, 0.17),
            lash_curl=uniform(0.2, 1.0) * (1 - 0.5 * asian) + 0.4 * has_makeup,
            lash_noise=rng.random((UPPER_LASH_COUNT + LOWER_LASH_COUNT, 4)),
            waterline_brightness=uniform(0.6, 1.2),
            iris_radius=float(np.clip(normal(6.12, 0.27), 5.4, 6.8)),
            iris_colors=np.array([lerp(iris_color, hazel, rng.random()), iris_color]),
            limbal_darkness=uniform(0.3, 0.75),
            sclera_color=np.multiply(sclera_tint, uniform(0.42, 1.05) * (1 - 0.4 * darkness)),
            lid_shadow=uniform([0.6, 1.3], [0.95, 3.2]),
            kappa=np.radians(normal([3.0, 0.0], [1.4, 1.2]) + normal(0, 0.6, (2, 2))),
            pivot_offsets=normal([0.5, -0.8], 0.5),
        )
