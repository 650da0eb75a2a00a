"""Objects between the camera and a face: glasses, a hand and a mask. Lengths are millimeters."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from scipy.spatial import ConvexHull

from lipe.geometry import Array, normalize_vectors, rotation_from_angles
from lipe.synthetic.array_math import lerp, normalize_or_zero, smoothstep
from lipe.synthetic.meshes import TriangleMesh, build_tube, get_grid_triangles, merge_meshes
from lipe.synthetic.person import SIDES, Person

EYEWEAR_TYPES = ("none", "glasses", "sunglasses")
TRANSMISSION_THRESHOLDS = np.array([0.2, 0.03])  # Below these, an eye is partly and fully occluded.
BRIDGE_HALF_WIDTH = 8.5
FRAME_CURVATURE_DIAMETER = 420  # The frame's front recedes by x squared over this length.
COATING_COLORS = np.array([[1, 1, 1], [1, 1, 1], [0.5, 1, 0.6], [0.6, 0.6, 1.2]])
MASK_COLORS = [[0.35, 0.55, 0.7], [0.75, 0.75, 0.75], [0.02, 0.02, 0.025]]
FINGERS = ((-28, 72, 8.8), (-9, 82, 9.2), (10, 76, 8.8), (27, 58, 8.0))  # x, length and radius
FINGER_RADIUS_PROFILE = np.array([1.7, 1.75, 1.45, 1.12, 1.15, 1.03, 0.97, 0.8, 0.45, 0.01])  # Wrist to tip


@dataclass(frozen=True)
class Glasses:
    """A frame with two lenses, in the model frame."""

    half_size: Array  # Of a lens
    squareness: float  # Exponent of the lens's superellipse; 2 is an ellipse
    height: float  # Of the lenses' centers above the eyes
    distance: float  # In front of the eyeballs' centers
    tilt: float  # Slope of the lenses, dz / dy
    rim_radii: Array  # At the top and the bottom of a lens
    color: Array
    magnification: float
    transmission: Array  # RGB, for the two passes through a lens
    reflectance: Array  # RGB

    @classmethod
    def sample(cls, rng: Generator, eyewear: str, is_infrared: bool) -> Glasses | None:
        """Sample glasses for `eyewear`, one of `EYEWEAR_TYPES`. Return None for "none"."""
        if eyewear == "none":
            return None
        uniform, is_tinted = rng.uniform, eyewear == "sunglasses"
        rim_radius = rng.choice([uniform(0.4, 0.9), uniform(1.2, 2.6)]) + 0.5 * is_tinted
        transmission = uniform(0.7, 0.97)
        if is_tinted:  # Most dyes transmit infrared.
            translucent, probability = (
                (uniform(0.25, 0.7), 0.5) if is_infrared else (uniform(0.06, 0.16), 0.12)
            )
            transmission = translucent if rng.random() < probability else uniform(0.0005, 0.008)
        coating_color = rng.choice(COATING_COLORS)
        return cls(
            half_size=uniform([23, 13.5], [27, 21]) + np.multiply(is_tinted, [2, 4]),
            squareness=uniform(2.1, 4.5),
            height=rng.normal(-3, 2.2),
            distance=uniform(25, 30),
            tilt=uniform(0.0, 0.2),
            rim_radii=rim_radius * np.array([1, rng.choice([1, 0.8, 0.25])]),
            color=rng.choice([0.008, 0.02, 0.06, 0.35]) * uniform([0.9, 0.6, 0.5], 1.1),
            magnification=1.0 if is_tinted else float(np.clip(rng.normal(0.955, 0.045), 0.86, 1.08)),
            transmission=transmission * uniform(1 - (0.4 if is_tinted else 0.06), 1, 3),
            reflectance=coating_color * np.exp(uniform(np.log(0.008), np.log(0.09))),
        )

    def slide_down(self, rim_height: float) -> Glasses:
        """Return these glasses worn lower, with the upper rim `rim_height` above the pupils."""
        height = rim_height - self.half_size[1]
        return replace(self, height=height, distance=self.distance + 0.45 * max(self.height - height, 0))

    def build_lenses(self) -> list[TriangleMesh]:
        """Build one triangle fan per lens, whose first vertex is the lens's center."""
        outlines = (self._compute_outline(side) for side in SIDES)
        fans = [np.stack([np.broadcast_to(edge[:-1].mean(axis=0), edge.shape), edge]) for edge in outlines]
        return [TriangleMesh.from_color(fan, get_grid_triangles(*fan.shape[:2]), self.color) for fan in fans]

    def build_frame(self) -> TriangleMesh:
        """Build the bridge, the rims and the temples."""
        hinge_y, hinge_x = self.height + 0.45 * self.half_size[1], BRIDGE_HALF_WIDTH + 2 * self.half_size[0]
        bridge_x = np.linspace(-1, 1, 5) * (BRIDGE_HALF_WIDTH + 2)
        bridge = self._map_to_surface(bridge_x, hinge_y + np.array([-1, 1, 1.6, 1, -1]))
        top_radius, bottom_radius = self.rim_radii
        parts = [build_tube(bridge, top_radius, self.color)]
        for side in SIDES:
            outline = self._compute_outline(side)
            radii = lerp(bottom_radius, top_radius, smoothstep(-5, 8, outline[:, 1] - self.height))
            hinge = self._map_to_surface(side * np.array([hinge_x - 2, hinge_x + 6]), np.full(2, hinge_y))
            temple = np.vstack([hinge, hinge[1] + [4 * side, 0, -10], [82 * side, hinge_y - 2, -85]])
            parts += [
                build_tube(outline, radii, self.color),
                build_tube(temple, 1.2 * top_radius, self.color),
            ]
        return merge_meshes(parts)

    def compute_occlusion(self, points: Array, camera_position: Array) -> Array:
        """Return for each of `points` (n, 3): 1 behind an opaque lens, 0.5 behind a dim one, otherwise 0."""
        hits = points
        for _ in range(3):  # Fixed-point iteration, which converges quickly on a nearly flat lens
            depth = self._map_to_surface(hits[:, 0], hits[:, 1])[:, 2]
            fractions = (depth - points[:, 2]) / (camera_position[2] - points[:, 2])
            hits = lerp(points, camera_position, fractions[:, None])
        offsets = np.abs(hits[:, :2] - [0, self.height]) - [BRIDGE_HALF_WIDTH + self.half_size[0], 0]
        is_behind_lens = (np.abs(offsets / self.half_size) ** self.squareness).sum(axis=1) < 1
        return is_behind_lens * np.mean(self.transmission.mean() < TRANSMISSION_THRESHOLDS)

    def _compute_outline(self, side: int) -> Array:
        angles = np.linspace(0, 2 * np.pi, 33)
        circle = np.stack([-np.cos(angles), np.sin(angles)])
        x, y = np.sign(circle) * np.abs(circle) ** (2 / self.squareness) * self.half_size[:, None]
        return self._map_to_surface(side * (x + BRIDGE_HALF_WIDTH + self.half_size[0]), y + self.height)

    def _map_to_surface(self, x: Array, y: Array) -> Array:
        return np.stack([x, y, self.distance - x * x / FRAME_CURVATURE_DIAMETER + self.tilt * y], axis=1)


