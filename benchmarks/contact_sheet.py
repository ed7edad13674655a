"""A sheet of a directory's photos: by shoulder yaw, with the widest error bars, and refused."""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from squareon import Assessor
from squareon.batch.run import assess_inputs
from squareon.io.images import Photo

CELL, COLUMNS = 150, 12


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input_directory")
    parser.add_argument("sheet", type=Path)
    options = parser.parse_args()
    reports = list(assess_inputs(Assessor(profile="pose"), [options.input_directory]))
    by_yaw = sorted((r for r in reports if r.shoulders), key=lambda r: r.shoulders.yaw_deg)
    sampled = [by_yaw[i] for i in np.linspace(0, len(by_yaw) - 1, 4 * COLUMNS).astype(int)]
    widest = sorted(by_yaw, key=lambda r: -r.shoulders.yaw_error_deg)[:COLUMNS]
    refused = sorted((r for r in reports if not r.shoulders), key=lambda r: r.reasons)
    selected = sampled + widest + refused[:: len(refused) // (3 * COLUMNS) + 1]

    sheet = Image.new("RGB", (COLUMNS * CELL, -(-len(selected) // COLUMNS) * CELL))
    for index, report in enumerate(selected):
        corner = index % COLUMNS * CELL, index // COLUMNS * CELL
        sheet.paste(Photo(report.file).thumbnail(CELL), corner)
        text = f"{report.shoulders.yaw_deg:+.0f}°" if report.shoulders else report.reasons[0]
        ImageDraw.Draw(sheet).text(
            corner, text, "yellow", font_size=14, stroke_width=2, stroke_fill="black"
        )
    sheet.save(options.sheet)


if __name__ == "__main__":
    main()
