"""Prints the accuracy tables, beside the paper's method. Exits 1 if a requirement is not met."""

import argparse
import sys
from pathlib import Path

from benchmarks.accuracy import angles, portraits
from benchmarks.accuracy.metrics import Metric
from benchmarks.accuracy.refusals import measure_refusals
from squareon import Assessor


def measure_all(
    assessor: Assessor,
    results: portraits.PortraitResults,
    data_directory: Path,
    plot_directory: Path | None,
) -> dict[str, list[Metric]]:
    """The metrics under the title of each table."""
    return {
        "Real people": [
            *angles.measure_london(assessor, data_directory),
            *angles.measure_pointing(assessor, data_directory),
            *portraits.measure_portraits(results),
            *angles.measure_video(assessor, data_directory),
        ],
        "Renders": [*angles.measure_renders(assessor, data_directory)],
        "Refusals": [*measure_refusals(assessor, data_directory)],
        "The paper's labels": [*angles.measure_tono(assessor, data_directory, plot_directory)],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("--plots", type=Path, help="the output directory for the plots")
    options = parser.parse_args()
    data_directory, model, paper = (
        options.data_directory,
        Assessor(profile="pose"),
        Assessor(method="paper"),
    )
    results = portraits.PortraitResults(model, data_directory)
    model_tables = measure_all(model, results, data_directory, options.plots)
    paper_tables = measure_all(
        paper, portraits.PortraitResults(paper, data_directory), data_directory, None
    )

    for title, metrics in model_tables.items():
        print(f"\n## {title}\n\n| Metric | Paper's method | squareon |\n|---|--:|--:|")
        for metric, reference in zip(metrics, paper_tables[title], strict=True):
            print(f"| {metric.name} | {reference.format_value()} | {metric.format_value()} |")
    portraits.print_london_groups(model, data_directory)
    portraits.print_skin_tone_groups(results)

    unmet = [m for metrics in model_tables.values() for m in metrics if not m.meets_requirement()]
    for metric in unmet:
        limits = f"[{metric.minimum:.3g}, {metric.maximum:.3g}]"
        print(f"{metric.name}: expected {limits}, got {metric.value}", file=sys.stderr)
    sys.exit(bool(unmet))


if __name__ == "__main__":
    main()
