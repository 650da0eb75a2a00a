// Skin and hair; also cloth, frames and hands, whose texture weight `color.a` is 0.
uniform sampler2D skin_texture;  // Brightness, redness, hair, gloss
uniform vec3 hair_color;
uniform vec2 specular;  // Strength and exponent

const vec3 DIFFUSE_WRAP = vec3(0.28, 0.14, 0.1);  // Subsurface scattering is strongest for red.

void main() {
    vec4 texel = mix(vec4(0.5, 0, 0, 0.5), textureLod(skin_texture, uv, 0.0), color.a);
    vec3 albedo = color.rgb * mix(vec3(1), vec3(1, 0.7, 0.72), texel.g);
    albedo = get_albedo(mix(albedo, hair_color, texel.b) * 2.0 * texel.r);
    vec3 n = normalize(normal), view = normalize(camera_position - point);
    float cosine = dot(n, key_direction);
    float visibility = get_key_visibility(point + (2.2 - 1.5 * abs(cosine)) * n);
    float fresnel = 1.0 - max(dot(n, view), 0.0);
    vec3 diffuse = max((cosine + DIFFUSE_WRAP) / (1.0 + DIFFUSE_WRAP), 0.0) * visibility;
    float highlight = specular.x * pow(max(dot(n, normalize(key_direction + view)), 1e-4), specular.y);
    highlight *= visibility * clamp(4.0 * cosine, 0.0, 1.0);
    fresnel *= fresnel;
    vec3 gloss = key_color * highlight + ambient * (0.012 + 0.08 * fresnel * fresnel);
    radiance = vec4(albedo * (ambient + key_color * diffuse) + texel.a * gloss, 0);
}
