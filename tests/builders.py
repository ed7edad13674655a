"""Builds records from given measurements, without a photo."""

from squareon.core.measurement import Measurement, Observation
from squareon.core.settings import ANGLE_NAMES
from squareon.options import AssessmentOptions
from squareon.scoring import apply_profile


def build_report(measurements=None, findings=(), profile="pose", **options):
    """`measurements` holds `(value, error)` or None by check ID. Each angle defaults to 0° ±2."""
    values = dict.fromkeys(ANGLE_NAMES, (0, 2)) | (measurements or {})
    observation = Observation(
        findings=findings,
        measurements={name: Measurement(*value) for name, value in values.items() if value},
        joints=((9, 5), (1, 5)),
    )
    settings = AssessmentOptions(profile=profile, **options).resolve_settings()
    return apply_profile(observation, settings)