@dataclass(frozen=True)
class Hand:
    """A hand and forearm, in the model frame."""

    center: Array  # Of the knuckles
    roll: float = 0.0  # Radians; at zero the fingers point up
    spread: float = 0.0  # Of the fingers, 0 to 1
    curl: float = 0.2  # 0 to 1
    side: int = 1  # -1 mirrors the hand in x.

    def build_mesh(self, color: Array) -> TriangleMesh:
        """Build the hand in the linear RGB `color`."""
        return merge_meshes([build_tube(path, radii, color) for path, radii in self._compute_bones()])

    def compute_occlusion(self, points: Array, camera_position: Array) -> Array:
        """Return whether the hand is between each of `points` (n, 3) and `camera_position`."""
        fractions = np.linspace(0, 1, 12)[:, None, None]
        bones = (np.column_stack(bone) for bone in self._compute_bones())
        spheres = np.concatenate([lerp(bone[:-1], bone[1:], fractions).reshape(-1, 4) for bone in bones])
        ray_offsets = np.cross(spheres[:, None, :3] - points, normalize_or_zero(camera_position - points))
        return (np.linalg.norm(ray_offsets, axis=-1) < spheres[:, 3:]).any(axis=0)

    def _compute_bones(self) -> list[tuple[Array, Array]]:
        """Return the path and radii of each tube. The fingers start at the wrist, and so form the palm."""
        bones: list[tuple[Array, Array]] = []
        t = np.array([0.25, 0.45, 0.6, 0.8, 0.94, 0.99, 1.0])
        for x, length, radius in FINGERS:
            finger = np.stack([x * (1 - (0.12 - 0.7 * self.spread) * t), length * t, -35 * self.curl * t**2])
            path = np.vstack([[0.5 * x, -90, 0], [0.92 * x, -50, 2], [x, 0, 3], finger.T])
            bones.append((path, radius * FINGER_RADIUS_PROFILE))
        thumb = [[-12, -88, 0], [-38, -55, -4], [-52, -25, -8], [-58, 2, -12], [-59, 8, -13]]
        forearm = [[0, -420, 60], [0, -220, 15], [0, -110, 0], [0, -70, -4], [0, -50, -4]]
        bones += [
            (np.array(thumb), np.array([17, 16, 11.5, 9, 0.1])),
            (np.array(forearm), np.array([42, 36, 25, 24, 5])),
        ]
        rotation = rotation_from_angles(0, 0, self.roll)
        return [((path * [self.side, 1, 1]) @ rotation.T + self.center, radii) for path, radii in bones]


def offset_toward_camera(target: Array, camera_position: Array, clearance: float) -> Array:
    """Return the point that occludes `target` from `camera_position`, about `clearance` in front of it in z."""
    direction = normalize_vectors(camera_position - target)
    return target + direction * clearance / max(direction[2], 0.6)


def sample_mask(person: Person, rng: Generator) -> TriangleMesh:
    """Sample a pleated face mask over the convex hull of the lower face of `person`."""
    x, y, z = person.points.T
    origin = np.array([0, -45, -55])
    planes = ConvexHull(
        person.points[(y < -8) & (y > -135) & (z > -75) & (np.abs(x) < 80)] - origin
    ).equations
    yaws = np.linspace(-1.35, 1.35, 25)
    top_pitches = rng.uniform(0.27, 0.36) - 0.09 * smoothstep(0.1, 0.5, np.abs(yaws))
    pitches = lerp(top_pitches, -1.15 + 0.3 * yaws**2, np.linspace(0, 1, 18)[:, None])
    rays = np.dstack([np.cos(pitches) * np.sin(yaws), np.sin(pitches), np.cos(pitches) * np.cos(yaws)])
    distances = 1 / (rays @ planes[:, :3].T / -planes[:, 3]).max(axis=-1)
    pleats = np.arange(len(pitches))[:, None] % 3 * rng.uniform(0, 0.9)
    color = rng.choice(np.vstack([MASK_COLORS, rng.uniform(0.03, 0.5, 3)]))
    points = origin + rays * (distances + 2 + pleats)[..., None]
    return TriangleMesh.from_color(points, get_grid_triangles(*pitches.shape), color)
