// Shading is in the model frame, in millimeters.
uniform mat4 projection;
in vec3 in_point, in_normal, in_ambient;
in vec4 in_color;
in vec2 in_uv;
out vec3 point, normal, ambient;
out vec4 color;
out vec2 uv;

void main() {
    point = in_point;
    normal = in_normal;
    ambient = in_ambient;
    color = in_color;
    uv = in_uv;
    gl_Position = projection * vec4(in_point, 1);
}
