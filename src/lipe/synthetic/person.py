"""A synthetic person: the shape and colors of a head, and its meshes in a pose."""

from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator

from lipe.geometry import Array, normalize_vectors, rotation_from_angles, vector_from_angles
from lipe.synthetic import eyelids, skin
from lipe.synthetic.array_math import decode_gamma, lerp, normalize_or_zero, smoothstep
from lipe.synthetic.eyes import EyeParameters
from lipe.synthetic.meshes import FLIP, TriangleMesh, get_look_at_rotation, merge_meshes, triangulate_grid
from lipe.synthetic.template import HeadTemplate, load_template

MAX_SEED = (
    2**32 - 1
)  # NumPy splits a larger seed into two words, which would collide with another seed's people.
ANCESTRIES = ("african", "asian", "caucasian")
SKIN_COLORS = {
    0.0: (224, 182, 166),
    0.3: (200, 154, 128),
    0.65: (150, 104, 78),
    1.0: (88, 61, 49),
}  # By darkness
SKIN_TONES = {"light": 0.25, "medium": 0.55, "dark": np.inf}  # Upper bounds of darkness
HAIR_COLORS = [[26, 22, 21], [40, 31, 27], [64, 46, 35], [105, 76, 50], [160, 128, 85]]
FEATURE_STDS = {"head": 0.15, "asym": 0.12, "eyes": 0.2, "forehead": 0.2, "eyebrows": 0.3}
SIDES = (-1, 1)  # The sign of x for the eye on the image's left, and on its right
NECK_PIVOT = np.array([0.0, -110.0, -80.0])
TEMPLATE_PITCH_CORRECTION_DEG = 5.0  # The template's head is pitched down by this angle.
BROW_MM_PER_RADIAN = 1.5  # The brows rise with the gaze pitch.
EYEBALL_OFFSET = np.array([-1.2, 1.6, -8.5])  # From the centroid of the template's lid margin


@dataclass(frozen=True)
class Pose:
    """The articulation of a head. Angles are radians in the head frame."""

    eye_pitch: float = 0.0
    eye_yaw: float = 0.0
    vergence_distance_m: float = 5.0
    openness: tuple[float, float] = (1.0, 1.0)  # Of the image's left and right eye
    lid_offsets: tuple[float, float] = (0.0, 0.0)  # Millimeters that the upper and the lower lids are raised
    blend_shapes: dict[str, float] = field(default_factory=dict)  # Weights by name
    torso_rotation: Array = field(default_factory=lambda: np.eye(3))

    @property
    def mouth_openness(self) -> float:
        """The weight of the jaw's blend shape, from 0 (closed) to 1 (a full yawn)."""
        return self.blend_shapes.get("jawOpen", 0.0)


@dataclass(frozen=True)
class PosedEye:
    """One eye of a posed head, in the model frame."""

    lid_points: Array  # (n, 3)
    lid_colors: Array  # (n, 4)
    eyeball: TriangleMesh
    lashes: TriangleMesh
    center: Array
    rotation: Array
    aperture: float  # Maximum distance between the lid margins, in millimeters


@dataclass(frozen=True)
class PosedHead:
    """The meshes of a head in the model frame. `skin` includes the lids."""

    skin: TriangleMesh
    lashes: TriangleMesh
    eyes: list[PosedEye]


