"""Simulated defects. They share no code with the training's simulations, and differ in method.

Each takes a clean image, the frame of its face, and a random generator.
"""

import io
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter
from scipy import ndimage, signal

GAMMA = 2.2


class FaceFrame(NamedTuple):
    """Complex numbers x + iy, in pixels."""

    eye_midpoint: complex
    eye_axis: complex  # from the right eye to the left
    chin_axis: complex  # from `eye_midpoint` to the chin

    def to_pixels(self, across: float, down: float) -> tuple[float, float]:
        """`across` is in eye distances, and `down` in eye-to-chin distances."""
        point = self.eye_midpoint + across * self.eye_axis + down * self.chin_axis
        return point.real, point.imag

    def compute_coordinates(self, size: tuple[int, int]) -> np.ndarray:
        """Each pixel's x + iy from `eye_midpoint`, in eye distances along the line of the eyes."""
        rows, columns = np.indices(size[::-1]) + 0.5
        return (columns + 1j * rows - self.eye_midpoint) / self.eye_axis


Defect = Callable[[Image.Image, FaceFrame, Generator], Image.Image]


def encode_capture(image: Image.Image, rng: Generator) -> bytes:
    """A JPEG with sensor noise, which a blur must not be able to hide behind."""
    noise = rng.standard_normal((image.height, image.width, 1), np.float32) * rng.uniform(0, 3)
    _to_image(np.asarray(image) + noise).save(file := io.BytesIO(), "JPEG", quality=88)
    return file.getvalue()


def _to_image(levels: np.ndarray) -> Image.Image:
    return Image.fromarray((levels + 0.5).clip(0, 255).astype(np.uint8))


def _multiply_light(image: Image.Image, gain: np.ndarray | float) -> Image.Image:
    return _to_image(np.asarray(image) * np.float32(gain) ** (1 / GAMMA))


def _convolve_light(image: Image.Image, kernel: np.ndarray) -> Image.Image:
    margin = len(kernel) // 2
    light = np.pad(np.float32(image) ** GAMMA, [(margin, margin)] * 2 + [(0, 0)], "edge")
    light = signal.fftconvolve(light, np.float32(kernel / kernel.sum())[..., None], "valid", (0, 1))
    return _to_image(light.clip(0) ** (1 / GAMMA))


def _create_kernel_grid(radius: float) -> np.ndarray:
    steps = np.arange(-int(radius) - 1, int(radius) + 2)
    return steps + 1j * steps[:, None]


def defocus(image: Image.Image, face: FaceFrame, rng: Generator) -> Image.Image:
    radius = rng.uniform(0.08, 0.16) * abs(face.eye_axis)
    return _convolve_light(image, (radius + 0.5 - abs(_create_kernel_grid(radius))).clip(0, 1))


def blur_by_motion(image: Image.Image, face: FaceFrame, rng: Generator) -> Image.Image:
    radius = rng.uniform(0.09, 0.18) * abs(face.eye_axis)
    grid = _create_kernel_grid(radius) * np.exp(1j * rng.uniform(0, np.pi))
    return _convolve_light(image, (1 - abs(grid.imag)).clip(0) * (abs(grid.real) <= radius))


def underexpose(image: Image.Image, face: FaceFrame, rng: Generator) -> Image.Image:
    return _multiply_light(image, 2 ** -rng.uniform(3, 5))


def overexpose(image: Image.Image, face: FaceFrame, rng: Generator) -> Image.Image:
    return _multiply_light(image, 2 ** rng.uniform(2, 3.5))


def reduce_resolution(image: Image.Image, face: FaceFrame, rng: Generator) -> Image.Image:
    scale = rng.uniform(8, 16) / abs(face.eye_axis)
    return image.resize([round(scale * side) for side in image.size], Image.Resampling.LANCZOS)


def reduce_and_enlarge(image: Image.Image, face: FaceFrame, rng: Generator) -> Image.Image:
    method = rng.choice([Image.Resampling.LANCZOS, Image.Resampling.BICUBIC, Image.Resampling.BOX])
    return reduce_resolution(image, face, rng).resize(image.size, int(method))


