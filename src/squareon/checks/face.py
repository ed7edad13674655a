"""The Face checks: whether the eyes and the whole face can be seen."""

from statistics import fmean

from squareon.analysis import PortraitAnalysis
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

EAR_WIDTH = 0.1  # in face widths


def _measure_eyes_open(analysis: PortraitAnalysis) -> Measurement | None:
    face = analyze_face(analysis)
    if not face.shows_eyes:
        return None
    return Measurement(100 * min(face.prediction.lid_gaps[face.facing_eyes]))


def _measure_eyes_visible(analysis: PortraitAnalysis) -> Measurement:
    return Measurement(100 * (1 - fmean(analyze_face(analysis).prediction.eye_occlusions)))


def _measure_face_visible(analysis: PortraitAnalysis) -> Measurement:
    return Measurement(100 * (1 - analyze_face(analysis).prediction.lower_face_occlusion))


def _measure_head_in_frame(analysis: PortraitAnalysis) -> Measurement:
    face, (width, height) = analyze_face(analysis), analysis.photo.size
    points = face.prediction.points
    right_edge, left_edge = complex(*points.right_edge), complex(*points.left_edge)
    ear = EAR_WIDTH * (left_edge - right_edge)
    crown, chin = face.crown, complex(*points.chin)
    margin = min(
        min(point.real, width - point.real, point.imag, height - point.imag)
        for point in (crown, chin, right_edge - ear, left_edge + ear)
    )
    return Measurement(100 * margin / max(1, abs(chin - crown)))


register_check(
    Check(
        id="eyes_open",
        group=Group.FACE,
        definition="The widest gap between the lids of the less open eye, over the distance from "
        "the eyes to the chin.",
        unit="%",
        precision=1,
        scale=(0, 12),
        measure=_measure_eyes_open,
        depends_on=("eyes_visible",),
        below=Remedy("eyes_closed", "open_eyes"),
    )
)
register_check(
    Check(
        id="eyes_visible",
        group=Group.FACE,
        definition="The proportion of the two eyes that nothing covers. Sunglasses and hair cover "
        "them, and clear lenses do not.",
        unit="%",
        precision=0,
        scale=(0, 100),
        measure=_measure_eyes_visible,
        below=Remedy("eyes_covered", "uncover_eyes"),
        hysteresis=5,
    )
)
register_check(
    Check(
        id="face_visible",
        group=Group.FACE,
        definition="The proportion of the nose, cheeks, mouth and chin that nothing covers. A mask "
        "or a hand covers them, and a beard does not.",
        unit="%",
        precision=0,
        scale=(0, 100),
        measure=_measure_face_visible,
        below=Remedy("face_covered", "uncover_face"),
        hysteresis=3,
    )
)
register_check(
    Check(
        id="head_in_frame",
        group=Group.FACE,
        definition="The least distance from the crown, the chin or an ear to the image's edge, "
        "over the head's height; negative if the head is cut off. Hair does not count.",
        unit="%",
        precision=0,
        scale=(-50, 100),
        measure=_measure_head_in_frame,
        below=Remedy("head_cut_off", "show_whole_head"),
        hysteresis=2,
    )
)
register_ofiq_column(
    OfiqColumn(
        name="EyesOpen",
        check_id="eyes_open",
        to_native=lambda percent: percent / 100,
        to_scalar=lambda gap: 100 * compute_ofiq_sigmoid(gap, 0.02, 0.01),
    )
)
register_ofiq_column(
    OfiqColumn(
        name="EyesVisible",
        check_id="eyes_visible",
        to_native=lambda percent: 1 - percent / 100,
        to_scalar=lambda occlusion: 100 * (1 - occlusion),
    )
)
