"""Renders the sample photos, the clip and the back views that docs and tests use."""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image

from squareon.core.geometry import Square, compute_head_angles, compute_shoulder_angles
from squareon.core.settings import ANGLE_NAMES
from squareon.io.cells import format_csv_line
from training.data.splits import EVALUATION_AVATARS
from training.render.appearance import AppearanceSampler
from training.render.avatar import Avatar
from training.render.renderer import Renderer, Rendering
from training.render.skeleton import Arm, Build, Pose

# People whom the model was not trained on. The torso's yaw, pitch and roll, then the head's.
SAMPLES = {
    "square": ("Hispanic_F_3_Casual", (0, 0, 0), (0, 0, 0)),
    "passport": ("MENA_M_2_Busi", (0, 0, 0), (0, 0, 0)),
    "body_turned": ("MENA_M_2_Busi", (35, 0, 0), (0, 0, 0)),
    "head_turned": ("X_NHPI_F_1_Medi", (0, 0, 0), (-35, 0, 0)),
    "leaning": ("MENA_M_2_Casual", (0, 0, 15), (0, 0, 0)),
    "chin_down": ("X_NHPI_F_1_Busi", (0, 0, 0), (0, 20, 0)),
    "back_view": ("Hispanic_F_3_Util", (175, 0, 0), (175, 0, 0)),
}
SIZE, FACE = 1280, Square(640, 440, 290)
BUST, PASSPORT, WEBCAM = (200, 50, 1080, 1150), (380, 95, 900, 764), (0, 40, 1280, 1000)
LIGHT = {"key": (0.35, 0.45, 0.82), "fill": (-0.7, 0.1, 0.7), "powers": (0.55, 0.5, 0.15)}


def render_samples(data_directory: Path, sample_directory: Path, fixture_directory: Path) -> None:
    renderer = Renderer(SIZE, FACE)

    def render_scene(name: str, torso: tuple, head: tuple) -> Rendering:
        avatar = Avatar(data_directory / f"avatars/{name}.npz")
        appearance = AppearanceSampler().sample(avatar, np.random.default_rng(0))
        appearance.mesh = avatar.body + avatar.hair if avatar.hair else avatar.body
        appearance.images["face"][:] = 0
        appearance.uniforms |= LIGHT | {
            "repainted": False,
            "skin_tint": (1, 1, 1),
            "seed": (0.9, 0.9),
        }
        appearance.uniforms |= {"folds": 0.1, "softness": 0.004, "gloss": 0.04}
        return renderer.render_avatar(
            avatar, appearance, Pose(torso, head, left=Arm(-15), right=Arm(-15)), Build(), 1.6
        )

    def crop_photo(rendering: Rendering, frame: tuple, size: tuple[int, int]) -> Image.Image:
        background = Image.new("RGBA", (SIZE, SIZE), "#dde3ea")
        return (
            Image.alpha_composite(background, Image.fromarray(rendering.pixels))
            .convert("RGB")
            .resize(size, box=frame)
        )

    rows = [format_csv_line(["file", *ANGLE_NAMES])]
    for name, scene in SAMPLES.items():
        rendering, file = render_scene(*scene), f"{name}.jpg"
        frame = (PASSPORT, (413, 531)) if name == "passport" else (BUST, (400, 500))
        crop_photo(rendering, *frame).save(sample_directory / file, quality=90)
        angles = (
            *compute_shoulder_angles(*rendering.shoulder_line),
            *compute_head_angles(rendering.head),
        )
        rows.append(format_csv_line([file, *(round(angle, 1) + 0.0 for angle in angles)]))
    (sample_directory / "angles.csv").write_text("".join(rows), newline="")

    # At 10 frames a second: 2 s turned by 40°, 2 s of turning, 3 s square.
    turn = [render_scene("MENA_M_2_Busi", (yaw, 0, 0), (0, 0, 0)) for yaw in np.linspace(40, 0, 21)]
    first, *rest = (crop_photo(rendering, WEBCAM, (640, 480)) for rendering in turn)
    durations = [2000, *[100] * 19, 3000]
    first.save(
        fixture_directory / "turning.webp",
        save_all=True,
        append_images=rest,
        duration=durations,
        quality=85,
    )

    (fixture_directory / "back_views").mkdir(exist_ok=True)
    for person in EVALUATION_AVATARS:
        for outfit, yaw in {"Busi": 180, "Casual": 150, "Medi": -160, "Util": -135}.items():
            rendering = render_scene(f"{person}_{outfit}", (yaw, 0, 0), (yaw, 0, 0))
            crop_photo(rendering, BUST, (240, 300)).save(
                fixture_directory / f"back_views/{person}_{outfit}.jpg"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    root = Path(__file__).parents[1]
    render_samples(parser.parse_args().data_directory, root / "samples", root / "tests/data")
