"""Corrects the pose network's angles, and turns its predicted scales into error bars."""

import math
from collections.abc import Sequence

import msgspec

from squareon.core.results import Angle

FULL_CHEST_EXTENT = 0.9  # face sides below the chin: a photo with less is a tight crop


class Calibration(msgspec.Struct, frozen=True):
    """Constants that training fits on held-out photos. The defaults change nothing.

    A regression network underestimates a turn, and more so the less of the chest it sees.
    """

    yaw_gain: float = 1  # on the shoulder yaw, with the whole chest in view
    tight_crop_gain: float = 0  # added to it in proportion to the missing chest
    # An error bar is hypot(factor * scale, floor). The floor is the error of the labels.
    error_factors: tuple[float, ...] = (1,) * 5
    error_floors: tuple[float, ...] = (0,) * 5

    def apply(
        self, degrees: Sequence[float], scales: Sequence[float], chest_extent: float
    ) -> list[Angle]:
        """The five angles, in the order of `ANGLE_NAMES`."""
        tightness = 1 - min(max(chest_extent / FULL_CHEST_EXTENT, 0), 1)
        gain = self.yaw_gain + self.tight_crop_gain * tightness
        fade = max(0, 1 - (degrees[0] / 90) ** 2)  # a side view stays at 90°
        corrected = degrees[0] * (1 + (gain - 1) * fade), *degrees[1:]
        rows = zip(corrected, scales, self.error_factors, self.error_floors, strict=True)
        return [
            Angle(angle, math.hypot(factor * scale, floor)) for angle, scale, factor, floor in rows
        ]
