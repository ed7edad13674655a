"""The peer: the paper's formula on stock MediaPipe. Runs in an environment of its own.

    python peer.py LITE_MODEL photos|video FILE...

Prints JSON: the yaw scores, and the seconds that they took once the model was loaded.
"""

import json
import math
import shutil
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import mediapipe
import numpy as np

_OPEN_HEIC = []  # owns the pixels, which its array does not keep alive


def read_photo(path: str) -> np.ndarray:
    if path.endswith(".heic"):  # which OpenCV does not read
        import pi_heif

        _OPEN_HEIC[:] = [pi_heif.open_heif(path)]
        return np.asarray(_OPEN_HEIC[0])
    return cv2.cvtColor(cv2.imread(path), cv2.COLOR_BGR2RGB)


def read_frames(path: str) -> Iterator[np.ndarray]:
    video = cv2.VideoCapture(path)
    while (frame := video.read()[1]) is not None:
        yield cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)


def compute_yaw_score(result: object) -> float:
    if not result.pose_landmarks:
        return 0
    left, right = result.pose_landmarks.landmark[11:13]
    if min(left.visibility, right.visibility) <= 0.3:
        return 0
    dx, dz = left.x - right.x, left.z - right.z
    return abs(dx) / math.hypot(dx, dz) * (1 - abs(left.visibility - right.visibility))


def main() -> None:
    model, mode, *paths = sys.argv[1:]
    installed = Path(mediapipe.__file__).parent / "modules/pose_landmark/pose_landmark_lite.tflite"
    if not installed.exists():  # or MediaPipe would download it
        shutil.copy(model, installed)
    with mediapipe.solutions.pose.Pose(
        static_image_mode=mode == "photos", model_complexity=0
    ) as pose:
        if len(paths) > 1 or mode == "video":  # the first call finishes the loading
            pose.process(read_photo(paths[0]) if mode == "photos" else next(read_frames(paths[0])))
        start = time.perf_counter()
        images = map(read_photo, paths) if mode == "photos" else read_frames(paths[0])
        scores = [compute_yaw_score(pose.process(image)) for image in images]
        print(json.dumps({"scores": scores, "seconds": time.perf_counter() - start}))


if __name__ == "__main__":
    main()
