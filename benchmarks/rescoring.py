"""The rate and the peak memory of `squareon rescore`, on records of the frontal portraits."""

import argparse
import itertools
import tempfile
from pathlib import Path

from msgspec.structs import replace

from benchmarks.harness import measure_command
from squareon import Assessor, Report
from squareon.batch.formats import Format


def write_results(path: Path, reports: list[Report], record_count: int) -> None:
    """Repeat `reports` under distinct file names."""
    output_format = Format.from_output_path(path)
    lines = [output_format.format_line(replace(report, file="{}")) for report in reports]
    templates = itertools.cycle([line.split("{}", 1) for line in lines])
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(output_format.format_header())
        for number, (prefix, suffix) in zip(range(record_count), templates, strict=False):
            file.write(f"{prefix}archive/{number // 1000:04}/{number:08}.jpg{suffix}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--records", type=int, default=1_000_000)
    arguments = parser.parse_args()
    reports = list(Assessor().assess_many(sorted(arguments.data.glob("london/*_front.jpg"))))
    print("| Format | Records | Seconds | CPU seconds | A second | Peak MB, each process |")
    print("|---|" + "--:|" * 5)
    for suffix, count in itertools.product(
        ("jsonl", "csv"), (arguments.records // 10, arguments.records)
    ):
        with tempfile.TemporaryDirectory() as directory:
            results, output = (Path(directory, f"{name}.{suffix}") for name in ("in", "out"))
            write_results(results, reports, count)
            usage = measure_command("rescore", results, "--head-pitch", 10, "--output", output)
        print(
            f"| {suffix} | {count:,} | {usage.seconds:.1f} | {usage.cpu_seconds:.1f} "
            f"| {count / usage.seconds:,.0f} | {usage.peak_megabytes:.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
