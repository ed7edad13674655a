"""Prepares the examples of each split, and caches the slow steps in a work directory."""

import pickle
from dataclasses import dataclass
from pathlib import Path

from training.data.annotation import Annotation
from training.data.annotator import Annotator
from training.data.corpus import Corpus
from training.data.splits import PORTRAIT_SETS, Split, list_files
from training.render.dataset import render_avatars

PAIRS_PER_AVATAR_FILE = {Split.TRAINING: 90, Split.CALIBRATION: 40}


@dataclass(frozen=True)
class Workspace:
    data_directory: Path
    work_directory: Path

    def load_annotations(self, split: Split) -> list[Annotation]:
        cache = self.work_directory / f"annotations-{split.name.lower()}.pickle"
        if not cache.exists():
            annotator = Annotator(self.data_directory, self.work_directory)
            paths = list_files(self.data_directory, (*PORTRAIT_SETS, "pointing"), split)
            cache.write_bytes(pickle.dumps(list(filter(None, map(annotator.annotate, paths)))))
        return pickle.loads(cache.read_bytes())

    def load_corpus(self, split: Split, max_face_pixels: float) -> Corpus:
        annotations = self.load_annotations(split)
        renders = render_avatars(
            list_files(self.data_directory, ("avatars",), split),
            PAIRS_PER_AVATAR_FILE[split],
            [a for a in annotations if not a.file.startswith("pointing/")],
            self.data_directory,
            self.work_directory / "renders",
        )
        return Corpus.load(self.data_directory, annotations, renders, max_face_pixels)
