"""Runs the gaze network, which locates the iris between the corners of an eye."""

from PIL import Image

from squareon.models.manifest import NamedNetwork
from squareon.models.runtime import WEIGHTS

EYE_PIXELS = 24
EYE_SIDE = 0.7  # in eye distances

GAZE_NETWORK = NamedNetwork(WEIGHTS / "gaze.tflite")


def crop_eye(image: Image.Image, center: complex, axis: complex, *, is_left: bool) -> Image.Image:
    """The network's input. The network knows the subject's right eye, so the left one is mirrored.

    Args:
        center: the eye's position, as x + iy in pixels of `image`.
        axis: the vector from the right eye to the left.
    """
    step = EYE_SIDE * axis / EYE_PIXELS
    right, down = -step if is_left else step, 1j * step
    origin = center - (right + down) * EYE_PIXELS / 2
    matrix = right.real, down.real, origin.real, right.imag, down.imag, origin.imag
    size = EYE_PIXELS, EYE_PIXELS
    return image.transform(size, Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR)


def predict_iris_offset(
    image: Image.Image, center: complex, axis: complex, *, is_left: bool
) -> complex:
    """The iris's centre minus the midpoint of the eye's corners, over `axis`. See `crop_eye`."""
    x, y = GAZE_NETWORK.predict(crop_eye(image, center, axis, is_left=is_left))["offset"].tolist()
    return complex(-x if is_left else x, y)
