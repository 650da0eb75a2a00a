void main() {
    radiance = vec4(get_albedo(color.rgb) * ambient, 0);
}
