"""Self-shadowing of the head: the key light's projection, and precomputed visibility of the sky."""

from functools import cache

import numpy as np

from lipe.geometry import Array
from lipe.synthetic.array_math import smoothstep
from lipe.synthetic.gl_context import get_gl_context
from lipe.synthetic.meshes import get_look_at_rotation, merge_meshes
from lipe.synthetic.person import Person, Pose

SKY_SAMPLE_COUNT = 24
SKY_MIN_Z = -0.45  # Light from directions with a lower z does not reach the face.
SHADOW_MAP_SIZE = 224
SHADOW_CENTER, SHADOW_RADIUS, SHADOW_DEPTH = np.array([0, -25, -20]), 125, 300

# A Fibonacci lattice on the spherical cap
_Z = 1 - (1 - SKY_MIN_Z) * (np.arange(SKY_SAMPLE_COUNT) + 0.5) / SKY_SAMPLE_COUNT
_XY = np.sqrt(1 - _Z**2) * np.exp(1j * np.pi * (3 - np.sqrt(5)) * np.arange(SKY_SAMPLE_COUNT))
SKY_DIRECTIONS = np.stack([_XY.real, _XY.imag, _Z], axis=1)
SKY_SAMPLE_WEIGHT = 2 * (1 - SKY_MIN_Z) / SKY_SAMPLE_COUNT  # Each sample's solid angle, over pi


def get_light_projection(light_direction: Array) -> Array:
    """Return the orthographic projection (4, 4) of the head as seen from the unit vector `light_direction`."""
    projection = np.eye(4)
    projection[:3, :3] = (
        get_look_at_rotation(light_direction) / [SHADOW_RADIUS, SHADOW_RADIUS, -SHADOW_DEPTH]
    ).T
    projection[:3, 3] = -projection[:3, :3] @ SHADOW_CENTER
    return projection


@cache
def compute_sky_visibility() -> list[Array]:
    """Return the visibility (vertices, sky samples) for the skin and each eyeball, from one reference head."""
    context = get_gl_context()
    head = Person(np.random.default_rng(0)).apply_pose(Pose(), np.array([0, 0, 1.0]))
    meshes = [head.skin, *(eye.eyeball for eye in head.eyes)]
    merged = merge_meshes(meshes)
    probes, caster = merged.points + 1.8 * merged.compute_normals(), context.create_shadow_caster(merged)
    visibilities = []
    for direction in SKY_DIRECTIONS:
        projection = get_light_projection(direction)
        depths = np.frombuffer(
            context.render_shadow_map([caster], projection, SHADOW_MAP_SIZE).read(), np.float32
        )
        x, y, z = (probes @ projection[:3, :3].T + projection[:3, 3]).T * 0.5 + 0.5
        column, row = np.clip(np.array([x, y]) * SHADOW_MAP_SIZE, 0, SHADOW_MAP_SIZE - 1).astype(int)
        visibilities.append(smoothstep(0.006, 0.0, z - depths[row * SHADOW_MAP_SIZE + column]))
    ends = np.cumsum([len(mesh.points) for mesh in meshes])
    return np.split(np.stack(visibilities, axis=1, dtype=np.float32), ends[:-1])
