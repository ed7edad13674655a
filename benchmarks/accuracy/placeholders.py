"""Non-person images for evaluation, drawn by other code than those for training."""

import itertools
from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageDraw

SIZE = 413, 531
COLOR_PAIRS = (
    ("white", "black"),
    ("#dddddd", "#888888"),
    ("#20304a", "#e8eef5"),
    ("#f4e9d0", "#6b4f3a"),
)
TEXTS = "NO PHOTO", "?", "Image not\navailable", "JD", "PHOTO\n35 x 45", "VOID"


def draw_placeholders() -> Iterator[Image.Image]:
    """For each pair of colours: a blank, six texts, four silhouettes and four signatures."""
    rng = np.random.default_rng(0)
    for (background, color), index in itertools.product(COLOR_PAIRS, range(15)):
        image = Image.new("RGB", SIZE, background)
        draw = ImageDraw.Draw(image)
        if index < len(TEXTS):
            font_size = min(260, 600 // len(TEXTS[index].split("\n")[0]))
            draw.text((206, 250), TEXTS[index], color, anchor="mm", font_size=font_size)
        elif index < 10:
            radius = rng.uniform(60, 110)
            draw.ellipse(
                (206 - radius, 210 - 1.25 * radius, 206 + radius, 210 + 1.25 * radius), color
            )
            draw.rectangle((206 - radius / 2, 210, 206 + radius / 2, 531), color)
            draw.rounded_rectangle(
                (206 - 2 * radius, 210 + 1.5 * radius, 206 + 2 * radius, 700), radius, color
            )
        elif index < 14:
            phase = np.linspace(0, 1, 400)[:, None]
            loops = np.sin(phase * rng.uniform(20, 60) + (0, 1.5)) * np.sin(
                phase * rng.uniform(3, 9)
            )
            draw.line(
                (loops * (35, 70) + phase * (300, -40) + (55, 285)).ravel().tolist(), color, 4
            )
        yield image
