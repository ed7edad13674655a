"""Whether crops of 50 loose portraits meet each document's geometry, with contact sheets.

The portraits are enlarged first, because the data sets have too few pixels for any document.
MediaPipe measures the written files again, so this needs training/requirements.txt.
"""

import argparse
import io
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from squareon import Assessor, CropError, DocumentPhoto, Verdict, list_profiles, load_profile
from squareon.checks._face import CROWN_HEIGHT
from squareon.checks.layout import POSITION_FRACTIONS
from squareon.core.geometry import FaceLandmarks
from squareon.core.registry import CHECKS, Group
from squareon.drawing import VERDICT_COLORS
from squareon.io.images import Photo
from training.data.annotator import Annotator

PORTRAITS_PER_SET = 25
ENLARGED_HEIGHT = 2600
TILE_SIZE, TILES_PER_ROW = (150, 190), 10


def select_portraits(data: Path) -> list[Path]:
    """Studio and official portraits, other than those on which the crop's margins were chosen."""
    studio = [
        path
        for path in sorted(data.glob("london/*neutral_front.jpg"))
        if int(path.name[:3]) % 2 == 1
    ]
    official = sorted(data.glob("parliament/*.webp"))[33::66]
    return studio[:PORTRAITS_PER_SET] + official[:PORTRAITS_PER_SET]


def list_layout_violations(document: DocumentPhoto) -> list[str]:
    return [
        check_id
        for check_id, result in document.report.checks.items()
        if CHECKS[check_id].group is Group.LAYOUT and result.verdict is not Verdict.PASS
    ]


def measure_reference(annotator: Annotator, path: Path) -> dict[str, float]:
    """The position checks' values, from MediaPipe's face mesh and selfie segmentation."""
    annotation, size = annotator.annotate(path), Photo(path).size
    eyes, chin = annotation.mesh.eyes, annotation.mesh.chin
    x, y = eyes.mean(axis=0) + CROWN_HEIGHT * (eyes.mean(axis=0) - chin)
    mask = Image.open(io.BytesIO(annotation.mask)).convert("L")
    columns = abs(np.arange(size[0]) - x) < np.linalg.norm(eyes[0] - eyes[1])
    is_head = np.asarray(mask.resize(size, Image.Resampling.BILINEAR))[:, columns] > 127
    top = np.flatnonzero(~is_head[: int(eyes[0, 1])].any(axis=1)).max(initial=-1) + 1
    landmarks = FaceLandmarks(*eyes, chin, (x, max(y, top) if top else y))
    return {
        check_id: 100 * compute_fraction(landmarks, (x, top), *size)
        for check_id, compute_fraction in POSITION_FRACTIONS.items()
    }


def draw_tile(image: Image.Image, caption: str, verdict: Verdict) -> Image.Image:
    tile = Image.new("RGB", TILE_SIZE, VERDICT_COLORS[verdict])
    tile.paste(ImageOps.contain(image, (TILE_SIZE[0] - 4, TILE_SIZE[1] - 18)), (2, 2))
    ImageDraw.Draw(tile).text((3, TILE_SIZE[1] - 14), caption)
    return tile


def save_contact_sheet(tiles: list[Image.Image], path: Path) -> None:
    row_count = -(-len(tiles) // TILES_PER_ROW)
    sheet = Image.new("RGB", (TILE_SIZE[0] * TILES_PER_ROW, TILE_SIZE[1] * row_count))
    for index, tile in enumerate(tiles):
        row, column = divmod(index, TILES_PER_ROW)
        sheet.paste(tile, (column * TILE_SIZE[0], row * TILE_SIZE[1]))
    sheet.save(path)


def print_results(counts: dict[str, Counter], differences: dict[str, list[float]]) -> None:
    print("| Profile | Refused | Written | Pass Layout | Also by MediaPipe | Shoulders measured |")
    print("|---|" + "--:|" * 5)
    for name, count in [*counts.items(), ("all", sum(counts.values(), Counter()))]:
        keys = "valid", "valid_by_reference", "shoulders"
        rates = (f"{count[key] / max(1, count['cropped']):.1%}" for key in keys)
        print(f"| {name} | {count['refused']} | {count['cropped']} | {' | '.join(rates)} |")
    print("\n| Difference from MediaPipe | Median | 95th percentile |\n|---|--:|--:|")
    for check_id, values in differences.items():
        print("| `{}` | {:.1f} | {:.1f} |".format(check_id, *np.percentile(values, [50, 95])))


def run_benchmark(data: Path, names: list[str], work_directory: Path) -> dict[str, list]:
    """Print the tables. Returns each profile's tiles for a contact sheet."""
    annotator, crop_path = Annotator(work_directory, work_directory), work_directory / "crop.jpg"
    assessors = {name: Assessor(profile=name) for name in names}
    counts = {name: Counter() for name in names}
    tiles, differences = defaultdict(list), defaultdict(list)
    for path in select_portraits(data):
        source = Photo(path).pixels()
        photo = Photo(ImageOps.scale(source, ENLARGED_HEIGHT / source.height))
        for name, assessor in assessors.items():
            try:
                document = assessor.crop(photo)
            except CropError as error:
                counts[name]["refused"] += 1
                tiles[name].append(draw_tile(source, error.advice.code, Verdict.ERROR))
                continue
            document.save(crop_path)
            report, reference_violations = document.report, []
            for check_id, value in measure_reference(annotator, crop_path).items():
                if limits := report.settings.ranges.get(check_id):
                    differences[check_id].append(abs(value - report.checks[check_id].value))
                    minimum, maximum = limits.get_bounds()
                    if not minimum <= value <= maximum:
                        reference_violations.append(f"{check_id} {value:.1f}")
            violations = list_layout_violations(document)
            counts[name].update(
                cropped=1,
                valid=not violations,
                valid_by_reference=not (violations or reference_violations),
                shoulders=report.shoulders is not None,
            )
            violations += reference_violations
            verdict = Verdict.FAIL if violations else Verdict.PASS
            caption = " ".join(violations or report.reasons)
            tiles[name].append(draw_tile(Photo(document.content).pixels(200), caption, verdict))
    print_results(counts, differences)
    return tiles


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sheets", type=Path, help="a directory for the contact sheets")
    parser.add_argument("--profile", action="append", help="by default, every document")
    parser.add_argument("--work", type=Path, help="a directory that keeps MediaPipe's models")
    arguments = parser.parse_args()
    names = arguments.profile or [name for name in list_profiles() if load_profile(name).crop]
    with tempfile.TemporaryDirectory() as directory:
        tiles = run_benchmark(arguments.data, names, arguments.work or Path(directory))
    if arguments.sheets:
        arguments.sheets.mkdir(parents=True, exist_ok=True)
        for name in names:
            save_contact_sheet(tiles[name], arguments.sheets / f"{name}.png")


if __name__ == "__main__":
    main()
