"""The intermediate results that checks share. Each is computed on first use, once per photo."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

from squareon.core.geometry import Square
from squareon.io.images import Photo
from squareon.models.subject import Subject, measure_subject

T = TypeVar("T")


class PortraitAnalysis:
    """The input of every check. Left and right in it assume an image that is not mirrored."""

    def __init__(
        self, photo: Photo, *, mirrored: bool = False, face_hint: Square | None = None
    ) -> None:
        self.photo, self.mirrored, self.face_hint = photo, mirrored, face_hint
        self.intermediates: dict[object, Any] = {}

    @property
    def subject(self) -> Subject:
        return _compute_subject(self)


def intermediate(compute: Callable[[PortraitAnalysis], T]) -> Callable[[PortraitAnalysis], T]:
    """Decorate a function of an analysis, so that it runs at most once for each."""

    @functools.wraps(compute)
    def get_cached(analysis: PortraitAnalysis) -> T:
        if compute not in analysis.intermediates:
            analysis.intermediates[compute] = compute(analysis)
        result: T = analysis.intermediates[compute]
        return result

    return get_cached


@intermediate
def _compute_subject(analysis: PortraitAnalysis) -> Subject:
    return measure_subject(analysis.photo, analysis.face_hint)
