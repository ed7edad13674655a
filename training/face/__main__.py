"""Labels the portraits, and trains and exports the face and gaze networks."""

import argparse
import pickle
from pathlib import Path

import numpy as np

from squareon.models.runtime import WEIGHTS
from training.face.attributes import embed_portraits, label_portraits, select_portraits
from training.face.gaze import train_gaze_network
from training.face.hands import render_hands
from training.face.portraits import Portrait, load_portraits
from training.face.train import train_face_network


def load_labelled_portraits(data_directory: Path, work_directory: Path) -> list[Portrait]:
    portraits_path = work_directory / "portraits.pickle"
    embeddings_path = work_directory / "embeddings.npz"
    labelled_path = work_directory / "labelled.pickle"
    if not labelled_path.exists():
        if not portraits_path.exists():
            portraits_path.write_bytes(pickle.dumps(load_portraits(data_directory, work_directory)))
        portraits = pickle.loads(portraits_path.read_bytes())
        if not embeddings_path.exists():
            np.savez(embeddings_path, **embed_portraits(select_portraits(portraits)))
        portraits = label_portraits(portraits, dict(np.load(embeddings_path)))
        labelled_path.write_bytes(pickle.dumps(portraits))
    return pickle.loads(labelled_path.read_bytes())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("work_directory", type=Path)
    parser.add_argument("--output", type=Path, default=WEIGHTS, help="a directory for the weights")
    arguments = parser.parse_args()
    work_directory = arguments.work_directory
    work_directory.mkdir(parents=True, exist_ok=True)

    portraits = load_labelled_portraits(arguments.data_directory, work_directory)
    hands = render_hands(arguments.data_directory)
    train_face_network(portraits, hands, work_directory, arguments.output / "face.tflite")
    train_gaze_network(portraits, work_directory, arguments.output / "gaze.tflite")


if __name__ == "__main__":
    main()
