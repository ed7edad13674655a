"""Finds the people in a photo: the detector proposes heads, and the pose network confirms them."""

from squareon.core.geometry import Square
from squareon.io.images import Photo
from squareon.models.close_up import score_close_up
from squareon.models.detector import detect_heads
from squareon.models.pose import PosePrediction, predict_pose

CERTAIN_PROBABILITY = 0.99  # the pose network's, of a person: calibration portraits have 0.999
CERTAIN_SCORE = 0.7  # either detector's
MAX_BYSTANDER_RATIO = 0.3  # of the largest face's side: a smaller face is background
SAME_HEAD_DISTANCE = 0.7  # face sides between two centres
PRINT_ERROR_RATIO = 2  # of the wearer's head yaw error: a face on the chest with more is a print


def find_people(photo: Photo, face_hint: Square | None = None) -> list[PosePrediction]:
    """The people in the photo, without those in the background.

    If there is a person at `face_hint`, no others are searched for.
    """
    if face_hint:
        candidate = predict_pose(photo, face_hint)
        if candidate.person_probability >= CERTAIN_PROBABILITY:
            return [candidate]
    people: list[PosePrediction] = []
    for face, score in detect_heads(photo):
        if people and (score == 0 or _is_known_or_background(face, people)):
            continue
        candidate = predict_pose(photo, face)
        is_new = not any(belongs_to_person(candidate, person) for person in people)
        if is_new and _is_person(photo, candidate, score, is_first=not people):
            people.append(candidate)
    return [person for person in people if not _is_background(person.face, people)]


def belongs_to_person(candidate: PosePrediction, person: PosePrediction) -> bool:
    """Whether `candidate` is that person's head again, or a face printed on their clothes."""
    face, head = candidate.face, person.face
    is_on_chest = face.y > head.y and abs(face.x - head.x) < head.side
    is_unclear = _get_head_yaw_error(candidate) > PRINT_ERROR_RATIO * _get_head_yaw_error(person)
    return (is_on_chest and is_unclear) or face.compute_distance(head) < SAME_HEAD_DISTANCE


def _is_person(photo: Photo, candidate: PosePrediction, score: float, *, is_first: bool) -> bool:
    """The slow close-up decides only what the detector and the pose network leave uncertain."""
    probability, roll = candidate.person_probability, candidate.angles["head_roll"].degrees
    if probability > CERTAIN_PROBABILITY:
        # A pet beside a person can convince the pose network, so a detector must agree.
        is_accepted = is_first or score >= CERTAIN_SCORE
        return is_accepted or score_close_up(photo, candidate.face, roll) > 0.5
    is_plausible = min(probability, score) > 0.5
    return is_plausible and score_close_up(photo, candidate.face, roll) >= CERTAIN_SCORE


def _is_known_or_background(face: Square, people: list[PosePrediction]) -> bool:
    is_known = any(face.compute_distance(person.face) < SAME_HEAD_DISTANCE for person in people)
    return is_known or _is_background(face, people)


def _is_background(face: Square, people: list[PosePrediction]) -> bool:
    return any(face.side <= MAX_BYSTANDER_RATIO * person.face.side for person in people)


def _get_head_yaw_error(prediction: PosePrediction) -> float:
    """The error bar is narrow only on a real head."""
    return prediction.angles["head_yaw"].error or 0
