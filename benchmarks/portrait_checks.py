"""The error rates of the Image, Face, Presentation and Scene checks, as Markdown tables."""

import argparse
import csv
import math
from collections.abc import Callable
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple

from PIL import Image, ImageDraw

from benchmarks.defects import DEFECTS
from benchmarks.portrait_samples import (
    SOURCES,
    CleanSample,
    Sample,
    assess_clean_photos,
    assess_defect,
    assess_hand_clip,
    assess_labelled_photos,
)
from squareon import Assessor, Verdict
from squareon.core.registry import CHECKS, OFIQ_COLUMNS, Group
from squareon.core.settings import Range
from squareon.evaluation.roc import compute_roc
from squareon.io.images import Photo
from squareon.profiles import load_profile
from training.data.splits import Split

# By column of the labels: the check that should find it.
LABELLED_DEFECTS = {
    "eyes_closed": "eyes_open",
    "sunglasses": "eyes_visible",
    "occluded": "face_visible",
    "mouth_open": "mouth_closed",
    "visible_smile": "expression",
    "posed_smile": "expression",
    "glasses": "glasses",
    "head_covering": "head_covering",
}
PORTRAIT_RANGES = dict(load_profile("portrait").ranges)
RANGES = {**load_profile("icao").ranges, **PORTRAIT_RANGES}
RANGES |= {"glasses": Range(max=0.5)}
# BioLab's and the best listed method's, in the nearest test of FVC-onGoing's ICAO benchmark.
PEER_ERROR_RATES = {
    "sharpness": "5.2 / 1.6",
    "exposure": "4.2 / 1.2",
    "eyes_open": "4.6 / 0.2",
    "eyes_visible": "1.9 / 0.4",
    "face_visible": "2.5 / 0",
    "mouth_closed": "6.2 / 0.6",
    "gaze": "20.6 / 5.4",
    "head_covering": "14.0 / 5.7",
    "lighting_uniformity": "13.1 / 3.3",
    "color": "4.0 / 1.7",
    "background_uniformity": "5.2 / 3.7",
}
# Photos of each source that get every simulated defect.
BASE_COUNTS = {"london": 68, "parliament": 50, "brazil": 40}
# Many of parliament's photos really have side light and a blue cast, and only london's
# background can be keyed.
BASE_SOURCES = dict.fromkeys(("lighting_uniformity", "color"), ("london", "brazil"))
BASE_SOURCES |= dict.fromkeys(("background_uniformity", "background_color"), ("london",))
CELL_PIXELS, SHEET_COLUMNS = 100, 12


class Trial(NamedTuple):
    defect: str
    origin: str
    check_id: str
    positives: list[Sample]
    negatives: list[Sample]

    def get_severity(self, sample: Sample) -> float | None:
        """The check's value, signed so that the defect raises it."""
        value = sample.get_value(self.check_id)
        is_low = RANGES[self.check_id].min is not None and self.defect != "overexposure"
        return -value if is_low and value is not None else value

    def compute_equal_error_rate(self) -> float:
        """An unmeasured photo cannot pass, so it counts as the most severe."""
        scores = [self.get_severity(sample) for sample in self.positives + self.negatives]
        labels = [True] * len(self.positives) + [False] * len(self.negatives)
        return compute_roc([1e6 if s is None else s for s in scores], labels).equal_error_rate


def is_flagged(sample: Sample, check_id: str) -> bool:
    value, (minimum, maximum) = sample.get_value(check_id), RANGES[check_id].get_bounds()
    return value is None or not minimum <= value <= maximum


def passes_without_pose(sample: Sample) -> bool:
    """Stricter for a defect than `portrait`'s verdict, which a turned head also fails."""
    check_ids = (key for key in PORTRAIT_RANGES if CHECKS[key].group is not Group.POSE)
    return not any(is_flagged(sample, check_id) for check_id in check_ids)


def format_rate(outcomes: list[bool]) -> str:
    return f"{fmean(outcomes):.1%}" if outcomes else "-"


