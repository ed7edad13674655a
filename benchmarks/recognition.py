"""Does pose predict a recogniser's errors? Error against discard with dlib, on two sets.

It runs in two steps, each in its own environment; docs/recognition.md has the commands.
With --compare, dlib writes the mated comparison scores to the work directory. Without it,
squareon assesses the photos, prints a Markdown table and draws the figures.
"""

import argparse
import csv
import importlib.util
import itertools
import json
from pathlib import Path

import numpy as np

COPY_CORRELATION = 0.75  # faces whose edges correlate this well are probably copies of one photo
Pair = tuple[str, str, str]  # the person, and two of their photos


def list_mated_pairs(data: Path) -> dict[str, list[Pair]]:
    with (data / "london/labels.csv").open(newline="") as labels:
        photos = [(row["subject"], f"london/{row['file']}") for row in csv.DictReader(labels)]
    return {
        "london": [
            (person, a, b)
            for (person, a), (other, b) in itertools.combinations(photos, 2)
            if person == other
        ],
        "congress": [
            (path.stem, f"congress/colour/{path.name}", f"congress/grey/{path.name}")
            for path in sorted((data / "congress/colour").glob("*.jpg"))
            if (data / "congress/grey" / path.name).exists()
        ],
    }


def compare_faces(data: Path, work_directory: Path) -> None:
    """Write each set's pairs, with dlib's distance and the correlation of the two faces' pixels."""
    import dlib

    # Importing the package would need pkg_resources, which setuptools no longer has.
    models = Path(importlib.util.find_spec("face_recognition_models").origin).parent / "models"
    detect = dlib.get_frontal_face_detector()
    landmarks = dlib.shape_predictor(str(models / "shape_predictor_5_face_landmarks.dat"))
    network = dlib.face_recognition_model_v1(
        str(models / "dlib_face_recognition_resnet_model_v1.dat")
    )

    def extract_features(file: str) -> tuple[np.ndarray, np.ndarray] | None:
        image = dlib.load_rgb_image(str(data / file))
        if not (boxes := detect(image, int(len(image) < 300))):
            return None
        face = dlib.get_face_chip(image, landmarks(image, max(boxes, key=lambda b: b.area())))
        center = face[27:123, 27:123].reshape(32, 3, 32, 3, 3).mean(axis=(1, 3, 4))
        edges = np.ravel(np.gradient(center))  # the same in a retouched copy, unlike brightness
        return np.array(network.compute_face_descriptor(face)), edges

    work_directory.mkdir(parents=True, exist_ok=True)
    for name, pairs in list_mated_pairs(data).items():
        faces = {
            file: extract_features(file) for file in {file for pair in pairs for file in pair[1:]}
        }
        compared = [
            {
                "person": person,
                "files": [a, b],
                "distance": np.linalg.norm(faces[a][0] - faces[b][0]),
                "correlation": np.corrcoef(faces[a][1], faces[b][1])[0, 1],
            }
            for person, a, b in pairs
            if faces[a] and faces[b]
        ]
        (work_directory / f"{name}.json").write_text(
            json.dumps({"mated": len(pairs), "pairs": compared})
        )


def evaluate_qualities(data: Path, work_directory: Path, figures: Path) -> None:
    from squareon import Assessor
    from squareon.batch.local import assess_files
    from squareon.evaluation.comparisons import compute_pose_qualities
    from squareon.evaluation.discard import DISCARD_LIMIT, match_threshold, non_match_curve
    from squareon.evaluation.figures import edc_plot
    from squareon.evaluation.intervals import bootstrap_intervals
    from squareon.evaluation.sources import DEFAULT_MEASURE, Selection, extract_source

    def compute_pair_qualities(assessor: Assessor, pairs: list[dict]) -> dict[str, np.ndarray]:
        paths = sorted({data / file for pair in pairs for file in pair["files"]})
        source = extract_source(assess_files(assessor, paths), Selection(), str(data))
        qualities = compute_pose_qualities(source.measures[DEFAULT_MEASURE])
        by_photo = {name: dict(zip(source.files, q, strict=True)) for name, q in qualities.items()}
        return {
            name: np.array([min(of[str(data / file)] for file in pair["files"]) for pair in pairs])
            for name, of in by_photo.items()
        }

    def compute_column(name: str) -> dict[str, str]:
        cached = json.loads((work_directory / f"{name}.json").read_text())
        pairs = [
            p for p in cached["pairs"] if name != "congress" or p["correlation"] < COPY_CORRELATION
        ]
        model_qualities = compute_pair_qualities(Assessor(profile="pose"), pairs)
        paper_qualities = compute_pair_qualities(Assessor(method="paper"), pairs)
        qualities = {
            "The paper's score": paper_qualities["shoulders"],
            "Our shoulders": model_qualities["shoulders"],
            "Our head": model_qualities["head"],
            "Our head and shoulders": model_qualities["both"],
        }
        similarities = -np.array([pair["distance"] for pair in pairs])
        people = np.unique([pair["person"] for pair in pairs], return_inverse=True)[1]

        def compute_curves(rows: np.ndarray) -> dict:
            threshold = match_threshold(similarities[rows])
            return {
                measure: non_match_curve(similarities[rows], quality[rows], threshold=threshold)
                for measure, quality in qualities.items()
            }

        def compute_areas(resample: np.ndarray) -> list[float]:
            """Relative to the area of random discards, on the pairs of the resampled people."""
            repeat_counts = np.bincount(resample, minlength=people.max() + 1)[people]
            curves = compute_curves(np.repeat(np.arange(len(pairs)), repeat_counts)).values()
            *others, head, both = (c.area() / (c.errors[0] * DISCARD_LIMIT or 1) for c in curves)
            return [*others, head, both, both - head]

        person_ids, threshold = np.unique(people), match_threshold(similarities)
        figure = edc_plot(compute_curves(np.arange(len(pairs))), limit=0.5)
        figure.suptitle(f"{name}, {len(pairs):,} pairs")
        figure.savefig(figures / f"recognition-{name}.png")
        titles = [*qualities, "Head and shoulders minus head"]
        rows = zip(
            titles,
            compute_areas(person_ids),
            bootstrap_intervals(compute_areas, person_ids),
            strict=True,
        )
        return {
            "Mated pairs": f"{cached['mated']:,}",
            "Left out: dlib found no face": f"{cached['mated'] - len(cached['pairs']):,}",
            "Left out: the same photo twice": f"{len(cached['pairs']) - len(pairs):,}",
            "Pairs used (people)": f"{len(pairs):,} ({len(person_ids)})",
            "Distance threshold": f"{-threshold:.3f}",
            "False non-matches": str((similarities < threshold).sum()),
            **{title: f"{area:.2f} ({low:.2f} to {high:.2f})" for title, area, (low, high) in rows},
        }

    london, congress = compute_column("london"), compute_column("congress")
    print("| | `london` | `congress` |\n|---|---|---|")
    for title in london:
        print(f"| {title} | {london[title]} | {congress[title]} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds london/ and congress/")
    parser.add_argument(
        "work_directory", type=Path, help="holds the comparison scores between the steps"
    )
    parser.add_argument("--compare", action="store_true", help="the first step, with dlib")
    parser.add_argument("--figures", type=Path, default=Path("docs/images"))
    options = parser.parse_args()
    if options.compare:
        compare_faces(options.data, options.work_directory)
    else:
        evaluate_qualities(options.data, options.work_directory, options.figures)


if __name__ == "__main__":
    main()
