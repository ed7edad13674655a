"""Turns a portrait into a randomly altered crop and its training targets."""

import cv2
import numpy as np
from numpy.random import Generator

from squareon.models.face import FACE_PIXELS, get_face_region
from training.face.eyes import close_eye, move_iris
from training.face.network import ATTRIBUTES, MAP_COLUMNS, MAP_ROWS
from training.face.occluders import (
    SHAPE,
    FaceCanvas,
    create_noise,
    create_rotation,
    draw_line,
    fill_polygon,
)
from training.face.portraits import CHIN, FACE_OVAL, INNER_LIPS, NOSE_TIP, Portrait

FACE_EDGES = [234, 454]
LOWER_FACE = [197, 347, 352, 433, 397, 378, 152, 149, 172, 213, 123, 118]  # mesh indices
MAX_EYE_YAW_DEG = 30  # beyond it, the iris model takes the far eye for closed
MAX_IRIS_OFFSET = 0.11  # in eye distances
CLOSED_GAP = 0.3  # of the natural opening: a narrower eye counts as closed
SOURCE_BLUR = 0.55  # the assumed blur of a sharp photo, in its own pixels


def create_example(
    portrait: Portrait, texture_source: Portrait, hands: list[np.ndarray], rng: Generator
) -> dict[str, np.ndarray]:
    """A uint8 crop under "pixels", and float32 targets in which NaN means unknown."""
    labels = dict(portrait.attributes)
    source, lid_gaps, closure = _alter_lids(portrait, rng)
    source, iris_offsets = _alter_gaze(portrait, source, closure, rng)
    matrix, scale, is_mirrored = _sample_crop_matrix(portrait, rng)
    pixels, inside = _warp_crop(source, matrix, scale, rng)
    mesh, eyes = (p @ matrix[:, :2].T + matrix[:, 2] for p in (portrait.mesh, portrait.eye_centers))
    order = slice(None, None, -1 if is_mirrored else 1)
    eyes, lid_gaps, closure = eyes[order], lid_gaps[order], closure[order]
    iris_offsets = (iris_offsets @ matrix[:, :2].T @ (1, 1j))[order] / (
        (eyes[1] - eyes[0]) @ (1, 1j)
    )
    mouth = mesh[np.ravel(INNER_LIPS)].mean(axis=0)
    points = np.array([*eyes, mouth, mesh[NOSE_TIP], mesh[CHIN], *mesh[FACE_EDGES][order]])

    canvas = FaceCanvas(pixels, mesh, eyes, texture_source.pixels, rng)
    _draw_occluders(canvas, labels, hands, rng)
    pixels, blur = _degrade_image(canvas.pixels, rng)
    if rng.random() < 0.3:
        inside &= _sample_frame(rng)
    pixels[~inside] = 128

    radius = 0.2 * np.linalg.norm(eyes[1] - eyes[0])
    eye_occlusion = np.array([_average_box(canvas.occlusion, eye, radius) for eye in eyes])
    eye_occlusion = np.maximum(eye_occlusion, labels["sunglasses"])
    is_inside = np.array([_average_box(inside, point, 2) > 0.5 for point in points[:3]])
    is_covered = np.array([*eye_occlusion, _average_box(canvas.occlusion, mouth, radius)]) > 0.25
    is_visible = is_inside & ~is_covered
    layers = [fill_polygon(mesh[indices]) / np.float32(255) for indices in (FACE_OVAL, LOWER_FACE)]
    layers.append(canvas.occlusion)
    maps = cv2.resize(np.dstack(layers), (MAP_ROWS,) * 2, interpolation=cv2.INTER_AREA)
    maps = maps[:, MAP_COLUMNS].reshape(-1, 3).T
    if labels["sunglasses"] > 0.5:  # their outline is unknown
        maps[2, maps[1] < 0.9] = np.nan
    if not is_visible[2]:
        labels["expression"] = np.nan
    base_blur = SOURCE_BLUR * np.hypot(1, scale)
    targets = {
        "points": points / FACE_PIXELS - 0.5,
        "gaps": np.where(is_visible, [*lid_gaps, portrait.lip_gap], np.nan),
        "iris_offsets": np.where(
            is_visible[:2, None], np.column_stack([iris_offsets.real, iris_offsets.imag]), np.nan
        ),
        "eye_closure": np.where(is_visible[:2], closure, np.nan),
        "eye_occlusion": np.where(is_inside[:2], eye_occlusion, np.nan),
        "maps": maps,
        "attributes": [labels[name] for name in ATTRIBUTES],
        "log_blur": [np.log(np.hypot(base_blur, blur))],
    }
    return {"pixels": pixels} | {name: np.float32(target) for name, target in targets.items()}


