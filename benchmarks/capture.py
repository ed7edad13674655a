"""How many of `london`'s frontal people the camera captures within 5 s, and how soon.

Each person is one still portrait, so the frames simulate the rest: a webcam's shape, sway, a
drifting exposure, sensor noise and the page's JPEG quality. Nobody reacts to an instruction.
"""

import argparse
import csv
import io
import math
import statistics
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from squareon import Assessor
from squareon.core.errors import CropError
from squareon.framing import FramingTracker
from squareon.io.images import Photo
from squareon.live import LiveAssessor
from squareon.tracking import Guidance

TIME_LIMIT_SECONDS = 5
FRAME_RATE = 15  # the page's highest
FRAME_SIZE, CAMERA_SIZE = (854, 480), 1920  # what the page sends of a 1080p camera
SWAY_PIXELS, SWAY_DEGREES, SWAY_ZOOM = 8, 1.0, 0.015  # amplitudes
EXPOSURE_DRIFT, NOISE_LEVELS = 0.04, 3.0
# The portrait's side over the frame's height. The head fills about half of the portrait.
PORTRAIT_SCALE_RANGE = 0.85, 1.0
MAX_OFFSET_PIXELS = 40


def generate_frames(path: Path, random: np.random.Generator) -> Iterator[bytes]:
    """The portrait, with its edges extended to fill the frame, and its bottom below the frame's."""
    width, height = FRAME_SIZE
    side = round(height * random.uniform(*PORTRAIT_SCALE_RANGE))
    with Image.open(path) as image:
        portrait = np.asarray(image.convert("RGB").resize((side, side), Image.Resampling.LANCZOS))
    left = (width - side) // 2 + int(random.integers(-MAX_OFFSET_PIXELS, MAX_OFFSET_PIXELS))
    margin = 3 * SWAY_PIXELS
    padding = (
        (height - side + margin, margin),
        (left + margin, width - side - left + margin),
        (0, 0),
    )
    scene = Image.fromarray(np.pad(portrait, padding, mode="edge"))
    noise = random.normal(0, NOISE_LEVELS, (2 * height, width, 1)).astype(np.float32)
    frequencies, phases = random.uniform(0.15, 0.5, 5), random.uniform(0, math.tau, 5)
    for index in range(TIME_LIMIT_SECONDS * FRAME_RATE + 1):
        dx, dy, roll, zoom, gain = np.sin(math.tau * frequencies * index / FRAME_RATE + phases)
        angle, scale = math.radians(SWAY_DEGREES * roll), 1 + SWAY_ZOOM * zoom
        cosine, sine = scale * math.cos(angle), scale * math.sin(angle)
        # About the middle of the frame's bottom edge, which stays above the portrait's.
        x = margin + width / 2 + SWAY_PIXELS * dx - cosine * width / 2 - sine * height
        y = margin + height + SWAY_PIXELS / 2 * (dy - 1) + sine * width / 2 - cosine * height
        matrix = cosine, sine, x, -sine, cosine, y
        frame = scene.transform(
            FRAME_SIZE, Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR
        )
        row = random.integers(height)
        pixels = (
            np.asarray(frame) * np.float32(1 + EXPOSURE_DRIFT * gain) + noise[row : row + height]
        )
        jpeg = io.BytesIO()
        Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(jpeg, "JPEG", quality=85)
        yield jpeg.getvalue()


def track_person(assessor: Assessor, frames: Iterator[bytes]) -> tuple[float, Guidance, bytes]:
    """The time and the guidance of the capture, or else of the last frame; and the best frame."""
    tracker = FramingTracker(assessor, CAMERA_SIZE)
    live_assessor, best_frame = LiveAssessor(tracker.assessor, tracker), b""
    for index, frame in enumerate(frames):
        _, guidance = live_assessor.update(Photo(frame), index / FRAME_RATE)
        best_frame = frame if guidance.is_best else best_frame
        if guidance.captured:
            break
    return index / FRAME_RATE, guidance, best_frame


def assess_delivered_file(assessor: Assessor, frame: bytes) -> str:
    """The verdict or the crop's error code. The frame, enlarged, stands in for the camera's."""
    size = CAMERA_SIZE, round(CAMERA_SIZE * FRAME_SIZE[1] / FRAME_SIZE[0])
    image = Image.open(io.BytesIO(frame)).resize(size, Image.Resampling.LANCZOS)
    try:
        report = (
            assessor.crop(image).report if assessor.get_profile().crop else assessor.assess(image)
        )
    except CropError as error:
        return error.code
    return report.verdict


def format_counts(counts: Counter[str]) -> str:
    return ", ".join(f"`{code}` {count}" for code, count in counts.most_common())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--profile", default="portrait")
    parser.add_argument(
        "--subjects", choices=["even", "odd"], default="even", help="even: held out"
    )
    parser.add_argument("--yaw", type=int, default=0, help="45 takes turned people, as a control")
    parser.add_argument("--expressions", nargs="+", default=["neutral", "smiling"])
    options = parser.parse_args()
    assessor, directory = Assessor(profile=options.profile), options.data / "london"
    with (directory / "labels.csv").open() as file:
        rows = [
            row
            for row in csv.DictReader(file)
            if int(row["nominal_yaw"]) == options.yaw
            and int(row["subject"]) % 2 == (options.subjects == "odd")
        ]
    print("| Expression | Captured within 5 s | Median time | Their files | The others were told |")
    print("|---|--:|--:|---|---|")
    for expression in options.expressions:
        times, verdicts, instructions = [], Counter[str](), Counter[str]()
        for row in (row for row in rows if row["expression"] == expression):
            random = np.random.default_rng(int(row["subject"]))
            frames = generate_frames(directory / row["file"], random)
            seconds, guidance, best_frame = track_person(assessor, frames)
            if guidance.captured:
                times.append(seconds)
                verdicts[assess_delivered_file(assessor, best_frame)] += 1
            else:
                instructions[guidance.instruction.code if guidance.instruction else "hold"] += 1
        count = len(times) + instructions.total()
        median = f"{statistics.median(times):.1f} s" if times else ""
        share = f"{len(times)} of {count} ({len(times) / count:.0%})"
        cells = expression, share, median, format_counts(verdicts), format_counts(instructions)
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
