"""Selects the subject of a photo, and states which parts of it are measurable."""

from dataclasses import dataclass, field

from squareon.core.geometry import FaceLandmarks, Point, Square
from squareon.core.results import Angle, Reason
from squareon.io.images import Photo
from squareon.models.people import find_people
from squareon.models.pose import PersonMask

MIN_FACE_PIXELS = 20
MIN_PHOTO_PIXELS = 32
FACING_AWAY_DEG = 110


@dataclass(frozen=True, slots=True, kw_only=True)
class Subject:
    """The networks' output for one photo, in pixels of the upright, full-size image.

    What is not measurable is None or absent from `angles`, and `findings` gives the cause.
    Left and right assume an image that is not mirrored.
    """

    findings: tuple[Reason, ...] = ()
    angles: dict[str, Angle] = field(default_factory=dict)  # by check ID
    joints: tuple[Point, Point] | None = None  # left and right shoulder
    face: Square | None = None
    landmarks: FaceLandmarks | None = None
    mask: PersonMask | None = None


def measure_subject(photo: Photo, face_hint: Square | None = None) -> Subject:
    """Measure the only person in `photo`. Raises `UnreadableImageError`."""
    if min(photo.size) < MIN_PHOTO_PIXELS:
        photo.pixels()  # raises for a damaged file of any size
        return Subject(findings=(Reason.TOO_SMALL,))
    people = find_people(photo, face_hint)
    if not people:
        return Subject(findings=(Reason.NO_PERSON,))
    if len(people) > 1:
        return Subject(findings=(Reason.SEVERAL_PEOPLE,))
    (person,) = people
    if not person.is_upright:
        return Subject(findings=(Reason.NOT_UPRIGHT,))
    if person.face.side < MIN_FACE_PIXELS:
        return Subject(findings=(Reason.TOO_SMALL,))

    body_yaw = person.angles["shoulder_yaw" if person.shoulders_visible else "head_yaw"]
    is_facing_away = abs(body_yaw.degrees) > FACING_AWAY_DEG
    findings = {
        Reason.FACING_AWAY: is_facing_away,
        Reason.SHOULDERS_NOT_VISIBLE: not person.shoulders_visible,
        Reason.HEAD_NOT_VISIBLE: not (person.face_visible or is_facing_away),
    }
    has_head = person.face_visible and not is_facing_away
    return Subject(
        findings=tuple(reason for reason, holds in findings.items() if holds),
        angles={
            name: angle
            for name, angle in person.angles.items()
            if (has_head if name.startswith("head") else person.shoulders_visible)
        },
        joints=person.joints if person.shoulders_visible else None,
        face=person.face,
        landmarks=person.landmarks if has_head else None,
        mask=person.mask,
    )
