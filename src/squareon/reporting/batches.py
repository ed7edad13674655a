"""Reads result files, on all cores, as columns of the fields that the summary needs."""

import functools
import io
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from squareon.batch.chunks import TextChunk, split_results
from squareon.batch.pool import map_in_order
from squareon.batch.results_file import is_parquet, parse_results_file
from squareon.core.registry import CHECKS
from squareon.core.results import SCHEMA_VERSION, CheckResult, Report, Verdict
from squareon.core.rules import compile_rules
from squareon.core.serialization import decode_json
from squareon.core.settings import Method, Settings

PARQUET_BATCH_SIZE = 1000
_ABSENT = CheckResult(None, None, None)
VERDICT_CODES: dict[Verdict | None, int] = {v: code for code, v in enumerate([None, *Verdict])}

PhotoId = tuple[str, str | None]  # a record's `file`, or "", and its `sha256`
Outcome = tuple[Verdict, tuple[str, ...]]  # with the reasons
Cutoffs = Mapping[Verdict, float]  # the excess that a record must exceed to be listed


class Origin(NamedTuple):
    """What produced a record."""

    method: Method
    version: str
    settings: Settings


class RecordBatch(NamedTuple):
    """Consecutive records, by column.

    Attributes:
        origins: the indices of each origin's records.
        values, verdicts: by check ID; NaN for no value, and `VERDICT_CODES`.
        candidates: by index, the excess and the whole record of each one that may be listed. The
            excess is the largest distance outside a range, relative to that check's scale, and
            is infinite if nothing was measured.
    """

    photos: list[PhotoId]
    outcomes: list[Outcome]
    origins: dict[Origin, NDArray[np.intp]]
    values: dict[str, NDArray[np.float64]]
    verdicts: dict[str, NDArray[np.uint8]]
    candidates: dict[int, tuple[float, Report]]


class _Digest(msgspec.Struct, gc=False):
    """Part of a JSON record of the current schema. It decodes in half the time of the whole."""

    file: str | None
    sha256: str | None
    method: Method
    version: str
    settings: msgspec.Raw
    verdict: Verdict
    reasons: tuple[str, ...]
    error: str | None
    error_code: str | None
    checks: dict[str, CheckResult]
    schema: int


_Record = _Digest | Report
_decode_digest = msgspec.json.Decoder(_Digest).decode
_decode_settings = functools.lru_cache(32)(msgspec.json.Decoder(Settings).decode)


def list_reasons(record: _Record) -> tuple[str, ...]:
    """The record's reasons; for an unreadable file, its error code."""
    return (record.error_code or "unreadable_file",) if record.error else record.reasons


def read_batches(
    path: Path, get_cutoffs: Callable[[], Cutoffs], workers: int | None = None
) -> Iterator[RecordBatch]:
    """`get_cutoffs` is called before each batch is read, so its values must never decrease.

    Raises `SquareonError`.
    """
    with path.open("rb") as file:
        if is_parquet(file):
            reports = parse_results_file(file, path)
            while records := list(itertools.islice(reports, PARQUET_BATCH_SIZE)):
                yield _create_batch(records, records.__getitem__, get_cutoffs())
        else:
            tasks = ((chunk, get_cutoffs()) for chunk in split_results(file, path))
            yield from map_in_order(_parse_chunk, tasks, workers)


def _parse_chunk(task: tuple[TextChunk, Cutoffs]) -> RecordBatch:
    chunk, cutoffs = task
    if chunk.csv_header is None:
        lines = io.BytesIO(chunk.content).readlines()
        try:
            digests = list(map(_decode_digest, lines))
            if all(digest.schema == SCHEMA_VERSION for digest in digests):
                return _create_batch(digests, lambda index: decode_json(lines[index]), cutoffs)
        except (ValueError, RecursionError):
            pass  # the full parser reads it, or names the line
    reports = list(chunk.parse())
    return _create_batch(reports, reports.__getitem__, cutoffs)


def _create_batch(
    records: Sequence[_Record], get_report: Callable[[int], Report], cutoffs: Cutoffs
) -> RecordBatch:
    results = [record.checks for record in records]
    values, verdicts = {}, {}
    for check_id in CHECKS.keys() & set().union(*results):
        column = [checks.get(check_id, _ABSENT) for checks in results]
        values[check_id] = np.array([result.value for result in column], float)
        verdicts[check_id] = np.frombuffer(
            bytes([VERDICT_CODES[result.verdict] for result in column]), np.uint8
        )
    origins, excesses = _group_by_origin(records), np.full(len(records), np.nan)
    for origin, indices in origins.items():
        for check_id, rule in compile_rules(origin.settings).items():
            if rule.is_counted and check_id in values:
                selected, (start, end) = values[check_id][indices], rule.check.scale
                distances = np.maximum(rule.minimum - selected, selected - rule.maximum)
                excesses[indices] = np.fmax(excesses[indices], distances / (end - start))
    excesses[np.isnan(excesses)] = np.inf
    outcomes: dict[Outcome, Outcome] = {}  # one object for equal ones, which pickles once
    return RecordBatch(
        [(record.file or "", record.sha256) for record in records],
        [outcomes.setdefault(key := (r.verdict, list_reasons(r)), key) for r in records],
        origins,
        values,
        verdicts,
        {
            index: (excess, get_report(index))
            for index, (record, excess) in enumerate(zip(records, excesses.tolist(), strict=True))
            if excess > cutoffs[record.verdict]
        },
    )


def _group_by_origin(records: Sequence[_Record]) -> dict[Origin, NDArray[np.intp]]:
    indices: dict[Origin, list[int]] = defaultdict(list)
    start = 0
    for (method, version, settings), run in itertools.groupby(records, attrgetter(*Origin._fields)):
        if isinstance(settings, msgspec.Raw):
            settings = _decode_settings(bytes(settings))
        end = start + len(list(run))
        indices[Origin(method, version, settings)] += range(start, end)
        start = end
    return {origin: np.array(selected, np.intp) for origin, selected in indices.items()}
