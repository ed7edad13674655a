"""Tiles a document's photo on a sheet of photo paper, at its exact print size."""

import itertools
from enum import StrEnum

from PIL import Image, ImageOps

from squareon.core.errors import SettingsError
from squareon.core.settings import Range
from squareon.cropping.rendering import MM_PER_INCH, encode_jpeg
from squareon.profiles import CropSpec

SHEET_DPI = 600
GAP_MM = 2  # between the photos, and at least around them
CUT_LINE_PIXELS, CUT_LINE_COLOR = 3, "#a0a0a0"


class Sheet(StrEnum):
    CM_10X15 = "10x15"
    INCH_4X6 = "4x6"


SHEET_SIZES_MM = {Sheet.CM_10X15: (100.0, 150.0), Sheet.INCH_4X6: (101.6, 152.4)}


def render_sheet(image: Image.Image, spec: CropSpec, sheet: Sheet) -> bytes:
    """A JPEG with as many copies as fit, each inside a cutting line. Raises `SettingsError`."""

    def count_tiles(size_mm: tuple[float, float]) -> tuple[int, int]:
        return (
            int((size_mm[0] - GAP_MM) // (spec.width_mm + GAP_MM)),
            int((size_mm[1] - GAP_MM) // (spec.height_mm + GAP_MM)),
        )

    orientations = SHEET_SIZES_MM[sheet], SHEET_SIZES_MM[sheet][::-1]
    size_mm = max(orientations, key=lambda size: count_tiles(size)[0] * count_tiles(size)[1])
    column_count, row_count = count_tiles(size_mm)
    if not column_count * row_count:
        raise SettingsError(
            f"a {spec.width_mm:g}x{spec.height_mm:g} mm photo exceeds sheet {sheet}"
        )

    # Where the digital format is wider than the print, `fit` trims its sides.
    tile_size = _convert_to_pixels(spec.width_mm), _convert_to_pixels(spec.height_mm)
    tile = ImageOps.fit(image, tile_size, Image.Resampling.LANCZOS)
    tile = ImageOps.expand(tile, CUT_LINE_PIXELS, CUT_LINE_COLOR)
    canvas = Image.new(
        "RGB", (_convert_to_pixels(size_mm[0]), _convert_to_pixels(size_mm[1])), "white"
    )
    step_x, step_y = (side + _convert_to_pixels(GAP_MM) for side in tile_size)
    left = (canvas.width - (column_count - 1) * step_x - tile.width) // 2
    top = (canvas.height - (row_count - 1) * step_y - tile.height) // 2
    for column, row in itertools.product(range(column_count), range(row_count)):
        canvas.paste(tile, (left + column * step_x, top + row * step_y))
    return encode_jpeg(canvas, SHEET_DPI, Range())


def _convert_to_pixels(millimeters: float) -> int:
    return round(millimeters * SHEET_DPI / MM_PER_INCH)
