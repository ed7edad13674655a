"""How long `squareon edc` and `squareon evaluate` take on large, random tables."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.harness import measure_command
from squareon.evaluation.discard import match_threshold, non_match_curve

GENERATOR = np.random.default_rng(0)


def write_table(path: Path, **columns: np.ndarray) -> Path:
    with path.open("w") as file:
        print(*columns, sep=",", file=file)
        for row in zip(*(column.tolist() for column in columns.values()), strict=True):
            print(*row, sep=",", file=file)
    return path


def time_curve(pair_count: int) -> float:
    similarities, qualities = GENERATOR.random((2, pair_count))
    start = time.perf_counter()
    non_match_curve(similarities, qualities, threshold=match_threshold(similarities)).area()
    return time.perf_counter() - start


def time_edc(pair_count: int, directory: Path) -> float:
    files = np.array([f"{number}.jpg" for number in range(pair_count // 20)])
    a, b = GENERATOR.choice(files, (2, pair_count))
    scores = write_table(
        directory / "pairs.csv", file_a=a, file_b=b, score=GENERATOR.random(pair_count)
    )
    photos = write_table(directory / "photos.csv", file=files, quality=GENERATOR.random(len(files)))
    return measure_command("edc", scores, photos, "--quality-column", "quality").seconds


def time_evaluate(row_count: int, directory: Path) -> float:
    scores, labels = GENERATOR.random((2, row_count))
    table = write_table(directory / "labels.csv", score=scores, label=labels)
    return measure_command("evaluate", table, "--score-column", "score").seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=1_000_000, help="and a tenth as many labels")
    pair_count = parser.parse_args().pairs
    print("| Job | Rows | Seconds |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as name:
        for title, row_count, seconds in (
            ("One curve and its area, in Python", pair_count, time_curve(pair_count)),
            ("`squareon edc`", pair_count, time_edc(pair_count, Path(name))),
            ("`squareon evaluate`", pair_count // 10, time_evaluate(pair_count // 10, Path(name))),
        ):
            print(f"| {title} | {row_count:,} | {seconds:.2f} |")


if __name__ == "__main__":
    main()
