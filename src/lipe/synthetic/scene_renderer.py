"""Uploads a scene to OpenGL, and draws rectangles of its image."""

import cv2
import moderngl
import numpy as np

from lipe.geometry import Array, normalize_vectors
from lipe.synthetic.eyes import CORNEA_RADIUS
from lipe.synthetic.gl_context import get_gl_context, read_pixels
from lipe.synthetic.meshes import TriangleMesh, merge_meshes
from lipe.synthetic.occluders import Glasses
from lipe.synthetic.person import SIDES
from lipe.synthetic.scene import Scene
from lipe.synthetic.shadows import (
    SHADOW_MAP_SIZE,
    SKY_DIRECTIONS,
    SKY_SAMPLE_WEIGHT,
    compute_sky_visibility,
    get_light_projection,
)

CLIP_RANGE_MM = (40, 4000)

type Viewport = tuple[int, int, int, int]
"""Left, top, right and bottom, in pixels."""


class SceneRenderer:
    """The OpenGL resources of `scene`. Uniforms are global, so only the newest instance may draw."""

    def __init__(self, scene: Scene) -> None:
        self._scene, self._context = scene, get_gl_context()
        person, lighting, head = scene.person, scene.lighting, scene.head
        skin_visibility, *eye_visibilities = compute_sky_visibility()
        # The references keep the textures alive.
        self._textures = [self._context.create_texture(person.texture, "skin_texture")]
        self._sky = SKY_SAMPLE_WEIGHT * lighting.compute_sky_radiance(SKY_DIRECTIONS @ scene.model_rotation.T)
        # Skin that occludes the sky reflects indirect light of its own color.
        albedo = np.full(3, 0.55) if lighting.is_infrared else person.skin_color
        self._indirect = (0.6 * albedo + 0.05) * (
            self._sky.mean(axis=0) + 0.5 * SKY_SAMPLE_WEIGHT * lighting.key_color
        )

        parts = [scene.mask] if scene.mask else []
        parts += [scene.hand.build_mesh(person.skin_color)] if scene.hand else []
        parts += [scene.glasses.build_frame()] if scene.glasses else []
        occluders = [merge_meshes(parts)] if parts else []
        self._skin = self._create_drawable("skin", head.skin, skin_visibility)
        self._eyeballs = [
            self._create_drawable("eye", eye.eyeball, visibility)
            for eye, visibility in zip(head.eyes, eye_visibilities, strict=True)
        ]
        self._occluders = [self._create_drawable("skin", mesh) for mesh in occluders]
        lash_light = self._sky.mean(axis=0) / SKY_SAMPLE_WEIGHT + lighting.key_color / 2
        lash_ambient = np.broadcast_to(lash_light, head.lashes.points.shape)
        self._lashes = self._context.create_drawable("lash", head.lashes, lash_ambient, lash_ambient)
        self.lenses = scene.glasses.build_lenses() if scene.glasses else []
        self._set_lighting([head.skin, *occluders])

    def draw_viewport(
        self, viewport: Viewport, supersampling: int, skin_triangles: Array | slice, draws_eyes: bool = True
    ) -> Array:
        """Return the float32 RGBA radiance in `viewport`.

        Args:
            viewport: The rectangle of the image.
            supersampling: Samples per pixel in each axis.
            skin_triangles: Selects the triangles of the skin to draw.
            draws_eyes: Whether to draw the eyeballs, lashes and lenses.
        """
        left, top, right, bottom = viewport
        scene, context = self._scene, self._context
        background = scene.background[top:bottom, left:right]
        framebuffer = context.bind_framebuffer(
            cv2.resize(background, None, fx=supersampling, fy=supersampling)
        )
        context.set_uniforms(projection=_compute_projection(scene, viewport))
        context.gl.enable(moderngl.CULL_FACE)
        indices = scene.head.skin.triangles[skin_triangles].astype(np.int32)
        self._skin.index_buffer.write(indices)
        self._skin.render(vertices=indices.size)
        context.gl.disable(moderngl.CULL_FACE)
        if draws_eyes:
            self._draw_eyes()
        if draws_eyes and scene.glasses:
            self._draw_lenses(scene.glasses, read_pixels(framebuffer), viewport, supersampling)
        for occluder in self._occluders:
            occluder.render()
        return cv2.resize(
            read_pixels(framebuffer), (right - left, bottom - top), interpolation=cv2.INTER_AREA
        )

    def _set_lighting(self, opaque_meshes: list[TriangleMesh]) -> None:
        scene, context = self._scene, self._context
        person, lighting = scene.person, scene.lighting
        key_direction = lighting.key_direction @ scene.model_rotation
        shadow_projection = get_light_projection(key_direction)
        casters = [context.create_shadow_caster(mesh) for mesh in opaque_meshes]
        self._textures.append(context.render_shadow_map(casters, shadow_projection, SHADOW_MAP_SIZE))
        self._textures.append(context.create_texture(lighting.environment_map, "environment_map"))
        rotation = np.eye(4)
        rotation[:3, :3] = scene.model_rotation
        context.set_uniforms(
            camera_position=scene.camera_position,
            model_rotation=scene.model_rotation,
            shadow_projection=shadow_projection,
            key_direction=key_direction,
            key_color=lighting.key_color,
            key_radius=lighting.key_radius,
            shadow_plane=lighting.shadow_plane @ rotation,
            glint_lights=lighting.glint_lights @ rotation,
            infrared=lighting.is_infrared,
            pupil_ratio=lighting.pupil_ratio,
            pupil_brightness=lighting.pupil_brightness,
            hair_color=person.hair_color,
            specular=person.specular,
            cornea_radius=CORNEA_RADIUS,
            iris_radius=person.eyes.iris_radius,
            iris_colors=person.eyes.iris_colors,
            limbal_darkness=person.eyes.limbal_darkness,
            lid_shadow=person.eyes.lid_shadow,
        )

    def _draw_eyes(self) -> None:
        cornea_offset = self._scene.person.eyes.cornea_offset
        for side, eye, eyeball in zip(SIDES, self._scene.head.eyes, self._eyeballs, strict=True):
            cornea_center = eye.center + cornea_offset * eye.rotation[:, 2]
            self._context.set_uniforms(cornea_center=cornea_center, eye_rotation=eye.rotation, eye_mask=side)
            eyeball.render()
        self._lashes.render()

    def _draw_lenses(self, glasses: Glasses, radiance: Array, viewport: Viewport, supersampling: int) -> None:
        context = self._context
        texture = context.create_texture(radiance, "scene_texture")
        context.set_uniforms(
            transmission=glasses.transmission,
            reflectance=glasses.reflectance,
            magnification=glasses.magnification,
        )
        for lens in self.lenses:
            center, normals = lens.points[0], lens.compute_normals()
            context.set_uniforms(
                lens_center=center,
                lens_axis=normalize_vectors(normals.sum(axis=0) * np.sign(normals[:, 2].sum())),
                center_pixel=(self._scene.project_points(center) + 0.5 - viewport[:2]) * supersampling,
            )
            context.create_drawable("lens", lens, normals, normals).render()
        texture.release()

    def _create_drawable(
        self, shader: str, mesh: TriangleMesh, sky_visibility: Array | float = 1.0
    ) -> moderngl.VertexArray:
        normals = mesh.compute_normals()
        cosines = np.maximum(normals.astype(np.float32) @ SKY_DIRECTIONS.T.astype(np.float32), 0)
        occluded = (cosines * (1 - sky_visibility)) @ (self._sky - self._indirect).astype(np.float32)
        unoccluded = cosines @ self._sky.astype(np.float32)
        ambient = np.maximum(
            unoccluded - self._scene.person.ambient_occlusion_gain * occluded, 0.1 * unoccluded
        )
        return self._context.create_drawable(shader, mesh, normals, ambient)


def _compute_projection(scene: Scene, viewport: Viewport) -> Array:
    """Return the matrix (4, 4) from the model frame to the clip space of `viewport`."""
    left, top, right, bottom = viewport
    camera, (near, far) = scene.camera, CLIP_RANGE_MM
    width, height = right - left, bottom - top
    perspective = [
        [2 * camera.fx / width, 0, 2 * (camera.cx + 0.5 - left) / width - 1, 0],
        [0, 2 * camera.fy / height, 2 * (camera.cy + 0.5 - top) / height - 1, 0],
        [0, 0, (far + near) / (far - near), -2 * far * near / (far - near)],
        [0, 0, 1, 0],
    ]
    model_view = np.eye(4)
    model_view[:3] = np.column_stack([scene.model_rotation, 1000 * scene.head_position])
    return np.array(perspective) @ model_view
