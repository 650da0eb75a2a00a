// Prepended to every fragment shader.
in vec3 point, normal, ambient;
in vec4 color;
in vec2 uv;
out vec4 radiance;  // Alpha is the signed coverage of the eyeballs.

uniform vec3 camera_position, key_direction, key_color;
uniform vec4 shadow_plane, glint_lights[3];
uniform float key_radius, infrared;
uniform mat3 model_rotation;
uniform mat4 shadow_projection;
uniform sampler2DShadow shadow_map;
uniform sampler2D environment_map;

// Pigments absorb little infrared, so dark skin, lips and brown irises have a high infrared albedo.
vec3 get_albedo(vec3 visible_albedo) {
    return mix(visible_albedo, vec3(0.78 * sqrt(visible_albedo.r)), infrared);
}

// The fraction of the key light that reaches `position`.
float get_key_visibility(vec3 position) {
    vec3 q = (shadow_projection * vec4(position, 1)).xyz * 0.5 + 0.5;
    float filter_radius = 0.002 + 0.025 * key_radius;
    q.z -= 0.001 + 0.5 * filter_radius;
    vec3 offset = vec3(0.7 * filter_radius, 0.7 * filter_radius, 0);
    float sum = textureLod(shadow_map, q + offset, 0.0) + textureLod(shadow_map, q - offset, 0.0);
    return mix(0.5 * sum, 1.0, 1.5 * key_radius) * smoothstep(-3.0, 1.0, dot(shadow_plane, vec4(position, 1)));
}

// 1 if `ray` hits the soft disk of angular `radius` around `direction`, falling to 0 outside it.
float sample_disk(vec3 ray, vec3 direction, float radius) {
    return smoothstep(0.7 * radius * radius, 0.15 * radius * radius, 1.0 - dot(ray, direction));
}

vec3 sample_environment(vec3 ray) {
    return textureLod(environment_map, (model_rotation * ray).xy * 0.5 + 0.5, 0.0).rgb;
}

float sample_glint_lights(vec3 ray, float radius) {
    float sum = 0.0;
    for (int i = 0; i < 3; i++) sum += glint_lights[i].w * sample_disk(ray, glint_lights[i].xyz, radius);
    return sum;
}
