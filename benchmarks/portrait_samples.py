"""Assesses clean portraits, their simulated defects, and portraits with labelled defects."""

import csv
import math
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np

from benchmarks.defects import DEFECTS, FaceFrame, encode_capture
from squareon import Assessor, Report
from squareon.analysis import PortraitAnalysis
from squareon.checks._color import compute_luminance, linearize
from squareon.checks._face import analyze_face
from squareon.io.images import Photo
from training.data.splits import Split, get_split, list_files

SOURCES = "london", "parliament", "brazil"
LABELS_PATH = Path(__file__).with_name("portrait_labels.csv")
# In this clip, a signer's hand covers his mouth, or is clear of his face.
HAND_CLIP = "video/bird.mkv"
COVERED_FRAMES, CLEAR_FRAMES = range(16, 41), [*range(9), *range(48, 61)]
_CHEEK_COLUMNS, _CHEEK_ROWS = np.linspace(0.4, 0.6, 3), np.linspace(0.2, 0.4, 6)


class Sample(NamedTuple):
    name: str  # of the photo, under the data directory
    content: bytes
    report: Report

    def get_value(self, check_id: str) -> float | None:
        result = self.report.checks.get(check_id)
        return result and result.value


class CleanSample(NamedTuple):
    sample: Sample
    face: FaceFrame | None
    skin_luminance: float  # of the brighter cheek, so that a shadow does not count as dark skin


def assess_clean_photos(
    assessor: Assessor, data_directory: Path, split: Split
) -> Iterator[CleanSample]:
    for path in list_files(data_directory, SOURCES, split):
        if path.parent.name == "london" and not path.stem.endswith("_front"):
            continue
        photo = Photo(content := path.read_bytes())
        sample = Sample(f"{path.parent.name}/{path.name}", content, assessor.assess(photo))
        if not sample.report.face:
            yield CleanSample(sample, None, math.nan)
            continue
        face = analyze_face(PortraitAnalysis(photo))
        cheeks = (face.sample_pixels(sign * _CHEEK_COLUMNS, _CHEEK_ROWS) for sign in (-1, 1))
        luminance = max(np.median(compute_luminance(linearize(cheek))) for cheek in cheeks)
        frame = FaceFrame(face.eye_midpoint, face.eye_axis, face.chin_axis)
        yield CleanSample(sample, frame, float(luminance))


def assess_defect(assessor: Assessor, clean: CleanSample, defect_name: str) -> Sample:
    name = clean.sample.name
    rng = np.random.default_rng(zlib.crc32(f"{name} {defect_name}".encode()))
    image = DEFECTS[defect_name][0](Photo(clean.sample.content).pixels(), clean.face, rng)
    content = encode_capture(image, rng)
    return Sample(name, content, assessor.assess(content))


def assess_labelled_photos(
    assessor: Assessor, data_directory: Path, split: Split
) -> Iterator[tuple[Sample, dict[str, str]]]:
    """Each with its labels: "1", "0", or "" for unknown. Only `london` has a calibration split."""
    with LABELS_PATH.open() as file:
        for row in csv.DictReader(file):
            path = data_directory / row["file"]
            if split is (get_split(path) if path.parent.name == "london" else Split.EVALUATION):
                yield (
                    Sample(row["file"], content := path.read_bytes(), assessor.assess(content)),
                    row,
                )


def assess_hand_clip(assessor: Assessor, data_directory: Path) -> list[list[Sample]]:
    """The covered frames, and the clear ones."""
    rng = np.random.default_rng(0)
    with av.open(data_directory / HAND_CLIP) as clip:
        files = [encode_capture(frame.to_image(), rng) for frame in clip.decode(video=0)]
    return [
        [Sample(HAND_CLIP, files[index], assessor.assess(files[index])) for index in indices]
        for indices in (COVERED_FRAMES, CLEAR_FRAMES)
    ]
