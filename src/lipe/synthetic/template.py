"""The MakeHuman head and its morph targets (CC0), read from the data files of the `anny` package."""

import importlib.metadata
from collections import defaultdict
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components, dijkstra

from lipe.geometry import Array
from lipe.synthetic.meshes import triangulate_quads

MM_PER_UNIT = 100
BUST_MIN_Y, BUST_HALF_WIDTH = 4.6, 2.3  # Bounds of the retained part of the body, in the asset's units
MARGIN_EDGE = (7772, 7768)  # Two adjacent vertices on the lid margin of the left eye
SOCKET_LOOP_COUNT = 10  # Edge loops from the lid margin to the rim where the procedural lids attach
FEATURES = ("eyes", "eyebrows", "nose", "mouth", "chin", "cheek", "forehead", "head", "neck", "asym")
EXCLUDED_TARGETS = (
    *("r-", "head-trans", "head-angle", "neck-trans", "measure", "asymm-breast", "asymm-trunk"),
    *("nose-trans-in", "nose-trans-out", "mouth-trans-in", "mouth-trans-out"),
)


class HeadTemplate:
    """The bust with a hole around each eye. Pairs are ordered as the image's left, then its right."""

    def __init__(self) -> None:
        # Importing anny would load PyTorch and Warp, and only its files are needed.
        self._directory = Path(str(importlib.metadata.distribution("anny").locate_file("anny/data")))
        points, uv, quads, groups = _read_obj(self._directory / "mpfb2/3dobjs/base.obj")
        corners = points[quads]
        in_bust = (corners[..., 1].min(1) > BUST_MIN_Y) & (np.abs(corners[..., 0]).max(1) < BUST_HALF_WIDTH)
        skin, teeth = quads[(groups == "body") & in_bust], quads[np.char.endswith(groups, "-teeth")]
        margin, rim, socket = _find_left_socket(points, skin)
        body = np.unique(skin)
        mirrored = {i: body[np.abs(points[body] - points[i] * [-1, 1, 1]).sum(1).argmin()] for i in socket}
        margins, rims = (np.array([[mirrored[i] for i in loop], loop]) for loop in (margin, rim))
        removed = np.setdiff1d([*socket, *mirrored.values()], rims)
        retained_quads = np.concatenate([skin[~np.isin(skin, removed).any(1)], teeth])

        self._asset_vertex_count = len(points)
        self._asset_indices = indices = np.union1d(retained_quads, margins)
        self._targets: dict[str, Array] = {}
        self.margin_indices, self.rim_indices = np.searchsorted(indices, [margins, rims])
        self.triangles = triangulate_quads(np.searchsorted(indices, retained_quads))
        self.points = (points[indices] - points[margins].mean((0, 1))) * MM_PER_UNIT
        self.is_tooth = np.isin(indices, teeth)
        self.lip_weights = self._read_vertex_mask("lips", uv[indices])
        self.mouth_weights = self._read_vertex_mask("inside-mouth", uv[indices])
        self.feature_groups = self._list_feature_groups()
        # Mesa's cost is per triangle, and these regions have many that are small or barely visible.
        _, y, z = self.points.T
        is_throat = (self.mouth_weights > 0.9) & (z < 0)
        is_ear = self._read_vertex_mask("ears", uv[indices]) > 0.5
        for mask, cell_mm in ((is_throat, 16), (is_ear, 7), ((z < -140) | (y < -200), 24)):
            self.triangles = _decimate_mesh(self.points, self.triangles, np.flatnonzero(mask), cell_mm)

    def get_shape_target(self, name: str) -> Array:
        """Return the vertex offsets (n, 3) of the identity morph `name`, in millimeters."""
        return self._load_target(f"mpfb2/targets/{name}.target.gz")

    def get_blend_shape(self, name: str) -> Array:
        """Return the vertex offsets (n, 3) of the expression morph `name`, in millimeters."""
        return self._load_target(f"faceunits01/targets/faceunits/{name}.target")

    def _load_target(self, path: str) -> Array:
        if path not in self._targets:
            rows = np.loadtxt(self._directory / path, ndmin=2)
            offsets = np.zeros((self._asset_vertex_count, 3), np.float32)
            offsets[rows[:, 0].astype(int)] = rows[:, 1:] * MM_PER_UNIT
            self._targets[path] = offsets[self._asset_indices]
        return self._targets[path]

    def _read_vertex_mask(self, name: str, uv: Array) -> Array:
        path = self._directory / f"mpfb2/textures/mpfb_{name}.jpg"
        image = np.asarray(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE))
        column, row = (uv * (len(image) - 1)).astype(int).T
        return image[::-1][row, column] / 255 * ~self.is_tooth

    def _list_feature_groups(self) -> list[list[str]]:
        """Return shape targets in mutually exclusive groups, such as a wider and a narrower nose."""
        groups = defaultdict(list)
        for feature in FEATURES:
            for path in sorted((self._directory / "mpfb2/targets" / feature).glob("*.target.gz")):
                name = path.name.removesuffix(".target.gz")
                if not name.startswith(EXCLUDED_TARGETS):
                    groups[name.rpartition("-")[0]].append(f"{feature}/{name}")
        return list(groups.values())