class Person:
    """A head sampled from `rng`. The origin of the model frame is midway between the eyeballs' centers."""

    def __init__(self, rng: Generator) -> None:
        template = load_template()
        is_male, age, ancestry = rng.random() < 0.5, rng.beta(1.1, 1.7), rng.dirichlet([0.35, 0.35, 0.5])
        darkness = float(np.clip(ancestry @ [0.82, 0.25, 0.08] + rng.normal(0, 0.13), 0, 1))
        self.skin_tone = next(tone for tone, limit in SKIN_TONES.items() if darkness < limit)
        rgb = [np.interp(darkness, list(SKIN_COLORS), c) for c in np.transpose([*SKIN_COLORS.values()])]
        self.skin_color = decode_gamma(rgb * rng.normal(1, [0.015, 0.02, 0.035]))
        self.hair_color = decode_gamma(HAIR_COLORS[rng.integers(5 if rng.random() < ancestry[2] else 2)])
        if rng.random() < age - 0.3:
            self.hair_color = decode_gamma([150, 142, 134]) * rng.uniform(0.15, 1.0)
        self.specular = rng.uniform([0.03, 12], [0.16, 45])  # Strength and exponent
        self.ambient_occlusion_gain = rng.normal(1.15 - 0.4 * ancestry[1], 0.2)
        has_makeup = not is_male and rng.random() < 0.4
        self.eyes, self.eye_shape = EyeParameters.sample(rng, ancestry, age, darkness, has_makeup), "average"
        hair = skin.HairParameters(
            hairline_height=rng.choice(
                [rng.normal(64, 8) + 25 * is_male * age, 30, 200], p=[0.84, 0.11, 0.05]
            ),
            sideburn_height=rng.uniform(-20, 0) if is_male else rng.uniform(-90, -10),
            beard_density=is_male * rng.choice([0, 0, 0.15, 0.3, 0.55, 0.9]),
            brow_height=max(rng.normal(17.5 - 2.5 * is_male, 3), 10),
            brow_thickness=rng.uniform(1.5, 2.8) + 0.8 * is_male,
        )

        points = _sample_shape(template, rng, is_male, age, ancestry)
        offset = EYEBALL_OFFSET + rng.normal([0, 0, 0.8 * ancestry[1]], [0.4, 0.5, 0.9])
        centers = points[template.margin_indices].mean(axis=1) + [offset * [side, 1, 1] for side in SIDES]
        points -= centers.mean(axis=0)
        self.eye_centers = centers - centers.mean(axis=0)
        self._colors = _sample_vertex_colors(template, rng, self.skin_color)
        mouth_v = float(np.average(points[:, 1], weights=template.lip_weights))
        self.texture = skin.sample_texture(rng, hair, age, self.eye_u, mouth_v)
        hair_weights = smoothstep(0, 40, hair.compute_scalp_distance(*skin.unwrap_points(points)))
        hair_weights *= smoothstep(-20, 60, points[:, 1])
        outward = normalize_or_zero(points + np.array([0, 0, 65]))
        self.points = points + outward * hair_weights[:, None] * rng.uniform(3, 18)
        _, y, z = template.points.T
        self.points[:, 1] -= 10 * np.maximum(-225 - y, 0)  # Extend the chest beyond the image.
        self._torso_weights = smoothstep(-115, -195, y + 0.4 * z)[:, None]
        self._triangles = _stitch_eyelids(template)
        self._uv = skin.compute_texture_coordinates(self.points)

    @property
    def eye_u(self) -> float:
        """The distance of the corneas from the midline on the unwrapped skin, in millimeters."""
        return float(skin.unwrap_points(self.eye_centers + np.array([0, 0, 12]))[0][1])

    def apply_pose(self, pose: Pose, camera_position: Array) -> PosedHead:
        """Return the head's meshes in `pose`, with the lashes facing `camera_position` in the model frame."""
        template = load_template()
        points = self.points + sum(
            weight * template.get_blend_shape(name) for name, weight in pose.blend_shapes.items()
        )
        torso_points = (points - NECK_PIVOT) @ (FLIP @ pose.torso_rotation.T @ FLIP) + NECK_PIVOT
        points = lerp(points, torso_points, self._torso_weights)
        eyes = [
            self._pose_eye(index, pose, points[rim], camera_position)
            for index, rim in enumerate(template.rim_indices)
        ]
        # The lids slide under the texture; otherwise they would pull the brows down with them.
        uv = np.concatenate([self._uv, *(skin.compute_texture_coordinates(eye.lid_points) for eye in eyes)])
        points = np.concatenate([points, *(eye.lid_points for eye in eyes)])
        brow_shift, y = BROW_MM_PER_RADIAN * pose.eye_pitch / skin.HEIGHT, points[:, 1]
        uv[:, 1] -= brow_shift * smoothstep(2, 12, y) * smoothstep(60, 25, y)
        colors = np.concatenate([self._colors, *(eye.lid_colors for eye in eyes)])
        return PosedHead(
            TriangleMesh(points, self._triangles, colors, uv),
            merge_meshes([eye.lashes for eye in eyes]),
            eyes,
        )

    def _pose_eye(self, index: int, pose: Pose, rim: Array, camera_position: Array) -> PosedEye:
        eyes, side, origin = self.eyes, SIDES[index], self.eye_centers[index]
        mirror = np.array([side, 1, 1])  # Between the model frame's axes and the eye frame's
        target = FLIP @ vector_from_angles(pose.eye_pitch, pose.eye_yaw) * pose.vergence_distance_m * 1000
        gaze_rotation = get_look_at_rotation(normalize_vectors(target - origin) * mirror)
        axis = gaze_rotation @ normalize_vectors(np.append(eyes.kappa[index] * [1, -1], 1))
        center = np.append(axis[:2] * eyes.pivot_offsets, 0)
        lid_pose = eyelids.EyelidPose(
            axis, center, pose.eye_pitch, pose.openness[index], np.array(pose.lid_offsets)
        )
        margins = eyelids.compute_margins(eyes, lid_pose)
        lid_points = eyelids.compute_lid_points(eyes, lid_pose, margins, (rim - origin) * mirror)
        closure = 1 - lid_pose.openness * min(1, 1 + 0.8 * pose.eye_pitch)
        lid_colors = eyelids.compute_lid_colors(eyes, self.skin_color, closure).reshape(-1, 3)
        lashes = eyelids.build_lashes(eyes, lid_points, (camera_position - origin) * mirror)
        return PosedEye(
            lid_points=lid_points.reshape(-1, 3) * mirror + origin,
            lid_colors=np.column_stack([lid_colors, np.ones(len(lid_colors))]),
            eyeball=_transform_to_model_frame(eyelids.build_eyeball(eyes, lid_pose, margins), side, origin),
            lashes=_transform_to_model_frame(lashes, side, origin),
            center=center * mirror + origin,
            rotation=get_look_at_rotation(axis * mirror),
            aperture=float((margins[0, :, 1] - margins[1, :, 1]).max()),
        )


