// A spectacle lens: the scene behind it, scaled about the lens's center and tinted, plus reflections.
uniform sampler2D scene_texture;
uniform vec2 center_pixel;
uniform vec3 lens_center, lens_axis, transmission, reflectance;
uniform float magnification;

const float CURVATURE_RADIUS = 110.0;

void main() {
    vec2 pixel = center_pixel + (gl_FragCoord.xy - center_pixel) / magnification;
    vec4 scene = textureLod(scene_texture, pixel / vec2(textureSize(scene_texture, 0)), 0.0);
    vec3 n = normalize(lens_axis + (point - lens_center) / CURVATURE_RADIUS);
    vec3 reflected = reflect(normalize(point - camera_position), n);
    float size = max(0.7 * key_radius, 0.06);
    vec3 glare = key_color * sample_disk(reflected, key_direction, size) * 0.15 / (size * size)
               + 20.0 * sample_glint_lights(reflected, 0.04);
    vec3 reflection = reflectance * (sample_environment(reflected) + glare);
    radiance = vec4(scene.rgb * transmission + reflection, scene.a * (1.0 - smoothstep(0.6, 1.5, reflection.g)));
}