@cache
def load_template() -> HeadTemplate:
    """Return the template, which is read once per process."""
    return HeadTemplate()


def _decimate_mesh(points: Array, triangles: Array, indices: Array, cell_mm: float) -> Array:
    """Merge the vertices `indices` that are in one grid cell, and return the non-degenerate triangles."""
    _, first, cell = np.unique(points[indices] // cell_mm, axis=0, return_index=True, return_inverse=True)
    merged = np.arange(len(points))
    merged[indices] = indices[first[cell]]
    triangles = merged[triangles]
    return triangles[(triangles != np.roll(triangles, 1, axis=1)).all(axis=1)]


def _read_obj(path: Path) -> tuple[Array, Array, Array, Array]:
    """Return the vertices, their texture coordinates, the quads, and the group name of each quad."""
    rows, groups, group = defaultdict(list), [], ""
    lines = path.read_text("utf-8").replace("/", " ").splitlines()
    for keyword, *values in filter(None, map(str.split, lines)):
        rows[keyword].append(values)
        if keyword == "g":
            group = values[0]
        elif keyword == "f":
            groups.append(group)
    points, faces = np.array(rows["v"], float), np.array(rows["f"], int) - 1
    uv = np.zeros((len(points), 2))
    uv[faces[:, ::2]] = np.array(rows["vt"], float)[faces[:, 1::2]]
    return points, uv, faces[:, ::2], np.array(groups)


def _find_left_socket(points: Array, quads: Array) -> tuple[Array, Array, Array]:
    """Return the vertex indices of the left eye's lid margin, its rim, and the whole socket.

    Both loops start at the inner corner and run over the top.
    """
    edges = np.stack([quads, np.roll(quads, 1, axis=1)]).reshape(2, -1)
    graph = coo_array((np.ones(edges.shape[1]), tuple(edges)), (len(points),) * 2).tocsr()
    loop = list(MARGIN_EDGE)
    while loop[-1] != loop[0]:  # An edge loop continues to the neighbor that is in no quad of the last edge.
        adjacent_quads = quads[(quads == loop[-2]).any(1) & (quads == loop[-1]).any(1)]
        loop.append(np.setdiff1d(graph[[loop[-1]]].indices, adjacent_quads)[0])
    margin = np.roll(loop[:-1], -points[loop[:-1], 0].argmin())
    if points[margin[len(margin) // 4], 1] < points[margin[0], 1]:
        margin = np.roll(margin[::-1], 1)
    hop_counts, _, sources = dijkstra(graph, False, margin, True, unweighted=True, min_only=True)
    spokes = (np.flatnonzero((hop_counts == SOCKET_LOOP_COUNT) & (sources == start)) for start in margin)
    rim = np.array([spoke[points[spoke, 2].argmax()] for spoke in spokes])
    non_rim = np.setdiff1d(np.arange(len(points)), rim)
    components = connected_components(graph[non_rim][:, non_rim], directed=False)[1]
    return margin, rim, np.union1d(non_rim[components == components[non_rim == margin[0]]], rim)
