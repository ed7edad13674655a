"""The paper's method: its formula on MediaPipe's two shoulder landmarks, and its two checks."""

from pathlib import Path

from squareon.analysis import PortraitAnalysis
from squareon.core.errors import SettingsError
from squareon.core.geometry import round_point
from squareon.core.measurement import Observation
from squareon.core.registry import CHECKS, Check, Group, register_check
from squareon.core.results import Reason
from squareon.core.settings import DEFAULT_THRESHOLD, Method, Part, Range, Settings
from squareon.paper.landmarks import load_shoulder_detector
from squareon.paper.spe import spe_scores

MIN_RELIABLE_ROLL_SCORE = 0.6  # section 4.2: a steeper line is a landmark failure
DECODE_PIXELS = 1000  # on the long side; the landmark model samples far fewer
_SCORE_DEFINITIONS = {
    "shoulder_yaw_score": "The paper's horizontalScore; 1 is square to the camera.",
    "shoulder_roll_score": "The paper's shoulderTiltScore; 1 is level.",
}

for _check_id, _definition in _SCORE_DEFINITIONS.items():
    register_check(
        Check(
            id=_check_id,
            group=Group.POSE,
            definition=_definition,
            unit="",
            precision=4,
            scale=(0, 1),
            measure=None,  # `PaperMethod.measure` computes both at once
            order=1,
            part=Part.SHOULDERS,
            method=Method.PAPER,
            angle_id=_check_id.removesuffix("_score"),
        )
    )


def create_paper_settings(threshold: float | None, ignore: Part | None) -> Settings:
    """Both scores must reach `threshold`. Raises `SettingsError`."""
    if ignore is Part.SHOULDERS:
        raise SettingsError("ignore=shoulders leaves nothing: the paper's method measures no head")
    threshold = DEFAULT_THRESHOLD if threshold is None else float(threshold)
    if not 0 <= threshold <= 1:
        raise SettingsError(f"threshold must be in [0, 1], got {threshold}")
    ranges = dict.fromkeys(_SCORE_DEFINITIONS, Range(min=threshold))
    return Settings(threshold=threshold, ranges=ranges)


class PaperMethod:
    def __init__(self, pose_model: Path | None = None) -> None:
        self._detector = load_shoulder_detector(pose_model)
        self.hashes = {"pose_model": self._detector.sha256}

    def measure(self, analysis: PortraitAnalysis, settings: Settings) -> Observation:
        photo = analysis.photo
        landmarks = self._detector.detect_shoulders(photo.pixels(DECODE_PIXELS))
        if landmarks is None:
            return Observation(findings=(Reason.NO_PERSON,))
        (left, right), (width, height) = landmarks, photo.size
        scores = spe_scores(left, right, aspect_ratio=width / height)
        if scores is None:
            return Observation(findings=(Reason.SHOULDERS_NOT_VISIBLE,))
        findings = {
            Reason.FACING_AWAY: left.x < right.x,
            Reason.UNRELIABLE_LANDMARKS: scores.roll_score < MIN_RELIABLE_ROLL_SCORE,
        }
        values = {
            "shoulder_yaw": scores.yaw_deg,
            "shoulder_roll": scores.roll_deg,
            "shoulder_yaw_score": scores.yaw_score,
            "shoulder_roll_score": 1 - abs(round(scores.roll_deg, 1)) / 90,  # as in the record
        }
        return Observation(
            findings=tuple(reason for reason, is_present in findings.items() if is_present),
            measurements={
                check_id: CHECKS[check_id].round_measurement(value, None)
                for check_id, value in values.items()
            },
            joints=(
                round_point((left.x * width, left.y * height)),
                round_point((right.x * width, right.y * height)),
            ),
            visibilities=(round(left.visibility, 4), round(right.visibility, 4)),
        )
