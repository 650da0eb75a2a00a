"""The lids, lashes and exposed surface of one eye, rebuilt for each gaze in the eye frame of `eyes`.

The lids are a polar grid. Loops run from the lid margin out to the socket's rim, and spokes run around the eye from
the inner corner over the top.
"""

from dataclasses import dataclass

import numpy as np

from lipe.geometry import Array
from lipe.synthetic.array_math import lerp, normalize_or_zero, smoothstep
from lipe.synthetic.eyes import (
    CORNEA_RADIUS,
    EYEBALL_RADIUS,
    LOWER_LASH_COUNT,
    UPPER_LASH_COUNT,
    EyeParameters,
)
from lipe.synthetic.meshes import TriangleMesh, get_grid_triangles

SPOKE_COUNT = 28  # The number of vertices on the template's socket rim
LOOP_COUNT = 11
CREASE_LOOP = 6
LID_RADIUS = 13.0  # Of the circle on which a margin moves
LOOP_THICKNESS = np.array([0.0, 1.3, 1.8, 2.0, 2.1, 2.1, 1.9, 2.1, 2.3, 2.3, 2.3])[:, None]
LOOP_PIGMENT = np.array([0.5, 0.4, 1.0, 1.0, 0.85, 0.7, 0.6, 0.45, 0.3, 0.15, 0.05])[:, None]
EYEBALL_ROW_COUNT = 7
LASH_COLOR = (0.008, 0.007, 0.006)

