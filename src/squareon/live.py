"""Assesses one camera's frames, and searches only some of them for people."""

import math

from squareon.analysis import PortraitAnalysis
from squareon.assessor import Assessor
from squareon.core.geometry import Square
from squareon.core.results import Report
from squareon.core.settings import Method
from squareon.io.images import Photo
from squareon.models.crops import invert_bust_region
from squareon.models.subject import Subject, measure_subject
from squareon.tracking import Guidance, Tracker

SEARCH_INTERVAL_SECONDS = 0.3  # the longest that a second person can go unnoticed


class LiveAssessor:
    """Between searches, measures in the previous frame's crop, without the detector.

    `tracker` captures a frame only if a search of that frame agrees with its report.
    """

    def __init__(self, assessor: Assessor, tracker: Tracker) -> None:
        self._assessor, self._tracker = assessor, tracker
        tracker.verify_frame = self.verify_frame
        self._face_hint: Square | None = None
        self._time_s = self._search_time = -math.inf
        self._unverified: PortraitAnalysis | None = None  # the latest frame, if it had no search
        self._is_verified = True

    def update(
        self, photo: Photo, time_s: float, *, file: str | None = None
    ) -> tuple[Report, Guidance]:
        """The next frame's own report, and the guidance. Raises `UnreadableImageError`."""
        if not (self._face_hint and 0 <= time_s - self._search_time < SEARCH_INTERVAL_SECONDS):
            self._face_hint, self._search_time = None, time_s
        analysis = PortraitAnalysis(
            photo, mirrored=self._assessor.mirrored, face_hint=self._face_hint
        )
        report = self._assessor.create_report(analysis, file)
        self._time_s, self._is_verified = time_s, True
        self._unverified = analysis if self._face_hint else None
        if self._assessor.method is Method.MODEL:
            self._face_hint = _get_face_hint(analysis.subject)
        return report, self._tracker.update(report, time_s)

    def verify_frame(self) -> bool:
        """Whether a search of the latest frame gives the findings of its report."""
        if analysis := self._unverified:
            subject = measure_subject(analysis.photo)
            self._is_verified = subject.findings == analysis.subject.findings
            self._face_hint, self._search_time = _get_face_hint(subject), self._time_s
            self._unverified = None
        return self._is_verified


def _get_face_hint(subject: Subject) -> Square | None:
    """The square that repeats the pose network's crop. Its predicted face would drift."""
    return invert_bust_region(subject.mask.region) if subject.mask else None
