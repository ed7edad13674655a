"""Applies other options to stored records, without their photos."""

import dataclasses
import functools
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace

from squareon.advice import NOT_MEASURED
from squareon.batch.chunks import TextChunk, split_results
from squareon.batch.formats import Format
from squareon.batch.pool import map_in_order
from squareon.batch.results_file import is_parquet, parse_results_file
from squareon.batch.results_writer import (
    encode_header,
    encode_text,
    open_results_output,
    write_reports,
)
from squareon.batch.skipped import copy_skipped
from squareon.core.errors import TableError
from squareon.core.results import Report
from squareon.core.settings import Settings
from squareon.options import AssessmentOptions
from squareon.scoring import rescore_report


def rescore_reports(reports: Iterable[Report], options: AssessmentOptions) -> Iterator[Report]:
    """Yield each record under `options`. Raises `SettingsError` if they do not fit its method.

    A record keeps only what describes its measurement: the method, the weights' hashes,
    `mirrored` and `measure_all`.
    """
    settings_by_origin: dict[tuple[object, ...], Settings] = {}
    for report in reports:
        stored = report.settings
        origin = report.method, stored.model, stored.pose_model, stored.mirrored, stored.measure_all
        if (settings := settings_by_origin.get(origin)) is None:
            settings = replace(
                dataclasses.replace(options, method=report.method).resolve_settings(),
                model=stored.model,
                pose_model=stored.pose_model,
                mirrored=stored.mirrored,
                measure_all=stored.measure_all,
            )
            settings = settings_by_origin[origin] = _intern_settings(settings)
        yield rescore_report(report, settings)


def rescore_file(
    results: Path,
    output: Path | None,
    output_format: Format,
    options: AssessmentOptions,
    workers: int | None = None,
) -> Counter[str]:
    """Replace `output` atomically, or write to standard output. Raises `SquareonError`.

    Returns the number of records with each verdict, and with the reason `not_measured`.
    A large text file is shared between `workers` processes: by default, one for each core.
    """
    counts: Counter[str] = Counter()
    with results.open("rb") as file:
        if is_parquet(file) or output_format is Format.PARQUET:
            reports = rescore_reports(parse_results_file(file, results), options)
            write_reports(output, output_format, _require_records(reports, counts, results))
        else:
            with open_results_output(output) as destination:
                job = functools.partial(_rescore_chunk, options, output_format)
                chunks = split_results(file, results)
                for content, chunk_counts in map_in_order(job, chunks, workers):
                    if chunk_counts and not counts:
                        destination.write(encode_header(output, output_format))
                    destination.write(content)
                    counts += chunk_counts
                if not counts:
                    raise TableError(f"{results} has no records")
    if output:
        copy_skipped(results, output)
    return counts


@functools.lru_cache(maxsize=32)
def _intern_settings(settings: Settings) -> Settings:
    """One object for equal settings, so that the caches keyed on them compare by identity."""
    return settings


def _count_reports(reports: Iterable[Report], counts: Counter[str]) -> Iterator[Report]:
    for report in reports:
        counts[report.verdict] += 1
        if NOT_MEASURED.reason in report.reasons:
            counts[NOT_MEASURED.reason] += 1
        yield report


def _require_records(
    reports: Iterable[Report], counts: Counter[str], name: Path
) -> Iterator[Report]:
    yield from _count_reports(reports, counts)
    if not counts:
        raise TableError(f"{name} has no records")


def _rescore_chunk(
    options: AssessmentOptions, output_format: Format, chunk: TextChunk
) -> tuple[bytes, Counter[str]]:
    counts: Counter[str] = Counter()
    reports = _count_reports(rescore_reports(chunk.parse(), options), counts)
    return encode_text("".join(map(output_format.format_line, reports))), counts
