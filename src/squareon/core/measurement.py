"""Measured values, before a profile is applied."""

from collections.abc import Mapping

from msgspec import Struct

from squareon.core.results import CheckResult, Face, ImageInfo, Pixel, Reason, Report
from squareon.core.settings import Method


class Measurement(Struct, frozen=True, gc=False):
    """A check's value, and the half-width of its 90% interval, in the check's unit."""

    value: float
    error: float | None = None


class Observation(Struct, frozen=True, kw_only=True, gc=False):
    """All that is known about a photo independently of a profile: the input of scoring.

    `measurements` is by check ID. `joints` and `visibilities` are those of the subject's left
    and right shoulder.
    """

    method: Method = Method.MODEL
    file: str | None = None
    sha256: str | None = None
    image: ImageInfo | None = None
    findings: tuple[Reason, ...] = ()
    measurements: Mapping[str, Measurement | CheckResult] = {}
    face: Face | None = None
    joints: tuple[Pixel, Pixel] | None = None
    visibilities: tuple[float | None, float | None] = (None, None)

    @staticmethod
    def from_report(report: Report) -> "Observation":
        line = report.shoulders
        return Observation(
            method=report.method,
            file=report.file,
            sha256=report.sha256,
            image=report.image,
            findings=report.findings,
            measurements=report.checks,
            face=report.face,
            joints=(line.left, line.right) if line else None,
            visibilities=(line.left_visibility, line.right_visibility) if line else (None, None),
        )
