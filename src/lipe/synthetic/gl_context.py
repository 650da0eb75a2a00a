"""A thin layer over a headless OpenGL context, which Mesa runs on the CPU."""

from functools import cache
from importlib.resources import files

import moderngl
import numpy as np
from numpy.typing import ArrayLike

from lipe.errors import DependencyError
from lipe.geometry import Array
from lipe.synthetic.meshes import TriangleMesh

ATTRIBUTE_SIZES = {"in_point": 3, "in_normal": 3, "in_ambient": 3, "in_color": 4, "in_uv": 2}
TEXTURE_UNITS = {"shadow_map": 1, "environment_map": 2, "skin_texture": 3, "scene_texture": 4}


class GlContext:
    """An EGL context with the compiled shaders. Raises `DependencyError` if none can be created."""

    def __init__(self) -> None:
        try:
            self.gl = moderngl.create_standalone_context(backend="egl")  # type: ignore[arg-type]
        except Exception as error:  # glcontext raises no more specific type.
            raise DependencyError(
                f"cannot create an OpenGL context ({error}): install Mesa's EGL (libegl1, libgl1, libgl1-mesa-dri)"
            ) from error
        self.gl.gc_mode = "auto"
        self.gl.enable(moderngl.DEPTH_TEST)
        self.gl.front_face = "cw"  # The top row is drawn first, which reverses the winding order.
        self._programs = {"depth": self.gl.program(_read_shader("depth.vert"))}
        for name in ("skin", "eye", "lash", "lens"):
            self._programs[name] = self.gl.program(
                _read_shader("mesh.vert"), _read_shader("light.glsl", f"{name}.frag")
            )
        self._uniforms: dict[str, list[moderngl.Uniform]] = {}
        for program in self._programs.values():
            for name in program:
                if isinstance(uniform := program[name], moderngl.Uniform):
                    self._uniforms.setdefault(name, []).append(uniform)
        self.set_uniforms(**TEXTURE_UNITS)

    def set_uniforms(self, **uniforms: ArrayLike) -> None:
        """Set `uniforms` in every shader that uses them. Matrices are indexed by row, as in NumPy.

        Raises:
            KeyError: If no shader uses a name.
        """
        for name, value in uniforms.items():
            data = np.asarray(value, np.int32 if name in TEXTURE_UNITS else np.float32)
            for uniform in self._uniforms[name]:
                uniform.write(data.tobytes("F" if uniform.array_length == 1 else "C"))

    def create_texture(self, image: Array, sampler: str | None = None) -> moderngl.Texture:
        """Upload a uint8 or float32 RGBA `image`. It is bound to `sampler` until it is garbage-collected."""
        dtype = "f1" if image.dtype == np.uint8 else "f4"
        texture = self.gl.texture(image.shape[1::-1], 4, np.ascontiguousarray(image), dtype=dtype)
        texture.repeat_x = texture.repeat_y = False
        if sampler:
            texture.use(TEXTURE_UNITS[sampler])
        return texture

    def create_drawable(
        self, shader: str, mesh: TriangleMesh, normals: Array, ambient: Array
    ) -> moderngl.VertexArray:
        """Upload `mesh` for the fragment shader `shader`, with `normals` and `ambient` light (n, 3)."""
        program = self._programs[shader]
        attributes = zip(ATTRIBUTE_SIZES, (mesh.points, normals, ambient, mesh.colors, mesh.uv), strict=True)
        return self._create_vertex_array(
            program, mesh, {name: data for name, data in attributes if name in program}
        )

    def create_shadow_caster(self, mesh: TriangleMesh) -> moderngl.VertexArray:
        """Upload `mesh` for `render_shadow_map`."""
        return self._create_vertex_array(self._programs["depth"], mesh, {"in_point": mesh.points})

    def render_shadow_map(
        self, casters: list[moderngl.VertexArray], projection: Array, size: int
    ) -> moderngl.Texture:
        """Render the depth of `casters` under `projection` (4, 4), and bind it as the shadow map."""
        texture = self.gl.depth_texture((size, size))
        texture.repeat_x = texture.repeat_y = False
        framebuffer = self.gl.framebuffer(depth_attachment=texture)
        framebuffer.use()
        framebuffer.clear()
        self.set_uniforms(projection=projection)
        for caster in casters:
            caster.render()
        texture.use(TEXTURE_UNITS["shadow_map"])
        return texture

    def bind_framebuffer(self, background: Array) -> moderngl.Framebuffer:
        """Create and bind a framebuffer that is initialized with the RGBA image `background`."""
        depth = self.gl.depth_renderbuffer(background.shape[1::-1])
        self.gl.framebuffer(depth_attachment=depth).clear()
        framebuffer = self.gl.framebuffer(self.create_texture(background), depth)
        framebuffer.use()
        return framebuffer

    def _create_vertex_array(
        self, program: moderngl.Program, mesh: TriangleMesh, attributes: dict[str, Array]
    ) -> moderngl.VertexArray:
        buffers = [
            (self.gl.buffer(np.ascontiguousarray(data, np.float32)), f"{ATTRIBUTE_SIZES[name]}f", name)
            for name, data in attributes.items()
        ]
        index_buffer = self.gl.buffer(np.ascontiguousarray(mesh.triangles, np.int32))
        return self.gl.vertex_array(program, buffers, index_buffer)


@cache
def get_gl_context() -> GlContext:
    """Return the process's context, which is current only on the thread of the first call."""
    return GlContext()


def read_pixels(framebuffer: moderngl.Framebuffer) -> Array:
    """Return the content of `framebuffer` as float32 RGBA."""
    image = np.empty((framebuffer.height, framebuffer.width, 4), np.float32)
    framebuffer.read_into(image, components=4, dtype="f4")
    return image


def _read_shader(*names: str) -> str:
    directory = files("lipe.synthetic") / "shaders"
    return "\n".join(["#version 330", *((directory / name).read_text("utf-8") for name in names)])
