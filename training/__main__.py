"""Trains the head detector and the pose network, and writes them into the package.

Each finished step is cached in the work directory, so the same command resumes a stopped run.
"""

import argparse
from pathlib import Path

from squareon.models.runtime import WEIGHTS
from training.detector.train import export_detector, train_detector
from training.pose.train import export_pose_network, train_pose_network
from training.workspace import Workspace


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path, help="the sets that the model card lists")
    parser.add_argument("work_directory", type=Path, help="for renders and checkpoints: 4 GB")
    options = parser.parse_args()
    options.work_directory.mkdir(parents=True, exist_ok=True)
    workspace = Workspace(options.data_directory, options.work_directory)
    export_detector(train_detector(workspace), workspace, WEIGHTS / "detector.tflite")
    export_pose_network(train_pose_network(workspace), workspace, WEIGHTS / "pose.tflite")


if __name__ == "__main__":
    main()