def paint_closed_eyes(image: Image.Image, face: FaceFrame, rng: Generator) -> Image.Image:
    """Skin from the cheek over each eye, and a line of lashes."""
    points, pixels = face.compute_coordinates(image.size), np.float32(image)
    x, y = abs(points.real) - 0.5, points.imag + 0.02
    skin = np.roll(pixels, -round(0.3 * abs(face.eye_axis)), axis=0) * rng.uniform(0.82, 1)
    lid = (4 * (1.2 - np.hypot(x / 0.24, y / 0.11))).clip(0, 1)[..., None]
    curve = 0.06 - rng.uniform(0.3, 1.3) * x**2
    lashes = np.exp(-(((y - curve) / 0.025) ** 2)) * (abs(x) < 0.22) * rng.uniform(0.45, 0.8)
    return _to_image((pixels + (skin - pixels) * lid) * (1 - lashes[..., None]))


def paint_sunglasses(image: Image.Image, face: FaceFrame, rng: Generator) -> Image.Image:
    """Teardrop lenses with a graded tint, and a wire frame."""
    points = face.compute_coordinates(image.size)
    x, y = abs(points.real) - 0.53, points.imag - 0.07
    radius = np.hypot((x - 0.25 * y) / 0.44, y / np.where(y < 0, 0.27, rng.uniform(0.25, 0.42)))
    transmission = (rng.uniform(0.02, 0.2) * (1 + 2 * y))[..., None] * rng.uniform(0.6, 1.2, 3)
    pixels = np.float32(image) * np.where(radius[..., None] < 1, transmission, 1)
    is_frame = (abs(radius - 1) < 0.06) | ((abs(y + 0.17) < 0.02) & (x < 0.55) & (radius > 1))
    pixels[is_frame] = rng.uniform(10, 160)
    return _to_image(pixels)


def paint_mask(image: Image.Image, face: FaceFrame, rng: Generator) -> Image.Image:
    """A flat polygon with a seam, at twice the resolution so that its edges are smooth."""
    layer = Image.new("RGBA", (2 * image.width, 2 * image.height))
    frame, top = FaceFrame(*(2 * value for value in face)), rng.uniform(0.15, 0.35)
    half = [(0, top), (0.55, top + 0.08), (1, top + 0.06), (0.88, 0.72), (0.4, 1.02), (0, 1.06)]
    outline = [frame.to_pixels(x, y) for x, y in half + [(-x, y) for x, y in half[::-1]]]
    colors = (125, 180, 220), (245, 245, 245), (15, 15, 15), rng.integers(0, 256, 3).tolist()
    color, draw = tuple(colors[rng.integers(4)]), ImageDraw.Draw(layer)
    draw.polygon(outline, color)
    draw.line([outline[0], outline[5]], tuple(round(0.8 * level) for level in color), 2)
    return Image.alpha_composite(image.convert("RGBA"), layer.reduce(2)).convert("RGB")


def cut_head(image: Image.Image, face: FaceFrame, rng: Generator) -> Image.Image:
    """Through the forehead in half of the cases, and else through the chin or beside an eye."""
    box, side = [0, 0, *image.size], rng.choice([0, 1, 1, 1, 2, 3])
    across, down = rng.uniform(0.6, 0.85), rng.uniform(0.15, 0.55)
    point = [(-across, 0), (0, -down), (across, 0), (0, rng.uniform(0.65, 0.82))][side]
    box[side] = round(face.to_pixels(*point)[side % 2])
    return image.crop(box)


def shift_irises(image: Image.Image, face: FaceFrame, rng: Generator) -> Image.Image:
    """A glance of 20 to 30° to one side, by an eyeball of 12 mm at an eye distance of 63 mm."""
    points = face.compute_coordinates(image.size)
    shift = rng.choice([-1, 1]) * np.sin(np.radians(rng.uniform(20, 30))) * 12 / 63
    x, y = abs(points.real) - 0.5, points.imag + 0.02
    weight = ((0.23 - abs(x)) / 0.1).clip(0, 1) * ((0.13 - abs(y)) / 0.05).clip(0, 1)
    offset = shift * weight * face.eye_axis
    source = np.indices(points.shape) - np.array([offset.imag, offset.real])
    planes = [ndimage.map_coordinates(np.float32(band), source, order=1) for band in image.split()]
    return _to_image(np.dstack(planes))


