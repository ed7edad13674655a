"""The paper's Shoulder Presentation Evaluation (SPE) formula, for any pose model's landmarks."""

import math
from dataclasses import dataclass

EPSILON = 1e-6
MIN_VISIBILITY = 0.3


@dataclass(frozen=True, slots=True)
class Landmark:
    """A point in MediaPipe's normalised coordinates.

    `x` and `z` are in image widths and `y` in image heights; `y` grows downward and `z` away
    from the camera. `visibility` is from 0 to 1.
    """

    x: float
    y: float
    z: float
    visibility: float = 1.0


@dataclass(frozen=True, slots=True)
class SpeScores:
    """The paper's horizontalScore, shoulderTiltScore and their geometric mean, from 0 to 1.

    The angles behind them are in degrees, with the signs of `Shoulders`.
    """

    yaw_score: float
    roll_score: float
    score: float
    yaw_deg: float
    roll_deg: float


def spe_scores(left: Landmark, right: Landmark, *, aspect_ratio: float) -> SpeScores | None:
    """Score the subject's left and right shoulder; None if either's visibility is 0.3 or less.

        yaw_score  = |dx| / hypot(dx, dz) * (1 - |v_left - v_right|)
        roll_score = 1 - atan(|dy| / |dx|) / 90°

    `aspect_ratio` is the image's width over its height. It puts dx and dy in one unit, which the
    paper does not: 1 gives its roll exactly.
    """
    if min(left.visibility, right.visibility) <= MIN_VISIBILITY:
        return None
    dx, dy, dz = left.x - right.x, (left.y - right.y) / aspect_ratio, left.z - right.z
    span = math.hypot(dx, dz)
    symmetry = 1 - abs(left.visibility - right.visibility)
    yaw_score = abs(dx) / span * symmetry if span >= EPSILON else 0.0
    roll = math.degrees(math.atan2(-dy, abs(dx)))
    roll_score = 1 - abs(roll) / 90 if max(abs(dx), abs(dy)) >= EPSILON else 0.0
    yaw = math.degrees(math.atan2(dz, dx))
    return SpeScores(yaw_score, roll_score, math.sqrt(yaw_score * roll_score), yaw, roll)
