"""How closely `--method paper` follows the paper's published scores and stock MediaPipe."""

import argparse
import csv
from pathlib import Path

import numpy as np

from benchmarks.harness import run_peer
from squareon import Assessor
from squareon.paper.landmarks import LITE_MODEL


def read_label_rows(directory: Path) -> list[dict[str, str]]:
    with (directory / "labels.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def compute_yaw_scores(paths: list[Path], pose_model: Path | None = None) -> np.ndarray:
    reports = Assessor(method="paper", pose_model=pose_model).assess_many(paths)
    return np.array([report.shoulders.yaw_score if report.shoulders else 0 for report in reports])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--full-model", type=Path, help="also measure this landmark model")
    parser.add_argument("--peer", help="the Python of the peer's environment")
    parser.set_defaults(pose_model=LITE_MODEL)
    options = parser.parse_args()

    rows = read_label_rows(options.data / "tono")
    paths = [options.data / "tono" / row["file"] for row in rows]
    references = [[float(r[c]) for r in rows] for c in ("published_horizontal_score", "label")]
    print("| Model | r against the published scores | r against the labels |\n|---|--:|--:|")
    for model in [None, *filter(None, [options.full_model])]:
        published, labels = np.corrcoef(compute_yaw_scores(paths, model), references)[0, 1:]
        print(f"| {'full' if model else 'lite, the default'} | {published:.3f} | {labels:.3f} |")
    if not options.peer:
        return
    print("\n| Set | Median difference | Mean difference |\n|---|--:|--:|")
    for name in ("angles", "tono"):
        paths = [options.data / name / row["file"] for row in read_label_rows(options.data / name)]
        differences = abs(compute_yaw_scores(paths) - run_peer(options, "photos", paths)["scores"])
        print(f"| `{name}` | {np.median(differences):.4f} | {differences.mean():.4f} |")


if __name__ == "__main__":
    main()
