#version 330
// Paints by `drape`, the position on the unposed body, so that clothes turn with it.
const int BODY = 0, OWN_HAIR = 1, STRANDS = 2, COVERING = 3, COLLAR = 4;
uniform sampler2D own, outfit, face, cloth, covering, grain;
uniform sampler2DShadow shadows;
uniform vec3 spans, eyes, skin, skin_tint, hair, trim, key, fill, powers;
uniform vec4 opening;
uniform vec2 seed;
uniform bool repainted, plain_back;
uniform float curl, folds, softness, gloss;
in vec3 normal, drape, facing, from_light;
in vec2 uv;
in float head;
flat in int material;
out vec4 pixel;

vec3 over(vec4 premultiplied, vec3 under) {
    return premultiplied.rgb + under * (1 - premultiplied.a);
}

void main() {
    vec3 n = normalize(gl_FrontFacing ? normal : -normal);
    vec2 weave = vec2(drape.x - 0.5 * drape.z * clamp(drape.x * 8, -1, 1), drape.y - 0.4 * drape.z);
    vec3 ripple = texture(grain, seed + weave * vec2(0.45, 0.18) + 0.15 * weave.yx * sign(drape.x)).rgb - 0.5;
    vec3 albedo = texture(own, uv).rgb;
    float clothed = 1;

    if (material == BODY) {
        float on_head = max(smoothstep(0.35, 0.7, head), smoothstep(0.03, 0.05, drape.y));
        bool hand = drape.y < -0.58;
        vec3 body = albedo * mix(vec3(1), skin_tint, smoothstep(0.25, 0.1, distance(albedo, skin / skin_tint)));
        if (repainted && !hand) {
            vec2 at = vec2(drape.x / spans.x + 0.5, (spans.y - drape.y) / spans.x);
            vec3 fabric = texture(cloth, weave * 3).rgb;
            vec3 front = over(texture(outfit, at), fabric);
            vec3 back = plain_back ? texture(outfit, vec2(0.27, max(at.y, 0.24))).rgb : fabric;
            back = mix(back, skin * 0.9, smoothstep(0.003, 0.008, drape.y));
            body = mix(back, front, smoothstep(-0.025, -0.005, drape.z));
        }
        vec4 portrait = texture(face, vec2(drape.x, eyes.y - drape.y) / spans.z + 0.5);
        portrait *= smoothstep(0.085, 0.06, eyes.z - drape.z) * smoothstep(-0.1, 0.2, facing.z);
        albedo = mix(body, over(portrait, albedo * skin_tint), on_head);
        clothed = (1 - on_head) * smoothstep(0.03, 0.15, distance(albedo, skin * 0.94));
    } else if (material == OWN_HAIR) {
        albedo = mix(albedo, hair * (0.6 + 2 * albedo.g), step(seed.x, 0.6));
    } else if (material == STRANDS) {
        vec3 streak = texture(grain, seed + vec2(uv.x * 2 + 0.02 * ripple.x, uv.y * curl)).rgb;
        if (streak.g < (uv.y - 0.72) * 2.4) discard;  // ragged ends
        albedo = hair * (0.35 + 1.3 * streak.r);
    } else if (material == COVERING) {
        if (drape.z > 0.03 && length((drape.xy - opening.xy) / opening.zw) < 1) discard;
        albedo = texture(covering, weave * 3).rgb;
    } else {
        albedo = trim;
    }

    n = normalize(n + clothed * folds * 2 * ripple);
    float lit = 0;
    for (int tap = 0; tap < 4; tap++) {
        float turn = tap * 1.57 + dot(gl_FragCoord.xy, vec2(1.1, 2.3));
        vec2 offset = vec2(cos(turn), sin(turn)) * softness * (tap + 1) / 4;
        lit += texture(shadows, from_light + vec3(offset, -0.004 - softness / 2)) / 4;
    }
    float under_chin = (1 - head) * smoothstep(0.09, 0.0, distance(drape, vec3(0, 0.01, 0.06)));
    float light = powers.x * (0.8 + 0.2 * n.y + 0.2 * n.z) * (1 - 0.6 * under_chin)
        + powers.y * max(dot(n, key), 0) * lit + powers.z * max(dot(n, fill), 0);
    float shine = gloss * lit * pow(max(dot(n, normalize(key + vec3(0, 0, 1))), 0), 14);
    pixel = vec4(albedo * pow(light, 0.7) + shine * (1 - 0.6 * clothed), 1);
}
