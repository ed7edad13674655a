"""Renders a posed avatar with OpenGL, and returns the image with its exact labels."""

from dataclasses import dataclass
from pathlib import Path

import moderngl
import numpy as np

from squareon.core.geometry import Square
from training.render.appearance import Appearance
from training.render.avatar import AXIS_Z, Avatar
from training.render.skeleton import (
    HEAD,
    LEFT_ARM,
    RIGHT_ARM,
    Build,
    Pose,
    apply_chest_bulge,
    apply_skinning,
    compute_bone_transforms,
)
from training.render.textures import FACE_WIDTH

FACE_CENTER = np.array([0, -0.035, -0.036])  # from between the eyes: where the detector centres it
SKULL_RADIUS = 0.1
CHIN = np.array([0, -0.115, -0.01])
ATTRIBUTES = "position", "normal", "drape", "facing", "uv", "material", "head"
DEPTH_ONLY = """#version 330
uniform mat4 light;
in vec3 in_position;
void main() { gl_Position = light * vec4(in_position, 1); }
"""


@dataclass
class Rendering:
    """An image with its labels. Vectors are in the camera's axes and points in pixels."""

    pixels: np.ndarray  # RGBA
    shoulder_line: np.ndarray  # from the right joint to the left one
    head: np.ndarray  # rotation matrix
    points: np.ndarray  # left and right shoulder, left and right eye, chin, crown, skull centre


class Renderer:
    """Renders square images in which the face always fills `face`."""

    def __init__(self, size: int, face: Square) -> None:
        self.size, self.face = size, face
        self._gl = gl = moderngl.create_context(standalone=True, backend="egl")
        gl.enable(gl.DEPTH_TEST)
        gl.gc_mode = "auto"
        vertex, fragment = (
            Path(__file__).with_name(f"person.{s}").read_text() for s in ("vert", "frag")
        )
        self._color_program, self._shadow_program = (
            gl.program(vertex, fragment),
            gl.program(DEPTH_ONLY),
        )
        self._framebuffer = gl.simple_framebuffer((size, size))
        shadows = gl.depth_texture((192, 192))
        self._shadow_framebuffer = gl.framebuffer(depth_attachment=shadows)
        grain = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
        self._textures = {"shadows": shadows, "grain": self._upload_texture(grain)}
        self._avatar: Avatar | None = None

    def render_avatar(
        self, avatar: Avatar, appearance: Appearance, pose: Pose, build: Build, distance: float
    ) -> Rendering:
        """The camera is `distance` metres from the face, and points at it."""
        bones = compute_bone_transforms(avatar.joints, pose, build)
        bones[:, :, 3] -= bones[HEAD] @ (*(avatar.eyes + FACE_CENTER), 1)
        camera = self._compute_camera_matrix(distance, FACE_WIDTH * np.mean(build.head[:2]))

        def transform_point(bone: int, point: np.ndarray) -> np.ndarray:
            return bones[bone] @ (*point, 1)

        def project_point(point: np.ndarray) -> np.ndarray:
            x, y, _, w = camera @ (*point, 1)
            return np.array([1 + x / w, 1 - y / w]) * self.size / 2

        left, right = (transform_point(arm, avatar.joints[arm]) for arm in (LEFT_ARM, RIGHT_ARM))
        head_rotation = pose.compute_rotations()[1]
        face = [transform_point(HEAD, point) for point in (*avatar.eye_pair, avatar.eyes + CHIN)]
        skull = transform_point(HEAD, np.array([0, avatar.crown - SKULL_RADIUS, AXIS_Z]))
        up = head_rotation[:, 1] * (1, 1, 0)  # the crown is on the skull's outline in the image
        crown = skull + up / np.linalg.norm(up) * SKULL_RADIUS * build.head[1]
        return Rendering(
            self._draw(avatar, appearance, build, bones, camera),
            left - right,
            head_rotation,
            np.array([project_point(point) for point in (left, right, *face, crown, skull)]),
        )

    def close(self) -> None:
        self._gl.gc_mode = None  # object IDs are reused by the next context
        self._gl.release()

    def _compute_camera_matrix(self, distance: float, face_width: float) -> np.ndarray:
        x, y, side = self.face.scale_by(2 / self.size)
        zoom = side / face_width * distance
        depth = np.array([0, 0, -1, distance])
        across, up = np.array([zoom, 0, 0, 0]), np.array([0, zoom, 0, 0])
        near_far = np.array([0, 0, -distance / 2, 0])
        return np.array([across + (x - 1) * depth, up + (1 - y) * depth, near_far, depth])

    def _draw(
        self,
        avatar: Avatar,
        appearance: Appearance,
        build: Build,
        bones: np.ndarray,
        camera: np.ndarray,
    ) -> np.ndarray:
        gl, mesh = self._gl, appearance.mesh
        if avatar is not self._avatar:
            detail = avatar.texture.reduce(2 if self.size < 400 else 1)
            self._avatar, self._textures["own"] = avatar, self._upload_texture(np.asarray(detail))
        self._textures |= {
            name: self._upload_texture(image) for name, image in appearance.images.items()
        }
        for unit, (name, texture) in enumerate(self._textures.items()):
            texture.use(unit)
            self._color_program[name] = unit
        for name, value in appearance.uniforms.items():
            self._color_program[name] = tuple(value) if np.ndim(value) else value
        light = _compute_light_matrix(np.array(appearance.uniforms["key"]))
        self._color_program["camera"] = camera.T.ravel()
        self._color_program["light"] = self._shadow_program["light"] = light.T.ravel()

        positions = apply_chest_bulge(mesh.positions, mesh.drape, build.chest_bulge)
        posed = apply_skinning(positions, mesh.normals, mesh.weights, bones)
        columns = *posed, mesh.drape, mesh.normals, mesh.uv, mesh.material, mesh.weights[:, HEAD]
        buffers = [
            (gl.buffer(np.ascontiguousarray(column, "f4")), f"{column[0].size}f", f"in_{name}")
            for name, column in zip(ATTRIBUTES, columns, strict=True)
        ]
        triangles = gl.buffer(mesh.triangles)
        passes = (
            (self._shadow_framebuffer, self._shadow_program, buffers[:1]),
            (self._framebuffer, self._color_program, buffers),
        )
        for framebuffer, program, inputs in passes:
            framebuffer.use()
            framebuffer.clear()
            gl.vertex_array(program, inputs, triangles).render()
        pixels = np.frombuffer(self._framebuffer.read(components=4), np.uint8)
        return pixels.reshape(self.size, self.size, 4)[::-1]

    def _upload_texture(self, image: np.ndarray) -> moderngl.Texture:
        height, width, channels = image.shape
        return self._gl.texture((width, height), channels, np.ascontiguousarray(image))


def _compute_light_matrix(toward_light: np.ndarray) -> np.ndarray:
    """An orthographic view from the key light, a metre across, centred on the neck."""
    across = np.cross((0, 1, 0), toward_light)
    across /= np.linalg.norm(across)
    matrix = np.eye(4)
    matrix[:3, :3] = np.array([across, np.cross(toward_light, across), -toward_light]) * 2
    matrix[:3, 3] = matrix[:3, :3] @ (0, 0.15, 0.05)
    return matrix
