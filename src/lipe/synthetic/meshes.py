"""Triangle meshes in the model frame: millimeters, x to the person's left, y up, z out of the face."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from lipe.geometry import Array
from lipe.synthetic.array_math import normalize_or_zero

# Converts between the model frame and the head frame of lipe.geometry (y down, z into the face), both ways.
FLIP = np.diag([1.0, -1.0, -1.0])
TUBE_SIDE_COUNT = 7


@dataclass(frozen=True)
class TriangleMesh:
    """An indexed mesh with vertex colors and texture coordinates."""

    points: Array  # (n, 3)
    triangles: Array  # (m, 3), counterclockwise from outside
    colors: Array  # (n, 4): linear RGB, and the weight of the skin texture
    uv: Array  # (n, 2): skin texture coordinates; on an eyeball, millimeters to the upper and the lower lid

    @classmethod
    def from_color(cls, points: Array, triangles: Array, color: ArrayLike) -> TriangleMesh:
        """Create an untextured mesh from `points` (..., 3), with one RGB `color` or one per point."""
        points = points.reshape(-1, 3)
        colors = np.zeros((len(points), 4))
        colors[:, :3] = np.reshape(color, (-1, 3))
        return cls(points, triangles, colors, np.zeros((len(points), 2)))

    def compute_normals(self) -> Array:
        """Return the area-weighted unit normal (n, 3) of each vertex."""
        corners = self.triangles.T.ravel()
        a, b, c = self.points.T.take(corners, axis=1).reshape(3, 3, -1).swapaxes(0, 1)
        (ux, uy, uz), (vx, vy, vz) = b - a, c - a
        faces = uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx
        sums = [np.bincount(corners, np.concatenate([axis] * 3), len(self.points)) for axis in faces]
        return normalize_or_zero(np.array(sums).T)


def merge_meshes(meshes: Sequence[TriangleMesh]) -> TriangleMesh:
    """Concatenate `meshes` into one."""
    offsets = np.cumsum([0] + [len(mesh.points) for mesh in meshes])
    return TriangleMesh(
        np.concatenate([mesh.points for mesh in meshes]),
        np.concatenate([mesh.triangles + offset for mesh, offset in zip(meshes, offsets, strict=False)]),
        np.concatenate([mesh.colors for mesh in meshes]),
        np.concatenate([mesh.uv for mesh in meshes]),
    )


def triangulate_quads(quads: Array) -> Array:
    """Split `quads` (n, 4) of vertex indices into triangles (2n, 3)."""
    return np.concatenate([quads[:, :3], quads[:, [0, 2, 3]]])


def triangulate_grid(indices: Array, is_cyclic: bool = False) -> Array:
    """Return triangles over a 2D array of vertex `indices`. `is_cyclic` joins its last column to its first."""
    if is_cyclic:
        indices = np.concatenate([indices, indices[:, :1]], axis=1)
    quads = np.stack([indices[:-1, :-1], indices[1:, :-1], indices[1:, 1:], indices[:-1, 1:]], axis=-1)
    return triangulate_quads(quads.reshape(-1, 4))


@cache
def get_grid_triangles(row_count: int, column_count: int, is_cyclic: bool = False) -> Array:
    """Return the triangles of a grid whose vertices are in row-major order."""
    return triangulate_grid(np.arange(row_count * column_count).reshape(row_count, column_count), is_cyclic)


def build_tube(path: Array, radius: ArrayLike, color: ArrayLike) -> TriangleMesh:
    """Build a round tube along `path` (n, 3), with one `radius` or one per point."""
    tangents = normalize_or_zero(np.gradient(path, axis=0))
    normals = normalize_or_zero(np.cross(tangents, [0.25, 0.45, 1.0]))
    angles = np.linspace(0, 2 * np.pi, TUBE_SIDE_COUNT, endpoint=False)[:, None]
    rings = normals[:, None] * np.cos(angles) - np.cross(tangents, normals)[:, None] * np.sin(angles)
    points = path[:, None] + rings * np.reshape(radius, (-1, 1, 1))
    return TriangleMesh.from_color(points, get_grid_triangles(len(path), TUBE_SIDE_COUNT, True), color)


def get_look_at_rotation(forward: Array) -> Array:
    """Return the rotation (3, 3) without roll that maps the z axis to the unit vector `forward`."""
    x, y, z = forward.tolist()
    length_xz = math.hypot(x, z)
    return np.array(
        [[z / length_xz, -x * y / length_xz, x], [0, length_xz, y], [-x / length_xz, -z * y / length_xz, z]]
    )
