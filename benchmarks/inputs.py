"""The photos and the clips that the speed benchmark times, made from the data sets."""

import itertools
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import Image, ImageOps

from benchmarks.accuracy.transforms import crop_to_background
from squareon.video import VideoWriter, read_frames

FRAME_RATE = 30
PHONE_SIZE = 3024, 4032
# Tiled as an iPhone's files are.
HEIC_OPTIONS = {"quality": 50, "tile_size": 512, "enc_params": {"preset": "ultrafast"}}


class InputWriter:
    """Writes at most `max_count` photos of each kind, or four times as many frames."""

    def __init__(self, data: Path, output_directory: Path, max_count: int) -> None:
        self._data, self._output_directory, self._max_count = data, output_directory, max_count

    def list_studio_photos(self) -> list[Path]:
        return self._list_files("london/*_front.jpg")

    def write_portraits(
        self, suffix: str, size: tuple[int, int] = (480, 480), **options: object
    ) -> list[Path]:
        images = (
            ImageOps.fit(Image.open(path).convert("RGB"), size)
            for path in self._list_files("stock/*.webp")
        )
        return self._save_images(images, suffix, **options)

    def write_phone_photos(
        self, suffix: str, count: int, size: tuple[int, int] = PHONE_SIZE, **options: object
    ) -> list[Path]:
        """Enlarged, with noise, so that a file is as large and as slow to decode as a phone's."""
        noise = np.random.default_rng(0).integers(-6, 7, (size[1], size[0], 1), np.int16)
        arrays = (
            np.asarray(ImageOps.fit(Image.open(path), size)) + noise
            for path in self.list_studio_photos()[-count:]
        )
        images = (Image.fromarray(array.clip(0, 255).astype(np.uint8)) for array in arrays)
        return self._save_images(images, suffix, **options)

    def write_backgrounds(self) -> list[Path]:
        return self._write_jpegs("london/*_front.jpg", crop_to_background)

    def write_pets_and_objects(self) -> list[Path]:
        return self._write_jpegs("nonperson/*.webp", lambda image: image.convert("RGB"))

    def write_camera_frames(self) -> list[Path]:
        """640×480 frames of signing people, encoded as the web page does."""
        return self._save_images(self._read_clip_frames(), ".jpg", quality=85)

    def write_clip(self) -> Path:
        """The same frames, as 1080p H.264."""
        path = self._output_directory / "1080p.mp4"
        with VideoWriter(path) as writer:
            for number, image in enumerate(self._read_clip_frames()):
                writer.write(
                    ImageOps.fit(image, (1920, 1080), centering=(0.5, 0)), number / FRAME_RATE
                )
        return path

    def _list_files(self, pattern: str) -> list[Path]:
        """Evenly spaced matches of `pattern`."""
        paths = sorted(self._data.glob(pattern))
        count = min(len(paths), self._max_count)
        return [paths[index * len(paths) // count] for index in range(count)]

    def _read_clip_frames(self) -> Iterable[Image.Image]:
        clips = sorted(self._data.glob("video/s*.mkv"))
        images = (frame.pixels() for clip in clips for frame in read_frames(clip))
        return itertools.islice(images, 4 * self._max_count)

    def _write_jpegs(self, pattern: str, transform: Callable) -> list[Path]:
        images = (transform(Image.open(path)) for path in self._list_files(pattern))
        return self._save_images(images, ".jpg", quality=90)

    def _save_images(
        self, images: Iterable[Image.Image], suffix: str, **options: object
    ) -> list[Path]:
        """Save them in a new directory, named by their index."""
        directory, paths = Path(tempfile.mkdtemp(dir=self._output_directory)), []
        for index, image in enumerate(images):
            paths.append(directory / f"{index}{suffix}")
            source = pillow_heif.from_pillow(image) if suffix == ".heic" else image
            source.save(paths[-1], **options)
        return paths
