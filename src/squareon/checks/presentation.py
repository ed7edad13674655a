"""The Presentation checks: what documents ask of the mouth, the eyes and what is worn."""

import math

from PIL import Image, ImageOps

from squareon.analysis import PortraitAnalysis, intermediate
from squareon.checks._face import analyze_face
from squareon.checks._ofiq import compute_ofiq_sigmoid
from squareon.core.measurement import Measurement
from squareon.core.registry import (
    Check,
    Group,
    OfiqColumn,
    Remedy,
    register_check,
    register_ofiq_column,
)
from squareon.core.results import Verdict
from squareon.models.face import FacePrediction, predict_face
from squareon.models.gaze import predict_iris_offset

MIN_GAZE_LID_GAP = 0.01  # in eye-to-chin distances: under it, no iris shows
IRIS_OFFSET_PER_DEGREE = 0.003  # in eye distances, of which an eyeball's radius is 0.19
# Fitted to training portraits that look into the lens.
RESTING_IRIS_OFFSET = -0.029j
HEAD_YAW_GAIN = 0.7


@intermediate
def _predict_mirrored(analysis: PortraitAnalysis) -> FacePrediction:
    face = analyze_face(analysis)
    return predict_face(ImageOps.mirror(Image.fromarray(face.crop)), face.region)


def _average_output(analysis: PortraitAnalysis, name: str, gain: float = 1) -> Measurement:
    """The face network's output `name` on the crop and on its mirror image, whose errors differ."""
    predictions = analyze_face(analysis).prediction, _predict_mirrored(analysis)
    return Measurement(gain * sum(getattr(prediction, name) for prediction in predictions) / 2)


def _measure_mouth_closed(analysis: PortraitAnalysis) -> Measurement | None:
    return _average_output(analysis, "lip_gap", 100) if analyze_face(analysis).shows_mouth else None


def _measure_expression(analysis: PortraitAnalysis) -> Measurement | None:
    return _average_output(analysis, "expression") if analyze_face(analysis).shows_mouth else None


def _measure_gaze(analysis: PortraitAnalysis) -> Measurement | None:
    face = analyze_face(analysis)
    if not face.shows_eyes or min(face.prediction.lid_gaps[face.facing_eyes]) < MIN_GAZE_LID_GAP:
        return None
    image, eyes = Image.fromarray(face.crop), face.prediction.points[:2]
    right, left = centers = [face.map_to_crop(complex(*eye)) for eye in eyes]
    offsets = [
        predict_iris_offset(image, centers[index], left - right, is_left=bool(index))
        for index in range(2)[face.facing_eyes]
    ]
    turn = (sum(offsets) / len(offsets) - RESTING_IRIS_OFFSET) / IRIS_OFFSET_PER_DEGREE
    return Measurement(math.hypot(turn.real + HEAD_YAW_GAIN * face.head_yaw, turn.imag))


register_check(
    Check(
        id="mouth_closed",
        group=Group.PRESENTATION,
        definition="The widest gap between the lips, over the distance from the eyes to the chin.",
        unit="%",
        precision=1,
        scale=(0, 25),
        measure=_measure_mouth_closed,
        depends_on=("face_visible",),
        above=Remedy("mouth_open", "close_mouth"),
        hysteresis=0.5,
    )
)
register_check(
    Check(
        id="expression",
        group=Group.PRESENTATION,
        definition="The probability of a smile or another expression that is not neutral.",
        unit="",
        precision=2,
        scale=(0, 1),
        measure=_measure_expression,
        depends_on=("face_visible",),
        above=Remedy("not_neutral", "relax_face"),
        hysteresis=0.05,
    )
)
register_check(
    Check(
        id="gaze",
        group=Group.PRESENTATION,
        definition="The approximate angle between the line of sight and the direction of the "
        "camera, from the irises' positions and the head's yaw.",
        unit="°",
        precision=1,
        scale=(0, 45),
        measure=_measure_gaze,
        depends_on=("eyes_open", "eyes_visible"),
        above=Remedy("looking_away", "look_at_camera"),
        hysteresis=2,
    )
)
register_check(
    Check(
        id="glasses",
        group=Group.PRESENTATION,
        definition="The probability that glasses of any kind are worn. It gives `review` at "
        "worst, because documents allow medical exemptions.",
        unit="",
        precision=2,
        scale=(0, 1),
        measure=lambda analysis: _average_output(analysis, "glasses"),
        above=Remedy("glasses_worn", "remove_glasses"),
        worst_verdict=Verdict.REVIEW,
        hysteresis=0.1,
    )
)
register_check(
    Check(
        id="head_covering",
        group=Group.PRESENTATION,
        definition="The probability of a hat, cap, hood, turban or headscarf. It gives `review` "
        "at worst, because documents allow religious and medical exemptions.",
        unit="",
        precision=2,
        scale=(0, 1),
        measure=lambda analysis: _average_output(analysis, "head_covering"),
        above=Remedy("head_covered", "remove_head_covering"),
        worst_verdict=Verdict.REVIEW,
        hysteresis=0.1,
    )
)
register_ofiq_column(
    OfiqColumn(
        name="MouthClosed",
        check_id="mouth_closed",
        to_native=lambda percent: percent / 100,
        to_scalar=lambda gap: 100 * (1 - compute_ofiq_sigmoid(gap, 0.2, 0.06)),
    )
)
