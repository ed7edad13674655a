"""The time and the peak memory of `squareon report`, on records of real photos."""

import argparse
import tempfile
from pathlib import Path

from benchmarks.harness import measure_command
from benchmarks.rescoring import write_results
from squareon import Assessor


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--records", type=int, default=1_000_000)
    arguments = parser.parse_args()
    reports = list(Assessor().assess_many(sorted(arguments.data.glob("london/*.jpg"))[:100]))
    count = arguments.records
    print("| Input | Records | Seconds | CPU seconds | Peak MB, each process |\n|---|" + "--:|" * 4)
    with tempfile.TemporaryDirectory() as directory:
        table = Path(directory, "sites.csv")
        rows = (f"{number:08}.jpg,site {number % 20}\n" for number in range(count // 10))
        table.write_text("file,site\n" + "".join(rows))
        grouping = "--metadata", table, "--group-by", "site"
        for title, suffix, record_count, options in [
            ("JSON lines", "jsonl", count // 10, ()),
            ("JSON lines", "jsonl", count, ()),
            ("JSON lines, with metadata", "jsonl", count // 10, grouping),
            ("CSV", "csv", count // 10, ()),
        ]:
            write_results(results := Path(directory, f"results.{suffix}"), reports, record_count)
            usage = measure_command("report", results, *options)
            print(
                f"| {title} | {record_count:,} | {usage.seconds:.1f} | {usage.cpu_seconds:.1f} "
                f"| {usage.peak_megabytes:.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
