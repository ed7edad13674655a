"""Samples an avatar's appearance: hair, coverings, clothes, face and light."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from training.data.annotation import Annotation
from training.render import accessories, textures
from training.render.avatar import Avatar, Mesh
from training.render.photo_textures import extract_face, extract_outfit
from training.render.textures import FACE_SPAN, OUTFIT_SPAN, OUTFIT_TOP, Rng

HAIR_COLORS = np.array(
    [(6, 5, 5), (12, 9, 8), (20, 13, 9), (36, 23, 15), (55, 28, 14), (76, 62, 42), (72, 72, 72)]
) / 100  # fmt: skip
NO_OPENING = (0, 0, 1e-6, 1e-6)
MIN_OUTFIT_SYMMETRY = 0.4


@dataclass
class Appearance:
    """The inputs of the shader, under the names that it declares."""

    mesh: Mesh
    images: dict[str, np.ndarray]
    uniforms: dict[str, object]


class AppearanceSampler:
    """Takes some face and clothing textures from real photos, to narrow the domain gap."""

    def __init__(self, portraits: Iterable[tuple[np.ndarray, Annotation]] = ()) -> None:
        """`portraits` are RGBA photos, whose alpha is the person, with their annotations."""
        self._faces, self._outfits = [], []
        for pixels, annotation in portraits:
            if (mesh := annotation.mesh) is None or abs(mesh.angles[0]) > 15:
                continue
            has_color = np.ptp(mesh.skin_color) > 0.02
            if has_color and (abs(mesh.angles) < (6, 6, 15)).all():
                self._faces.append((extract_face(pixels, mesh), mesh.skin_color))
            outfit, symmetry = extract_outfit(pixels, mesh, annotation.face.side)
            if symmetry > MIN_OUTFIT_SYMMETRY:
                self._outfits.append((outfit, mesh.skin_color))

    def sample(self, avatar: Avatar, rng: Rng, *, hands: bool = False) -> Appearance:
        skin, face, trim = avatar.skin * rng.uniform(0.85, 1.1), None, textures.sample_color(rng)
        if self._faces and rng.random() < 0.6:
            face, skin = self._faces[rng.integers(len(self._faces))]
            face = face[:, :: rng.choice([1, -1])]
        clothes = rng.choice(["own", "drawn", "photo"], p=(0.22, 0.42, 0.36))
        if clothes == "photo" and self._outfits:
            outfit, wearer_skin = self._outfits[rng.integers(len(self._outfits))]
            half = outfit[:, :: rng.choice([1, -1])][:, : textures.SIZE // 2]
            outfit = np.hstack([half, half[:, ::-1]])  # removes the wearer's own yaw
            skin = wearer_skin if face is None else skin
        else:
            outfit = textures.draw_outfit(rng, skin, trim)

        mesh, opening = avatar.body_with_hands if hands else avatar.body, NO_OPENING
        head = rng.choice(["own", "short", "long", "hat", "scarf"], p=(0.3, 0.25, 0.32, 0.06, 0.07))
        accessory_meshes = [avatar.hair] if head == "own" and avatar.hair else []
        if head in ("short", "long"):
            accessory_meshes.append(accessories.create_hair_cap(avatar, rng))
        if head == "long" or (head == "hat" and rng.random() < 0.4):
            accessory_meshes += accessories.create_long_hair(avatar, rng)
        if head == "hat":
            accessory_meshes.append(accessories.create_hat(avatar, rng))
        if head == "scarf":
            accessory_meshes.append(accessories.create_headscarf(avatar, rng))
            veil = rng.random() < 0.2
            below, half_height = (-0.002, 0.02) if veil else (0.025, rng.uniform(0.075, 0.095))
            opening = (0, avatar.eyes[1] - below, rng.uniform(0.062, 0.075), half_height)
        elif clothes == "drawn" and rng.random() < 0.3:
            accessory_meshes.append(accessories.create_collar(avatar, rng))

        images = {
            "outfit": outfit,
            "face": textures.draw_face_accessories(rng, face),
            "cloth": textures.sample_fabric(rng),
            "covering": textures.sample_fabric(rng),
        }
        hair = HAIR_COLORS[rng.integers(len(HAIR_COLORS))] * rng.uniform(0.8, 1.25)
        uniforms = {
            "spans": (
                OUTFIT_SPAN * rng.uniform(0.95, 1.1),
                OUTFIT_TOP + rng.normal(-0.005, 0.007),
                FACE_SPAN,
            ),
            "eyes": avatar.eyes,
            "repainted": clothes != "own",
            "plain_back": clothes == "photo",
            "skin": skin,
            "skin_tint": skin / avatar.skin,
            "hair": hair,
            "curl": rng.choice([0.03, 0.1, 1]),
            "trim": trim,
            "opening": opening,
            "folds": rng.uniform(0.05, 0.7),
            "seed": rng.random(2),
        }
        return Appearance(sum(accessory_meshes, mesh), images, uniforms | _sample_lights(rng))


def _sample_lights(rng: Rng) -> dict[str, object]:
    """From a flat studio to one hard light from the side."""
    contrast = rng.beta(1.3, 2)

    def sample_direction(spread: float) -> np.ndarray:
        vector = np.array([rng.normal(0, spread), rng.uniform(0, 1), rng.uniform(0.4, 1.2)])
        return vector / np.linalg.norm(vector)

    return {
        "key": sample_direction(0.3 + contrast),
        "fill": sample_direction(1),
        "powers": np.array([0.65 - 0.55 * contrast, 0.3 + 0.8 * contrast, rng.uniform(0, 0.3)])
        * rng.uniform(0.85, 1.3),
        "softness": rng.uniform(0.003, 0.025),
        "gloss": rng.uniform(0, 0.15),
    }