_ANGLES = np.linspace(0, 2 * np.pi, SPOKE_COUNT, endpoint=False)
_TEMPLE_ANGLES = np.abs(_ANGLES - np.pi)
# Position of each column of a margin, from 0 at the inner corner to 1 at the outer
_COLUMNS = lerp((1 - np.cos(_ANGLES)) / 2, 1 - np.abs(_ANGLES / np.pi - 1), 0.3)[: SPOKE_COUNT // 2 + 1]
# Weights from 0 to 1 for each spoke
_UPPER_WEIGHT = smoothstep(-0.25, 0.25, np.sin(_ANGLES))
_OVERLAP_WEIGHT = smoothstep(0.7, 0.1, np.abs(_ANGLES - np.pi + 0.15))  # The upper lid overlaps the lower.
_CENTER_WEIGHT = np.sqrt(np.abs(np.sin(_ANGLES)))  # 0 at the corners
_OVERHANG_WEIGHT = np.exp(-(((_ANGLES - 2.15) / 1.15) ** 4))  # A hood is lowest toward the temple.
_EPICANTHUS_WEIGHT = np.exp(-(((_ANGLES - 0.3) / 0.55) ** 2))


@dataclass(frozen=True)
class EyelidPose:
    """The state of one eye that shapes its lids."""

    optical_axis: Array
    eyeball_center: Array  # Shifts as the eye rotates
    pitch: float  # Of the gaze in the head, in radians
    openness: float
    offsets: Array  # Millimeters that the expression adds to the height of the upper and the lower lid


def compute_margins(eyes: EyeParameters, pose: EyelidPose) -> Array:
    """Return the x and y (2, columns, 2) of the upper and the lower lid's margin."""
    gains = eyes.pitch_gains * ([1.08, 0.75] if pose.pitch > 0 else 1)
    heights = LID_RADIUS * np.sin(np.arcsin(eyes.margin_heights / LID_RADIUS) + gains * pose.pitch)
    displacements = heights - eyes.margin_heights
    heights += pose.offsets
    heights[0] = max(heights[0], heights[1] + eyes.min_aperture)
    corners = eyes.corners[:, :2] + np.outer(eyes.corner_gains, [0, displacements[1]])
    baseline = lerp(corners[0], corners[1], _COLUMNS[:, None])
    peaks = eyes.arch_peaks + np.array([0.13, 0.06]) * pose.optical_axis[0]  # The apex follows the cornea.
    skewed = _COLUMNS ** (np.log(0.5) / np.log(peaks))[:, None]
    arches = (4 * skewed * (1 - skewed)) ** eyes.arch_exponents[:, None]
    arches *= 1 - eyes.tear_duct_depth * np.exp(-(((_COLUMNS - 0.06) / 0.11) ** 2))
    upper, lower = baseline[:, 1] + arches * (heights - baseline[:, 1].mean())[:, None]
    upper = np.maximum(upper, lerp(lower, lower + eyes.min_aperture, arches[0]))
    margins = np.stack([baseline, baseline])
    margins[..., 1] = lerp(lerp(lower, upper, eyes.closure_level), np.array([upper, lower]), pose.openness)
    return margins


def compute_lid_points(eyes: EyeParameters, pose: EyelidPose, margins: Array, rim: Array) -> Array:
    """Return the vertices (loops, spokes, 3) from `margins` out to, but excluding, `rim` (spokes, 3)."""
    margin = np.concatenate([margins[0], margins[1, -2:0:-1]])
    spokes = rim[:, :2] - margin
    lengths = np.linalg.norm(spokes, axis=1)
    # The fold does not follow the upper lid, so a descending lid is exposed and a rising one is covered.
    descent = (eyes.margin_heights[0] - margins[0, len(_COLUMNS) // 2, 1]) * _UPPER_WEIGHT * _CENTER_WEIGHT**2
    exposure = np.maximum(descent, 0)

    # The distance of each loop from the margin, along its spoke
    waterline = lerp(0.75, 0.1, _UPPER_WEIGHT) * _CENTER_WEIGHT + 0.1
    lash_line = waterline + 0.3 + lerp(0.7, eyes.lash_line_width, _UPPER_WEIGHT) + 1.2 * _OVERLAP_WEIGHT
    crease = np.clip(
        _expand_to_spokes(eyes.crease_distances) + 0.65 * descent, lash_line + 0.6, 0.72 * lengths
    )
    droop = eyes.fold_coverage * _UPPER_WEIGHT * _CENTER_WEIGHT * np.clip(crease - 0.9 - 0.5 * exposure, 0, 4)
    overhang, epicanthus = eyes.overhang * _OVERHANG_WEIGHT, eyes.epicanthus * _EPICANTHUS_WEIGHT
    fold = crease + 0.45 - droop
    fold = lerp(lerp(fold, np.minimum(0.55 * exposure - 0.4, fold), overhang), -1.2, epicanthus)
    plate = np.maximum(crease - 0.8, lash_line + 0.3)
    inner_loops = [
        0 * waterline,
        waterline,
        waterline + 0.3,
        lash_line,
        (lash_line + plate) / 2,
        plate,
        crease,
    ]
    distances = np.array([*inner_loops, *lerp(fold, lengths, np.array([0, 0.13, 0.4, 0.7])[:, None])])
    points_2d = margin + spokes * (distances / lengths)[..., None]

    # The lower lid rests on the cheek, and beyond the crease both lids rise to the rim.
    depth = _compute_surface_depth(eyes, pose, points_2d, LOOP_THICKNESS)
    rise = (rim[:, 2] - depth[2]) * np.clip((distances - distances[2]) / (lengths - distances[2]), 0, 1)
    depth[3:] = np.maximum(depth[3:], depth[2] + rise[3:] - 2.5 * _UPPER_WEIGHT * _CENTER_WEIGHT)
    protrusion = (_expand_to_spokes(eyes.fold_depths) + 0.3 * droop) * _CENTER_WEIGHT * np.exp(-exposure / 8)
    protrusion += 2.2 * overhang + 1.5 * epicanthus
    outer = slice(CREASE_LOOP + 1, None)
    crease_depth = np.maximum(depth[CREASE_LOOP], depth[CREASE_LOOP + 1] - 0.5)
    fold_depth = lerp(crease_depth, rim[:, 2], np.array([0, 0.12, 0.38, 0.68])[:, None])
    fold_depth += protrusion * np.array([0.6, 0.9, 0.7, 0.3])[:, None]
    depth[outer] = np.maximum(fold_depth, _compute_surface_depth(eyes, pose, points_2d[outer], 1.2))
    return np.dstack([points_2d, depth])


def compute_lid_colors(eyes: EyeParameters, skin_color: Array, closure: float) -> Array:
    """Return the vertex colors (loops, spokes, 3). The crease fades as `closure` rises from 0 to 1."""
    colors = np.tile(skin_color, (LOOP_COUNT, SPOKE_COUNT, 1))
    waterline = (
        lerp(skin_color, np.array([0.5, 0.33, 0.3]), 0.4) * [1, 0.84, 0.86] * eyes.waterline_brightness
    )
    colors[:2] = lerp(waterline, waterline * 0.45, _UPPER_WEIGHT[:, None])
    colors[0] *= 0.75
    # Pigment, and the shadow of the lashes, which are longest toward the temple
    density = _expand_to_spokes(eyes.pigment_densities) * (1 - 0.4 * closure * _UPPER_WEIGHT)
    density += 0.6 * smoothstep(2.0, 0.3, _TEMPLE_ANGLES)
    density *= lerp(0.3, 1, smoothstep(3.0, 1.8, _TEMPLE_ANGLES))
    colors *= np.exp(-(LOOP_PIGMENT * density)[..., None] * [0.92, 1.04, 1.02])
    lash_line = _expand_to_spokes(eyes.lash_line_darkness) * lerp(
        0.25, 1, smoothstep(2.85, 1.95, _TEMPLE_ANGLES)
    )
    loop_weights = (_UPPER_WEIGHT * 0.8, lerp(closure, 1, _UPPER_WEIGHT), 1, 0.3 + 0.5 * _UPPER_WEIGHT)
    for loop, weight in enumerate(loop_weights):
        colors[loop] = lerp(colors[loop], np.array(LASH_COLOR), (lash_line * weight)[:, None])
    crease = _expand_to_spokes(eyes.crease_darkness) * lerp(0.4, 1, _CENTER_WEIGHT) * (1 - 0.6 * closure)
    colors[CREASE_LOOP] *= 1 - crease[:, None] * [0.92, 1, 1]
    colors[[CREASE_LOOP - 1, CREASE_LOOP + 1]] *= 1 - 0.4 * crease[:, None]
    return colors


def build_eyeball(eyes: EyeParameters, pose: EyelidPose, margins: Array) -> TriangleMesh:
    """Build the part of the eyeball between `margins`. The fragment shader ray-traces the iris."""
    points_2d = lerp(margins[0], margins[1], np.linspace(0, 1, EYEBALL_ROW_COUNT)[:, None, None])
    points = np.dstack([points_2d, _compute_surface_depth(eyes, pose, points_2d, 0.0)]).reshape(-1, 3)
    x = points[:, :1]
    colors = eyes.sclera_color * lerp(1, np.array([0.9, 0.72, 0.68]), smoothstep(6, 13, np.abs(x)))
    colors *= 1 - 0.55 * smoothstep(4, 13, x)  # The lashes and the upper lid shade the outer corner.
    colors = lerp(colors, eyes.sclera_color * [0.82, 0.46, 0.44], smoothstep(-10.2, -12.2, x))  # The caruncle
    mesh = TriangleMesh.from_color(points, get_grid_triangles(*points_2d.shape[:2]), colors)
    mesh.uv[:] = np.abs(points_2d[..., 1, None] - margins[..., 1].T).reshape(-1, 2)
    return mesh


def build_lashes(eyes: EyeParameters, lid_points: Array, camera_position: Array) -> TriangleMesh:
    """Build one bent ribbon per lash, rooted on `lid_points` and facing `camera_position`."""
    position_noise, length_noise, yaw_noise, pitch_noise = eyes.lash_noise.T
    is_upper = np.arange(UPPER_LASH_COUNT + LOWER_LASH_COUNT) < UPPER_LASH_COUNT
    spokes = SPOKE_COUNT / 2 * np.where(is_upper, 0.2 + 0.77 * position_noise, 1.06 + 0.66 * position_noise)
    roots = np.stack([np.interp(spokes, np.arange(SPOKE_COUNT), axis) for axis in lid_points[2].T], axis=1)
    heights = np.array([eyes.margin_heights[0], lid_points[0, SPOKE_COUNT // 4, 1]])
    lid_rotation = np.arcsin(heights / LID_RADIUS) @ [1, -1]
    elevations = np.where(is_upper, eyes.lash_elevation - 0.85 * lid_rotation, -0.6) + 0.5 * (
        pitch_noise - 0.5
    )
    pitches = np.array([elevations, elevations + np.where(is_upper, eyes.lash_curl, -0.4)])
    slopes = roots[:, 0] / 24 + 0.1 + 0.5 * (yaw_noise - 0.5)
    lengths = eyes.lash_length * np.where(is_upper, 1, 0.55) * (0.55 + 0.45 * length_noise)
    lengths *= lerp(0.5, 1, smoothstep(-11, -2, roots[:, 0]))
    directions = normalize_or_zero(np.dstack([[slopes, slopes], np.sin(pitches), np.cos(pitches)]))
    segments = directions * lengths[:, None] / 2
    offsets = normalize_or_zero(np.cross(segments.sum(0), camera_position)) * eyes.lash_width
    offsets *= np.where(is_upper, 0.5, 0.25)[:, None]
    joints = roots + segments[0]
    tips = joints + segments[1]
    ribbons = np.stack(
        [roots - offsets, roots + offsets, joints - 0.75 * offsets, joints + 0.75 * offsets, tips], 1
    )
    triangles = 5 * np.arange(len(roots))[:, None, None] + [[0, 1, 2], [1, 3, 2], [2, 3, 4]]
    return TriangleMesh.from_color(ribbons, triangles.reshape(-1, 3), LASH_COLOR)


def _expand_to_spokes(pair: Array) -> Array:
    """Return one value per spoke from the `pair` for the upper and the lower lid."""
    return lerp(pair[1], pair[0], _UPPER_WEIGHT)


def _compute_surface_depth(
    eyes: EyeParameters, pose: EyelidPose, points_2d: Array, thickness: Array | float
) -> Array:
    """Return the z of a layer of `thickness` over the eyeball, the cornea and the tissue between the corners."""
    depth = np.interp(points_2d[..., 0], eyes.corners[:, 0], eyes.corners[:, 2]) + 0.6 * thickness
    depth -= 0.02 * points_2d[..., 1] ** 2
    cornea_center = pose.eyeball_center + pose.optical_axis * eyes.cornea_offset
    spheres = (
        (pose.eyeball_center, EYEBALL_RADIUS + thickness),
        (cornea_center, CORNEA_RADIUS + 0.8 * thickness),
    )
    for center, radius in spheres:
        z_squared = radius**2 - ((points_2d - center[:2]) ** 2).sum(-1)
        depth = np.where(z_squared > 0, np.maximum(depth, center[2] + np.sqrt(np.abs(z_squared))), depth)
    return depth
