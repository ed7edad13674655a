"""Cuts the networks' inputs out of an image. Training uses the same geometry."""

import math

from PIL import Image

from squareon.core.geometry import Square
from squareon.io.images import Photo

BUST_PIXELS = 128
BUST_SIDE = 3.0  # in face sides
BUST_OFFSET = 0.35  # from the face's centre down to the crop's, in face sides
OUTSIDE_GREY = 128
_REDUCING_GAP = 1.5  # Pillow reduces by an integer factor first, down to this multiple of the size


def get_bust_region(face: Square) -> Square:
    """The region from above the hair to the chest, which is the pose network's input."""
    return Square(face.x, face.y + BUST_OFFSET * face.side, BUST_SIDE * face.side)


def invert_bust_region(region: Square) -> Square:
    """The face for which `get_bust_region` returns `region`."""
    side = region.side / BUST_SIDE
    return Square(region.x, region.y - BUST_OFFSET * side, side)


def get_enclosing_square(size: tuple[int, int]) -> Square:
    """The smallest square that contains an image of this width and height, centred."""
    return Square(size[0] / 2, size[1] / 2, max(size))


def crop_photo(
    photo: Photo, region: Square, size: int, *, outside: int = OUTSIDE_GREY, antialias: bool = True
) -> Image.Image:
    """`crop_square` on the smallest decoded scale of `photo` that has enough pixels."""
    image, factor = photo.get_scaled_pixels(size / region.side)
    return crop_square(image, region.scale_by(factor), size, outside=outside, antialias=antialias)


def crop_square(
    image: Image.Image,
    region: Square,
    size: int,
    *,
    outside: int = OUTSIDE_GREY,
    antialias: bool = True,
) -> Image.Image:
    """`region` of an RGB image at `size` pixels, with the level `outside` beyond its edges."""
    step = region.side / size

    def clip_axis(center: float, length: int) -> tuple[int, int, float, float]:
        """The range of output pixels that lie inside the image, and the source range for them."""
        start = center - region.side / 2
        first = max(0, math.ceil(-start / step - 1e-6))
        last = min(size, math.floor((length - start) / step + 1e-6))
        return first, last, max(0, start + first * step), min(length, start + last * step)

    left, right, x0, x1 = clip_axis(region.x, image.width)
    top, bottom, y0, y1 = clip_axis(region.y, image.height)
    crop = Image.new("RGB", (size, size), (outside,) * 3)
    if left < right and top < bottom:
        shape, box = (right - left, bottom - top), (x0, y0, x1, y1)
        resample = Image.Resampling.BILINEAR if antialias else Image.Resampling.NEAREST
        crop.paste(image.resize(shape, resample, box, _REDUCING_GAP), (left, top))
    return crop
