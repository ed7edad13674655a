"""Whether what cannot be measured is refused, with the right finding."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.accuracy import transforms
from benchmarks.accuracy.metrics import PERCENT, LabelTable, Metric, get_shoulder_passes
from benchmarks.accuracy.placeholders import draw_placeholders
from squareon import Assessor, Reason
from training.data.splits import Split, list_files

BACK_VIEWS = Path(__file__).parents[2] / "tests/data/back_views"


def measure_refusals(assessor: Assessor, data_directory: Path) -> Iterator[Metric]:
    table = LabelTable(data_directory / "london", has_splits=True)
    nominal = abs(table.get_numbers("nominal_yaw"))
    frontal, turned, profiles = (
        [Image.open(p) for p in table.paths[nominal == yaw]] for yaw in (0, 45, 90)
    )
    nonpersons = [
        Image.open(p).convert("RGB")
        for p in list_files(data_directory, ("nonperson",), Split.EVALUATION)
    ]
    faces = [transforms.cut_at_chin(image) for image in frontal + turned[::2]]
    bordered = itertools.starmap(
        transforms.add_border, itertools.product(faces, ("white", "black"))
    )
    pairs = map(transforms.join_side_by_side, frontal, frontal[::-1])

    # The name, the inputs, the expected finding, and the minimum rate of that finding.
    for name, sources, finding, minimum in (
        ("cut at the chin", faces, Reason.SHOULDERS_NOT_VISIBLE, 0.95),
        ("cut at the chin, with a border", bordered, Reason.SHOULDERS_NOT_VISIBLE, 0.95),
        ("back views", sorted(BACK_VIEWS.glob("*.jpg")), Reason.FACING_AWAY, 0.9),
        ("upside down", (image.rotate(180) for image in frontal), Reason.NOT_UPRIGHT, 0.95),
        ("two people", pairs, Reason.SEVERAL_PEOPLE, 0.95),
        ("pets, toys and objects", nonpersons, Reason.NO_PERSON, 0.95),
        ("blanks, text, silhouettes and signatures", draw_placeholders(), Reason.NO_PERSON, 0.95),
    ):
        reports = list(assessor.assess_many(sources))
        title, rate = f"{name} ({len(reports)})", np.mean([finding in r.findings for r in reports])
        yield Metric(f"{title}: `{finding}`", rate, PERCENT, minimum)
        yield Metric(
            f"{title}: shoulders pass", get_shoulder_passes(reports).mean(), PERCENT, maximum=1 / 30
        )

    beside_nonperson = map(transforms.join_side_by_side, frontal, itertools.cycle(nonpersons))
    for name, sources, finding, minimum, maximum in (
        ("face covered", map(transforms.cover_face, frontal), Reason.HEAD_NOT_VISIBLE, 0.95, 1),
        ("one person in profile", profiles, Reason.SEVERAL_PEOPLE, 0, 0.01),
        ("one person beside a pet or a toy", beside_nonperson, Reason.SEVERAL_PEOPLE, 0, 0.05),
    ):
        found = [finding in report.findings for report in assessor.assess_many(sources)]
        yield Metric(
            f"{name} ({len(found)}): `{finding}`", np.mean(found), PERCENT, minimum, maximum
        )
