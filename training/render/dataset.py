"""Renders the synthetic examples into memory-mapped files, one for each avatar file."""

import multiprocessing
import zlib
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from squareon.core.geometry import Square
from training.data.annotation import Annotation
from training.data.examples import Example, create_example
from training.data.photos import load_photo
from training.render.appearance import AppearanceSampler
from training.render.avatar import Avatar
from training.render.renderer import Renderer
from training.render.skeleton import sample_build, sample_twin_poses

SIZE, OVERSAMPLING = 192, 1.25
FACE = Square(SIZE / 2, 70, 46)
DETECTED_FACE = FACE._replace(side=0.95 * FACE.side)  # MediaPipe's square for such a face
PHOTOS_PER_AVATAR = 150
DISTANCE_RANGE = 0.6, 5  # metres
RECORD = np.dtype(
    [
        ("pixels", "u1", (SIZE, SIZE, 4)),
        ("shoulder_line", "f4", 3),
        ("head", "f4", (3, 3)),
        ("points", "f4", (7, 2)),
    ]
)


class RenderSet:
    """Pairs of renders that differ only in the pose of head and arms, read on demand."""

    def __init__(self, paths: list[Path]) -> None:
        self._shards = [np.load(path, mmap_mode="r").view(np.ndarray) for path in paths]

    def __len__(self) -> int:
        return sum(map(len, self._shards))

    def __getitem__(self, index: int) -> list[Example]:
        row, shard = divmod(index, len(self._shards))
        return [
            create_example(
                record["pixels"],
                DETECTED_FACE,
                record["points"],
                point_weights=np.array([1, 1, 1, 1, 0.5, 0.5, 0]),
                shoulder_line=record["shoulder_line"],
                head_rotation=record["head"],
                angle_weights=np.ones(5),
                is_rendered=True,
            )
            for record in self._shards[shard][row]
        ]


def render_avatars(
    avatar_paths: list[Path],
    pair_count: int,
    annotations: list[Annotation],
    data_directory: Path,
    output_directory: Path,
) -> RenderSet:
    """`pair_count` pairs for each avatar file. Files that exist are not rendered again."""
    output_directory.mkdir(parents=True, exist_ok=True)
    outputs = [output_directory / f"{path.stem}.npy" for path in avatar_paths]
    render = partial(_render_avatar, pair_count=pair_count, data_directory=data_directory)
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        futures = []
        for path, output in zip(avatar_paths, outputs, strict=True):
            if not output.exists():
                rng = np.random.default_rng(zlib.crc32(path.name.encode()))
                photos = list(rng.choice(annotations, PHOTOS_PER_AVATAR))
                futures.append(pool.submit(render, path, output, photos, rng))
        for future in futures:
            future.result()
    return RenderSet(outputs)


def _render_avatar(
    path: Path,
    output: Path,
    annotations: list[Annotation],
    rng: np.random.Generator,
    *,
    pair_count: int,
    data_directory: Path,
) -> None:
    cv2.setNumThreads(0)
    avatar = Avatar(path)
    renderer = Renderer(int(SIZE * OVERSAMPLING), FACE.scale_by(OVERSAMPLING))
    sampler = AppearanceSampler((load_photo(data_directory, a), a) for a in annotations)
    records = np.empty((pair_count, 2), RECORD)
    for pair in records:
        poses, build = sample_twin_poses(rng), sample_build(rng)
        appearance = sampler.sample(avatar, rng, hands=any(pose.left.elbow for pose in poses))
        distance = np.exp(rng.uniform(*np.log(DISTANCE_RANGE)))
        for index, pose in enumerate(poses):
            result = renderer.render_avatar(avatar, appearance, pose, build, distance)
            pixels = cv2.resize(result.pixels, (SIZE, SIZE), interpolation=cv2.INTER_AREA)
            pair[index] = pixels, result.shoulder_line, result.head, result.points / OVERSAMPLING
    renderer.close()
    with output.with_suffix(".partial").open("wb") as file:
        np.save(file, records)
    output.with_suffix(".partial").rename(output)
