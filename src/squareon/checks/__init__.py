"""The checks. Each module without a leading underscore registers its own when imported here."""

import importlib
import math
import pkgutil

from squareon.analysis import PortraitAnalysis
from squareon.checks._head import locate_head as locate_head
from squareon.core.geometry import round_point
from squareon.core.measurement import Observation
from squareon.core.registry import CHECKS
from squareon.core.results import Face
from squareon.core.settings import Settings

for _module in pkgutil.iter_modules(__path__):
    if not _module.name.startswith("_"):
        importlib.import_module(f"{__name__}.{_module.name}")


def run_checks(analysis: PortraitAnalysis, settings: Settings) -> Observation:
    """Measure the pose, which `shoulders` and `head` always show, and the selected checks."""
    subject, measurements = analysis.subject, {}
    for check_id, check in CHECKS.items():
        is_selected = check.part or check_id in settings.ranges or check_id in settings.skip
        if not (check.measure and (is_selected or settings.measure_all)):
            continue
        if check.needs_face and subject.landmarks is None:
            continue
        if (result := check.measure(analysis)) and math.isfinite(result.value):
            measurements[check_id] = check.round_measurement(result.value, result.error)
    joints = subject.joints
    return Observation(
        findings=subject.findings,
        measurements=measurements,
        face=Face(*map(round_point, subject.landmarks)) if subject.landmarks else None,
        joints=(round_point(joints[0]), round_point(joints[1])) if joints else None,
    )
