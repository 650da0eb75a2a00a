// The mesh is the sclera. The iris is found by refracting the view ray through the cornea.
uniform vec3 cornea_center, iris_colors[2];
uniform mat3 eye_rotation;
uniform float cornea_radius, iris_radius, limbal_darkness, pupil_ratio, pupil_brightness, eye_mask;
uniform vec2 lid_shadow;

const float CORNEA_REFRACTIVE_INDEX = 1.376;
const float IRIS_DEPTH = 0.6;  // Behind the plane of the limbus

vec3 get_iris_albedo(vec2 position) {
    float radius = length(position) / iris_radius, angle = atan(position.y, position.x);
    float fibers = 1.0 + 0.16 * sin(23.0 * angle + 3.0 * sin(7.0 * angle)) + 0.12 * sin(9.0 * angle + 9.0 * radius);
    vec3 pigment = mix(iris_colors[0], iris_colors[1], smoothstep(pupil_ratio, pupil_ratio + 0.3, radius)) * fibers;
    pigment = get_albedo(pigment * (1.0 - limbal_darkness * smoothstep(0.72, 0.97, radius)));
    return mix(vec3(0.003 + pupil_brightness), pigment, smoothstep(pupil_ratio - 0.03, pupil_ratio + 0.03, radius));
}

void main() {
    vec3 view = normalize(point - camera_position);
    vec3 origin = (point - cornea_center) * eye_rotation, ray = view * eye_rotation;
    float b = dot(origin, ray), discriminant = b * b - dot(origin, origin) + cornea_radius * cornea_radius;
    vec3 hit = origin - ray * (b + sqrt(max(discriminant, 0.0)));
    // The sclera overlaps the cornea more at the top and bottom than at the sides.
    float sclera = smoothstep(iris_radius - 0.5, iris_radius + 0.45, length(hit.xy * vec2(1, 1.05)));
    if (discriminant < 0.0 || hit.z < 0.0) sclera = 1.0;

    vec3 albedo = get_albedo(color.rgb), n = normalize(normal), specular_normal = n;
    if (sclera < 1.0) {
        vec3 refracted = refract(ray, hit / cornea_radius, 1.0 / CORNEA_REFRACTIVE_INDEX);
        float iris_z = sqrt(cornea_radius * cornea_radius - iris_radius * iris_radius) - IRIS_DEPTH;
        vec2 iris_position = hit.xy + refracted.xy * (iris_z - hit.z) / min(refracted.z, -0.05);
        albedo = mix(get_iris_albedo(iris_position), albedo, sclera);
        specular_normal = normalize(mix(eye_rotation * hit / cornea_radius, n, sclera));
    }
    n = normalize(mix(eye_rotation[2], n, 0.4 + 0.4 * sclera));

    float visibility = get_key_visibility(point + 0.5 * n);
    vec3 diffuse = albedo * (ambient + key_color * visibility * max(0.8 * dot(n, key_direction) + 0.2, 0.0));
    vec3 reflected = reflect(view, specular_normal);
    float size = max(key_radius, 0.11);
    vec3 glints = key_color * visibility * sample_disk(reflected, key_direction, size)
                * (0.06 + 0.06 * infrared) / (size * size)
                + (2.5 + 5.0 * infrared) * sample_glint_lights(reflected, 0.08);
    vec3 reflection = (0.015 * sample_environment(reflected) + glints) * mix(1.0, 0.15, sclera);
    float lid_shading = (1.0 - lid_shadow.x * exp(-uv.x / lid_shadow.y)) * (1.0 - 0.25 * exp(-uv.y / 0.7));
    radiance = vec4((diffuse + reflection * smoothstep(0.2, 1.6, uv.x)) * lid_shading, eye_mask);
}