def _alter_lids(portrait: Portrait, rng: Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The pixels, each eye's lid gap, and whether it is closed."""
    labels, pixels, gaps = portrait.attributes, portrait.pixels, portrait.lid_gaps
    if labels["eyes_closed"] > 0.5:
        return pixels, np.zeros(2), np.ones(2)
    if abs(portrait.head_yaw) > MAX_EYE_YAW_DEG:
        return pixels, np.maximum(gaps, 0.8 * gaps.max()), np.zeros(2)
    closures = np.zeros(2)
    if labels["sunglasses"] < 0.5 and rng.random() < 0.2:
        pixels = pixels.copy()
        closures[:] = 1 if rng.random() < 0.8 else rng.uniform(0.1, 0.9)
        if rng.random() < 0.15:
            closures[rng.integers(2)] = 0
        seed = rng.integers(2**32)  # both lids look alike
        for contour, closure in zip(portrait.eyes, closures, strict=True):
            if closure:
                close_eye(pixels, contour, closure, np.random.default_rng(seed))
    is_closed = np.where(closures > 1 - CLOSED_GAP, 1, np.where(closures > 0.3, np.nan, 0))
    return pixels, gaps * (1 - closures), is_closed


def _alter_gaze(
    portrait: Portrait, pixels: np.ndarray, closure: np.ndarray, rng: Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The pixels, and each iris's (x, y) offset from its eye's centre in those, or NaN."""
    offsets = portrait.irises[:, 0] - portrait.eye_centers
    offsets[closure != 0] = np.nan
    if abs(portrait.head_yaw) > MAX_EYE_YAW_DEG:
        offsets[int(portrait.head_yaw > 0)] = np.nan
    elif not closure.any() and portrait.attributes["sunglasses"] < 0.5 and rng.random() < 0.3:
        pixels, axis = pixels.copy(), np.diff(portrait.eye_centers, axis=0)[0]
        across = rng.uniform(-1, 1) * MAX_IRIS_OFFSET - offsets.mean(axis=0) @ axis / (axis @ axis)
        shift = across * axis + rng.normal(0, 0.012) * np.array([-axis[1], axis[0]])
        for contour, iris in zip(portrait.eyes, portrait.irises, strict=True):
            move_iris(pixels, contour, iris, shift, rng)
        offsets += shift
    return pixels, offsets


def _sample_crop_matrix(portrait: Portrait, rng: Generator) -> tuple[np.ndarray, float, bool]:
    """The source-to-crop matrix, its scale, and whether it mirrors."""
    region = get_face_region(portrait.face)
    scale = FACE_PIXELS / region.side * np.exp(rng.normal(0, 0.07))
    is_mirrored = rng.random() < 0.5
    rotation = create_rotation(rng.normal(0, 0.1 if rng.random() < 0.85 else 0.35))
    linear = rotation * scale * (-1 if is_mirrored else 1, 1) * np.exp(rng.normal(0, 0.025, 2))
    center = FACE_PIXELS * rng.normal(0.5, 0.03, 2)
    return np.column_stack([linear, center - linear @ region[:2]]), scale, is_mirrored


def _warp_crop(
    source: np.ndarray, matrix: np.ndarray, scale: float, rng: Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The float32 crop, and where it lies inside the photo."""
    if scale < 0.9:  # as an antialiased resize does
        source = cv2.GaussianBlur(source, (3, 3), rng.uniform(0.25, 0.4) / scale)
    index_matrix = np.column_stack([matrix[:, :2], matrix[:, 2] + matrix[:, :2].sum(1) / 2 - 0.5])
    crop = cv2.warpAffine(source, index_matrix, SHAPE, borderMode=cv2.BORDER_REPLICATE)
    ones = np.ones(source.shape[:2], np.uint8)
    inside = cv2.warpAffine(ones, index_matrix, SHAPE, flags=cv2.INTER_NEAREST)
    return crop.astype(np.float32), inside > 0


def _sample_frame(rng: Generator) -> np.ndarray:
    """The inside of a photo that is cut on one side."""
    inside = np.ones(SHAPE, bool)
    depth = int(rng.uniform(0.02, 0.42) * FACE_PIXELS)
    np.rot90(inside, rng.choice([0, 0, 0, 1, 2, 2, 3]))[:depth] = False
    return inside


def _draw_occluders(
    canvas: FaceCanvas, labels: dict[str, float], hands: list[np.ndarray], rng: Generator
) -> None:
    """Draw a random few, and update `labels`."""
    if rng.random() < 0.04:
        canvas.draw_hat()
        labels["head_covering"] = 1
    if labels["sunglasses"] < 0.5 and rng.random() < 0.14:
        is_dark = rng.random() < 0.6
        if is_dark or labels["glasses"] < 0.5:
            canvas.draw_glasses(dark=is_dark)
            labels["glasses"] = 1
    if rng.random() < 0.15:
        for index in rng.integers(len(hands), size=1 + (rng.random() < 0.2)):
            canvas.draw_hand(hands[index])
    elif (variant := rng.random()) < 0.07:
        canvas.draw_mask()
    elif variant < 0.12:
        canvas.draw_object()
    elif variant < 0.16:
        canvas.draw_hair()


def _degrade_image(pixels: np.ndarray, rng: Generator) -> tuple[np.ndarray, float]:
    """Random light, blur, noise and compression. Returns uint8 pixels and the added blur."""
    gains = np.exp(rng.normal(0, 0.05, 3) + rng.normal(-0.05, 0.2))
    if rng.random() < 0.15:
        gains *= np.exp(rng.uniform(-1.6, 0.7))
    saturation = 0 if rng.random() < 0.06 else rng.uniform(0.7, 1.25)
    mixing = (saturation * np.eye(3) + (1 - saturation) * np.array([0.3, 0.59, 0.11])) * gains
    pixels = cv2.transform(pixels, mixing)
    if rng.random() < 0.4:
        shade = np.exp(rng.uniform(0, 0.3) * create_noise(rng, 3, 3))
        pixels *= cv2.merge([shade] * 3)
    pixels, blur = _blur_image(pixels, rng) if rng.random() < 0.27 else (pixels, 0)
    if rng.random() < 0.12:  # a camera's sharpening
        pixels += rng.uniform(0.2, 0.8) * (pixels - cv2.GaussianBlur(pixels, (5, 5), 1))
    if rng.random() < 0.3:
        noise = rng.standard_normal(SHAPE, np.float32) * np.float32(rng.uniform(1, 6))
        pixels += cv2.merge([noise] * 3)
    levels = (np.arange(256) / 255) ** np.exp(rng.normal(0.03, 0.2)) * 255
    pixels = cv2.LUT(pixels.clip(0, 255).astype(np.uint8), levels.astype(np.uint8))
    if rng.random() < 0.3:
        options = cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(40, 95))
        pixels = cv2.imdecode(cv2.imencode(".jpg", pixels, options)[1], cv2.IMREAD_COLOR)
    return pixels, blur


def _blur_image(pixels: np.ndarray, rng: Generator) -> tuple[np.ndarray, float]:
    """Defocus, camera shake or lost resolution, and its standard deviation in crop pixels."""
    sigma, variant = np.exp(rng.uniform(np.log(0.6), np.log(4.5))), rng.random()
    if variant < 0.25:
        return cv2.GaussianBlur(pixels, (0, 0), sigma), sigma
    if variant < 0.7:
        size = round(FACE_PIXELS / (1.8 * sigma))
        small = cv2.resize(pixels, (size, size), interpolation=cv2.INTER_AREA)
        methods = cv2.INTER_NEAREST_EXACT, cv2.INTER_AREA, cv2.INTER_LINEAR, cv2.INTER_LANCZOS4
        return cv2.resize(small, SHAPE, interpolation=methods[rng.integers(4)]), sigma
    radius = int(2 * sigma) + 2
    path = np.array([(-1, 0), (0, rng.normal(0, 0.2)), (1, 0)]) * 3**0.5 * sigma
    path = path @ create_rotation(rng.choice([0, np.pi / 2, *rng.uniform(0, np.pi, 3)]))
    fine = draw_line(np.zeros((8 * radius + 4,) * 2, np.uint8), 4 * path + 4 * radius + 2, 1)
    kernel = cv2.resize(np.float32(fine), None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    return cv2.filter2D(pixels, -1, kernel / kernel.sum()), sigma


def _average_box(layer: np.ndarray, center: np.ndarray, radius: float) -> float:
    """The mean of a box of width 2 `radius` and half that height, or 0 outside the crop."""
    (left, top), (right, bottom) = (
        (center + sign * np.array([radius, radius / 2])).clip(0).astype(int) for sign in (-1, 1)
    )
    box = layer[top : bottom + 1, left : right + 1]
    return float(box.mean()) if box.size else 0
