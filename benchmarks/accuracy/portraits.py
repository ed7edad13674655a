"""Results on the held-out real portraits, whole and as passport crops, and by group."""

import csv
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.accuracy import transforms
from benchmarks.accuracy.metrics import (
    DEGREES,
    PERCENT,
    RATIO,
    LabelTable,
    Metric,
    compute_slope,
    get_angles,
    get_shoulder_passes,
)
from squareon import Assessor, Reason
from squareon.io.images import Photo
from squareon.models.subject import Subject, measure_subject
from training.data.splits import PORTRAIT_SETS, Split, list_files

LOSS_FINDINGS = {Reason.NO_PERSON, Reason.SEVERAL_PEOPLE, Reason.NOT_UPRIGHT, Reason.FACING_AWAY}
PHOTOGRAPHIC_SETS = {"brazil", "congress", "parliament", "stock"}  # the others are generated
COLOR_SETS = {"brazil", "parliament"}
SKIN_TONE_GROUPS = "darkest fifth", "second fifth", "middle fifth", "fourth fifth", "lightest fifth"


class PortraitResults:
    """One value for each held-out portrait, with NaN where it is unknown."""

    def __init__(self, assessor: Assessor, data_directory: Path) -> None:
        paths = list_files(data_directory, PORTRAIT_SETS, Split.EVALUATION)
        names = [path.relative_to(data_directory).as_posix() for path in paths]
        with (data_directory / "pose_labels.csv").open() as file:
            labels = {row["file"]: row["shoulder_yaw"] for row in csv.DictReader(file)}
        self.labels = np.array([labels.get(name) for name in names], float)
        self.is_real = np.array([name.split("/")[0] in PHOTOGRAPHIC_SETS for name in names])
        reports = list(assessor.assess_many(paths))
        self.is_lost = np.array([not LOSS_FINDINGS.isdisjoint(r.findings) for r in reports])
        self.yaw, self.error_bars = get_angles(reports)
        self.cropped_yaw, self.cropped_error_bars, self.luminance = np.full((3, len(paths)), np.nan)
        for index in np.flatnonzero(self.is_real):
            image = Image.open(paths[index]).convert("RGB")
            if (subject := measure_subject(Photo(image))).landmarks:
                report = assessor.assess(transforms.crop_to_passport(image, subject))
                self.cropped_yaw[index], self.cropped_error_bars[index] = get_angles([report])[:, 0]
                if names[index].split("/")[0] in COLOR_SETS:
                    self.luminance[index] = _measure_cheek_luminance(image, subject)


def measure_portraits(results: PortraitResults) -> Iterator[Metric]:
    real = results.is_real
    name = f"held-out real portraits ({real.sum()})"
    yaw, cropped, labels = results.yaw[real], results.cropped_yaw[real], results.labels[real]
    yield Metric(f"{name}: lost", results.is_lost[real].mean(), PERCENT, maximum=0.005)
    yield Metric(
        f"held-out generated portraits ({np.sum(~real)}): lost",
        results.is_lost[~real].mean(),
        PERCENT,
    )
    for title, values, error_bars in (
        ("whole", yaw, results.error_bars),
        ("passport crop", cropped, results.cropped_error_bars),
    ):
        errors = abs(values - labels)
        yield Metric(
            f"{name}, {title}: error against the model-made labels", np.nanmean(errors), DEGREES
        )
        yield Metric(
            f"{name}, {title}: slope against them", compute_slope(values, labels), RATIO, 0.9, 1.1
        )
        is_known = np.isfinite(errors + error_bars[real])
        coverage = (errors <= error_bars[real])[is_known].mean() if is_known.any() else None
        yield Metric(f"{name}, {title}: label inside the error bar", coverage, PERCENT, 0.8)
    yield Metric(f"{name}, passport crop: measured", np.isfinite(cropped).mean(), PERCENT, 0.97)
    yield Metric(
        f"{name}, passport crop: difference from the whole photo",
        np.nanmean(abs(cropped - yaw)),
        DEGREES,
        maximum=3,
    )
    yield Metric(
        f"{name}, passport crop: slope against the whole photo",
        compute_slope(cropped, yaw),
        RATIO,
        0.95,
    )


def print_skin_tone_groups(results: PortraitResults) -> None:
    print("\n| Cheek luminance | Photos | Error against labels | Slope | Crop against whole |")
    print("|---|--:|--:|--:|--:|")
    order = np.argsort(results.luminance)[: np.isfinite(results.luminance).sum()]
    for name, group in zip(
        SKIN_TONE_GROUPS, np.array_split(order, len(SKIN_TONE_GROUPS)), strict=True
    ):
        yaw, labels = results.yaw[group], results.labels[group]
        print(
            f"| {name} | {len(group)} | {np.nanmean(abs(yaw - labels)):.1f}° "
            f"| {compute_slope(yaw, labels):.2f} "
            f"| {np.nanmean(abs(results.cropped_yaw[group] - yaw)):.1f}° |"
        )


def print_london_groups(assessor: Assessor, data_directory: Path) -> None:
    table = LabelTable(data_directory / "london", has_splits=True)
    reports, nominal = list(assessor.assess_many(table.paths)), table.get_numbers("nominal_yaw")
    yaw, passes = abs(get_angles(reports)[0]), get_shoulder_passes(reports)
    print(
        "\n| Group | People | Frontal: shoulders pass | Frontal: mean absolute yaw | 45° reads as |"
    )
    print("|---|--:|--:|--:|--:|")
    for values in map(table.get_texts, ("gender", "ethnicity")):
        for name in sorted(set(values)):
            group = values == name
            frontal, turned = group & (nominal == 0), group & (abs(nominal) == 45)
            print(
                f"| {name.replace('_', ' ')} | {len(set(table.get_texts('subject')[group]))} "
                f"| {passes[frontal].mean():.0%} | {np.nanmean(yaw[frontal]):.1f}° "
                f"| {np.nanmedian(yaw[turned]):.0f}° |"
            )


def _measure_cheek_luminance(image: Image.Image, subject: Subject) -> float:
    """A proxy for skin tone, which also depends on the lighting."""
    x, y, side = subject.face
    return np.median(
        image.crop((x - 0.3 * side, y - 0.1 * side, x + 0.3 * side, y + 0.05 * side)).convert("L")
    )
