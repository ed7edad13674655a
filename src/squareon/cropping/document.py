"""Produces a document's photo: crops, encodes, and assesses the encoded file."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from PIL import ImageOps

from squareon.advice import FINDING_ADVICE_CODES, create_advice
from squareon.analysis import PortraitAnalysis
from squareon.checks import locate_head
from squareon.core.errors import CropError, SettingsError
from squareon.core.geometry import FaceLandmarks, Point
from squareon.core.registry import CHECKS, Group
from squareon.core.results import Reason, Report, Verdict
from squareon.core.settings import Range, Settings
from squareon.cropping.geometry import CropBox, CropMargins, compute_crop
from squareon.cropping.rendering import MM_PER_INCH, encode_jpeg, render_crop
from squareon.cropping.sheet import Sheet, render_sheet
from squareon.io.images import Photo
from squareon.io.outputs import write_bytes_atomically
from squareon.profiles import CropSpec

MAX_ITERATIONS = 4
INSET_STEP, CHIN_MARGIN_STEP = 0.1, 4.0  # what a repeated crop adds to `CropMargins`


@dataclass(frozen=True, slots=True)
class DocumentPhoto:
    """`content` is the JPEG file, `report` its record, and `box` its area in the source."""

    content: bytes
    report: Report
    box: CropBox
    spec: CropSpec

    def save(self, path: str | os.PathLike[str]) -> None:
        write_bytes_atomically(Path(path), self.content)

    def render_sheet(self, sheet: Sheet | str) -> bytes:
        """A JPEG of copies at the exact print size, on "10x15" cm or "4x6" inch paper."""
        if sheet not in list(Sheet):
            raise SettingsError(f"sheet must be {' or '.join(Sheet)}, got {sheet!r}")
        return render_sheet(Photo(self.content).pixels(), self.spec, Sheet(sheet))


def crop_to_document(
    photo: Photo, spec: CropSpec, settings: Settings, assess: Callable[[bytes], Report]
) -> DocumentPhoto:
    """Crop `photo`, and undo its mirroring if `settings.mirrored`. Raises `CropError`.

    Landmarks vary slightly with the framing. If the encoded file violates a Layout range or lost
    the shoulders, the crop is repeated with wider margins, and with the mean of the previous
    landmarks and those measured on that file.
    """
    face, hair_top = _get_head_points(photo)
    ranges = settings.ranges  # also those of skipped checks, which only leave the verdict
    attempts: list[DocumentPhoto] = []
    margins = CropMargins()
    for _ in range(MAX_ITERATIONS):
        try:
            box = compute_crop(face, hair_top, photo.size, spec, ranges, margins)
            image = render_crop(photo, box)
            dpi = image.height / spec.height_mm * MM_PER_INCH
            output = ImageOps.mirror(image) if settings.mirrored else image
            content = encode_jpeg(output, dpi, ranges.get("file_size", Range()))
            attempts.append(DocumentPhoto(content, assess(content), box, spec))
            violation_count, lacks_shoulders = _count_defects(attempts[-1])
            if not (violation_count or lacks_shoulders):
                break
            new_face, new_hair_top = _get_head_points(Photo(image))
        except CropError:
            if not attempts:
                raise
            break
        margins = CropMargins(
            margins.range_inset + INSET_STEP * bool(violation_count),
            margins.below_chin + CHIN_MARGIN_STEP * lacks_shoulders,
        )
        face = FaceLandmarks(*map(_compute_midpoint, face, map(box.map_to_source, new_face)))
        hair_top = _compute_midpoint(hair_top, box.map_to_source(new_hair_top))
    return min(attempts, key=_count_defects)


def _get_head_points(photo: Photo) -> tuple[FaceLandmarks, Point]:
    """The landmarks, and the top of the hair."""
    analysis = PortraitAnalysis(photo)
    if (subject := analysis.subject).landmarks is None:
        findings = (f for f in subject.findings if f is not Reason.SHOULDERS_NOT_VISIBLE)
        finding = next(findings, Reason.HEAD_NOT_VISIBLE)
        advice = create_advice(FINDING_ADVICE_CODES[finding])
        raise CropError(f"cannot locate the head ({finding})", finding.value, advice)
    return locate_head(analysis)


def _count_defects(document: DocumentPhoto) -> tuple[int, bool]:
    """The number of violated Layout ranges, and whether needed shoulders are not visible."""
    violation_count = sum(
        CHECKS[check_id].group is Group.LAYOUT and result.verdict not in (None, Verdict.PASS)
        for check_id, result in document.report.checks.items()
    )
    return violation_count, Reason.SHOULDERS_NOT_VISIBLE in document.report.reasons


def _compute_midpoint(first: Point, second: Point) -> Point:
    return (first[0] + second[0]) / 2, (first[1] + second[1]) / 2