def _sample_shape(
    template: HeadTemplate, rng: Generator, is_male: bool, age: float, ancestry: Array
) -> Array:
    points, sex = template.points.copy(), "male" if is_male else "female"
    child_weight = max(0, 0.3 - 2 * age)  # The template's young adult is 25; learner drivers are younger.
    for origin, ancestry_weight in zip(ANCESTRIES, ancestry, strict=True):
        for stage, weight in (("child", child_weight), ("young", 1 - age - child_weight), ("old", age)):
            points += (
                ancestry_weight * weight * template.get_shape_target(f"macrodetails/{origin}-{sex}-{stage}")
            )
    for group in template.feature_groups:
        name = group[rng.integers(len(group))]
        weight = min(abs(rng.normal(0, FEATURE_STDS.get(name.partition("/")[0], 0.25))), 0.9)
        points += weight * template.get_shape_target(name)
        if "/l-" in name:
            points += weight * rng.normal(1, 0.12) * template.get_shape_target(name.replace("/l-", "/r-"))
    points += 0.4 * sum(template.get_shape_target(f"eyes/{side}-eye-scale-incr") for side in "lr")
    rotation = (
        FLIP @ rotation_from_angles(np.radians(rng.normal(TEMPLATE_PITCH_CORRECTION_DEG, 2.5)), 0) @ FLIP
    )
    eye_distance = np.ptp(points[template.margin_indices, 0].mean(axis=1)) + 2 * EYEBALL_OFFSET[0]
    return points @ rotation.T * lerp(1.05, rng.normal(62 + 2 * is_male, 2) / eye_distance, 0.7)


def _sample_vertex_colors(template: HeadTemplate, rng: Generator, skin_color: Array) -> Array:
    x, y, z = template.points.T
    lip_color = skin_color * [0.8, 0.5, 0.55] * rng.uniform(0.7, 1.05)
    shirt_color = rng.uniform(0.02, 0.4) * rng.uniform(0.5, 1.2, 3)
    colors = np.tile(np.append(skin_color, 1), (len(x), 1))
    for color, weights in (
        (lip_color, template.lip_weights * rng.uniform(0.7, 1)),
        ((0.12, 0.03, 0.03), template.mouth_weights),
        ((0.6, 0.55, 0.45), template.is_tooth),
        (shirt_color, smoothstep(-178, -184, y + 0.35 * z - 0.12 * np.abs(x) + rng.uniform(-5, 15))),
    ):
        colors = lerp(colors, np.append(color, 0), weights[:, None])
    return colors


def _stitch_eyelids(template: HeadTemplate) -> Array:
    """Return the template's triangles and those of the lids, whose vertices follow the template's."""
    shape = (2, eyelids.LOOP_COUNT, eyelids.SPOKE_COUNT)
    lid_indices = len(template.points) + np.arange(np.prod(shape)).reshape(shape)
    lid_triangles = (
        triangulate_grid(np.vstack([lid, rim]), is_cyclic=True)[:, ::-side]
        for lid, rim, side in zip(lid_indices, template.rim_indices, SIDES, strict=True)
    )
    return np.concatenate([template.triangles, *lid_triangles])


def _transform_to_model_frame(mesh: TriangleMesh, side: int, origin: Array) -> TriangleMesh:
    return TriangleMesh(mesh.points * [side, 1, 1] + origin, mesh.triangles[:, ::side], mesh.colors, mesh.uv)
