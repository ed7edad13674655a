"""Draws masks, hands, objects, hair, glasses and hats on a face crop."""

import cv2
import numpy as np
from numpy.random import Generator

from squareon.models.face import FACE_PIXELS
from training.face.hands import KNUCKLE_POSITION, SKIN_LEVEL, SPRITE_METRES, SPRITE_PIXELS
from training.face.portraits import CHIN, FACE_OVAL, sample_skin_color

SHAPE = FACE_PIXELS, FACE_PIXELS
EYE_DISTANCE_METRES = 0.063
MASK_COLORS = (150, 200, 230), (110, 170, 215), (238, 238, 238), (22, 22, 25), (140, 205, 190)
HAIR_COLORS = (18, 15, 14), (55, 38, 28), (110, 75, 45), (195, 160, 105), (140, 60, 30), (170,) * 3
_SHIFT = 4  # fractional bits of OpenCV's drawing coordinates
_ROWS, _COLUMNS = np.indices(SHAPE, np.float32)


def fill_polygon(points: np.ndarray, alpha: np.ndarray | None = None) -> np.ndarray:
    """Draw into `alpha`, or into a new uint8 layer."""
    alpha = np.zeros(SHAPE, np.uint8) if alpha is None else alpha
    return cv2.fillPoly(alpha, [_to_fixed_point(points)], 255, cv2.LINE_AA, _SHIFT)


def draw_line(
    layer: np.ndarray, points: np.ndarray, width: float, level: int = 255, *, closed: bool = False
) -> np.ndarray:
    vertices, thickness = [_to_fixed_point(points)], max(1, round(width))
    return cv2.polylines(layer, vertices, closed, level, thickness, cv2.LINE_AA, _SHIFT)


def _to_fixed_point(points: np.ndarray) -> np.ndarray:
    return ((np.asarray(points) - 0.5) * 2**_SHIFT).astype(np.int32)


def create_superellipse(width: float, height: float, exponent: float = 2) -> np.ndarray:
    """24 points around the origin, within ±`width` and ±`height`."""
    angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    return np.sign(circle) * abs(circle) ** (2 / exponent) * (width, height)


def create_noise(rng: Generator, rows: int, columns: int) -> np.ndarray:
    """Smooth noise of about unit variance, with this many features down and across."""
    grid = rng.standard_normal((rows, columns), np.float32)
    return cv2.resize(grid, SHAPE, interpolation=cv2.INTER_CUBIC)


def create_rotation(radians: float) -> np.ndarray:
    return np.array([[np.cos(radians), np.sin(radians)], [-np.sin(radians), np.cos(radians)]])


