"""How well the angles are measured."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from benchmarks.accuracy import transforms
from benchmarks.accuracy.metrics import (
    DEGREES,
    PERCENT,
    RATIO,
    LabelTable,
    Metric,
    get_angles,
    get_shoulder_passes,
)
from squareon import Assessor, Verdict
from squareon.core.settings import ANGLE_NAMES
from squareon.evaluation.agreement import score_agreement
from squareon.evaluation.angles import angle_errors, head_leak
from squareon.evaluation.figures import paper_figures
from squareon.video import read_frames


def measure_renders(assessor: Assessor, data_directory: Path) -> Iterator[Metric]:
    table = LabelTable(data_directory / "angles")
    reports = list(assessor.assess_many(table.paths))
    for name in ANGLE_NAMES:
        degrees, error_bars = get_angles(reports, name)
        errors, title = (
            angle_errors(degrees, table.get_numbers(name), error_bars),
            name.replace("_", " "),
        )
        maximum = 4 if name == "shoulder_yaw" else np.inf
        yield Metric(f"`angles`: {title} error", errors.mae, DEGREES, maximum=maximum)
        yield Metric(f"`angles`: {title} inside its error bar", errors.coverage, PERCENT, 0.85)
    yaw, body, head = get_angles(reports)[0], *map(table.get_numbers, ("shoulder_yaw", "head_yaw"))
    yield Metric("`angles`: measured", np.isfinite(yaw).mean(), PERCENT, 0.97)
    yield Metric("`angles`: head leak", head_leak(yaw, body, head), RATIO, -0.05, 0.05)
    is_twisted = (table.get_texts("turned") == "torso") & (abs(body) >= 30)
    name = f"`angles`, frontal face and shoulders turned 30° or more ({is_twisted.sum()}): passed"
    yield Metric(name, get_shoulder_passes(reports)[is_twisted].mean(), PERCENT, maximum=1 / 26)


def measure_pointing(assessor: Assessor, data_directory: Path) -> Iterator[Metric]:
    table = LabelTable(data_directory / "pointing", has_splits=True)
    reports, yaw = list(assessor.assess_many(table.paths)), table.get_numbers("head_yaw")
    is_near = (abs(yaw) <= 45) & (abs(table.get_numbers("head_pitch")) <= 15)
    name = f"`pointing`, head within 45° and 15° ({is_near.sum()})"
    refused = 1 - get_shoulder_passes(reports)[is_near].mean()
    yield Metric(f"{name}: square shoulders not passed", refused, PERCENT, maximum=0.01)
    errors = angle_errors(get_angles(reports, "head_yaw")[0][is_near], yaw[is_near])
    yield Metric(f"{name}: head yaw error", errors.mae, DEGREES, maximum=6)
    passes = np.array([report.verdict is Verdict.PASS for report in reports])[abs(yaw) >= 30]
    yield Metric(
        f"`pointing`, head turned 30° or more ({len(passes)}): `pass`",
        passes.mean(),
        PERCENT,
        maximum=0.01,
    )


def measure_london(assessor: Assessor, data_directory: Path) -> Iterator[Metric]:
    table = LabelTable(data_directory / "london", has_splits=True)
    reports, nominal = list(assessor.assess_many(table.paths)), table.get_numbers("nominal_yaw")
    yaw, passes = get_angles(reports)[0], get_shoulder_passes(reports)
    readings = np.nan_to_num(yaw * np.sign(nominal))[abs(nominal) == 45]
    name = f"`london` at a nominal 45° ({len(readings)})"
    yield Metric(f"{name}: median reading", np.median(readings), DEGREES, 41, 48)
    yield Metric(f"{name}: nine in ten read at least", np.quantile(readings, 0.1), DEGREES, 33)
    yield Metric(
        f"`london` turned ({np.sum(nominal != 0)}): shoulders pass",
        passes[nominal != 0].mean(),
        PERCENT,
        maximum=0.02,
    )
    name = f"`london` frontal ({np.sum(nominal == 0)})"
    yield Metric(f"{name}: shoulders pass", passes[nominal == 0].mean(), PERCENT, 0.98)
    is_pass = np.array([report.verdict is Verdict.PASS for report in reports])
    yield Metric(f"{name}: `pass`", is_pass[nominal == 0].mean(), PERCENT, 0.92)

    images = [Image.open(path) for path in table.paths[nominal == 0]]
    for name, transform, minimum in (
        ("with a mask", transforms.draw_mask, 0.9),
        ("with the face covered", transforms.cover_face, 0.9),
        ("cut off at the nose", transforms.cut_at_nose, 0),
        ("far from the camera", transforms.paste_on_large_canvas, 0.95),
    ):
        passes = get_shoulder_passes(assessor.assess_many(map(transform, images)))
        yield Metric(f"`london` frontal, {name}: shoulders pass", passes.mean(), PERCENT, minimum)

    is_used = abs(nominal) <= 45
    images = [Image.open(path) for path in table.paths[is_used]]
    for name, transform, sign in (
        ("mirrored", ImageOps.mirror, -1),
        ("with a white border", lambda image: transforms.add_border(image, "white"), 1),
        ("with a black border", lambda image: transforms.add_border(image, "black"), 1),
    ):
        change = sign * get_angles(assessor.assess_many(map(transform, images)))[0] - yaw[is_used]
        yield Metric(
            f"`london` within 45°, {name}: change of shoulder yaw", np.nanmean(abs(change)), DEGREES
        )


def measure_video(assessor: Assessor, data_directory: Path) -> Iterator[Metric]:
    """The signers move their arms, and hardly their shoulders."""
    spans = {}
    for path in sorted((data_directory / "video").glob("*.mkv")):
        yaw = get_angles(map(assessor.assess, read_frames(path)))[0]
        spans[path.stem] = np.nanmax(yaw) - np.nanmin(yaw)
    yield Metric("`video/book.mkv`: range of shoulder yaw", spans["book"], DEGREES)
    yield Metric(
        f"`video`, signers ({len(spans)}): median range", np.median([*spans.values()]), DEGREES
    )


def measure_tono(
    assessor: Assessor, data_directory: Path, plot_directory: Path | None = None
) -> Iterator[Metric]:
    table = LabelTable(data_directory / "tono")
    reports, labels = list(assessor.assess_many(table.paths)), table.get_numbers("label")
    scores = np.array([r.shoulders.yaw_score if r.shoulders else 0 for r in reports])
    is_measured = np.array([report.shoulders is not None for report in reports])
    agreement = score_agreement(scores[is_measured], labels[is_measured])
    yield Metric("`tono`: measured", is_measured.mean(), PERCENT, 0.96)
    yield Metric(
        "`tono`, where measured: r against the labels", agreement.pearson_r, "{:.3f}", 0.88
    )
    yield Metric(
        "`tono`, where measured: mean absolute error", agreement.mae, "{:.3f}", maximum=0.09
    )
    overall_r = score_agreement(scores, labels).pearson_r
    yield Metric("`tono`: r, with score 0 where not measured", overall_r, "{:.3f}")

    images = [Image.open(path).convert("RGB") for path in table.paths]
    changes = [
        get_shoulder_passes(assessor.assess_many(map(transform, images)))
        != get_shoulder_passes(reports)
        for transform in transforms.INVARIANCE_TRANSFORMS.values()
    ]
    yield Metric(
        "`tono`, five invariance transforms: shoulder pass gained or lost",
        np.mean(changes),
        PERCENT,
        maximum=0.04,
    )
    if plot_directory:
        figures = paper_figures(scores, labels, threshold=0.8).values()
        for name, figure in zip(("scatter", "errors", "discard"), figures, strict=True):
            figure.savefig(plot_directory / f"tono-{name}.png", dpi=80)
