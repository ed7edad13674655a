"""The five angles. The shoulders come first, because turning the body moves the head."""

from squareon.analysis import PortraitAnalysis
from squareon.core.measurement import Measurement
from squareon.core.registry import (
    Check,
    Group,
    OfiqColumn,
    Remedy,
    register_check,
    register_ofiq_column,
)
from squareon.core.settings import Part
from squareon.scoring import compute_cosine_score

_UNCERTAIN_REMEDIES = {
    Part.SHOULDERS: Remedy("shoulders_uncertain", "show_more_shoulders"),
    Part.HEAD: Remedy("head_uncertain", "show_face"),
}


def _register_angle(
    check_id: str,
    part: Part,
    definition: str,
    *,
    reason: str,
    advice_codes: tuple[str, str],
    scale: float,
    mirror_sign: int = -1,
) -> None:
    """`advice_codes` correct a negative angle, and a positive one."""

    def measure_angle(analysis: PortraitAnalysis) -> Measurement | None:
        angle = analysis.subject.angles.get(check_id)
        return Measurement(*angle) if angle else None

    register_check(
        Check(
            id=check_id,
            group=Group.POSE,
            definition=definition,
            unit="°",
            precision=1,
            scale=(-scale, scale),
            measure=measure_angle,
            below=Remedy(reason, advice_codes[0]),
            above=Remedy(reason, advice_codes[1]),
            uncertain=_UNCERTAIN_REMEDIES[part],
            mirror_sign=mirror_sign,
            needs_face=False,
            part=part,
            angle_id=check_id,
        )
    )


_register_angle(
    "shoulder_yaw",
    Part.SHOULDERS,
    "The turn of the line between the shoulder joints; positive to the subject's left.",
    reason="shoulders_turned",
    advice_codes=("turn_body_left", "turn_body_right"),
    scale=60,
)
_register_angle(
    "shoulder_roll",
    Part.SHOULDERS,
    "The elevation of that line; positive if the subject's left shoulder is higher.",
    reason="shoulders_tilted",
    advice_codes=("lower_right_shoulder", "lower_left_shoulder"),
    scale=20,
)
_register_angle(
    "head_yaw",
    Part.HEAD,
    "The turn of the head relative to the camera; positive to the subject's left.",
    reason="head_turned",
    advice_codes=("turn_head_left", "turn_head_right"),
    scale=40,
)
_register_angle(
    "head_pitch",
    Part.HEAD,
    "The nod of the head; positive with the chin down.",
    reason="head_pitched",
    advice_codes=("lower_chin", "raise_chin"),
    scale=40,
    mirror_sign=1,
)
_register_angle(
    "head_roll",
    Part.HEAD,
    "The tilt of the head; positive toward the subject's right shoulder.",
    reason="head_tilted",
    advice_codes=("tilt_head_right", "tilt_head_left"),
    scale=20,
)

for _axis in ("yaw", "pitch", "roll"):
    register_ofiq_column(
        OfiqColumn(
            name=f"HeadPose{_axis.title()}",
            check_id=f"head_{_axis}",
            to_scalar=lambda degrees: 100 * compute_cosine_score(degrees),
        )
    )
for _axis in ("yaw", "roll"):
    register_ofiq_column(
        OfiqColumn(
            name=f"Shoulder{_axis.title()}",
            check_id=f"shoulder_{_axis}",
            to_scalar=lambda score: 100 * score,
            score_field=f"{_axis}_score",
        )
    )