def shade_one_side(image: Image.Image, face: FaceFrame, rng: Generator) -> Image.Image:
    across = face.compute_coordinates(image.size).real * rng.choice([-1, 1])
    shadow = (0.5 + across / rng.uniform(0.2, 1)).clip(0, 1)
    return _multiply_light(image, 2 ** -(rng.uniform(1.7, 3) * shadow[..., None]))


def distort_color(image: Image.Image, face: FaceFrame, rng: Generator) -> Image.Image:
    """No colour, threefold saturation, or a blue, green or magenta cast of a stop."""
    if (variant := rng.integers(5)) < 2:
        return ImageEnhance.Color(image).enhance(3 * variant)
    return _multiply_light(
        image, np.array([(0.55, 0.8, 1.3), (0.6, 1, 0.6), (1, 0.55, 1.1)][variant - 2])
    )


def _multiply_background(image: Image.Image, face: FaceFrame, gain: np.ndarray) -> Image.Image:
    """Only for a light grey background, which is keyed by its colour."""
    pixels, points = np.asarray(image), face.compute_coordinates(image.size)
    is_similar = (pixels.min(axis=2) > 150) & (np.ptp(pixels, axis=2) < 16)
    is_background = is_similar & (abs(points - 0.4j) > 1.2) & (points.imag < 2.3)
    return _multiply_light(image, np.where(is_background[..., None], gain, 1))


def clutter_background(image: Image.Image, face: FaceFrame, rng: Generator) -> Image.Image:
    """Shelves and frames, or the head's shadow."""
    layer = Image.new("RGB", image.size, "white")
    draw, unit = ImageDraw.Draw(layer), abs(face.eye_axis)
    if rng.random() < 0.35:
        center = face.to_pixels(rng.choice([-1, 1]) * rng.uniform(1, 1.6), 0.1)
        draw.circle(center, 1.7 * unit, (int(rng.uniform(70, 130)),) * 3)
    else:
        for corner in rng.uniform(-0.1, 0.8, (25, 2)) * image.size:
            color = tuple((rng.uniform(30, 170) + rng.uniform(0, 60, 3)).astype(int).tolist())
            draw.rectangle([*corner, *(corner + rng.uniform(0.2, 2, 2) * unit)], color)
    layer = layer.filter(ImageFilter.GaussianBlur(rng.uniform(0, 0.1) * unit))
    return _multiply_background(image, face, np.float32(layer) / 255)


def tint_background(image: Image.Image, face: FaceFrame, rng: Generator) -> Image.Image:
    gains = (0.2, 0.2, 0.2), (0.15, 0.3, 0.9), (0.8, 0.15, 0.15), (0.25, 0.6, 0.25), (1, 0.8, 0.2)
    return _multiply_background(image, face, np.array(gains[rng.integers(len(gains))]))


# By name: the simulation, and the check that should find it.
DEFECTS: dict[str, tuple[Defect, str]] = {
    "defocus": (defocus, "sharpness"),
    "motion blur": (blur_by_motion, "sharpness"),
    "too few pixels, enlarged": (reduce_and_enlarge, "sharpness"),
    "underexposure": (underexpose, "exposure"),
    "overexposure": (overexpose, "exposure"),
    "too few pixels": (reduce_resolution, "inter_eye_distance"),
    "closed eyes": (paint_closed_eyes, "eyes_open"),
    "sunglasses": (paint_sunglasses, "eyes_visible"),
    "mask": (paint_mask, "face_visible"),
    "cut head": (cut_head, "head_in_frame"),
    "sideways glance": (shift_irises, "gaze"),
    "shadow on one side": (shade_one_side, "lighting_uniformity"),
    "colour cast": (distort_color, "color"),
    "cluttered background": (clutter_background, "background_uniformity"),
    "dark or coloured background": (tint_background, "background_color"),
}