class FaceCanvas:
    """A float32 crop, and in `occlusion` how much each of its pixels has been covered.

    Face coordinates have their origin between the eyes, x toward the image's right in eye
    distances, and y down, with the chin at 1.8.
    """

    def __init__(
        self,
        pixels: np.ndarray,
        mesh: np.ndarray,
        eyes: np.ndarray,
        texture_source: np.ndarray,
        rng: Generator,
    ) -> None:
        """`texture_source` is another photo, which supplies textures."""
        self.pixels, self.occlusion = pixels, np.zeros(SHAPE, np.float32)
        self._mesh, self._texture_source, self._rng = mesh, texture_source, rng
        self._origin = eyes.mean(axis=0)
        self._axes = np.array([eyes[1] - eyes[0], (mesh[CHIN] - self._origin) / 1.8])
        self._unit = float(np.linalg.norm(self._axes[1]))

    def draw_mask(self) -> None:
        """A surgical or cloth mask, a respirator, or a scarf."""
        rng = self._rng
        outline = np.linalg.solve(self._axes.T, (self._mesh[FACE_OVAL] - self._origin).T).T
        top = rng.uniform(0.15, 0.6) if rng.random() < 0.85 else rng.uniform(0.75, 0.95)
        side = top + rng.uniform(0, 0.45)
        jaw = outline[outline[:, 1] > side] * (rng.uniform(0.8, 1.1), rng.uniform(0.98, 1.15))
        if len(jaw) < 3:
            return
        right, left = jaw[0, 0], jaw[-1, 0]
        xs = np.linspace(left, right, 9)
        bend = abs(np.linspace(-1, 1, 9)) ** rng.uniform(0.7, 2)
        edge = np.column_stack([xs, top + (side - top) * bend])
        if rng.random() < 0.2:
            jaw = np.array(
                [(right + 0.2, side), (right + 0.4, 4), (left - 0.4, 4), (left - 0.2, side)]
            )
        alpha = fill_polygon(self._to_pixels([*edge, *jaw]))
        color = rng.normal(MASK_COLORS[rng.integers(len(MASK_COLORS))], 10)
        fabric = self._create_texture(color if rng.random() < 0.65 else None)
        folds = np.zeros(SHAPE, np.uint8)
        for drop in np.linspace(0.3, 1.1, rng.integers(0, 5)):
            fold = np.column_stack([xs, top + drop + bend * rng.uniform(-0.2, 0.15)])
            draw_line(folds, self._to_pixels(fold), rng.uniform(1, 2.5))
        for x in (left, right) * int(rng.random() < 0.7):
            draw_line(alpha, self._to_pixels([(x, side), (1.25 * x, side - 0.4)]), 1)
        shade = 1 - cv2.blur(folds, (3, 3)) * np.float32(rng.uniform(0, 0.35) / 255)
        shade *= np.exp(rng.uniform(0, 0.3) * create_noise(rng, *rng.integers(4, 16, 2)))
        self._composite(fabric * shade[..., None], alpha)

    def draw_hand(self, sprite: np.ndarray) -> None:
        """A sprite of `render_hands`, with its shadow, in the face's own skin colour and light."""
        rng = self._rng
        side = rng.choice([-1, 1])
        # The knuckles' position and the fingers' lean: on the mouth, a cheek, the chin or an eye.
        placements = (0.3, 1.3, -0.8), (0.9, 1.1, 0.1), (0.3, 1.8, -0.3), (0.6, 0.4, -0.3)
        placement = placements[rng.choice(4, p=(0.3, 0.35, 0.23, 0.12))]
        x, y, lean = rng.normal(placement, (0.25, 0.28, 0.45))
        scale = SPRITE_METRES / EYE_DISTANCE_METRES / SPRITE_PIXELS * rng.uniform(0.85, 1.35)
        linear = np.diag([rng.choice([-1, 1]) * rng.uniform(0.9, 1.25), 1]) * scale * self._unit
        linear = linear @ create_rotation(side * lean)
        knuckle = np.multiply(KNUCKLE_POSITION, SPRITE_PIXELS)
        matrix = np.column_stack([linear.T, self._to_pixels((side * x, y)) - knuckle @ linear])
        layer = cv2.warpAffine(sprite, matrix, SHAPE, borderMode=cv2.BORDER_REPLICATE)
        alpha = np.ascontiguousarray(layer[..., 3])

        shade = np.exp(rng.uniform(0, 0.15) * create_noise(rng, *rng.integers(4, 14, 2)))
        shade *= 1 + rng.uniform(0, 0.06) * create_noise(rng, *rng.integers(25, 70, 2))
        shade *= np.float32(255 / SKIN_LEVEL) / np.maximum(alpha, 1)  # the sprite is premultiplied
        skin = sample_skin_color(self.pixels, self._mesh) * rng.normal(1, 0.025, 3)
        skin = np.float32(skin * rng.uniform(0.75, 1.15))
        skin = skin + (cv2.blur(self.pixels, (31, 31)) - skin) * np.float32(rng.uniform(0, 0.5))
        offset = np.column_stack([np.eye(2), rng.normal((0, 1), 2)])
        shadow = cv2.GaussianBlur(cv2.warpAffine(alpha, offset, SHAPE), (0, 0), rng.uniform(1, 3))
        self.pixels *= 1 - shadow[..., None] * np.float32(rng.uniform(0, 0.55) / 255)
        self._composite(layer[..., :3] * shade[..., None] * skin, alpha)

    def draw_object(self) -> None:
        """A phone, cup, card, sticker or bar, anywhere on or beside the face."""
        rng = self._rng
        center, size, tilt = rng.normal((0, 0.9), 0.8), rng.uniform(0.3, 1.1, 2), rng.normal(0, 0.5)
        if rng.random() < 0.35:  # a bar across the eyes or the mouth
            center, tilt = (0, rng.choice([0, 1.2])), 0.1 * tilt
            size = rng.uniform((0.8, 0.2), (1.5, 0.7))
        outline = create_superellipse(*size, rng.choice([1.5, 2, 4, 30])) @ create_rotation(tilt)
        self._composite(self._create_texture(), fill_polygon(self._to_pixels(outline + center)))

    def draw_hair(self) -> None:
        """A fringe that may end above the eyes, or strands that fall over one of them."""
        rng = self._rng
        direction, is_fringe = rng.choice([-1, 1]), rng.random() < 0.5
        end = rng.uniform(-0.5, 0.45) if is_fringe else rng.uniform(0.2, 1.3)
        first = -1.1 if is_fringe else rng.uniform(-0.1, 0.7)
        parting, steps = rng.uniform(-0.7, 0.3), np.linspace(0, 1, 5)
        alpha, shade = np.zeros(SHAPE, np.uint8), np.full(SHAPE, 128, np.uint8)
        for x in rng.uniform(first, 1.2, 70):
            xs = direction * (parting + (x - parting) * steps**0.5)
            ys = -1.5 + (end + rng.normal(0, 0.1) + 1.5) * steps
            strand, width = self._to_pixels(np.column_stack([xs, ys])), rng.uniform(1, 3)
            draw_line(alpha, strand, width)
            draw_line(shade, strand, width, int(rng.uniform(85, 170)))
        color = rng.normal(1, 0.06, 3) * HAIR_COLORS[rng.integers(len(HAIR_COLORS))]
        highlights = shade / np.float32(128) * (1 + 0.2 * create_noise(rng, 5, 3))
        self._composite(highlights[..., None] * color.astype(np.float32), alpha)

    def draw_glasses(self, *, dark: bool) -> None:
        """Sunglasses, or clear lenses, which cover nothing."""
        rng = self._rng
        width, height = rng.uniform(0.36, 0.5), rng.uniform(0.22, 0.42)
        lens = create_superellipse(width, height, rng.uniform(1.9, 5))
        lens[:, 0] += rng.uniform(-0.2, 0.2) * lens[:, 1]
        lens += (rng.uniform(0.5, 0.57), rng.uniform(0, 0.35) * height)
        lenses, frame = np.zeros(SHAPE, np.uint8), np.zeros(SHAPE, np.uint8)
        thickness = rng.uniform(0.5, 3.2)
        for sign in ((1, 1), (-1, 1)):
            fill_polygon(self._to_pixels(lens * sign), lenses)
            draw_line(frame, self._to_pixels(lens * sign), thickness, closed=True)
            for bar in ([(0, -0.1), (0.53 - width, -0.06)], [(0.53 + width, -0.08), (1.15, -0.05)]):
                draw_line(frame, self._to_pixels(np.multiply(bar, sign)), thickness)
        if not dark:
            self._composite(self._create_texture(), lenses, rng.uniform(0, 0.15), occludes=False)
        elif (variant := rng.random()) < 0.3:  # mirrored
            scene = np.exp(rng.uniform(0, 0.7) * create_noise(rng, *rng.integers(10, 40, 2)))
            self._composite(self._create_texture() * scene[..., None], lenses)
        elif variant < 0.5:  # brown or amber, with the eyes faintly visible
            tint = rng.uniform(50, 130) * np.array([1, rng.uniform(0.45, 0.7), rng.uniform(0, 0.4)])
            self._composite(tint, lenses, rng.uniform(0.72, 0.95))
        else:
            tint = rng.uniform(0.6, 1.4, 3) * rng.uniform(3, 45)
            reflections = create_noise(rng, 14, 14).clip(0.5) ** 2 * rng.uniform(0, 25)
            self._composite(reflections[..., None] + tint, lenses, rng.uniform(0.78, 1.1))
        color = rng.uniform(0, 50, 3) if rng.random() < 0.6 else rng.uniform(40, 230, 3)
        self._composite(color, frame, rng.uniform(0.7, 1.3), occludes=False)

    def draw_hat(self) -> None:
        """A cap, a brimmed hat or a headscarf."""
        rng = self._rng
        edge, width = rng.uniform(-1, -0.5), rng.uniform(1.2, 1.45)
        if rng.random() < 0.3:
            alpha = fill_polygon(
                self._to_pixels(create_superellipse(width + 0.2, 2.4) + np.array([0, 0.4]))
            )
            opening = create_superellipse(1.05, (1.9 - edge) / 2, 2.3) + np.array(
                [0, (1.9 + edge) / 2]
            )
            alpha = cv2.subtract(alpha, fill_polygon(self._to_pixels(opening)))
        else:
            dome = create_superellipse(width, rng.uniform(1.1, 1.6), rng.uniform(2, 3.5))[12:]
            alpha = fill_polygon(
                self._to_pixels(np.array([*dome, (width, 0.1), (0, -0.1)]) + np.array([0, edge]))
            )
            if rng.random() < 0.6:
                brim = create_superellipse(rng.uniform(1.2, 2.3), rng.uniform(0.12, 0.3))
                fill_polygon(self._to_pixels(brim + np.array([0, edge - 0.1])), alpha)
        self._composite(self._create_texture(), alpha, occludes=False)

    def _to_pixels(self, points: object) -> np.ndarray:
        return np.asarray(points) @ self._axes + self._origin

    def _create_texture(self, color: np.ndarray | None = None) -> np.ndarray:
        """Shaded `color`, or else a random colour, stripes, or a corner of another photo."""
        rng, variant = self._rng, self._rng.random()
        if color is None and variant < 0.35:
            height, width = self._texture_source.shape[:2]
            side = int(rng.uniform(0.1, 0.25) * min(height, width))
            left = rng.choice([0, width - side])
            top = rng.choice([0, height - side, height - side])
            patch = self._texture_source[top : top + side, left : left + side]
            return cv2.resize(patch, SHAPE).astype(np.float32)
        shade = 1 + rng.uniform(0, 0.14) * create_noise(rng, *rng.integers(3, 9, 2))
        if color is None:
            color = rng.uniform(0, 255) + rng.normal(0, rng.choice([3, 60]), 3)
            if variant < 0.5:
                phase = _ROWS * rng.normal(0, 0.6) + _COLUMNS * rng.normal(0, 0.6)
                shade *= 1 + rng.uniform(0.1, 0.5) * np.sin(phase)
            elif variant < 0.65:
                shade *= 1 + 0.7 * (create_noise(rng, 24, 24) > 0.6).astype(np.float32)
        return shade[..., None] * color.clip(5, 250).astype(np.float32)

    def _composite(
        self, color: np.ndarray, alpha: np.ndarray, opacity: float = 1, *, occludes: bool = True
    ) -> None:
        coverage = cv2.GaussianBlur(alpha / np.float32(255), (3, 3), self._rng.uniform(0.3, 0.8))
        if occludes:
            np.maximum(self.occlusion, coverage, out=self.occlusion)
        weight = coverage * np.float32(min(opacity, 1))
        layer = np.ascontiguousarray(np.broadcast_to(color, self.pixels.shape), np.float32)
        self.pixels = cv2.blendLinear(layer.clip(0, 255), self.pixels, weight, 1 - weight)
