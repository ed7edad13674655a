"""The Image checks: whether the face has enough light, pixels and detail."""

import math

import numpy as np

from squareon.analysis import PortraitAnalysis
from squareon.checks._face import FaceAnalysis, analyze_face
from squareon.checks._ofiq import compute_ofiq_sigmoid
from squareon.core.geometry import Floats
from squareon.core.measurement import Measurement
from squareon.core.registry import (
    Check,
    Group,
    OfiqColumn,
    Remedy,
    register_check,
    register_ofiq_column,
)
from squareon.models.face import FACE_PIXELS

WINDOW_PIXELS = 64  # of the face crop: the eyes, the nose and the mouth
COARSE_BAND, FINE_BAND = (2, 5), (8, 12)  # in cycles per eye distance
DIRECTION_COUNT = 8
TYPICAL_EYE_DISTANCE_PER_BLUR, TYPICAL_DETAIL_RATIO = 45, 0.42  # in sharp training portraits
_LUMA_WEIGHTS = np.array([0.3, 0.59, 0.11], np.float32)
_TAPER = np.hanning(WINDOW_PIXELS + 2)[1:-1].astype(np.float32) ** 0.75
_WINDOW = np.outer(_TAPER, _TAPER)
_FREQUENCIES = np.fft.rfftfreq(WINDOW_PIXELS) + 1j * np.fft.fftfreq(WINDOW_PIXELS)[:, None]
_ORDER = abs(_FREQUENCIES).argsort(axis=None)  # by radius, so that a band is a slice
_RADII = abs(_FREQUENCIES).take(_ORDER)
_WHITENING = _RADII**3  # a face's power falls about as fast
_DIRECTIONS = (np.angle(_FREQUENCIES).take(_ORDER) * DIRECTION_COUNT / np.pi).round().astype(int)
_DIRECTIONS %= DIRECTION_COUNT

WASHED_OUT_LEVEL = 235  # of the green channel, which stands for the luminance
HIGHLIGHT_FRACTION = 0.01
# From the brows to under the lips, and between the eyes' outer corners.
_FACE_GRID = np.linspace(-0.75, 0.75, 40), np.linspace(-0.25, 0.75, 40)


def _measure_sharpness(analysis: PortraitAnalysis) -> Measurement:
    """Noise and block edges mislead the spectrum, and a sharpened enlargement the network."""
    face = analyze_face(analysis)
    eye_distance = face.eye_distance * FACE_PIXELS / face.region.side  # in the crop
    learned = eye_distance / face.prediction.blur / TYPICAL_EYE_DISTANCE_PER_BLUR
    spectral = _compute_detail_ratio(face, eye_distance) / TYPICAL_DETAIL_RATIO
    return Measurement(math.sqrt(learned * spectral))


def _compute_detail_ratio(face: FaceAnalysis, eye_distance: float) -> float:
    """The amplitude of `FINE_BAND` in its weakest direction, over the mean of `COARSE_BAND`."""
    center = face.map_to_crop(face.eye_midpoint + 0.22 * face.chin_axis)
    left, top = (
        min(max(0, int(value - WINDOW_PIXELS / 2)), FACE_PIXELS - WINDOW_PIXELS)
        for value in (center.real, center.imag)
    )
    window = face.crop[top : top + WINDOW_PIXELS, left : left + WINDOW_PIXELS]
    luma = window.reshape(-1, 3).astype(np.float32) @ _LUMA_WEIGHTS
    spectrum = np.fft.rfft2((luma - luma.mean()).reshape(_WINDOW.shape) * _WINDOW)
    power = abs(spectrum.take(_ORDER)) ** 2 * _WHITENING

    def average_band(low: float, high: float) -> Floats:
        band = slice(*_RADII.searchsorted((low / eye_distance, high / eye_distance)))
        directions = _DIRECTIONS[band]
        sums = np.bincount(directions, power[band], DIRECTION_COUNT)
        return sums / np.maximum(1, np.bincount(directions, minlength=DIRECTION_COUNT))

    return math.sqrt(average_band(*FINE_BAND).min() / (average_band(*COARSE_BAND).mean() + 1e-6))


def _measure_exposure(analysis: PortraitAnalysis) -> Measurement:
    """Highlights vary far less with skin tone than the mean does: they include gloss and eyes."""
    red, green, blue = analyze_face(analysis).sample_pixels(*_FACE_GRID).T
    levels = np.maximum(np.maximum(red, green), blue)
    rank = round(len(levels) * (1 - HIGHLIGHT_FRACTION))
    headroom = 1 - int(np.partition(levels, rank)[rank]) / 255
    washed_out_count = int(np.count_nonzero(green >= WASHED_OUT_LEVEL))
    return Measurement(100 * (washed_out_count / len(levels) - headroom))


register_check(
    Check(
        id="sharpness",
        group=Group.IMAGE,
        definition="The face's fine detail in its most blurred direction, relative to a typical "
        "sharp portrait's. Defocus, motion and too few pixels all lower it.",
        unit="",
        precision=2,
        scale=(0, 1.5),
        measure=_measure_sharpness,
        below=Remedy("blurred", "hold_still"),
        hysteresis=0.05,
    )
)
register_check(
    Check(
        id="exposure",
        group=Group.IMAGE,
        definition="The proportion of the face that is washed out to white, minus that of "
        "the brightness range that is unused above its highlights (the 99th percentile).",
        unit="%",
        precision=1,
        scale=(-100, 100),
        measure=_measure_exposure,
        below=Remedy("underexposed", "add_light"),
        above=Remedy("overexposed", "reduce_light"),
        hysteresis=2,
    )
)
register_check(
    Check(
        id="inter_eye_distance",
        group=Group.IMAGE,
        definition="The distance between the eyes' centres, over the cosine of the head's yaw.",
        unit="px",
        precision=1,
        scale=(0, 300),
        measure=lambda analysis: Measurement(analyze_face(analysis).eye_distance),
        below=Remedy("low_resolution", "move_closer"),
        hysteresis=2,
    )
)
register_ofiq_column(
    OfiqColumn(
        name="InterEyeDistance",
        check_id="inter_eye_distance",
        to_scalar=lambda pixels: 100 * compute_ofiq_sigmoid(pixels, 70, 20),
    )
)
