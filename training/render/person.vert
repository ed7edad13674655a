#version 330
uniform mat4 camera;
uniform mat4 light;
in vec3 in_position, in_normal, in_drape, in_facing;
in vec2 in_uv;
in float in_material, in_head;
out vec3 normal, drape, facing, from_light;
out vec2 uv;
out float head;
flat out int material;

void main() {
    gl_Position = camera * vec4(in_position, 1);
    from_light = (light * vec4(in_position + 0.008 * normalize(in_normal), 1)).xyz * 0.5 + 0.5;
    normal = in_normal;
    drape = in_drape;
    facing = in_facing;
    uv = in_uv;
    head = in_head;
    material = int(in_material + 0.5);
}
