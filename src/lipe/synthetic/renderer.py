"""Renders a scene: the whole image, then the eyes with supersampling, then glare."""

import numpy as np

from lipe.geometry import Array, normalize_vectors
from lipe.synthetic.glare import GlarePatch
from lipe.synthetic.scene import Scene
from lipe.synthetic.scene_renderer import SceneRenderer

EYE_SAMPLES_PER_MM = 2.2  # Resolves lashes and glints
EYE_BOX = np.array([[x, y, z] for x in (-19, 19) for y in (-13, 13) for z in (4, 16)])
GLARE_EXTENT = 2.2  # In radii of a patch; its opacity is negligible beyond.
TARGET_FACE_LEVEL = 0.33  # The linear level of correctly exposed light skin


def render_scene(scene: Scene, supersampling: int = 1) -> Array:
    """Return the linear float32 RGBA radiance of `scene`, with `supersampling` samples per pixel and axis.

    Alpha is the visible coverage of the eyeballs: negative for the left eye, positive for the right.
    """
    radiance = _render_meshes(scene, supersampling)
    for patch in scene.glare:
        _blend_glare(radiance, scene, patch)
    return radiance


def compute_exposure_gain(scene: Scene) -> float:
    """Return the gain of a camera that meters the face, and compensates for skin albedo only in part."""
    lighting, skin_color = scene.lighting, scene.person.skin_color
    to_camera = -normalize_vectors(scene.head_position)
    key_cosine = max(float(0.85 * lighting.key_direction @ to_camera), 0.3)
    irradiance = 1 - lighting.key_color.mean() * (1 - key_cosine)
    albedo = 0.78 * np.sqrt(skin_color[0]) if lighting.is_infrared else skin_color.mean()  # As in light.glsl
    return float(TARGET_FACE_LEVEL / max(irradiance, 0.2) / (0.5 * (albedo / 0.5) ** 0.6))


def _render_meshes(scene: Scene, supersampling: int) -> Array:
    renderer = SceneRenderer(scene)
    height, width = scene.background.shape[:2]
    full_viewport = (0, 0, width, height)
    corners = (scene.person.eye_centers[:, None] + EYE_BOX).reshape(-1, 3)
    pixels = scene.project_points(np.vstack([corners, *(lens.points for lens in renderer.lenses)]))
    box = np.clip([pixels.min(axis=0) - 2, pixels.max(axis=0) + 3], 0, [width, height]).astype(int)
    left, top, right, bottom = box.ravel().tolist()
    eye_supersampling = int(np.ceil(EYE_SAMPLES_PER_MM / scene.pixels_per_mm))
    if right <= left or bottom <= top or eye_supersampling <= supersampling:
        return renderer.draw_viewport(full_viewport, supersampling, slice(None))

    # Cull the triangles that cannot be visible in each pass.
    x, y = scene.project_points(scene.head.skin.points).T
    is_inside = (x > left + 1) & (x < right - 2) & (y > top + 1) & (y < bottom - 2)
    outcodes = ((x < left - 1) + 2 * (x > right) + 4 * (y < top - 1) + 8 * (y > bottom)).astype(np.uint8)
    a, b, c = scene.head.skin.triangles.T
    outer_triangles = ~(is_inside[a] & is_inside[b] & is_inside[c])
    eye_triangles = (outcodes[a] & outcodes[b] & outcodes[c]) == 0
    radiance = renderer.draw_viewport(full_viewport, supersampling, outer_triangles, draws_eyes=False)
    eye_viewport = (left, top, right, bottom)
    radiance[top:bottom, left:right] = renderer.draw_viewport(eye_viewport, eye_supersampling, eye_triangles)
    return radiance


def _blend_glare(radiance: Array, scene: Scene, patch: GlarePatch) -> None:
    """Blend `patch` into `radiance` in place."""
    extent = GLARE_EXTENT * patch.radii.max() * scene.pixels_per_mm
    box = np.clip(
        scene.project_points(patch.center) + np.array([[-extent], [extent]]), 0, radiance.shape[1::-1]
    )
    left, top, right, bottom = box.astype(int).ravel()
    opacity = scene.compute_glare_opacity(patch, np.mgrid[left:right, top:bottom].T)[..., None]
    region = radiance[top:bottom, left:right]
    region += opacity * (np.append(patch.color / compute_exposure_gain(scene), 0) - region)