def print_table(header: list[str], rows: list[list[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|")
    print()


def print_false_alarms(clean: list[CleanSample]) -> None:
    groups = {source: [c for c in clean if c.sample.name.startswith(source)] for source in SOURCES}
    darkest, lightest = [], []
    for source in "parliament", "brazil":  # apart, because they differ in resolution and light
        by_tone = sorted((c for c in groups[source] if c.face), key=lambda c: c.skin_luminance)
        darkest += by_tone[: len(by_tone) // 5]
        lightest += by_tone[::-1][: len(by_tone) // 5]
    groups |= {"darkest fifth": darkest, "lightest fifth": lightest}
    rows: list[list[object]] = [["photos", *map(len, groups.values())]]

    def add_row(title: str, check_id: str, is_counted: Callable[[Sample], bool]) -> None:
        samples = ([c.sample for c in group if is_counted(c.sample)] for group in groups.values())
        rows.append([title, *(format_rate([is_flagged(s, check_id) for s in x]) for x in samples)])

    for check_id, check in CHECKS.items():
        if check_id in RANGES and check.group not in (Group.POSE, Group.LAYOUT):
            add_row(f"`{check_id}`", check_id, lambda _: True)
        if check_id == "sharpness":
            title = "`sharpness`, with enough pixels"
            add_row(title, check_id, lambda sample: not is_flagged(sample, "inter_eye_distance"))
    print_table(["Flagged", *groups], rows)
    passes = [c.sample.report.verdict is Verdict.PASS for c in groups["london"]]
    print(f"london's frontal photos that pass `portrait`: {format_rate(passes)}\n")


def print_error_rates(trials: list[Trial]) -> None:
    rows, worst_rates = [], {}
    for trial in trials:
        check_id, rate = trial.check_id, trial.compute_equal_error_rate()
        peer_rates = "" if check_id in worst_rates else PEER_ERROR_RATES.get(check_id, "")
        worst_rates[check_id] = max(rate, worst_rates.get(check_id, 0))
        misses = [not is_flagged(sample, check_id) for sample in trial.positives]
        alarms = [is_flagged(sample, check_id) for sample in trial.negatives]
        passes = [*map(passes_without_pose, trial.positives)] * (check_id in PORTRAIT_RANGES)
        counts = f"{len(trial.positives)} / {len(trial.negatives)}"
        rates = f"{rate:.1%}", *map(format_rate, (misses, alarms, passes))
        rows.append([f"`{check_id}`", trial.defect, trial.origin, counts, *rates, peer_rates])
    header = ["Check", "Defect", "Origin", "With / without", "EER", "Missed", "False alarms"]
    print_table([*header, "Passes `portrait`", "Peers' EER, %"], rows)
    print(f"Median of the checks' worst EERs: {median(worst_rates.values()):.1%}")


def print_ofiq_agreement(path: Path) -> None:
    """Our mappings to 0-100, applied to OFIQ's own native values."""
    with path.open() as file:
        rows = list(csv.DictReader(file, delimiter=";"))
    matches = [
        round(column.to_scalar(float(row[column.name]))) == int(row[f"{column.name}.scalar"])
        for column in OFIQ_COLUMNS
        for row in rows
        if column.name in row
    ]
    print(f"OFIQ's scores that our mappings reproduce: {sum(matches)} of {len(matches)}")


def create_simulated_trials(assessor: Assessor, clean: list[CleanSample]) -> list[Trial]:
    bases = []
    for source, count in BASE_COUNTS.items():
        usable = [c for c in clean if c.face and abs(c.face.eye_axis) >= 30]
        bases += [c for c in usable if c.sample.name.startswith(source)][:count]
    trials = []
    for defect, (_, check_id) in DEFECTS.items():
        chosen = [c for c in bases if c.sample.name.startswith(BASE_SOURCES.get(check_id, SOURCES))]
        positives = [assess_defect(assessor, c, defect) for c in chosen]
        trials.append(Trial(defect, "simulated", check_id, positives, [c.sample for c in chosen]))
    return trials


def create_labelled_trials(labelled: list[tuple[Sample, dict[str, str]]]) -> list[Trial]:
    trials = []
    for column, check_id in LABELLED_DEFECTS.items():
        positives, negatives = ([s for s, row in labelled if row[column] == x] for x in "10")
        origin = "real" if column == "posed_smile" else "model-labelled"
        if positives:
            trials.append(Trial(column.replace("_", " "), origin, check_id, positives, negatives))
    return trials


def write_contact_sheet(trials: list[Trial], path: Path) -> None:
    """A row for each trial: its likeliest misses, then false alarms. Errors are red."""
    sheet = Image.new("RGB", (SHEET_COLUMNS * CELL_PIXELS, len(trials) * CELL_PIXELS))
    draw, half = ImageDraw.Draw(sheet), SHEET_COLUMNS // 2
    for row, trial in enumerate(trials):
        for samples, is_positive in (trial.positives, True), (trial.negatives, False):
            shown = [s for s in samples if not s.name.startswith("brazil")]  # not redistributable
            severities = [math.inf if (v := trial.get_severity(s)) is None else v for s in shown]
            order = sorted(range(len(shown)), key=severities.__getitem__, reverse=not is_positive)
            for column, index in enumerate(order[:half], 0 if is_positive else half):
                sample, corner = shown[index], (column * CELL_PIXELS, row * CELL_PIXELS)
                sheet.paste(_crop_head(sample), corner)
                color = "lime" if is_flagged(sample, trial.check_id) == is_positive else "red"
                text = f"{sample.get_value(trial.check_id)} {trial.defect * (not column)}"
                draw.text(corner, text, color, stroke_width=2, stroke_fill="black")
    sheet.save(path)


def _crop_head(sample: Sample) -> Image.Image:
    image = Photo(sample.content).pixels()
    if face := sample.report.face:
        (x, y), radius = face.crown, 0.6 * math.dist(face.crown, face.chin)
        image = image.crop((x - radius, y - 0.15 * radius, x + radius, y + 1.85 * radius))
    return image.resize((CELL_PIXELS, CELL_PIXELS))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("--sheets", type=Path, help="a directory for contact sheets of the errors")
    parser.add_argument("--training", action="store_true", help="the split that sets thresholds")
    arguments = parser.parse_args()
    assessor = Assessor(profile="portrait", measure_all=True)
    split = Split.CALIBRATION if arguments.training else Split.EVALUATION
    clean = list(assess_clean_photos(assessor, arguments.data_directory, split))
    print_false_alarms(clean)
    simulated = create_simulated_trials(assessor, clean)
    labelled = create_labelled_trials(
        list(assess_labelled_photos(assessor, arguments.data_directory, split))
    )
    if split is Split.EVALUATION:
        frames = assess_hand_clip(assessor, arguments.data_directory)
        labelled.append(Trial("hand, in one clip", "model-labelled", "face_visible", *frames))
    order = list(CHECKS)
    print_error_rates(sorted(simulated + labelled, key=lambda trial: order.index(trial.check_id)))
    print_ofiq_agreement(arguments.data_directory / "ofiq" / "expected_results.csv")
    if arguments.sheets:
        arguments.sheets.mkdir(parents=True, exist_ok=True)
        write_contact_sheet(simulated, arguments.sheets / "simulated.png")
        write_contact_sheet(labelled, arguments.sheets / "labelled.png")


if __name__ == "__main__":
    main()
