"""A benchmark's result, and the arrays that results are computed from."""

import csv
import math
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from squareon import Report, Verdict
from training.data.splits import Split, get_split

PERCENT, DEGREES, RATIO = "{:.1%}", "{:.1f}°", "{:.2f}"


class Metric(NamedTuple):
    """`minimum` and `maximum` are the project's requirement on its own model."""

    name: str
    value: float | None
    template: str
    minimum: float = -math.inf
    maximum: float = math.inf

    def format_value(self) -> str:
        is_missing = self.value is None or math.isnan(self.value)
        return "" if is_missing else self.template.format(self.value)

    def meets_requirement(self) -> bool:
        return self.value is not None and self.minimum <= self.value <= self.maximum


class LabelTable:
    """The rows of a set's `labels.csv`; with `has_splits`, only those for evaluation."""

    def __init__(self, directory: Path, *, has_splits: bool = False) -> None:
        with (directory / "labels.csv").open() as file:
            self._rows = [
                row
                for row in csv.DictReader(file)
                if not has_splits or get_split(directory / row["file"]) is Split.EVALUATION
            ]
        self.paths = np.array([directory / row["file"] for row in self._rows])

    def get_texts(self, column: str) -> np.ndarray:
        return np.array([row[column] for row in self._rows])

    def get_numbers(self, column: str) -> np.ndarray:
        return self.get_texts(column).astype(float)


def get_angles(reports: Iterable[Report], name: str = "shoulder_yaw") -> np.ndarray:
    """Two rows: the degrees and their error bars, with NaN where there is none."""
    return np.array([report.angles.get(name, (None, None)) for report in reports], float).T


def get_shoulder_passes(reports: Iterable[Report]) -> np.ndarray:
    return np.array([bool(r.shoulders and r.shoulders.verdict is Verdict.PASS) for r in reports])


def compute_slope(values: np.ndarray, references: np.ndarray) -> float:
    """Of the least-squares line of `values` against `references`, without NaNs."""
    is_valid = np.isfinite(values + references)
    return np.polyfit(references[is_valid], values[is_valid], 1)[0]
