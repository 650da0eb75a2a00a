uniform mat4 projection;
in vec3 in_point;

void main() {
    gl_Position = projection * vec4(in_point, 1);
}
