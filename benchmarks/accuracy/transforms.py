"""Changes to a portrait: those that must not change its angles, and those that hide something."""

import io
from collections.abc import Callable

from PIL import Image, ImageDraw, ImageOps

from squareon.core.geometry import Square
from squareon.io.images import Photo
from squareon.models.subject import Subject, measure_subject

PASSPORT_HEAD_HEIGHT, PASSPORT_TOP_MARGIN, PASSPORT_ASPECT = 0.75, 0.08, 35 / 45


def recompress(image: Image.Image) -> Image.Image:
    image.save(jpeg := io.BytesIO(), "JPEG", quality=70)
    return Image.open(jpeg)


INVARIANCE_TRANSFORMS: dict[str, Callable[[Image.Image], Image.Image]] = {
    "mirrored": ImageOps.mirror,
    "JPEG quality 70": recompress,
    "resized to 0.6": lambda image: ImageOps.scale(image, 0.6),
    "grey": ImageOps.grayscale,
    "4% trim": lambda image: ImageOps.crop(image, round(0.04 * min(image.size))),
}


def locate_face(image: Image.Image) -> Square:
    return measure_subject(Photo(image)).face


def crop_to_passport(image: Image.Image, subject: Subject) -> Image.Image:
    """A 35×45 crop whose head takes 75% of the height, limited to the image."""
    (crown_x, crown_y), (chin_x, chin_y) = subject.landmarks.crown, subject.landmarks.chin
    height, x = (chin_y - crown_y) / PASSPORT_HEAD_HEIGHT, (crown_x + chin_x) / 2
    top, half_width = crown_y - PASSPORT_TOP_MARGIN * height, PASSPORT_ASPECT * height / 2
    return _crop_inside(image, x - half_width, top, x + half_width, top + height)


def cut_at_chin(image: Image.Image) -> Image.Image:
    """The face's square and the hair above it."""
    x, y, side = locate_face(image)
    return _crop_inside(image, x - 0.6 * side, y - 0.9 * side, x + 0.6 * side, y + side / 2)


def cut_at_nose(image: Image.Image) -> Image.Image:
    return image.crop((0, locate_face(image).y, *image.size))


def add_border(image: Image.Image, color: str) -> Image.Image:
    return ImageOps.expand(image, image.width // 4, color)


def draw_mask(image: Image.Image) -> Image.Image:
    """A surgical mask over nose and mouth."""
    x, y, side = locate_face(image)
    outline = [(0, -0.14), (0.44, -0.02), (0.38, 0.35), (0.14, 0.56)]
    outline += [(-u, v) for u, v in reversed(outline)]
    image = image.copy()
    ImageDraw.Draw(image).polygon([(x + u * side, y + v * side) for u, v in outline], "#9cc7e6")
    return image


def cover_face(image: Image.Image) -> Image.Image:
    x, y, side = locate_face(image)
    box = x - 0.55 * side, y - 0.65 * side, x + 0.55 * side, y + 0.6 * side
    ImageDraw.Draw(image := image.copy()).rounded_rectangle(box, side / 8, "#3b4a3f")
    return image


def paste_on_large_canvas(image: Image.Image) -> Image.Image:
    """At a third of its size, at the bottom of a frame that is twice as wide as the original."""
    canvas = Image.new("RGB", (2 * image.width, image.height * 3 // 2), image.getpixel((5, 5)))
    small = ImageOps.scale(image, 1 / 3)
    canvas.paste(small, (image.width * 2 // 3, canvas.height - small.height))
    return canvas


def join_side_by_side(first: Image.Image, second: Image.Image) -> Image.Image:
    second = ImageOps.scale(second, first.height / second.height)
    pair = Image.new("RGB", (first.width + second.width, first.height))
    pair.paste(first)
    pair.paste(second, (first.width, 0))
    return pair


def crop_to_background(image: Image.Image) -> Image.Image:
    """The top left corner, enlarged."""
    return image.crop((0, 0, image.width // 6, image.height // 5)).resize((400, 500))


def _crop_inside(
    image: Image.Image, left: float, top: float, right: float, bottom: float
) -> Image.Image:
    return image.crop(
        (max(0, left), max(0, top), min(image.width, right), min(image.height, bottom))
    )
